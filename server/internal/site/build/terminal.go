package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// TerminalPrefix starts the name of each file that is fetched only once the terminal is used.
const TerminalPrefix = "assets/terminal-"

// TerminalModule is the folder of the terminal's program. It is a module of its own, so that a user of the Go kit
// requires neither kubectl nor Helm.
const TerminalModule = "wasm/terminal"

var terminalTarget = []string{"GOOS=wasip1", "GOARCH=wasm", "GOWORK=off"}

func makeTerminal(ctx context.Context, root, file string) error {
	terminal := source{
		module: filepath.Join(root, TerminalModule), main: ".", copies: "../../.cache/terminal-modules", cuts: trim.Terminal,
		target: terminalTarget, notInlined: slices.Concat(notInlined, []string{"helm.sh/...", "oras.land/...", "sigs.k8s.io/kustomize/..."}),
	}
	versions, err := versionFlags(ctx, terminal.module)
	if err != nil {
		return err
	}
	if err := terminal.link(ctx, linkedFile(file), "-buildmode=c-shared", "-ldflags=-w"+versions); err != nil {
		return err
	}
	// wasm/terminal/parity/build gives the same versions to the native programs that the terminal is compared with.
	if err := os.WriteFile(filepath.Join(terminal.module, terminal.copies, "version-flags"), []byte(versions), 0o644); err != nil {
		return err
	}
	return finishTerminal(ctx, root, file)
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

func finishTerminal(ctx context.Context, root, file string) error {
	module, err := parseLinked(file)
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
	return os.WriteFile(file, module.Bytes(), 0o644)
}
