package samples

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

const (
	// valueLimit bounds the work on a schema that asks for more than any sample should hold. A long string counts as several.
	valueLimit = 2000
	// shownLimit is how many optional fields of the spec a sample shows unasked.
	shownLimit = 6
)

// maker makes one object from a schema. Wherever it could do otherwise it notes a decision, and takes the first
// option unless its choices name another.
type maker struct {
	choices       map[string]int
	showsOptional bool

	decisions []decision
	values    int
}

// decision is about the value at a path. With "?" added it is whether the field is there, and with "#" its length.
type decision struct {
	path    string
	options int
}

func choose[T any](m *maker, path string, nth int, options ...T) T {
	m.decisions = append(m.decisions, decision{path, len(options)})
	return options[(m.choices[path]+nth)%len(options)]
}

func (m *maker) root(schema *structural.Structural) map[string]any {
	object, hasExample := runtime.DeepCopyJSONValue(schema.Example.Object).(map[string]any)
	if !hasExample {
		object = m.object(schema, "", 0)
	}
	named := &unstructured.Unstructured{Object: object}
	if named.GetName() == "" {
		name := schema.Properties["metadata"].Properties["name"]
		for _, rule := range schema.XValidations {
			if strings.Contains(rule.Rule, "metadata.name") {
				name.XValidations = append(slices.Clip(name.XValidations), rule)
			}
		}
		delete(object, "metadata")
		named.SetName(choose(m, "metadata.name", 0, texts(&name)...))
	}
	return object
}

// value makes the nth item of the nearest list around it differ from the others, which a set or a map needs.
func (m *maker) value(schema *structural.Structural, path string, nth int) any {
	m.values++
	limits := ptr.Deref(schema.ValueValidation, structural.ValueValidation{})
	var options []any
	for _, given := range slices.Concat([]structural.JSON{schema.Example, schema.Default}, limits.Enum) {
		if given.Object != nil {
			options = append(options, given.Object)
		}
	}
	// An empty enum value stands for "not set", which shows nothing.
	if i := slices.Index(options, any("")); i >= 0 {
		options = append(slices.Delete(options, i, i+1), "")
	}
	switch {
	case len(limits.Enum) > 0 && len(options) > 0, schema.Example.Object != nil:
	case schema.XIntOrString:
		options = slices.Concat(options, anys(numbers(limits, true)), anys(texts(schema)))
	case schema.Type == "string":
		options = append(options, anys(texts(schema))...)
		m.values += int(min(ptr.Deref(limits.MinLength, 0), textLimit)) / 100
	case schema.Type == "integer", schema.Type == "number":
		options = append(options, anys(numbers(limits, schema.Type == "integer"))...)
	case schema.Type == "boolean":
		options = append(options, true, false)
	case schema.Type == "array":
		return m.list(schema, limits, path)
	default:
		return m.object(schema, path, nth)
	}
	return runtime.DeepCopyJSONValue(choose(m, path, nth, options...))
}

func anys[T any](values []T) (all []any) {
	for _, value := range values {
		all = append(all, value)
	}
	return all
}

func (m *maker) length(path string, least, most *int64) int {
	usual := min(max(1, ptr.Deref(least, 0)), ptr.Deref(most, math.MaxInt32), valueLimit)
	return int(choose(m, path+"#", 0, usual, 0, usual+1))
}

func (m *maker) list(schema *structural.Structural, limits structural.ValueValidation, path string) []any {
	items, length := []any{}, m.length(path, limits.MinItems, limits.MaxItems)
	for i := 0; i < length && schema.Items != nil && m.values < valueLimit; i++ {
		items = append(items, m.value(schema.Items, fmt.Sprintf("%s[%d]", path, i), i))
	}
	return items
}

func (m *maker) object(schema *structural.Structural, path string, nth int) map[string]any {
	limits, object := ptr.Deref(schema.ValueValidation, structural.ValueValidation{}), map[string]any{}
	if schema.XEmbeddedResource && path != "" {
		object = map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "example"}}
	}
	if extra := schema.AdditionalProperties; extra != nil && extra.Structural != nil {
		for i, length := 0, m.length(path, limits.MinProperties, limits.MaxProperties); i < length && m.values < valueLimit; i++ {
			key := fmt.Sprint("key", i+1)
			if i < len(limits.Required) {
				key = limits.Required[i]
			}
			object[key] = m.value(extra.Structural, path+"."+key, 0)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field, at := schema.Properties[name], strings.TrimPrefix(path+"."+name, ".")
		if object[name] != nil || path == "" && (name == "apiVersion" || name == "kind" || name == "metadata") {
			continue
		}
		isPlain := field.Type != "object" && field.Type != "array"
		isShown := at == "spec" || m.showsOptional && at != "status" && (field.Example.Object != nil || path == "spec" && isPlain && len(object) < shownLimit)
		if slices.Contains(limits.Required, name) || choose(m, at+"?", 0, isShown, !isShown) {
			object[name] = m.value(&field, at, nth)
		}
	}
	return object
}

// numbers returns some that are within the limits, or else one that is not.
func numbers(limits structural.ValueValidation, isWhole bool) (fitting []float64) {
	step := cmp.Or(ptr.Deref(limits.MultipleOf, 0), 1)
	least, most := ptr.Deref(limits.Minimum, math.Inf(-1)), ptr.Deref(limits.Maximum, math.Inf(1))
	above, below := math.Ceil(least/step)*step, math.Floor(most/step)*step
	for _, n := range []float64{step, 2 * step, 3 * step, above, above + step, above + 2*step, below, below - step, (least + most) / 2, 0, 100 * step} {
		isWithin := (n > least || n == least && !limits.ExclusiveMinimum) && (n < most || n == most && !limits.ExclusiveMaximum)
		if isWithin && math.Abs(n) < 1<<53 && (!isWhole || n == math.Trunc(n)) && !slices.Contains(fitting, n) {
			fitting = append(fitting, n)
		}
	}
	if fitting == nil {
		return []float64{1}
	}
	return fitting
}
