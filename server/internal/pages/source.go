// Package pages finds the live examples in a Markdown or HTML file, and writes recorded answers back into it
// without touching any other byte.
package pages

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnding = regexp.MustCompile(`\r\n?|\n`)

// source is a file's text with line feeds alone, and what it takes to get back to the file as it was saved.
type source struct {
	saved []byte
	// decoded is the text with its own line endings.
	decoded string
	text    string
	// starts and decodedStarts hold the offset of each line.
	starts, decodedStarts []int
}

func readSource(saved []byte) (*source, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(decoded, 0) >= 0 {
		return nil, errors.New("the file is not text: save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	s := &source{saved: saved, decoded: string(decoded), starts: []int{0}, decodedStarts: []int{0}}
	s.text = lineEnding.ReplaceAllString(s.decoded, "\n")
	dropped := 0
	for _, ending := range lineEnding.FindAllStringIndex(s.decoded, -1) {
		dropped += ending[1] - ending[0] - 1
		s.starts = append(s.starts, ending[1]-dropped)
		s.decodedStarts = append(s.decodedStarts, ending[1])
	}
	return s, nil
}

// lineAt counts from 0.
func (s *source) lineAt(offset int) int { return sort.SearchInts(s.starts, offset+1) - 1 }

// line gives a line without its ending, or "" past the end of the file.
func (s *source) line(number int) string {
	if number >= len(s.starts) {
		return ""
	}
	line, _, _ := strings.Cut(s.text[s.starts[number]:], "\n")
	return line
}

func (s *source) decodedOffset(offset int) int {
	line := s.lineAt(offset)
	return s.decodedStarts[line] + offset - s.starts[line]
}

// endingAt gives the line ending that is in use at an offset: that of the line before it.
func (s *source) endingAt(offset int) string {
	if len(s.starts) == 1 {
		return "\n"
	}
	end := s.decodedStarts[max(s.lineAt(offset), 1)]
	if strings.HasSuffix(s.decoded[:end], "\r\n") {
		return "\r\n"
	}
	return s.decoded[end-1 : end]
}

// edit replaces a range of a source's text.
type edit struct {
	start, end int
	text       string
}

// edited gives the file with the edits made, in its own encoding and line endings.
func (s *source) edited(edits []edit) ([]byte, error) {
	if !bytes.Equal(s.encode(s.decoded), s.saved) {
		return nil, errors.New("the file has bytes that are not valid in its encoding, which saving it would lose")
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var text strings.Builder
	done := 0
	for _, edit := range edits {
		start, end := s.decodedOffset(edit.start), s.decodedOffset(edit.end)
		if start < done || end < start {
			return nil, errors.New("the page's code blocks overlap: close each one before the next")
		}
		text.WriteString(s.decoded[done:start])
		text.WriteString(strings.ReplaceAll(edit.text, "\n", s.endingAt(edit.end)))
		done = end
	}
	return s.encode(text.String() + s.decoded[done:]), nil
}

// encode undoes BOMOverride, which does not tell which mark it found.
func (s *source) encode(text string) []byte {
	for mark, encoder := range map[string]transform.Transformer{
		"\xef\xbb\xbf": transform.Nop,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder(),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder(),
	} {
		if bytes.HasPrefix(s.saved, []byte(mark)) {
			text, _, _ = transform.String(encoder, "\ufeff"+text) // These encoders refuse nothing.
			break
		}
	}
	return []byte(text)
}
