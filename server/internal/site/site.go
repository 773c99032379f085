// Package site gives the command the built site, and writes it out for a static host.
package site

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/site/build"
)

// Export writes the playground to a folder, to start with these manifests. It replaces an earlier export there,
// and refuses to overwrite a page or a service worker of the user's own.
func Export(site fs.FS, folder string, starting []manifestfiles.File) error {
	files, err := build.Read(site)
	if err != nil {
		return err
	}
	for _, own := range []struct{ name, mark string }{{"index.html", build.Generator}, {"sw.js", "kubepen-handle"}} {
		target := filepath.Join(folder, own.name)
		if existing, err := os.ReadFile(target); err == nil && !bytes.Contains(existing, []byte(own.mark)) {
			return fmt.Errorf("%s is not from an earlier export and would be overwritten: export to another folder", target)
		}
	}
	page := files["index.html"]
	if len(starting) > 0 {
		link := `<link rel="kubepen-manifests" href="` + files.AddAsset("manifests.json", manifestsJSON(starting)) + `">`
		page = bytes.Replace(page, []byte(build.Generator), []byte(build.Generator+link), 1)
	}
	// The page goes last, so that a folder that is being served never names a file that it lacks.
	delete(files, "index.html")
	// A brotli copy from an earlier export would be served in place of a newer file.
	for name := range files {
		_ = os.Remove(filepath.Join(folder, filepath.FromSlash(name)+".br"))
	}
	if err := files.Write(folder); err != nil {
		return err
	}
	return build.Files{"index.html": page}.Write(folder)
}

// manifestsJSON is read by web/hosts/playground.ts. It has each file's bytes as they were saved, and no more of its
// path than its name, since the site may be public.
func manifestsJSON(starting []manifestfiles.File) []byte {
	type file struct {
		Name string `json:"name"`
		Data []byte `json:"data"`
	}
	var files []file
	for _, given := range starting {
		files = append(files, file{filepath.Base(given.Name), given.Data})
	}
	encoded, _ := json.Marshal(files) // Strings and bytes always marshal.
	return encoded
}

// WriteLibrary writes the scripts and the engine that other pages load, without the playground and the service worker.
func WriteLibrary(site fs.FS, folder string) error {
	files, err := build.Read(site)
	if err != nil {
		return err
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		return name == "index.html" || strings.HasPrefix(name, "sw.js") || build.IsForPlayground(name)
	})
	return files.Write(folder)
}
