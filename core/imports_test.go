package core_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kubepen/kubepen/"

// importRules say which imports the files below some folders may not have. They do not hold for tests.
var importRules = []struct {
	below, exceptBelow   []string
	refused, stillAllows []string
	why                  string
}{
	{
		below: []string{"schemas"}, refused: []string{module}, stillAllows: []string{module + "schemas"},
		why: "schemas depends on no other folder",
	},
	{
		below: []string{"core"}, refused: []string{module, "syscall/js"}, stillAllows: []string{module + "core", module + "schemas"},
		why: "core knows nothing of its hosts",
	},
	{
		below:       []string{"core"},
		exceptBelow: []string{"core/native", "core/kubepentest", "core/internal/bootstrap/generate", "core/internal/kinds/generate"},
		refused:     []string{"os", "syscall", module + "core/native", module + "core/kubepentest"},
		why:         "the cluster also runs in a browser, which has no files or sockets",
	},
	{
		below: []string{"wasm"}, refused: []string{module + "server", module + "core/native", module + "core/kubepentest"},
		why: "a browser has no files or sockets",
	},
	{
		below: []string{"server"}, refused: []string{module + "wasm"},
		why: "the site's build compiles those programs, and does not link them",
	},
	{
		// The benchmark measures the kit itself.
		below: []string{"server", "core/native"}, exceptBelow: []string{"server/bench"}, refused: []string{module + "core/kubepentest"},
		why: "what the command and the test kit share belongs in core/native",
	},
}

func isBelow(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", path.Clean(folder)+"/") })
}

// importsBelow reads the source and does not ask the go command, so that it sees the files of every target and module.
func importsBelow(t *testing.T, folder string) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(".."), folder, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, imported := range file.Imports {
			imports[name] = append(imports[name], strings.Trim(imported.Path.Value, `"`))
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("%s: got %d files with imports, and the error %v", folder, len(imports), err)
	}
	return imports
}

func TestEachFolderImportsOnlyWhatItMay(t *testing.T) {
	for _, rule := range importRules {
		for _, folder := range rule.below {
			for file, imports := range importsBelow(t, folder) {
				for _, imported := range imports {
					if !isBelow(file, rule.exceptBelow) && isBelow(imported, rule.refused) && !isBelow(imported, rule.stillAllows) {
						t.Errorf("%s imports %s, but %s", file, imported, rule.why)
					}
				}
			}
		}
	}
}
