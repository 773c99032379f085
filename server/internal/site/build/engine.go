package build

import (
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/server/internal/site/tighten"
	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// engine is the WebAssembly program. It ships compressed, since static hosts may neither compress it nor take a file
// of its size.
type engine struct {
	size   int
	gzip   []byte
	brotli []byte
}

// testedGo is the release of Go whose calling convention, runtime and support script finishEngine is known to fit.
const testedGo = "go1.26"

// PlainEngine reports whether the Go that builds in root is one whose program must be left as its linker wrote it.
func PlainEngine(ctx context.Context, root string) (release string, plain bool, err error) {
	printed, err := Run(ctx, root, nil, "go", "env", "GOVERSION")
	release = strings.TrimSpace(string(printed))
	// An experiment, which follows as "X:name", may change any of that.
	return release, version.Lang(release) != testedGo || strings.Contains(release, "X:"), err
}

func buildEngine(scripts *bundler, options Options) (engine, error) {
	folder := filepath.Join(options.Root, ".cache", "engine")
	program := filepath.Join(folder, "engine.wasm")
	if !options.ReuseEngine {
		fmt.Fprintln(options.Log, "Compiling the engine.")
		if err := makeEngine(scripts, options, program); err != nil {
			return engine{}, err
		}
	}
	wasm, err := os.ReadFile(program)
	if err != nil {
		return engine{}, fmt.Errorf("no engine has been built yet: %w", err)
	}
	built := engine{size: len(wasm)}
	gzip := func() ([]byte, error) {
		fmt.Fprintln(options.Log, "Compressing the engine.")
		packed, err := gzipped(scripts.ctx, options.Root, Files{"engine": wasm})
		return packed["engine"], err
	}
	if built.gzip, err = compressOnce(folder, ".gz", wasm, gzip); err != nil {
		return engine{}, err
	}
	fmt.Fprintf(options.Log, "The engine is %.2f MB gzipped (%.1f MB unpacked).\n", float64(len(built.gzip))/1e6, float64(len(wasm))/1e6)
	if options.Brotli {
		if built.brotli, err = compressOnce(folder, ".br", wasm, func() ([]byte, error) { return brotlied(wasm), nil }); err != nil {
			return engine{}, err
		}
		fmt.Fprintf(options.Log, "With brotli it is %.2f MB.\n", float64(len(built.brotli))/1e6)
	}
	return built, nil
}

func makeEngine(scripts *bundler, options Options, program string) error {
	release, plain, err := PlainEngine(scripts.ctx, options.Root)
	if err != nil {
		return err
	}
	if plain {
		fmt.Fprintf(options.Log, "This is %s, and the passes that make the engine small and quick to start are tested with %s. Building the plain engine.\n", release, testedGo)
		return compileEngine(scripts.ctx, options.Root, program)
	}
	linked := filepath.Join(filepath.Dir(program), "linked.wasm")
	if err := compileEngine(scripts.ctx, options.Root, linked); err != nil {
		return err
	}
	return finishEngine(scripts, linked, program)
}

// notInlined is compiled without inlining, which makes it much smaller. The runtime, reflection and JSON, where a
// request spends most of its time, are left out.
var notInlined = []string{"k8s.io/...", "github.com/...", "google.golang.org/...", "golang.org/...", "go.opentelemetry.io/...", "go.yaml.in/...", "cel.dev/...", "net/...", "crypto/tls", "crypto/x509"}

func compileEngine(ctx context.Context, root, program string) error {
	target := []string{"GOOS=js", "GOARCH=wasm", "GOWORK=off"}
	// grpcnotrace keeps out text/template, whose reflection would make the linker keep every method.
	const tags = "-tags=grpcnotrace"
	listing, err := Run(ctx, root, target, "go", "list", tags, "-deps", "-json="+trim.ListFields, "./wasm")
	if err != nil {
		return err
	}
	modFile, err := trim.Engine.Modules(root, ".cache/modules", listing)
	if err != nil {
		return err
	}
	flags, err := compilerFlags(filepath.Join(root, modFile), notInlined, tags)
	if err != nil {
		return err
	}
	_, err = Run(ctx, root, target, "go", slices.Concat([]string{"build", "-modfile", modFile}, flags, []string{"-ldflags=-w", "-o", program, "./wasm"})...)
	return err
}

// compilerFlags also writes them beside the modules. With them as its GOFLAGS, the linter finds a program already compiled.
func compilerFlags(modFile string, notInlined []string, flags ...string) ([]string, error) {
	flags = append(flags, "-trimpath", "-buildvcs=false")
	for _, packages := range notInlined {
		flags = append(flags, "-gcflags="+packages+"=-l")
	}
	return flags, os.WriteFile(filepath.Join(filepath.Dir(modFile), "flags"), []byte(strings.Join(flags, " ")), 0o644)
}

// finishEngine tightens the linker's program, runs its start in Node, and writes one that goes on from there.
func finishEngine(scripts *bundler, linked, program string) error {
	content, err := os.ReadFile(linked)
	if err != nil {
		return err
	}
	module, err := tighten.Parse(content)
	if err != nil {
		return err
	}
	module.Code()
	module.ExposeState()
	folder, err := os.MkdirTemp(filepath.Dir(program), "prestart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	script, err := scripts.esbuild("web/hosts/node/prestart.ts", "--format=esm")
	if err != nil {
		return err
	}
	if err := (Files{"prestart.mjs": script, "engine.wasm": module.Bytes()}).Write(folder); err != nil {
		return err
	}
	// Optimising code that runs once would only keep Node from ending.
	printed, err := Run(scripts.ctx, folder, nil, "node", "--liftoff-only", "prestart.mjs", "engine.wasm", "memory")
	if err != nil {
		return err
	}
	var state tighten.State
	if err := json.Unmarshal(printed, &state); err != nil {
		return fmt.Errorf("reading the started engine's state: %w", err)
	}
	if state.Memory, err = os.ReadFile(filepath.Join(folder, "memory")); err != nil {
		return err
	}
	if err := module.StartFrom(state); err != nil {
		return err
	}
	return os.WriteFile(program, module.Bytes(), 0o644)
}
