package reference

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// generator is in the head of every page, and tells an earlier reference from an author's own page.
const generator = `<meta name="generator" content="kubepen docs">`

// Write puts the site in a folder. It replaces an earlier reference there, whose other pages it removes, but never
// a page of the author's own.
func (s *Site) Write(folder string) error {
	for name := range s.Files {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if old, err := os.ReadFile(target); err == nil && filepath.Ext(name) == ".html" && !bytes.Contains(old, []byte(generator)) {
			return fmt.Errorf("%s is not from an earlier reference and would be overwritten: write to another folder", target)
		}
	}
	earlier := earlierFiles(folder)
	for name, data := range s.Files {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, data, 0o644); err != nil {
			return err
		}
	}
	for _, name := range earlier {
		if _, isKept := s.Files[name]; isKept {
			continue
		}
		if err := os.Remove(filepath.Join(folder, filepath.FromSlash(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			_ = os.Remove(filepath.Join(folder, filepath.FromSlash(dir))) // It stays unless it is empty.
		}
	}
	return nil
}

var setupAttribute = regexp.MustCompile(`<kubepen-example [^>]*setup="([\w. -]+)"`)

// earlierFiles lists the kinds' pages of the reference in a folder, and the setups that they name.
func earlierFiles(folder string) (names []string) {
	files := os.DirFS(folder)
	pages, _ := fs.Glob(files, "*/*/*.html") // Only a bad pattern is an error.
	for _, name := range pages {
		// Another reference may lie in a folder of this one, and then links to another index.
		text, _ := fs.ReadFile(files, name)
		if !bytes.Contains(text, []byte(generator)) || !bytes.Contains(text, []byte(`href="../../index.html"`)) {
			continue
		}
		for _, match := range setupAttribute.FindAllSubmatch(text, -1) {
			for setup := range strings.FieldsSeq(string(match[1])) {
				if path.Ext(setup) == ".yaml" || path.Ext(setup) == ".json" {
					names = append(names, path.Join(path.Dir(name), setup))
				}
			}
		}
		names = append(names, name)
	}
	return names
}
