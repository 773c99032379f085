package importexport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// toJSON writes an object for server-side apply, which reads even JSON as YAML. So it escapes the characters that
// YAML would fold into a space, as it does U+0085, or refuse.
func toJSON(object map[string]any) ([]byte, error) {
	text, err := json.Marshal(object)
	isFragile := func(r rune) bool { return unicode.IsControl(r) || r == '\ufeff' || r == '\ufffe' || r == '\uffff' }
	var escaped []byte
	for i := bytes.IndexFunc(text, isFragile); i >= 0; i = bytes.IndexFunc(text, isFragile) {
		r, size := utf8.DecodeRune(text[i:])
		escaped, text = fmt.Appendf(escaped, `%s\u%04x`, text[:i], r), text[i+size:]
	}
	return append(escaped, text...), err
}

// toYAML writes an object as kubectl lays it out. kubectl's own library goes through JSON, and loses the same characters.
func toYAML(object map[string]any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(exact{object}), encoder.Close())
	return text.Bytes(), err
}

// exact is a value that reads back from YAML as it is.
type exact struct{ value any }

func (e exact) MarshalYAML() (any, error) {
	switch value := e.value.(type) {
	case map[string]any:
		fields := make(map[any]exact, len(value))
		for name, child := range value {
			fields[inQuotesIfFragile(name)] = exact{child}
		}
		return fields, nil
	case []any:
		items := make([]exact, len(value))
		for i, item := range value {
			items[i].value = item
		}
		return items, nil
	case string:
		if text, ok := inQuotesIfFragile(value).(quoted); ok {
			return text.MarshalYAML()
		}
	}
	return e.value, nil
}

// inQuotesIfFragile guards a merge key, YAML's other line breaks, and the white space that starts a block of lines.
func inQuotesIfFragile(text string) any {
	if text == "<<" || strings.ContainsAny(text, "\u0085\u2028\u2029") || strings.IndexFunc(text, unicode.IsSpace) == 0 {
		return quoted(text)
	}
	return text
}

type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(q), Style: yaml.DoubleQuotedStyle}, nil
}
