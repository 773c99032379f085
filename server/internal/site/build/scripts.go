package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// assetsMark stands for the assets folder in a script, until it is known where the script will lie.
const assetsMark = "KUBEPEN_ASSETS/"

// oldestBrowsers are those of docs/browser.md. The year keeps out syntax that the minifier does not read.
const oldestBrowsers = "--target=es2023,safari16.4,ios16.4,chrome111,firefox125"

// oldSyntax is for the scripts that tell a still older browser that it is too old.
var oldSyntax = []string{"--target=es2019", "--supported:import-meta=true", "--supported:dynamic-import=true"}

// rootFiles have fixed names at the site's root, for other people's pages to load. Each stands alone.
var rootFiles = []struct {
	name, entry, format string
	flags               []string
}{
	{"kubepen.js", "web/hosts/index.ts", "esm", oldSyntax},
	{"kubepen-example.js", "web/example/main.ts", "iife", oldSyntax},
	{"kubepen-example-live.js", "web/example/live.ts", "esm", nil},
	{"kubepen-reference.css", "web/example/reference.css", "esm", nil},
}

// lateScripts are the assets that the docs element loads for commands. A later script learns an earlier one's URL from
// the module kubepen-NAME.
var lateScripts = []struct{ name, entry string }{
	{"terminal-view", "web/terminal/view.ts"},
	{"terminal-steps", "web/example/terminal/workspace.ts"},
}

// bundler runs esbuild, and adds what it writes to the site.
type bundler struct {
	ctx  context.Context
	root string
	site Files
	// aliases has a flag for each generated module so far. web/hosts/generated.d.ts declares them.
	aliases []string
}

// bundleAll goes in the order in which the scripts learn each other's names.
func (b *bundler) bundleAll(engine, terminal []byte, loaded map[string]string) error {
	sizes := fmt.Sprintf("export const engineSize = %d, terminalSize = %d;", len(engine), len(terminal))
	if err := b.generate("kubepen-engine", sizes); err != nil {
		return err
	}
	worker, err := b.single("web/hosts/worker.ts", "iife")
	if err != nil {
		return err
	}
	loaded["worker"] = b.site.AddAsset("worker.js", worker)
	terminalWorker, err := b.single("web/hosts/terminal/worker.ts", "iife", "--define:import.meta.url=location.href")
	if err != nil {
		return err
	}
	loaded["terminalWorker"] = b.site.AddAsset("terminal-worker.js", terminalWorker)
	release, err := b.releaseModule(loaded)
	if err != nil {
		return err
	}
	if err := b.generate("kubepen-release", release); err != nil {
		return err
	}
	for _, script := range lateScripts {
		if err := b.bundleLate(script.name, script.entry); err != nil {
			return err
		}
	}
	for _, script := range rootFiles {
		if b.site[script.name], err = b.single(script.entry, script.format, script.flags...); err != nil {
			return err
		}
	}

	pageFiles, err := b.bundlePage()
	if err != nil {
		return err
	}
	list, _ := json.Marshal(pageFiles) // Strings always marshal.
	pages := fmt.Sprintf("export const pageFiles = %s, pagesDigest = %q;", list, digest(append(list, b.site["index.html"]...)))
	if err := b.generate("kubepen-pages", pages); err != nil {
		return err
	}
	// A classic script, since not every browser runs a service worker as a module.
	b.site["sw.js"], err = b.single("web/hosts/service-worker/main.ts", "iife", "--define:import.meta.url=location.href")
	return err
}

// generateGo wraps the support script of the Go that builds the engine, so that its globals are ones that the caller supplies.
func (b *bundler) generateGo() error {
	goroot, err := Run(b.ctx, b.root, nil, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	support, err := os.ReadFile(filepath.Join(string(bytes.TrimSpace(goroot)), "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return err
	}
	return b.generate("kubepen-go", `export function newGo({ globalThis, console, setTimeout, clearTimeout }) {
		const fs = { writeSync: (fd, bytes) => globalThis.fs.writeSync(fd, bytes) };
		`+string(support)+`
		return new globalThis.Go();
	}`)
}

// releaseModule names each file as `new URL("./…", import.meta.url)`, the form that users' bundlers follow.
func (b *bundler) releaseModule(loaded map[string]string) (string, error) {
	var module bytes.Buffer
	module.WriteString("export const files = {\n")
	for _, name := range slices.Sorted(maps.Keys(loaded)) {
		fmt.Fprintf(&module, "%q: new URL(%q, import.meta.url).href,\n", name, assetsMark+path.Base(loaded[name]))
	}
	module.WriteString("};\n")

	sources, err := Read(os.DirFS(filepath.Join(b.root, "web", "hosts")))
	identity := slices.Clone(module.Bytes())
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if path.Ext(name) == ".ts" {
			identity = append(identity, sources[name]...)
		}
	}
	fmt.Fprintf(&module, "export const release = %q;\n", digest(identity))
	return module.String(), err
}

func (b *bundler) generate(name, source string) error {
	b.aliases = append(b.aliases, "--alias:"+name+"=./.cache/generated/"+name+".js")
	return Files{name + ".js": []byte(source)}.Write(filepath.Join(b.root, ".cache", "generated"))
}

// single bundles an entry into one script, whose paths to assets are those from the site's root.
func (b *bundler) single(entry, format string, flags ...string) ([]byte, error) {
	script, err := b.esbuild(append(flags, entry, "--format="+format)...)
	if err != nil {
		return nil, err
	}
	return Minify(strings.Replace(entry, ".ts", ".js", 1), bytes.ReplaceAll(script, []byte(assetsMark), []byte("./assets/")))
}

func (b *bundler) bundleLate(name, entry string) error {
	script, err := b.esbuild(entry, "--format=esm")
	if err != nil {
		return err
	}
	if script, err = Minify(name+".js", bytes.ReplaceAll(script, []byte(assetsMark), []byte("./"))); err != nil {
		return err
	}
	asset := assetsMark + path.Base(b.site.AddAsset(name+".js", script))
	return b.generate("kubepen-"+name, fmt.Sprintf("export const url = new URL(%q, import.meta.url).href;", asset))
}

func (b *bundler) esbuild(args ...string) ([]byte, error) {
	shared := []string{"--bundle", "--minify", oldestBrowsers, "--legal-comments=none", "--log-level=warning"}
	for _, extension := range []string{".yaml", ".http", ".md"} {
		shared = append(shared, "--loader:"+extension+"=text")
	}
	return Run(b.ctx, b.root, nil, npmProgram(b.root, "esbuild"), slices.Concat(shared, b.aliases, args)...)
}

func npmProgram(root, name string) string {
	return filepath.Join(root, "node_modules", ".bin", name)
}
