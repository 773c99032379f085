package pages

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Record puts an answer's text after an example, in place of the one that is there. Bytes gives the result.
func (p *Page) Record(found Example, text string) error {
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
		block, gap = fenced(text, at), "\n"+strings.TrimRight(at.prefix, " \t")+"\n"
	} else {
		line := p.source.line(p.source.lineAt(at.start))
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		block, gap = preformatted(text), "\n"+indent
		if p.isMarkdown && !strings.HasPrefix(line, "<") {
			// The tag is in a list or a quotation, which a new line would leave.
			block, gap = strings.ReplaceAll(block, "\n", "&#10;"), ""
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

func fenced(text string, at place) string {
	fence := at.fence
	for strings.Contains(text, fence) {
		fence += fence[:1]
	}
	lines := strings.Split(fence+"yaml\n"+text+"\n"+fence, "\n")
	for i, line := range lines {
		if lines[i] = at.prefix + line; line == "" {
			lines[i] = strings.TrimRight(at.prefix, " \t")
		}
	}
	return strings.Join(lines, "\n")
}

// preformatted writes ASCII alone, which is right in whatever encoding the page declares, and no empty line,
// which would end a stretch of HTML in Markdown.
func preformatted(text string) string {
	var escaped strings.Builder
	for i, r := range text {
		switch {
		case r == '&':
			escaped.WriteString("&amp;")
		case r == '<':
			escaped.WriteString("&lt;")
		case r >= utf8.RuneSelf || r == '\n' && i > 0 && text[i-1] == '\n':
			fmt.Fprintf(&escaped, "&#%d;", r)
		default:
			escaped.WriteRune(r)
		}
	}
	return `<pre><code class="language-yaml">` + escaped.String() + "</code></pre>"
}
