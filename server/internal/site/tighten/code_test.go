package tighten_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/site/tighten"
)

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	// Go's runner hands the program its environment, in little room.
	if command.Env = []string{}; program == "go" {
		command.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// sample gives the test's program as it is linked, what that prints, and a way to run a rewritten one.
func sample(t *testing.T) (module *tighten.Module, want string, runRewritten func() string) {
	file := filepath.Join(t.TempDir(), "program.wasm")
	run(t, "go", "build", "-o", file, "./testdata/program")
	runner := filepath.Join(strings.TrimSpace(run(t, "go", "env", "GOROOT")), "lib", "wasm", "wasm_exec_node.js")
	want = run(t, "node", runner, file)
	if strings.Count(want, "recovered: runtime error") != 4 {
		t.Fatalf("the program printed:\n%s", want)
	}
	program, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if module, err = tighten.Parse(program); err != nil {
		t.Fatal(err)
	}
	return module, want, func() string {
		if err := os.WriteFile(file, module.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
		return run(t, "node", runner, file)
	}
}

// The browser's and Node's tests run the engine, which is also started ahead of time.
func TestARewrittenProgramIsSmallerAndDoesTheSame(t *testing.T) {
	module, want, runRewritten := sample(t)
	before := len(module.Bytes())
	module.Code()
	if after := len(module.Bytes()); after > before*95/100 {
		t.Errorf("the program went from %d to %d bytes: the rules may no longer match what Go writes", before, after)
	}
	if got := runRewritten(); got != want {
		t.Errorf("the rewritten program printed:\n%s\nand the linker's:\n%s", got, want)
	}
}

func TestAProgramWithoutLinesCollectsGrowsAndRecoversAsBefore(t *testing.T) {
	module, want, runRewritten := sample(t)
	module.Code()
	renumbered, all, err := module.CutLines(regexp.MustCompile(`^(runtime|reflect|main)\.`))
	if err != nil {
		t.Fatal(err)
	}
	if renumbered < all/3 {
		t.Errorf("%d of %d functions were renumbered: the rule may no longer match what Go writes", renumbered, all)
	}
	want = regexp.MustCompile(`on line \d+`).ReplaceAllString(want, "on line 0")
	if got := runRewritten(); got != want {
		t.Errorf("the rewritten program printed:\n%s\nand should print:\n%s", got, want)
	}
}
