package shell_test

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/shell"
)

func TestRunsShareTheShell(t *testing.T) {
	s := newSession(t, nil)
	s.expect("x=1; f() { echo f$x; }; alias g=f; cd /tmp; exit 3; echo no", 3, "", "")
	s.expect("echo $?; g; pwd; set -e; false; echo no", 1, "3\nf1\n/tmp\n", "")
	s.expect("set +e; exec >out; echo a", 0, "", "")
	s.expect("cat out\nif then\necho no", 2, "a\n", "bash: line 2: syntax error")
	s.expect("echo $((1 / 0)); echo $?", 0, "1\n", "division by zero")
	if s.Folder() != "/tmp" {
		t.Errorf("the folder is %s", s.Folder())
	}
}

func TestStateRestoresAShell(t *testing.T) {
	s := newSession(t, nil)
	s.expect(`cd /tmp; export a=$'it\'s\r\n$x'; b=(1 '2 3'); b[7]=z; declare -A c=(['k "l']=v); readonly d=4; unset PATH; e=
f() { local hidden=1; cat <<EOF
$(echo "$1") $?
EOF
}; f >/dev/null; export -f f; alias alias='echo no' k='f "a b" | cat'`, 0, "", "")
	const probe = `pwd; printenv a; echo "${b[@]}" ${b[7]} "${c['k "l']}" $d ${PATH-none} ${e-none} ${hidden-none}; k; sh -c 'f 1'; d=5`
	const want = "/tmp\nit's\r\n$x\n1 2 3 z z v 4 none none\na b 0\n1 0\n"
	restored := newSession(t, nil)
	restored.expect(s.State(), 0, "", "")
	restored.expect(probe, 1, want, "readonly")
	s.expect(probe, 1, want, "readonly")
}

func TestScriptsAsEditorsSaveThem(t *testing.T) {
	const clean = "#!/bin/sh\necho a \\\n b\ncat <<EOF\né\nEOF\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide := []byte{0xff, 0xfe}
	for _, r := range windows {
		wide = append(wide, byte(r), 0)
	}
	for _, script := range []string{clean, windows, "\ufeff" + windows, string(wide)} {
		s := newSession(t, nil)
		if err := s.files.WriteFile("/tmp/s", []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		for _, way := range []string{script, "/tmp/s", ". /tmp/s", "bash </tmp/s"} {
			s.expect(way, 0, "a b\né\n", "")
		}
	}
}

func TestUnfinished(t *testing.T) {
	s := newSession(t, nil)
	for script, want := range map[string]bool{
		"": false, "echo a": false, "echo a\n": false, "fi": false, `echo \\`: false, "cat <<EOF\na\nEOF": false, "a &": false,
		"echo 'a": true, "a |": true, "a &&\n": true, `echo \`: true, "echo \\\n": true, "cat <<EOF": true, "cat <<'EOF' | a\nb\n": true,
		"for a in b; do": true, "f() {": true, "echo $(a": true, "case a in": true, `a && \`: true, `# \`: false, `a; \`: true,
	} {
		if got := s.Unfinished(script); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

// keyboard is a terminal at which nobody types.
type keyboard struct{ buffer }

func (*keyboard) Size() (int, int, <-chan struct{}) { return 20, 24, nil }
func (*keyboard) SetRaw(bool)                       {}
func (*keyboard) Read([]byte) (int, error)          { panic("this read cannot be cancelled") }
func (*keyboard) ReadContext(ctx context.Context, _ []byte) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

// A bubble fails if a goroutine is left in it.
func TestCancellingEndsAllThatWaitsOrSpins(t *testing.T) {
	for _, script := range []string{
		"read x", "cat", "cat | grep a | sed p | jq .", "x=$(cat)", "sleep 1000", "mapfile l", "cat <(cat)", "read x < <(sleep 1000)", "yes | sleep 1000",
		"bash -c 'trap \"sleep 1000\" EXIT; cat'", "echo 1000 | xargs sleep", "watch true", "touch f; tail -f f", "sleep 1000 & fg",
		"while :; do :; done", "for ((;;)); do ((1)); done", "until [[ a == b ]]; do x=1; done", "yes >/dev/null", "cat /dev/zero >/dev/null",
		"jq -n 'repeat(1) | empty'", "echo | sed ':a;ba'", "seq inf >/dev/null", "timeout 1000 cat", "awk 'BEGIN { for (;;); }'",
	} {
		synctest.Test(t, func(t *testing.T) {
			s, terminal := newSession(t, nil), &keyboard{}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var yields atomic.Int32
			s.onYield = func() {
				if yields.Add(1) == 500 {
					cancel()
				}
			}
			var stderr buffer
			ending := s.Run(ctx, script+"; echo went on", terminal, terminal, &stderr)
			if ending.Status != 130 || stderr.String() != "" || strings.Contains(terminal.String(), "went on") {
				t.Errorf("%s: got %d, %q and %q", script, ending.Status, terminal.String(), stderr.String())
			}
			s.expect("echo $?", 0, "130\n", "")
		})
	}
}

type jobKey struct{}

func TestAJobOutlivesItsRunAndKeepsItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSession(t, map[string]command.Program{"probe": func(ctx context.Context, call *command.Call) int {
			fmt.Fprintln(call.Stdout, ctx.Value(jobKey{}), command.InBackground(ctx))
			return 0
		}})
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), jobKey{}, "first"), time.Second)
		defer cancel()
		var stdout buffer
		if ending := s.Run(ctx, "probe; { sleep 5; probe; } & sleep 1000 & wait", nil, &stdout, &stdout); ending.Status != 130 {
			t.Errorf("the status is %d", ending.Status)
		}
		s.expect("wait %1; jobs; kill %2; wait $!", 143, "[2]+  Running                 sleep 1000 &\n", "")
		if got := stdout.String(); got != "first false\nfirst true\n" {
			t.Errorf("the first run printed %q", got)
		}
	})
}

