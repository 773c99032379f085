package example

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fragile matches text whose usual YAML form would not come back from a page as it was, because Tidy or an editor
// changes its white space, or because it would be read as a merge key.
var fragile = regexp.MustCompile(`[\x{a0}\x{85}\x{2028}\x{2029}]|^\s[^\n]*\n|^\n|\n\s+$|^<<$`)

// YAML writes values that came from JSON, as kubectl lays them out.
func YAML(documents ...any) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, document := range documents {
		_ = encoder.Encode(protect(document)) // JSON's types all have a YAML form, and a builder takes every write.
	}
	_ = encoder.Close()
	// Every no-break space is now in double quotes, where the encoder leaves it unescaped.
	return strings.ReplaceAll(text.String(), "\u00a0", `\_`)
}

type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// protect gives a copy in which each fragile text is quoted.
func protect(value any) any {
	switch value := value.(type) {
	case string:
		if fragile.MatchString(value) {
			return quoted(value)
		}
	case event:
		return event{value.Type, protect(value.Object)}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = protect(item)
		}
		return items
	case map[string]any:
		fields := make(map[any]any, len(value))
		for key, child := range value {
			fields[protect(key)] = protect(child)
		}
		return fields
	}
	return value
}
