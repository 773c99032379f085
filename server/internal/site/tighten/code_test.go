package tighten_test

import (
	"os"
	"os/exec"
	"path/filepath"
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

// The browser's and Node's tests run the engine, which is also started ahead of time.
func TestARewrittenProgramIsSmallerAndDoesTheSame(t *testing.T) {
	file := filepath.Join(t.TempDir(), "program.wasm")
	run(t, "go", "build", "-o", file, "./testdata/program")
	runner := filepath.Join(strings.TrimSpace(run(t, "go", "env", "GOROOT")), "lib", "wasm", "wasm_exec_node.js")
	want := run(t, "node", runner, file)
	if strings.Count(want, "recovered: runtime error") != 3 {
		t.Fatalf("the program printed:\n%s", want)
	}

	program, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	module, err := tighten.Parse(program)
	if err != nil {
		t.Fatal(err)
	}
	before := len(module.Bytes())
	module.Code()
	if after := len(module.Bytes()); after > before*95/100 {
		t.Errorf("the program went from %d to %d bytes: the rules may no longer match what Go writes", before, after)
	}
	if err := os.WriteFile(file, module.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := run(t, "node", runner, file); got != want {
		t.Errorf("the rewritten program printed:\n%s\nand the linker's:\n%s", got, want)
	}
}
