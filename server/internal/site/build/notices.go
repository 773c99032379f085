package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// NoticesFile is the name under which a site or a package carries its dependencies' licences.
const NoticesFile = "THIRD-PARTY-NOTICES.txt"

var (
	noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([.-](txt|md|mit|bsd|apache.*|mpl.*))?$`)
	// The package in an import of a script, with its scope if it has one.
	scriptImport = regexp.MustCompile(`(?:from |import |import\()"((?:@[\w.-]+/)?\w[\w.-]*)[/"]`)
)

// Notices gives the licence texts of all that is built into the site, and into these native Go programs.
func Notices(ctx context.Context, root string, programs ...string) ([]byte, error) {
	goroot, err := Run(ctx, root, nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	// Each dependency's folder, by its name and version.
	folders := map[string]string{}
	if err := addModules(ctx, folders, root, []string{"GOOS=js", "GOARCH=wasm"}, "-tags=grpcnotrace", "./wasm"); err != nil {
		return nil, err
	}
	if err := addModules(ctx, folders, filepath.Join(root, TerminalModule), terminalTarget, "."); err != nil {
		return nil, err
	}
	for _, program := range programs {
		if err := addModules(ctx, folders, root, nil, program); err != nil {
			return nil, err
		}
	}
	if err := addScriptPackages(folders, root); err != nil {
		return nil, err
	}
	folders["Go"] = string(bytes.TrimSpace(goroot))
	if _, err := os.Stat(filepath.Join(folders["Go"], "LICENSE")); err != nil {
		// Linux distributions move Go's licence away. Its x/ modules have the same one.
		text, err := Run(ctx, root, nil, "go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/text")
		if err != nil {
			return nil, err
		}
		folders["Go"] = string(bytes.TrimSpace(text))
	}
	return gather(folders)
}

func addModules(ctx context.Context, folders map[string]string, root string, environment []string, args ...string) error {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}"
	listed, err := Run(ctx, root, environment, "go", append([]string{"list", "-buildvcs=false", "-deps", "-f", format}, args...)...)
	for line := range strings.Lines(string(listed)) {
		name, folder, _ := strings.Cut(strings.TrimSpace(line), "\t")
		folders[name] = folder
	}
	return err
}

// addScriptPackages adds the npm packages that the scripts import, and those that they depend on.
func addScriptPackages(folders map[string]string, root string) error {
	var add func(name string)
	add = func(name string) {
		folder := filepath.Join(root, "node_modules", name)
		var manifest struct {
			Version      string
			Dependencies map[string]string
		}
		// A name that is not installed is one of Node's modules, or one that the build makes.
		if data, err := os.ReadFile(filepath.Join(folder, "package.json")); err != nil || json.Unmarshal(data, &manifest) != nil {
			return
		}
		if key := name + " " + manifest.Version; folders[key] == "" && !strings.HasPrefix(name, "@types/") {
			folders[key] = folder
			for dependency := range manifest.Dependencies {
				add(dependency)
			}
		}
	}
	return filepath.WalkDir(filepath.Join(root, "web"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".ts" {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range scriptImport.FindAllSubmatch(source, -1) {
			add(string(match[1]))
		}
		return err
	})
}

// gather gives each text once, under the names of all who use it.
func gather(folders map[string]string) ([]byte, error) {
	var texts []string
	users := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(folders[name])
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.IsDir() || !noticeName.MatchString(entry.Name()) })
		if len(entries) == 0 {
			const unstated = "This package comes with no licence file. Its own source states its terms."
			if users[unstated] == nil {
				texts = append(texts, unstated)
			}
			users[unstated] = append(users[unstated], name)
		}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(folders[name], entry.Name()))
			if err != nil {
				return nil, err
			}
			text := strings.Trim(string(data), "\r\n")
			if users[text] == nil {
				texts = append(texts, text)
			}
			users[text] = append(users[text], name)
		}
	}
	notices := []byte("Kubepen contains the software named below, under the terms that follow the names.\n")
	for _, text := range texts {
		notices = fmt.Appendf(notices, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 80), strings.Join(users[text], "\n"), text)
	}
	return notices, nil
}
