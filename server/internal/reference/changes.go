package reference

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// These bound how many fields of a schema are tried for one example, and how deep they may lie. For a spec a new
// label will do instead, but nothing else shows a write to the status.
const maxSpecGuesses, maxStatusGuesses, maxGuessDepth = 4, 24, 4

// changes gives merge patches that might show what an update of a subresource is for, best first.
func (w *exampleWriter) changes(subresource string) []map[string]any {
	var changes []map[string]any
	add := func(value any, fields ...string) {
		change := map[string]any{}
		_ = unstructured.SetNestedField(change, value, fields...) // Nothing is in the way in an empty map.
		changes = append(changes, change)
	}
	guess := func(part string, limit int) {
		for value := range w.guesses(w.page.resolve(w.root).Properties[part], w.object[part], part == "status", 0) {
			if add(value, part); len(changes) >= limit {
				break
			}
		}
	}
	switch subresource {
	case "scale":
		for _, replicas := range w.replicas() {
			add(replicas, "spec", "replicas")
		}
		return changes // A Scale has no labels of its own.
	case "finalize":
		add([]any{}, "spec", "finalizers")
	case "approval":
		add([]any{map[string]any{"type": "Approved", "status": "True", "reason": "Example"}}, "status", "conditions")
	case "ephemeralcontainers":
		add([]any{map[string]any{"name": "debug", "image": "busybox"}}, "spec", "ephemeralContainers")
	case "resize":
		for _, cpu := range []string{"150m", "50m"} {
			containers, _, _ := unstructured.NestedSlice(w.object, "spec", "containers")
			for _, container := range containers {
				if container, ok := container.(map[string]any); ok {
					_ = unstructured.SetNestedField(container, cpu, "resources", "requests", "cpu")
				}
			}
			add(containers, "spec", "containers")
		}
	case "status":
		switch w.Name + "." + w.Group {
		case "resourcequotas.":
			add(map[string]any{"pods": "1"}, "status", "used")
		case "podcertificaterequests.certificates.k8s.io":
			add([]any{map[string]any{"type": "Denied", "status": "True", "reason": "Example", "lastTransitionTime": formatted["date-time"]}}, "status", "conditions")
		}
		guess("status", maxStatusGuesses)
	case "":
		if w.Group != "" { // Most of the core group's enums cannot be changed.
			guess("spec", maxSpecGuesses)
		}
	}
	for _, label := range []string{"changed", "changed-again"} {
		add(label, "metadata", "labels", "example")
	}
	return changes
}

// replicas gives the counts to try for /scale, which a definition's schema may bound.
func (w *exampleWriter) replicas() (counts []any) {
	if w.definition != nil {
		field, value := w.root, any(w.object)
		for name := range strings.SplitSeq(w.definition.version(w.Version).Subresources.Scale.SpecReplicasPath[1:], ".") {
			object, _ := value.(map[string]any)
			field, value = w.page.resolve(field).Properties[name], object[name]
		}
		counts = scalars(w.page.resolve(field), value)
	}
	return append(counts, int64(4), int64(3), int64(2), int64(1), int64(0))
}

// likeliest are what a controller writes first, and what no other field has to agree with.
var likeliest = []string{"observedGeneration", "message", "conditions"}

// guesses yields values for a field that differ from its current one. That of an object has one of its fields, and
// those that it requires and lacks. A spec changes only numbers and choices that it has: anything else could be nonsense.
func (w *exampleWriter) guesses(field *schema, current any, isStatus bool, depth int) iter.Seq[any] {
	field = w.page.resolve(field)
	return func(yield func(any) bool) {
		switch {
		case depth > maxGuessDepth || !isStatus && depth > 0 && len(field.Enum) == 0 && (field.Type != "integer" || current == nil):
		case len(field.Properties) > 0:
			object, _ := current.(map[string]any)
			for _, name := range fieldsInOrder(field) {
				for value := range w.guesses(field.Properties[name], object[name], isStatus, depth+1) {
					if !yield(w.withRequired(field, object, map[string]any{name: value}, isStatus, depth)) {
						return
					}
					break
				}
			}
		case !isStatus && depth == 0:
		case field.Items != nil:
			if item := w.page.resolve(field.Items); item.Properties["type"] != nil && item.Properties["status"] != nil {
				yield([]any{condition(item)})
				return
			}
			for value := range w.guesses(field.Items, nil, isStatus, depth+1) {
				yield([]any{value})
				return
			}
		case field.AdditionalProperties.schema != nil:
			for value := range w.guesses(field.AdditionalProperties.schema, nil, isStatus, depth+1) {
				yield(map[string]any{"example": value})
				return
			}
		case field.Type == "object" || field.Type == "" && !field.IntOrString:
			yield(map[string]any{"message": "example"})
		default:
			slices.Values(scalars(field, current))(yield)
		}
	}
}