func TestAProgramGetsTheTerminalItself(t *testing.T) {
	terminal := &keyboard{}
	s := newSession(t, map[string]command.Program{"probe": func(_ context.Context, call *command.Call) int {
		_, waits := call.Stdin.(command.ContextReader)
		fmt.Fprintln(call.Stderr, call.Stdin == io.Reader(terminal), call.Stdout == io.Writer(terminal), waits)
		return 0
	}})
	const script = "probe; : | probe; sh -c probe >f; [ -t 1 ] && [[ -t 0 ]] && ! [ -t 1 ] >f && touch alpha beta gamma delta && ls"
	s.Run(t.Context(), script, terminal, terminal, terminal)
	if got := terminal.String(); got != "true true true\nfalse true true\ntrue false true\nalpha  delta  gamma\nbeta   f\n" {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsMissingIsToldWithItsLine(t *testing.T) {
	s := newSession(t, nil)
	s.expect("old() {\n\n\n\n\n\n\n\n  docker ps; }", 0, "", "")
	r := s.expect("true\nminikube start || true\nx=$(\n grep --frobnicate a)\nold\nsh -c '\n\ncurl example.test'; read -e; true", 0, "", "minikube: command not found")
	want := []command.Missing{
		{Line: 2, Kind: "command", Name: "minikube"}, {Line: 4, Kind: "flag", Name: "grep --frobnicate"}, {Line: 5, Kind: "command", Name: "docker"},
		{Line: 6, Kind: "network", Name: "http://example.test/"}, {Line: 8, Kind: "flag", Name: "read -e"},
	}
	if !reflect.DeepEqual(r.Missing, want) {
		t.Errorf("got %v", r.Missing)
	}
}

func TestExcessIsAnError(t *testing.T) {
	s := newSession(t, map[string]command.Program{"crash": func(context.Context, *command.Call) int { panic("oh") }})
	for script, complaint := range map[string]string{
		"f() { f; f; }; f":                        "nests more than",
		"x='eval $x'; eval $x":                    "nests more than",
		"echo '. ./s' >s; . ./s":                  "nests more than",
		"echo ./t >t; chmod +x t; ./t":            "nests more than",
		strings.Repeat("env ", 1000) + "true":     "nests more than",
		strings.Repeat("( ", 100_000):             "nests more than",
		"((1" + strings.Repeat("+1", 9999) + "))": "nests more than",
		"x=$(yes)": "longer than 16 MiB",
		"yes >/tmp/big; s=$?; rm /tmp/big; exit $s": "No space left on device",
		"sort /dev/zero":        "longer than 64 MiB",
		"jq -n 'def f: [f]; f'": "needs more than",
		"yes [ | jq .":          "depth limit",
		"crash | cat; crash":    "crash: internal error: oh",
		"declare -A m=(a)":      "internal error",
	} {
		if r := s.run(script); r.Status == 0 || !strings.Contains(r.stderr, complaint) {
			t.Errorf("%.40s: got %d and %.200q", script, r.Status, r.stderr)
		}
		s.expect("echo still here", 0, "still here\n", "")
	}
	s.expect("for i in {1..201}; do sleep 1000 & done; kill $(jobs -p); wait", 0, "", "no job can start")
}

func TestComplete(t *testing.T) {
	cobra := func(_ context.Context, call *command.Call) int {
		answer := map[string]string{
			"ge": "get\tShows things\ndescribe\n:4", "get -n prod po": "pods\npodtemplates\n:4", "get pod/": "pod/a\n:6", "get -o=y": "yaml\n:4",
			"apply -f ": "yaml\njson\n:8", "apply -k ": ":16", "cp a": ":0", "logs a": ":4", "fail ": "a\n:1",
		}[strings.Join(call.Args[2:], " ")]
		fmt.Fprintln(call.Stdout, answer)
		return 0
	}
	s := newSession(t, map[string]command.Program{"kubectl": cobra})
	s.expect("mkdir app; touch 'a b.yaml' a.txt app/x .hidden; NS=prod; alias k=kubectl kg='k get'", 0, "", "")
	for line, want := range map[string]string{
		"kub": "kub: kubectl ", "echo a | A=1 xar": "xar: xargs ", "echo $N": "N: NS ", "cat a": `a: a\ b.yaml |a.txt |app/`, `cat "a b`: `"a b: a\ b.yaml `,
		"cat ~/app/": "~/app/: ~/app/x ", "cd ": ": app/", "cat .": ".: .hidden ", "kubectl get >a.": "a.: a.txt ",
		"x=$(k ge": "ge: get ", "true && kg -n $NS po": "po: pods |podtemplates ", "kg pod/": "pod/: pod/a", "k get -o=y": "-o=y: -o=yaml ",
		"k apply -f ": `: a\ b.yaml |app/`, "k apply -k ": ": app/", "k cp a": `a: a\ b.yaml |a.txt |app/`, "k logs a": "a: ", "k fail ": ": ",
	} {
		replaces, words := s.Complete(t.Context(), line)
		var texts []string
		for _, word := range words {
			texts = append(texts, word.Text)
		}
		if got := replaces + ": " + strings.Join(texts, "|"); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	if _, words := s.Complete(t.Context(), "k ge"); words[0] != (shell.Word{Text: "get ", Description: "Shows things"}) {
		t.Errorf("got %v", words)
	}
}
