package importexport

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// document is the text of one YAML document or JSON value, which starts on a line of its file.
type document struct {
	text   []byte
	line   int
	isJSON bool
}

var errTooMany = apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit for one request is %d objects", objectLimit))

// split cuts a file into its documents, and refuses more than there is room for. That costs little beside
// parsing them, so all of a request's files are cut first.
func split(file file, room int) (documents []document, _ error) {
	at := func(line int) place { return place{file: file.name, document: len(documents) + 1, line: line} }
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.data)
	if err != nil {
		return nil, at(1).refuse("the file cannot be read as text: %v", err)
	}
	parts := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		part, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, at(lineOfBadSeparator(text)).refuse(`only a comment may follow "---" on its line`)
		}
		// The reader drops the separator that ends a document, and keeps one that starts it.
		next := line + countLines(part) + 1
		if bytes.HasPrefix(part, []byte("---")) {
			_, part, _ = bytes.Cut(part, []byte("\n"))
			line++
		}
		for rest := (document{text: part, line: line}); !isBlank(rest.text); {
			var first document
			if first, rest = rest.cut(); len(documents) == room {
				return nil, at(first.line).wrap(errTooMany)
			}
			documents = append(documents, first)
		}
		line = next
	}
}

// cut takes the first of JSON values that follow each other, as jq writes them. What is not JSON is one YAML document.
func (d document) cut() (first, rest document) {
	var value json.RawMessage
	start := len(known().comments.Find(d.text))
	decoder := json.NewDecoder(bytes.NewReader(d.text[start:]))
	if !yaml.IsJSONBuffer(d.text[start:]) || decoder.Decode(&value) != nil {
		return d, document{}
	}
	end := start + int(decoder.InputOffset())
	first = document{d.text[end-len(value) : end], d.line + countLines(d.text[:end-len(value)]), true}
	return first, document{text: d.text[end:], line: first.line + countLines(value)}
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n"))
}

// isBlank is true of white space, comments and directives. A directive stands before a "---", so it is cut off
// from its document.
func isBlank(text []byte) bool {
	if yaml.IsJSONBuffer(text) {
		return false // Its one line may be all of the file.
	}
	for line := range bytes.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML ")) && string(line) != "..." {
			return false
		}
	}
	return true
}
