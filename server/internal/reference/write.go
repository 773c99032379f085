package reference

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
)

// generator is in the head of every page, and tells an earlier reference from an author's own page.
const generator = `<meta name="generator" content="kubepen docs">`

// Write puts the site in a folder. It replaces an earlier reference there, but never a page of the author's own.
func (s *Site) Write(folder string) error {
	for name := range s.Files {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if old, err := os.ReadFile(target); err == nil && filepath.Ext(name) == ".html" && !bytes.Contains(old, []byte(generator)) {
			return fmt.Errorf("%s is not from an earlier reference and would be overwritten: write to another folder", target)
		}
	}
	for name, data := range s.Files {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
