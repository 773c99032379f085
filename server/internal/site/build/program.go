package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/server/internal/site/tighten"
	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// programFile is where the last build has left a program.
func programFile(root, name string) string {
	return filepath.Join(root, ".cache", name, name+".wasm")
}

// buildProgram gives the engine or the terminal as xz, since a static host may neither compress it nor take a file of its
// size. It first has compile write the program to its file, unless that of the last build is to be reused.
func buildProgram(ctx context.Context, options Options, name string, reuse bool, compile func(file string) error) ([]byte, error) {
	file := programFile(options.Root, name)
	if !reuse {
		fmt.Fprintf(options.Log, "Compiling and compressing the %s.\n", name)
		if err := compile(file); err != nil {
			return nil, err
		}
	}
	wasm, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("no %s has been built yet: %w", name, err)
	}
	xz, err := compressOnce(ctx, options.Root, xzScript, filepath.Dir(file), ".xz", wasm)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(options.Log, "The %s is %.2f MB (%.1f MB unpacked).\n", name, float64(len(xz))/1e6, float64(len(wasm))/1e6)
	return xz, nil
}

// notInlined is compiled without inlining, which makes it much smaller. The runtime, reflection and JSON, where a
// request spends most of its time, are left out.
var notInlined = []string{"k8s.io/...", "github.com/...", "google.golang.org/...", "golang.org/...", "go.opentelemetry.io/...", "go.yaml.in/...", "cel.dev/...", "net/...", "crypto/tls", "crypto/x509"}

// source says how a program is compiled.
type source struct {
	// module is the module's folder. The main package, and the folder for edited copies of dependencies, are named from there.
	module, main, copies string
	cuts                 trim.Cuts
	// target is Go's environment, and tags has its flag for build tags, if there are any.
	target, tags []string
	notInlined   []string
}

// link compiles the program with its dependencies edited, and writes it as the linker does.
func (s source) link(ctx context.Context, file string, linkerFlags ...string) error {
	listing, err := Run(ctx, s.module, s.target, "go", slices.Concat([]string{"list"}, s.tags, []string{"-deps", "-json=" + trim.ListFields, s.main})...)
	if err != nil {
		return err
	}
	modFile, err := s.cuts.Modules(s.module, s.copies, listing)
	if err != nil {
		return err
	}
	flags := slices.Concat(s.tags, []string{"-trimpath", "-buildvcs=false"})
	for _, packages := range s.notInlined {
		flags = append(flags, "-gcflags="+packages+"=-l")
	}
	// With these as its GOFLAGS, the linter finds the program already compiled.
	if err := os.WriteFile(filepath.Join(s.module, s.copies, "flags"), []byte(strings.Join(flags, " ")), 0o644); err != nil {
		return err
	}
	_, err = Run(ctx, s.module, s.target, "go", slices.Concat([]string{"build", "-modfile", modFile}, flags, linkerFlags, []string{"-o", file, s.main})...)
	return err
}

// linkedFile is where the linker's own program lies beside a finished one.
func linkedFile(file string) string { return filepath.Join(filepath.Dir(file), "linked.wasm") }

func parseLinked(file string) (*tighten.Module, error) {
	content, err := os.ReadFile(linkedFile(file))
	if err != nil {
		return nil, err
	}
	return tighten.Parse(content)
}
