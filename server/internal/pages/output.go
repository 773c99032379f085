package pages

import (
	"errors"
	"html"
	"regexp"
	"strings"

	"github.com/kubepen/kubepen/server/internal/example"
)

// This file writes what commands print into a page. It changes a block's lines, and leaves its fences or tags.

var (
	htmlBody = regexp.MustCompile(`(?is)^(?:<[^<>]*>)(?:\s*<code\b[^<>]*>)?(.*?)(?:</code\s*>\s*)?</pre\s*>$`)
	// escaped writes some line feeds as references.
	htmlLineEnd = regexp.MustCompile(`\n|&#10;`)
	fenceMarks  = regexp.MustCompile("```+|~~~+")
)

type span struct{ start, end int }

// body gives the lines between a block's fences or tags, without their endings.
func (p *Page) body(at place) []span {
	text, whole, ending := p.source.text, at.body, lineEnding
	if at.fence == "" {
		match := htmlBody.FindStringSubmatchIndex(text[at.start:max(at.start, at.end)])
		if match == nil {
			return nil
		}
		whole, ending = span{at.start + match[2], at.start + match[3]}, htmlLineEnd
	}
	lines := []span{whole}
	for _, found := range ending.FindAllStringIndex(text[whole.start:whole.end], -1) {
		lines[len(lines)-1].end = whole.start + found[0]
		lines = append(lines, span{whole.start + found[1], whole.end})
	}
	return lines
}

// tidyBody starts at the block's first line that is not empty, as a command's line is counted.
func (p *Page) tidyBody(at place) []span {
	lines := p.body(at)
	for len(lines) > 0 && strings.Trim(p.source.text[lines[0].start:lines[0].end], " \t>\u00a0") == "" {
		lines = lines[1:]
	}
	return lines
}

// LineIn gives the page's line for a line of an example, both counted from 1.
func (p *Page) LineIn(found Example, line int) int {
	if lines := p.tidyBody(found.at); line >= 1 && line <= len(lines) {
		return p.source.lineAt(lines[line-1].start) + 1
	}
	return found.Line
}

// RecordOutput puts what a step prints in the block after it, which it makes if there is none.
func (p *Page) RecordOutput(found Example, text string) error {
	if found.Recorded == "" {
		return p.record(found, "text", text)
	}
	at := found.recordedAt
	lines := p.body(at)
	if at.unclosed || lines == nil {
		return errors.New("the block of its output is never closed")
	}
	p.replace(at, span{lines[0].start, lines[len(lines)-1].end}, at.bodyPrefix, text)
	return nil
}

// RecordUnder puts what a command prints under its prompt.
func (p *Page) RecordUnder(found Example, command example.Command, text string) error {
	lines, last := p.tidyBody(found.at), command.End()
	if command.Output != "" {
		last += strings.Count(command.Output, "\n") + 1
	}
	if found.at.unclosed || last > len(lines) ||
		found.at.fence == "" && strings.Contains(p.source.text[lines[0].start:lines[len(lines)-1].end], "</") {
		return errors.New("the block is highlighted or never closed, so its output cannot be written: update the page's source")
	}
	first := lines[command.Line-1]
	prefix, _, _ := strings.Cut(html.UnescapeString(p.source.text[first.start:first.end]), "$")
	p.replace(found.at, span{lines[command.End()-1].end, lines[last-1].end}, listMark.ReplaceAllString(prefix, " "), "\n"+text)
	return nil
}

// replace writes lines of code into a block. A first line that is empty continues one of the block's own.
func (p *Page) replace(at place, old span, prefix, text string) {
	written := prefixed(text, prefix)
	if strings.HasPrefix(text, "\n") {
		written = "\n" + prefixed(text[1:], prefix)
	}
	if at.fence == "" {
		written = p.escaped(at, written)
	}
	p.edits = append(p.edits, edit{old.start, old.end, written})

	if at.fence == "" || at.end == at.body.end {
		return
	}
	// A line of the text must not close the block, so its fences grow.
	opening := fenceMarks.FindStringIndex(p.source.text[at.start:at.body.start])
	if opening == nil {
		return
	}
	fence := p.source.text[at.start+opening[0] : at.start+opening[1]]
	more := fenceAround(text, fence)[len(fence):]
	if closing := strings.Index(p.source.text[at.body.end:at.end], fence); more != "" && closing >= 0 {
		for _, start := range []int{at.start + opening[0], at.body.end + closing} {
			p.edits = append(p.edits, edit{start, start, more})
		}
	}
}
