package manifestfiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readKustomization returns a folder's kustomization, or nil.
func readKustomization(folder string) (fields map[string]any, _ error) {
	for _, base := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		name := filepath.Join(folder, base)
		if info, err := os.Stat(name); err != nil || info.IsDir() {
			continue
		}
		file, err := readFile(name)
		if err != nil {
			return nil, err
		}
		fields = map[string]any{}
		if err := yaml.Unmarshal(file.Data, &fields); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		break
	}
	return fields, nil
}

// markKustomizeInput marks the paths that a folder's kustomization reads and that are not manifests.
func markKustomizeInput(folder string, marked map[string]bool) error {
	fields, err := readKustomization(folder)
	if fields == nil {
		return err
	}
	var each func(value any, is bool)
	each = func(value any, is bool) {
		switch value := value.(type) {
		case string:
			// A generator's file may be given as KEY=PATH.
			name := filepath.Join(folder, value[strings.LastIndex(value, "=")+1:])
			if info, err := os.Stat(name); err == nil && (!is || !info.IsDir()) {
				marked[name] = is
			}
		case []any:
			for _, item := range value {
				each(item, is)
			}
		case map[string]any:
			for _, child := range value {
				each(child, is)
			}
		}
	}
	// Kubebuilder writes patches here that the kustomization names only in comments.
	marked[filepath.Join(folder, "patches")] = true
	each(fields, true)
	each([]any{fields["resources"], fields["bases"]}, false)
	return nil
}

func kustomizeAdvice(folder string) string {
	return fmt.Sprintf(`for what kustomize makes of it, give the output of "kubectl kustomize %s"`, folder)
}

// Unpatched returns a warning for each folder under the paths whose kustomization has patches, which [Read] does
// not apply. It passes over what cannot be read, since Read reports that.
func Unpatched(paths ...string) (warnings []string) {
	for _, path := range paths {
		_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			if name != "." && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			folder := filepath.Join(path, name)
			fields, err := readKustomization(folder)
			for field, value := range fields {
				if patches, _ := value.([]any); strings.HasPrefix(field, "patches") && len(patches) > 0 {
					warnings = append(warnings, fmt.Sprintf("the patches of %s are not applied: %s", folder, kustomizeAdvice(folder)))
					break
				}
			}
			return err
		})
	}
	return warnings
}
