package pages

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Record puts an answer's text after an example, in place of the one that is there. Bytes gives the result.
func (p *Page) Record(found Example, text string) error { return p.record(found, "yaml", text) }

func (p *Page) record(found Example, language, text string) error {
	at, replaces := found.at, found.Recorded != ""
	if replaces {
		at = found.recordedAt
	}
	if at.unclosed {
		return errors.New("the code block is never closed, so there is no place for its answer")
	}
	text = strings.TrimRight(text, "\n")
	var block, gap string
	if at.fence != "" {
		block, gap = fenced(language, text, at), "\n"+strings.TrimRight(at.prefix, " \t")+"\n"
	} else {
		line := p.source.line(p.source.lineAt(at.start))
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		block = `<pre><code class="language-` + language + `">` + p.escaped(at, text) + "</code></pre>"
		if !p.isInline(at) {
			gap = "\n" + indent
		}
	}
	if replaces {
		p.edits = append(p.edits, edit{at.start, at.end, block})
	} else {
		p.edits = append(p.edits, edit{at.end, at.end, gap + block})
	}
	return nil
}

// Bytes gives the file with its recorded answers, in the encoding and line endings that it had.
func (p *Page) Bytes() ([]byte, error) { return p.source.edited(p.edits) }

func fenced(language, text string, at place) string {
	fence := fenceAround(text, at.fence)
	return prefixed(fence+language+"\n"+text+"\n"+fence, at.prefix)
}

// fenceAround makes a fence longer until the text does not hold it.
func fenceAround(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += fence[:1]
	}
	return fence
}

func prefixed(text, prefix string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if lines[i] = prefix + line; line == "" {
			lines[i] = strings.TrimRight(prefix, " \t")
		}
	}
	return strings.Join(lines, "\n")
}

// isInline says that a block's tag is in a list or a quotation of Markdown, which a new line would leave.
func (p *Page) isInline(at place) bool {
	return p.isMarkdown && !strings.HasPrefix(p.source.line(p.source.lineAt(at.start)), "<")
}

// escaped writes ASCII alone, which is right in whatever encoding the page declares, and no empty line,
// which would end a stretch of HTML in Markdown.
func (p *Page) escaped(at place, text string) string {
	var escaped strings.Builder
	isInline := p.isInline(at)
	for i, r := range text {
		switch {
		case r == '&':
			escaped.WriteString("&amp;")
		case r == '<':
			escaped.WriteString("&lt;")
		case r >= utf8.RuneSelf || r == '\n' && (isInline || i > 0 && text[i-1] == '\n'):
			fmt.Fprintf(&escaped, "&#%d;", r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
