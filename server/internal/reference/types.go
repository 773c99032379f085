package reference

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Type is one table of fields: a named component, or an object that is declared in place.
type Type struct {
	ID, Title, Description string
	Limits
	Fields []Field
	schema *schema
	// standard is set for what all kinds share, such as ObjectMeta.
	standard bool
}

// Field is one row of a Type.
type Field struct {
	ID, Name, Description string
	Type                  TypeName
	Required              bool
	Limits
}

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
		table.Description = table.schema.Description
		table.addRules(table.schema, "")
		parent := table.Title
		if t.filled == 0 {
			parent = "" // The kind's own fields are ".spec" and ".status".
			table.addValues(table.schema, "")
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
	for each := ""; s != nil; each += "each: " {
		field.addValues(s, each)
		if len(s.Properties) == 0 { // An object's rules stand above its own table.
			field.addRules(s, each)
		}
		if s.Items != nil {
			s = s.Items
		} else {
			s = s.AdditionalProperties.schema
		}
	}
	return field
}
