package build

import (
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kubepen/kubepen/server/internal/site/tighten"
	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// testedGo is the release of Go whose calling convention, runtime and support script finishEngine is known to fit.
const testedGo = "go1.26"

// PlainEngine reports whether the Go that builds in root is one whose program must be left as its linker wrote it.
func PlainEngine(ctx context.Context, root string) (release string, plain bool, err error) {
	printed, err := Run(ctx, root, nil, "go", "env", "GOVERSION")
	release = strings.TrimSpace(string(printed))
	// An experiment, which follows as "X:name", may change any of that.
	return release, version.Lang(release) != testedGo || strings.Contains(release, "X:"), err
}

// named matches the functions that keep their names in the engine's stack traces.
var named = regexp.MustCompile(`^(runtime|reflect|main)\.|^github\.com/kubepen/`)

func makeEngine(scripts *bundler, options Options, file string) error {
	release, plain, err := PlainEngine(scripts.ctx, options.Root)
	if err != nil {
		return err
	}
	engine := source{
		module: options.Root, main: "./wasm", copies: ".cache/modules", cuts: trim.Engine, notInlined: notInlined,
		target: []string{"GOOS=js", "GOARCH=wasm", "GOWORK=off"},
		// grpcnotrace keeps out text/template, whose reflection would make the linker keep every method.
		tags: []string{"-tags=grpcnotrace"},
	}
	if plain {
		fmt.Fprintf(options.Log, "This is %s, and the passes that make the engine small and quick to start are tested with %s. Building the plain engine.\n", release, testedGo)
		return engine.link(scripts.ctx, file, "-ldflags=-w")
	}
	if err := engine.link(scripts.ctx, linkedFile(file), "-ldflags=-w"); err != nil {
		return err
	}
	return finishEngine(scripts, file)
}

// finishEngine tightens the linker's program, runs its start in Node, and writes one that goes on from there.
func finishEngine(scripts *bundler, file string) error {
	module, err := parseLinked(file)
	if err != nil {
		return err
	}
	module.Code()
	module.ExposeState()
	folder, err := os.MkdirTemp(filepath.Dir(file), "prestart")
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
	if err := module.StartFrom(state, named); err != nil {
		return err
	}
	return os.WriteFile(file, module.Bytes(), 0o644)
}
