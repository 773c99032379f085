package reference

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxGuesses bounds how many fields of a schema are tried for one example.
const maxGuesses = 4

// changes gives merge patches that might show what an update of a subresource is for, best first. The last, a
// new label, is valid for any object.
func (w *exampleWriter) changes(subresource string) []map[string]any {
	var changes []map[string]any
	add := func(value any, fields ...string) {
		change := map[string]any{}
		_ = unstructured.SetNestedField(change, value, fields...) // Nothing is in the way in an empty map.
		changes = append(changes, change)
	}
	switch subresource {
	case "scale":
		add(int64(4), "spec", "replicas")
	case "finalize":
		add([]any{}, "spec", "finalizers")
	case "ephemeralcontainers":
		add([]any{map[string]any{"name": "debug", "image": "busybox"}}, "spec", "ephemeralContainers")
	case "resize":
		containers, _, _ := unstructured.NestedSlice(w.object, "spec", "containers")
		for _, container := range containers {
			if container, ok := container.(map[string]any); ok {
				_ = unstructured.SetNestedField(container, "150m", "resources", "requests", "cpu")
			}
		}
		add(containers, "spec", "containers")
	case "status":
		for name, value := range w.guesses("status") {
			add(value, "status", name)
		}
	case "":
		if w.Group != "" { // Most of the core group's enums cannot be changed.
			for name, value := range w.guesses("spec") {
				add(value, "spec", name)
			}
		}
	}
	changes = changes[:min(len(changes), maxGuesses)]
	add("changed", "metadata", "labels", "example")
	return changes
}

// guesses yields a new value for each simple field of the object's spec or status.
func (w *exampleWriter) guesses(part string) iter.Seq2[string, any] {
	fields := w.page.resolve(w.page.resolve(w.root).Properties[part]).Properties
	names := slices.Sorted(maps.Keys(fields))
	// What a controller writes first, and what no other field has to agree with.
	names = slices.Concat([]string{"observedGeneration", "message", "conditions", "used"}, names)
	return func(yield func(string, any) bool) {
		for _, name := range names {
			if fields[name] == nil {
				continue
			}
			current, _, _ := unstructured.NestedFieldNoCopy(w.object, part, name)
			value := guess(fields[name], current, part == "status")
			switch {
			case part == "status" && name == "conditions":
				value = []any{condition(w.page.resolve(fields[name].Items))}
			case part == "status" && name == "used" && w.Kind == "ResourceQuota":
				value = map[string]any{"pods": "1"}
			}
			if value != nil && !yield(name, value) {
				return
			}
		}
	}
}

// condition has those of a condition's usual fields that the schema knows.
func condition(of *schema) map[string]any {
	usual := map[string]any{
		"type": "Example", "status": "True", "reason": "Example", "message": "Set by an example.",
		"lastTransitionTime": "2026-01-01T00:00:00Z",
	}
	maps.DeleteFunc(usual, func(name string, _ any) bool { return of.Properties[name] == nil })
	return usual
}

func guess(field *schema, current any, isStatus bool) any {
	for _, raw := range field.Enum {
		var value any
		if utiljson.Unmarshal(raw, &value) == nil && value != "" && !reflect.DeepEqual(value, current) &&
			string(raw) != string(field.Default) {
			return value
		}
	}
	number, isSet := current.(int64)
	switch {
	case len(field.Enum) > 0:
	case field.Type == "integer" && (isSet || isStatus):
		return number + 1
	case field.Type == "string" && field.Format == "" && isStatus:
		return "example"
	}
	return nil
}

// merge applies one of our changes, none of which removes a field.
func merge(object, change map[string]any) {
	for name, value := range change {
		inner, isObject := object[name].(map[string]any)
		if deeper, ok := value.(map[string]any); ok && isObject {
			merge(inner, deeper)
		} else {
			object[name] = value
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
