package shell_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "run the scripts of testdata with this machine's Bash and tools, and write down what they give")

// recorded matches a script and the line after it, which has its status, output and errors.
var recorded = regexp.MustCompile(`(?ms)(.*?)^=([^\n]*)\n`)

func outcome(status int, stdout, stderr string) string {
	return fmt.Sprintf(" %d %q %q", status, stdout, stderr)
}

// Bash names the line only when it is not interactive.
var lineOfScript = regexp.MustCompile(`(?m)^(bash|environment): line \d+:`)

func realOutcome(t *testing.T, script string) string {
	var stdout, stderr bytes.Buffer
	bash := exec.CommandContext(t.Context(), "bash", "-O", "expand_aliases", "-c", script, "bash")
	bash.Dir, bash.Stdout, bash.Stderr = t.TempDir(), &stdout, &stderr
	bash.Env = []string{"PATH=/usr/bin:/bin", "HOME=/home/user", "LC_ALL=C", "TZ=UTC"}
	if err := bash.Run(); bash.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome(bash.ProcessState.ExitCode(), stdout.String(), lineOfScript.ReplaceAllString(stderr.String(), "bash:"))
}

func TestScriptsGiveWhatBashGave(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txt")
	if len(names) == 0 {
		t.Fatal("testdata has no scripts")
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		var again strings.Builder
		for _, match := range recorded.FindAllStringSubmatch(string(text), -1) {
			script, want := match[1], match[2]
			if *record {
				want = realOutcome(t, script)
				again.WriteString(script + "=" + want + "\n")
			}
			r := newSession(t, nil).run(script)
			if got := outcome(r.Status, r.stdout, r.stderr); got != want {
				t.Errorf("%s:\n%s got%s\nwant%s", name, script, got, want)
			}
		}
		if *record {
			if err := os.WriteFile(name, []byte(again.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
