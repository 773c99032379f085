package reference

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// schema is the part of an OpenAPI schema that a page shows.
type schema struct {
	Ref                  string `json:"$ref"`
	AllOf, OneOf         []*schema
	Type, Format         string
	Description, Pattern string
	Properties           map[string]*schema
	Required             []string
	Items                *schema
	AdditionalProperties values
	Default              json.RawMessage
	Enum                 []json.RawMessage
	Nullable             bool

	Minimum, Maximum, MultipleOf       json.Number
	ExclusiveMinimum, ExclusiveMaximum bool
	MinLength, MaxLength               json.Number
	MinItems, MaxItems                 json.Number
	MinProperties, MaxProperties       json.Number

	IntOrString  bool               `json:"x-kubernetes-int-or-string"`
	KeepsUnknown bool               `json:"x-kubernetes-preserve-unknown-fields"`
	ListType     string             `json:"x-kubernetes-list-type"`
	ListKeys     []string           `json:"x-kubernetes-list-map-keys"`
	Rules        []rule             `json:"x-kubernetes-validations"`
	Kinds        []groupVersionKind `json:"x-kubernetes-group-version-kind"`
}

type rule struct{ Rule, Message string }

type groupVersionKind struct{ Group, Version, Kind string }

// values is the schema of a map's values, which OpenAPI may also give as true or false.
type values struct{ *schema }

func (v *values) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	v.schema = new(schema)
	return json.Unmarshal(data, v.schema)
}

// reference gives the name of the component that a schema stands for, or "".
func (s *schema) reference() string {
	if s.Ref == "" && len(s.AllOf) == 1 {
		return s.AllOf[0].reference()
	}
	return strings.TrimPrefix(s.Ref, "#/components/schemas/")
}

// Type is one table of fields: a named component, or an object that is declared in place.
type Type struct {
	ID, Title, Description string
	Rules                  []rule
	Fields                 []Field
	schema                 *schema
	// standard is set for what all kinds share, such as ObjectMeta.
	standard bool
}

// Field is one row of a Type.
type Field struct {
	ID, Name, Description string
	Type                  TypeName
	Required              bool
	Facts                 []Fact
	Values                []string
	Rules                 []rule
}

// Fact is a default or a bound.
type Fact struct{ Name, Value string }

// TypeName is such as "[]Container". Link is the id of the table of Name, when it has one.
type TypeName struct{ Prefix, Name, Link string }

// types gathers the tables of one page, each once, in the order in which the page first needs them.
type types struct {
	components map[string]*schema
	tables     []*Type
	ids        map[*schema]string
	taken      map[string]bool
	filled     int
}

var unfitForID = regexp.MustCompile(`[^\w.-]`)

// uniqueID makes an id that needs no escape in a link, and that no other part of the page has.
func (t *types) uniqueID(wanted string) string {
	wanted = unfitForID.ReplaceAllString(wanted, "")
	id := wanted
	for n := 2; t.taken[id]; n++ {
		id = fmt.Sprint(wanted, "-", n)
	}
	t.taken[id] = true
	return id
}

func (t *types) resolve(s *schema) *schema {
	if s == nil {
		return &schema{}
	}
	if component := t.components[s.reference()]; component != nil {
		return component
	}
	return s
}

// name words a schema's type, and makes sure that the page has its table. Place is the path of its field.
func (t *types) name(s *schema, place string) TypeName {
	target, title := t.resolve(s), place
	name := TypeName{Name: target.Type}
	if s != nil && s.reference() != "" {
		title = strings.TrimPrefix(path.Ext("."+s.reference()), ".")
		name.Name = title
	}
	switch {
	case len(target.Properties) > 0:
		if _, ok := t.ids[target]; !ok {
			t.ids[target] = t.uniqueID("type-" + strings.TrimPrefix(title, "."))
			standard := strings.HasPrefix(s.reference(), "io.k8s.apimachinery.")
			t.tables = append(t.tables, &Type{ID: t.ids[target], Title: title, schema: target, standard: standard})
		}
		name.Link = t.ids[target]
	case target.IntOrString || target.Format == "int-or-string":
		name.Name = "integer or string"
	case target != s && s != nil && target.Type != "" && target.Type != "object":
		name.Name += " (" + target.Type + ")"
	case target == s && target.Items != nil:
		name = t.name(target.Items, place+"[]")
		name.Prefix = "[]" + name.Prefix
	case target == s && target.AdditionalProperties.schema != nil:
		name = t.name(target.AdditionalProperties.schema, place+".*")
		name.Prefix = "map[string]" + name.Prefix
	case name.Name == "":
		name.Name = "any"
	}
	return name
}

// fill lists the fields of each table, which may call for more tables, and returns those that were not filled yet.
func (t *types) fill() []*Type {
	start := t.filled
	for ; t.filled < len(t.tables); t.filled++ {
		table := t.tables[t.filled]
		table.Description, table.Rules = table.schema.Description, table.schema.Rules
		parent := table.Title
		if t.filled == 0 {
			parent = "" // The kind's own fields are ".spec" and ".status".
		}
		for _, name := range slices.Sorted(maps.Keys(table.schema.Properties)) {
			field := t.field(table.schema.Properties[name], parent+"."+name)
			field.Name, field.Required = name, slices.Contains(table.schema.Required, name)
			table.Fields = append(table.Fields, field)
		}
	}
	return t.tables[start:]
}

func (t *types) field(s *schema, place string) Field {
	if s == nil {
		s = &schema{}
	}
	field := Field{ID: t.uniqueID("field-" + strings.TrimPrefix(place, ".")), Type: t.name(s, place), Description: s.Description}
	if field.Description == "" {
		field.Description = t.resolve(s).Description
	}
	// A list's or a map's own bounds come first, then those of each of its items.
	for each := ""; s != nil; each = "each: " {
		field.Facts = append(field.Facts, s.facts(each)...)
		for _, value := range s.Enum {
			field.Values = append(field.Values, string(value))
		}
		if len(s.Properties) == 0 { // An object's rules stand above its own table.
			field.Rules = append(field.Rules, s.Rules...)
		}
		if s.Items != nil {
			s = s.Items
		} else {
			s = s.AdditionalProperties.schema
		}
	}
	return field
}

func (s *schema) facts(prefix string) []Fact {
	word := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	all := []Fact{
		// The built-in kinds declare the zero value of every struct and required string as a default.
		{"default", word(slices.Contains([]string{"{}", `""`}, string(s.Default)), "", string(s.Default))},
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
		{"list type", s.ListType},
		{"keyed by", strings.Join(s.ListKeys, ", ")},
		{"may be", word(s.Nullable, "null", "")},
		{"unknown fields", word(s.KeepsUnknown, "kept", "")},
	}
	var facts []Fact
	for _, fact := range all {
		if fact.Value != "" {
			facts = append(facts, Fact{prefix + fact.Name, fact.Value})
		}
	}
	return facts
}
