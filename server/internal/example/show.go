package example

import (
	"regexp"
	"slices"
	"strings"
)

var pathOrnament = regexp.MustCompile(`^\.|\[\*?\]`)

// Shown is what an author's "show" leaves of one document. Managed fields are left out unless it names them,
// since they are longer than most objects.
func Shown(value any, show []string) any {
	paths := make([]string, len(show))
	for i, path := range show {
		paths[i] = pathOrnament.ReplaceAllString(path, "")
	}
	if _, isObject := value.(map[string]any); isObject && len(paths) > 0 {
		var found bool
		if value, found = pick(value, paths); !found {
			return map[string]any{}
		}
	}
	if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "managedFields") }) {
		return value
	}
	return withoutManagedFields(value, "")
}

// pick returns the parts of a value that the paths name. A path passes through lists, and a key may hold dots,
// as in items.metadata.labels.app.kubernetes.io/name.
func pick(value any, paths []string) (picked any, found bool) {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			part, has := pick(item, paths)
			items[i], found = part, found || has
		}
		return items, found || len(items) == 0
	case map[string]any:
		parts := map[string]any{}
		for key, child := range value {
			var deeper []string
			for _, path := range paths {
				if rest, ok := strings.CutPrefix(path, key+"."); ok {
					deeper = append(deeper, rest)
				}
			}
			if slices.Contains(paths, key) {
				parts[key] = child
			} else if part, has := pick(child, deeper); has && len(deeper) > 0 {
				parts[key] = part
			}
		}
		return parts, len(parts) > 0
	}
	return map[string]any{}, false
}

func withoutManagedFields(value any, parent string) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutManagedFields(item, "")
		}
		return items
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, child := range value {
			if parent != "metadata" || key != "managedFields" {
				kept[key] = withoutManagedFields(child, key)
			}
		}
		return kept
	}
	return value
}
