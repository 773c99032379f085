// Package build makes the site from the module's source: the engine, the terminal, the built-in API documents, and the scripts
// and pages. Every file under assets/ is named after its content.
package build

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Options says what to build, and from where.
type Options struct {
	// Root is the module's folder, with its node_modules. The build keeps its work in .cache there.
	Root string
	// ReuseEngine takes the engine and the API documents of the last build, and ReuseTerminal its terminal.
	ReuseEngine, ReuseTerminal bool
	// Brotli adds a brotli copy of each script and style, for hosts that can set Content-Encoding.
	Brotli bool
	// Log is told of each long step.
	Log io.Writer
}

// Files holds the content of files by their slash-separated paths.
type Files map[string][]byte

// Site builds every file of the site.
func Site(ctx context.Context, options Options) (Files, error) {
	var err error
	if options.Root, err = filepath.Abs(options.Root); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(options.Root, "node_modules", "esbuild")); err != nil {
		return nil, fmt.Errorf("%s has no esbuild: build from the module's root, after `npm ci`", options.Root)
	}
	site := Files{}
	scripts := &bundler{ctx: ctx, root: options.Root, site: site}
	if err := scripts.generateGo(); err != nil {
		return nil, err
	}
	// Linking, rewriting and compressing each use one core, and the other program's compiling takes the rest.
	var engine, terminal []byte
	var both errgroup.Group
	both.Go(func() (err error) {
		engine, err = buildProgram(ctx, options, "engine", options.ReuseEngine, func(file string) error { return makeEngine(scripts, options, file) })
		return err
	})
	both.Go(func() (err error) {
		terminal, err = buildProgram(ctx, options, "terminal", options.ReuseTerminal, func(file string) error { return makeTerminal(ctx, options.Root, file) })
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	documents, err := buildDocuments(ctx, options)
	if err != nil {
		return nil, err
	}

	// What the hosts load, by the names that they know.
	loaded := map[string]string{
		"engine": site.AddAsset("engine.wasm.xz", engine), "terminal": site.AddAsset("terminal.wasm.xz", terminal),
	}
	if err := scripts.addDocuments(documents, loaded); err != nil {
		return nil, err
	}
	fmt.Fprintln(options.Log, "Bundling the scripts and pages.")
	if err := scripts.bundleAll(engine, terminal, loaded); err != nil {
		return nil, err
	}
	if !options.ReuseEngine {
		if err := site.tryEngine(ctx); err != nil {
			return nil, err
		}
		fmt.Fprintln(options.Log, "The finished engine has created a Pod, and the terminal's kubectl has read it.")
		if site[NoticesFile], err = Notices(ctx, options.Root); err != nil {
			return nil, err
		}
	}
	return site, site.precompress(ctx, options)
}

// AddAsset adds a file under a path that changes with its content, and gives that path.
func (f Files) AddAsset(name string, content []byte) string {
	extension := path.Ext(name)
	if extension == ".xz" {
		extension = path.Ext(strings.TrimSuffix(name, extension)) + extension
	}
	stem := strings.ReplaceAll(strings.TrimSuffix(name, extension), "/", "-")
	asset := "assets/" + stem + "-" + digest(content) + extension
	f[asset] = content
	return asset
}

// digest has the form of esbuild's hashes, so that one pattern tells a server which files never change.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base32.StdEncoding.EncodeToString(sum[:5])
}

// Write adds the files to a folder, which it makes if there is none.
func (f Files) Write(folder string) error {
	for name, content := range f {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Replace makes a folder hold these files alone.
func (f Files) Replace(folder string) error {
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return f.Write(folder)
}

// Read reads every file of a tree.
func Read(tree fs.FS) (Files, error) {
	files := Files{}
	return files, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(tree, name)
		}
		return err
	})
}

// Run runs a program in a folder, with more variables in its environment. A failure carries what it printed.
func Run(ctx context.Context, folder string, environment []string, program string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = folder
	command.Env = append(command.Environ(), environment...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", filepath.Base(program), err, output, complaints.String())
	}
	return output, nil
}
