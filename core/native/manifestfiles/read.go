// Package manifestfiles carries manifest files from a disk to a cluster, for the test kit and the command alike.
// It never parses a manifest: the cluster does, so that a file means the same on every host.
package manifestfiles

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFileBytes is far above what a cluster accepts. It only keeps a wrong path from filling the memory.
const maxFileBytes = 256 << 20

// File is a YAML or JSON file as it was saved. Name is what an error calls it.
type File struct {
	Name string
	Data []byte
}

// Read reads files and folders, and standard input for "-". A folder gives its .yaml, .yml and .json files
// at any depth, in lexical order, without hidden entries, and without kustomizations and their patches and settings.
func Read(paths ...string) ([]File, error) {
	var files []File
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := readFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil // Opening it reports what is wrong.
	}
	var names []string
	forKustomize := map[string]bool{}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."), forKustomize[filepath.Join(path, name)]:
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			return markKustomizeInput(filepath.Join(path, name), forKustomize)
		case isManifest(entry.Name()):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	// A kustomization may name a file that the walk had passed.
	names = slices.DeleteFunc(names, func(name string) bool { return forKustomize[name] })
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
		if len(forKustomize) > 0 {
			err = fmt.Errorf("%w but input for kustomize: %s", err, kustomizeAdvice(path))
		}
	}
	return names, err
}

func isManifest(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) &&
		!strings.HasPrefix(name, "kustomization.") && !strings.HasPrefix(name, "kustomizeconfig.")
}

func readFile(name string) (File, error) {
	source := os.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		var err error
		if source, err = os.Open(name); err != nil {
			return File{}, err
		}
		defer source.Close()
	}
	data, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if len(data) > maxFileBytes {
		err = fmt.Errorf("%s is over %d MiB, too large for a manifest", name, maxFileBytes>>20)
	}
	return File{Name: name, Data: data}, err
}
