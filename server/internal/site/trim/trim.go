// Package trim makes the engine smaller by building it against copies of some Kubernetes modules from which
// the code that a browser never runs has been cut. The copies are made at build time, and no other build sees them.
package trim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ListFields are the fields that Modules needs from `go list -deps -json`.
const ListFields = "ImportPath,Name,Dir,GoFiles,EmbedFiles,Module"

type listedPackage struct {
	ImportPath, Name, Dir string
	GoFiles, EmbedFiles   []string
	Module                struct{ Path, GoMod string }
}

// Modules writes the trimmed modules into folder, which is relative to the module's root, and returns the go.mod
// to build with. listing is the engine's packages from `go list`.
func Modules(root, folder string, listing []byte) (modFile string, err error) {
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		packages = append(packages, listedPackage{})
		if err := decoder.Decode(&packages[len(packages)-1]); err != nil {
			return "", err
		}
	}
	files, modules, err := trimmedFiles(packages)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		if files[name], err = os.ReadFile(filepath.Join(root, name)); err != nil {
			return "", err
		}
	}
	for _, module := range modules {
		files["go.mod"] = fmt.Appendf(files["go.mod"], "replace %s => ./%s\n", module, path.Join(folder, module))
	}
	if err := os.RemoveAll(filepath.Join(root, folder)); err != nil {
		return "", err
	}
	for name, content := range files {
		name = filepath.Join(root, folder, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(name, content, 0o644); err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, "go.mod"), nil
}

// trimmedFiles returns the files that the engine needs of each module with a cut, by import path and name, and those modules.
func trimmedFiles(packages []listedPackage) (files map[string][]byte, modules []string, err error) {
	names := map[string]string{}
	for _, p := range packages {
		names[p.ImportPath] = p.Name
	}
	files = map[string][]byte{}
	edited, goMods := make([]int, len(cuts)), map[string]string{}
	for _, p := range packages {
		if !slices.ContainsFunc(cuts, func(c cut) bool { return strings.HasPrefix(c.files, p.Module.Path+"/") }) {
			continue
		}
		goMods[p.Module.Path] = p.Module.GoMod
		for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
			key := path.Join(p.ImportPath, name)
			if files[key], err = os.ReadFile(filepath.Join(p.Dir, name)); err == nil {
				files[key], err = applyCuts(key, files[key], names, edited)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("trimming %s: %w", key, err)
			}
		}
	}
	if i := slices.Index(edited, 0); i >= 0 {
		return nil, nil, fmt.Errorf("the cut for %s no longer matches anything", cuts[i].files)
	}
	for module, goMod := range goMods {
		if files[module+"/go.mod"], err = os.ReadFile(goMod); err != nil {
			return nil, nil, err
		}
	}
	return files, slices.Sorted(maps.Keys(goMods)), nil
}

// applyCuts adds to edited the number of declarations that each cut has changed.
func applyCuts(file string, source []byte, packageNames map[string]string, edited []int) (_ []byte, err error) {
	for i, cut := range cuts {
		if matches, _ := path.Match(cut.files, file); !matches { // A bad pattern matches nothing, which is reported.
			continue
		}
		var count int
		if source, count, err = rewrite(source, cut.edits); err == nil && count > 0 {
			source, _, err = rewrite(source, unusedImports(packageNames))
		}
		if err != nil {
			return nil, err
		}
		edited[i] += count
	}
	return source, nil
}
