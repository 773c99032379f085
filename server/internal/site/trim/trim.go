// Package trim makes the copies of some modules against which the WebAssembly programs are built. Code that a browser
// never runs is cut out, and what needs an operating system is joined to the terminal's. No other build sees the copies.
package trim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ListFields are the fields that Modules needs from `go list -deps -json`.
const ListFields = "ImportPath,Name,Dir,GoFiles,EmbedFiles,Module"

var goLine = regexp.MustCompile(`(?m)^go .*`)

type listedPackage struct {
	ImportPath, Name, Dir string
	GoFiles, EmbedFiles   []string
	Module                struct{ Path, GoMod string }
}

// Modules writes the trimmed modules into folder, which is relative to the module's root, and returns the go.mod
// to build with. listing is the program's packages from `go list`.
func (cuts Cuts) Modules(root, folder string, listing []byte) (modFile string, err error) {
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		packages = append(packages, listedPackage{})
		if err := decoder.Decode(&packages[len(packages)-1]); err != nil {
			return "", err
		}
	}
	files, modules, err := cuts.trimmedFiles(packages)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		if files[name], err = os.ReadFile(filepath.Join(root, name)); err != nil {
			return "", err
		}
	}
	// The linter cannot be given another go.mod, so it gets the same modules as a workspace.
	files["go.work"] = fmt.Appendf(nil, "%s\nuse %q\n", goLine.Find(files["go.mod"]), root)
	for _, module := range modules {
		files["go.work"] = fmt.Appendf(files["go.work"], "replace %[1]s => ./%[1]s\n", module)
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

// trimmedFiles returns the files that the program needs of each module with a cut, by import path and name, and those modules.
func (cuts Cuts) trimmedFiles(packages []listedPackage) (files map[string][]byte, modules []string, err error) {
	names := map[string]string{}
	for _, p := range packages {
		names[p.ImportPath] = p.Name
	}
	files = map[string][]byte{}
	edited, swapped, goMods := make([]int, len(cuts)), map[string]bool{}, map[string]string{}
	for _, p := range packages {
		if !slices.ContainsFunc(cuts, func(c cut) bool { return strings.HasPrefix(c.files, p.Module.Path+"/") }) {
			continue
		}
		goMods[p.Module.Path] = p.Module.GoMod
		for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
			key := path.Join(p.ImportPath, name)
			if files[key], err = os.ReadFile(filepath.Join(p.Dir, name)); err == nil {
				files[key], err = cuts.apply(key, files[key], names, edited, swapped)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("trimming %s: %w", key, err)
			}
		}
	}
	for i, cut := range cuts {
		if edited[i] == 0 {
			return nil, nil, fmt.Errorf("the cut for %s no longer matches anything", cut.files)
		}
		for pattern := range cut.swap {
			if !swapped[cut.files+pattern] {
				return nil, nil, fmt.Errorf("%s no longer has %s", cut.files, pattern)
			}
		}
	}
	for module, goMod := range goMods {
		if files[module+"/go.mod"], err = os.ReadFile(goMod); err != nil {
			return nil, nil, err
		}
	}
	return files, slices.Sorted(maps.Keys(goMods)), nil
}

// apply adds to edited the number of changes that each cut has made, and to swapped the patterns that have matched.
func (cuts Cuts) apply(file string, source []byte, packageNames map[string]string, edited []int, swapped map[string]bool) (_ []byte, err error) {
	for i, cut := range cuts {
		if matches, _ := path.Match(cut.files, file); !matches { // A bad pattern matches nothing, which is reported.
			continue
		}
		var swaps, count int
		for _, pattern := range slices.Sorted(maps.Keys(cut.swap)) {
			if expression := regexp.MustCompile(pattern); expression.Match(source) {
				source, swapped[cut.files+pattern] = expression.ReplaceAll(source, []byte(cut.swap[pattern])), true
				swaps++
			}
		}
		if source, count, err = rewrite(source, cut.edits); err != nil {
			return nil, err
		}
		if count += swaps; cut.add != "" {
			source = fmt.Appendf(source, "\n%s\n", cut.add)
			count++
		}
		if count == 0 {
			continue
		}
		edited[i] += count
		for _, step := range []func(*ast.File) []edit{cut.newImports, unusedImports(packageNames)} {
			if source, _, err = rewrite(source, step); err != nil {
				return nil, err
			}
		}
	}
	return source, nil
}