// fieldsInOrder puts simple fields before lists and objects.
func fieldsInOrder(object *schema) []string {
	rank := func(name string) int {
		if i := slices.Index(likeliest, name); i >= 0 {
			return i
		}
		if slices.Contains([]string{"integer", "string", "boolean"}, object.Properties[name].Type) {
			return len(likeliest)
		}
		return len(likeliest) + 1
	}
	return slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(object.Properties))), func(a, b string) int { return rank(a) - rank(b) })
}

// withRequired completes a custom object's status. The built-in kinds call many fields required that are not.
func (w *exampleWriter) withRequired(field *schema, current, change map[string]any, isStatus bool, depth int) map[string]any {
	for _, name := range field.Required {
		if !isStatus || w.definition == nil && depth == 0 || change[name] != nil || current[name] != nil || w.page.resolve(field.Properties[name]).Default != nil {
			continue
		}
		for value := range w.guesses(field.Properties[name], nil, isStatus, depth+1) {
			change[name] = value
			break
		}
	}
	return change
}

// condition has those of a condition's usual fields that the schema knows.
func condition(of *schema) map[string]any {
	usual := map[string]any{
		"type": "Example", "status": "True", "reason": "Example", "message": "Set by an example.", "lastTransitionTime": formatted["date-time"],
	}
	maps.DeleteFunc(usual, func(name string, _ any) bool { return of.Properties[name] == nil })
	if types := of.Properties["type"]; len(types.Enum) > 0 {
		usual["type"] = append(scalars(types, nil), "Example")[0]
	}
	return usual
}

var formatted = map[string]any{"": "example", "date-time": "2026-01-01T00:00:00Z", "date": "2026-01-01"}

// scalars gives values within a field's bounds, other than its current one and its default.
func scalars(field *schema, current any) (all []any) {
	switch {
	case len(field.Enum) > 0:
		for _, raw := range field.Enum {
			var value any
			if utiljson.Unmarshal(raw, &value) == nil && value != "" && value != nil {
				all = append(all, value)
			}
		}
	case field.Type == "integer" || field.Type == "number" || field.IntOrString:
		number, _ := current.(int64)
		step, _ := field.MultipleOf.Int64()
		least, noLeast := field.Minimum.Int64()
		most, noMost := field.Maximum.Int64()
		step = max(step, 1)
		for _, value := range []int64{number + step, number - step, least, least + step, most} {
			if (noLeast != nil || value > least || value == least && !field.ExclusiveMinimum) &&
				(noMost != nil || value < most || value == most && !field.ExclusiveMaximum) {
				all = append(all, value)
			}
		}
	case field.Type == "boolean":
		all = []any{true, false}
	case field.Type == "string" && formatted[field.Format] != nil:
		all = []any{formatted[field.Format]}
	}
	return slices.DeleteFunc(all, func(value any) bool {
		return reflect.DeepEqual(value, current) || current == nil && strings.TrimSpace(string(toJSON(value))) == string(field.Default)
	})
}

// merge applies one of our changes, none of which removes a field.
func merge(object, change map[string]any) {
	for name, value := range change {
		inner, isObject := object[name].(map[string]any)
		if deeper, ok := value.(map[string]any); ok && isObject {
			merge(inner, deeper)
		} else {
			object[name] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// indented writes JSON on one line when that is short.
func indented(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	if len(text) > 80 {
		text, _ = json.MarshalIndent(value, "", "  ")
	}
	return string(text)
}
