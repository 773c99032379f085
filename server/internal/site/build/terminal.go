package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubepen/kubepen/server/internal/site/tighten"
	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// TerminalPrefix starts the name of each file that is fetched only once the terminal is used.
const TerminalPrefix = "assets/terminal-"

// TerminalModule is the folder of the terminal's program. It is a module of its own, so that a user of the Go kit
// requires neither kubectl nor Helm.
const TerminalModule = "wasm/terminal"

var terminalTarget = []string{"GOOS=wasip1", "GOARCH=wasm", "GOWORK=off"}

// terminal is the shell, kubectl and Helm. It ships with brotli, which its Worker unpacks, so that any host sends few bytes.
type terminal struct {
	size   int
	brotli []byte
}

func buildTerminal(ctx context.Context, options Options) (terminal, error) {
	folder := filepath.Join(options.Root, ".cache", "terminal")
	program := filepath.Join(folder, "terminal.wasm")
	if !options.ReuseTerminal {
		fmt.Fprintln(options.Log, "Compiling the terminal, with kubectl and Helm.")
		if err := makeTerminal(ctx, options.Root, program); err != nil {
			return terminal{}, err
		}
	}
	wasm, err := os.ReadFile(program)
	if err != nil {
		return terminal{}, fmt.Errorf("no terminal has been built yet: %w", err)
	}
	built := terminal{size: len(wasm)}
	built.brotli, err = compressOnce(folder, ".br", wasm, func() ([]byte, error) {
		fmt.Fprintln(options.Log, "Compressing the terminal.")
		return quicklyBrotlied(ctx, options.Root, program)
	})
	return built, err
}

func makeTerminal(ctx context.Context, root, program string) error {
	module := filepath.Join(root, TerminalModule)
	listing, err := Run(ctx, module, terminalTarget, "go", "list", "-deps", "-json="+trim.ListFields, ".")
	if err != nil {
		return err
	}
	modFile, err := trim.Terminal.Modules(module, "../../.cache/terminal-modules", listing)
	if err != nil {
		return err
	}
	flags, err := compilerFlags(filepath.Join(module, modFile), slices.Concat(notInlined, []string{"helm.sh/...", "oras.land/...", "sigs.k8s.io/kustomize/..."}))
	if err != nil {
		return err
	}
	versions, err := versionFlags(ctx, module)
	if err != nil {
		return err
	}
	// wasm/terminal/parity/build gives the same versions to the native programs that the terminal is compared with.
	if err := os.WriteFile(filepath.Join(module, filepath.Dir(modFile), "version-flags"), []byte(versions), 0o644); err != nil {
		return err
	}
	linked := filepath.Join(filepath.Dir(program), "linked.wasm")
	args := slices.Concat([]string{"build", "-buildmode=c-shared", "-modfile", modFile}, flags, []string{"-ldflags=-w" + versions, "-o", linked, "."})
	if _, err := Run(ctx, module, terminalTarget, "go", args...); err != nil {
		return err
	}
	return finishTerminal(ctx, root, linked, program)
}

// versionFlags tells kubectl and Helm their versions, as their own releases do.
func versionFlags(ctx context.Context, module string) (string, error) {
	listed, err := Run(ctx, module, terminalTarget, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubectl", "helm.sh/helm/v4")
	if err != nil {
		return "", err
	}
	var minor, patch int
	var helm string
	if _, err := fmt.Sscanf(string(listed), "v0.%d.%d\n%s", &minor, &patch, &helm); err != nil {
		return "", fmt.Errorf("reading the versions of kubectl and Helm from %q: %w", listed, err)
	}
	kubernetes := func(version string) string {
		return fmt.Sprintf(" -X %[1]s.gitVersion=v1.%[2]d.%[3]d -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[2]d -X %[1]s.gitCommit=", version, minor, patch)
	}
	return " -X helm.sh/helm/v4/internal/version.version=" + helm + kubernetes("k8s.io/component-base/version") + kubernetes("k8s.io/client-go/pkg/version"), nil
}

func finishTerminal(ctx context.Context, root, linked, program string) error {
	content, err := os.ReadFile(linked)
	if err != nil {
		return err
	}
	module, err := tighten.Parse(content)
	if err != nil {
		return err
	}
	if _, plain, err := PlainEngine(ctx, root); err != nil {
		return err
	} else if !plain {
		module.Code()
		module.Data()
	}
	module.ExposeGlobals()
	return os.WriteFile(program, module.Bytes(), 0o644)
}
