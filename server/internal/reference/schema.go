package reference

import (
	"encoding/json"
	"slices"
	"strings"
)

// schema is the part of an OpenAPI schema that a page shows.
type schema struct {
	Ref                  string `json:"$ref"`
	AllOf, OneOf, AnyOf  []branch
	Not                  *branch
	Type, Format         string
	Description, Pattern string
	Properties           map[string]*schema
	Required             []string
	Items                *schema
	AdditionalProperties values
	Default, Example     json.RawMessage
	Enum                 []json.RawMessage
	Nullable             bool

	Minimum, Maximum, MultipleOf       json.Number
	ExclusiveMinimum, ExclusiveMaximum bool
	MinLength, MaxLength               json.Number
	MinItems, MaxItems                 json.Number
	MinProperties, MaxProperties       json.Number

	IntOrString  bool               `json:"x-kubernetes-int-or-string"`
	KeepsUnknown bool               `json:"x-kubernetes-preserve-unknown-fields"`
	IsEmbedded   bool               `json:"x-kubernetes-embedded-resource"`
	ListType     string             `json:"x-kubernetes-list-type"`
	ListKeys     []string           `json:"x-kubernetes-list-map-keys"`
	MapType      string             `json:"x-kubernetes-map-type"`
	Rules        []rule             `json:"x-kubernetes-validations"`
	Kinds        []groupVersionKind `json:"x-kubernetes-group-version-kind"`
}

type rule struct {
	Rule, Message, MessageExpression, Reason, FieldPath string
	OptionalOldSelf                                     bool
}

type groupVersionKind struct{ Group, Version, Kind string }

// branch is one schema of an allOf, oneOf, anyOf or not, which a page shows as it was written.
type branch struct{ ref, text string }

func (b *branch) UnmarshalJSON(data []byte) error {
	var fields struct {
		Ref string `json:"$ref"`
	}
	err := json.Unmarshal(data, &fields)
	b.ref, b.text = fields.Ref, string(data)
	return err
}

// values is the schema of a map's values, which OpenAPI may also give as true or false.
type values struct {
	*schema
	given string
}

func (v *values) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		v.given = string(data)
		return nil
	}
	v.schema = new(schema)
	return json.Unmarshal(data, v.schema)
}

// reference gives the name of the component that a schema stands for, or "".
func (s *schema) reference() string {
	ref := s.Ref
	if ref == "" && len(s.AllOf) == 1 {
		ref = s.AllOf[0].ref
	}
	return strings.TrimPrefix(ref, "#/components/schemas/")
}

// Limits are all that a schema says of a value, apart from its type and its fields.
type Limits struct {
	Choices []Choice
	Facts   []Fact
	Rules   []Rule
}

// Choice is such as an enum, or the alternatives of a oneOf.
type Choice struct {
	Name   string
	Values []string
}

// Fact is a default or a bound.
type Fact struct{ Name, Value string }

// Rule is a CEL rule.
type Rule struct {
	Rule, Message string
	Facts         []Fact
}

func word(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func given(prefix string, all ...Fact) (facts []Fact) {
	for _, fact := range all {
		if fact.Value != "" {
			facts = append(facts, Fact{prefix + fact.Name, fact.Value})
		}
	}
	return facts
}

// integerOrString is the anyOf that goes with x-kubernetes-int-or-string, and says nothing more.
const integerOrString = `{"type":"integer"},{"type":"string"}`

// addValues adds what a schema says of a value, with a prefix for the items of a list or a map.
func (l *Limits) addValues(s *schema, prefix string) {
	choose := func(name string, values []string) {
		if all := strings.Join(values, ","); all != "" && all != integerOrString && all != `{"anyOf":[`+integerOrString+`]}` {
			l.Choices = append(l.Choices, Choice{prefix + name, values})
		}
	}
	texts := func(branches ...branch) (all []string) {
		for _, branch := range branches {
			if branch.ref == "" {
				all = append(all, branch.text)
			}
		}
		return all
	}
	var enum []string
	for _, value := range s.Enum {
		enum = append(enum, string(value))
	}
	choose("one of", enum)
	choose("must match exactly one of (oneOf)", texts(s.OneOf...))
	choose("must match at least one of (anyOf)", texts(s.AnyOf...))
	choose("must match all of (allOf)", texts(s.AllOf...))
	if s.Not != nil {
		choose("must not match", texts(*s.Not))
	}
	l.Facts = append(l.Facts, given(prefix, []Fact{
		{"default", string(s.Default)},
		{"format", word(s.Format == "int-or-string", "", s.Format)},
		{"pattern", s.Pattern},
		{word(s.ExclusiveMinimum, "above", "minimum"), s.Minimum.String()},
		{word(s.ExclusiveMaximum, "below", "maximum"), s.Maximum.String()},
		{"multiple of", s.MultipleOf.String()},
		{"min length", s.MinLength.String()},
		{"max length", s.MaxLength.String()},
		{"min items", s.MinItems.String()},
		{"max items", s.MaxItems.String()},
		{"min keys", s.MinProperties.String()},
		{"max keys", s.MaxProperties.String()},
		// The others are marked in their own rows.
		{"required keys", strings.Join(slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool { return s.Properties[name] != nil }), ", ")},
		{"list type", s.ListType},
		{"keyed by", strings.Join(s.ListKeys, ", ")},
		{"map type", s.MapType},
		{"may be", word(s.Nullable, "null", "")},
		{"unknown fields", word(s.KeepsUnknown, "kept", "")},
		{"additional properties", s.AdditionalProperties.given},
		{"embedded resource, with", word(s.IsEmbedded, "apiVersion, kind, metadata", "")},
		{"example", string(s.Example)},
	}...)...)
}

func (l *Limits) addRules(s *schema, prefix string) {
	for _, r := range s.Rules {
		l.Rules = append(l.Rules, Rule{r.Rule, r.Message, given("", []Fact{
			{"holds for", word(prefix == "", "", strings.TrimSuffix(strings.ReplaceAll(prefix, ": ", " item of "), " of "))},
			{"message", r.MessageExpression},
			{"reason", r.Reason},
			{"reported at", r.FieldPath},
			{"also runs with no old value, for", word(r.OptionalOldSelf, "optionalOldSelf", "")},
		}...)})
	}
}
