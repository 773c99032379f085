package shell_test

import (
	"strings"
	"testing"

	"github.com/kubepen/kubepen/wasm/terminal/internal/tools"
)

func TestEveryToolHasHelpAndRefusesAnUnknownFlag(t *testing.T) {
	s := newSession(t, nil)
	help := s.run("help").stdout
	for name := range tools.Programs(tools.World{}) {
		if r := s.run(name + " --help"); r.Status != 0 || !strings.HasPrefix(r.stdout, "Usage: "+name) || !strings.Contains(help, " "+name) {
			t.Errorf("%s has no help: %v", name, r)
		}
		if r := s.run(name + " --frobnicate"); r.Status == 0 || len(r.Missing) != 1 || r.Missing[0].Name != name+" --frobnicate" {
			t.Errorf("%s takes any flag: %v", name, r)
		}
	}
}

func TestWhatAPatternOrAProgramCannotDoIsAnError(t *testing.T) {
	s := newSession(t, nil)
	s.expect(`echo aa | grep '\(a\)\1'`, 2, "", "back-references")
	s.expect(`echo ab | grep -oP '(?<=a)b'`, 2, "", "(?<= in patterns")
	s.expect(`echo ab | grep -oP 'a\Kb'`, 2, "", `\K in patterns`)
	s.expect(`echo a | sed 's/a/date/e'`, 1, "", "the flag e")
	s.expect(`awk 'function f() {}'`, 2, "", "functions of the program's own")
	s.expect(`awk 'BEGIN { print gensub(/a/, "b", 1) }'`, 2, "", "gensub")
	s.expect(`awk 'BEGIN { "date" | getline }'`, 2, "", "pipes")
	s.expect(`awk '{ print $1'`, 2, "", "syntax error")
}

func TestCurl(t *testing.T) {
	s := newSession(t, nil)
	s.expect("curl localhost:8001/api?a=1", 0, "GET|/api?a=1||", "")
	s.expect(`printf 'a\nb\n' >f; curl -sk -d @f -d c http://localhost:8001`, 0, "POST|/|application/x-www-form-urlencoded|ab&c", "")
	s.expect("curl -XPATCH -H 'content-type: a/b' --data-binary @- localhost:8001/p <f", 0, "PATCH|/p|a/b|a\nb\n", "")
	s.expect("curl -G --data-urlencode 'labelSelector=a=b' localhost:8001/p -o out; cat out", 0, "GET|/p?labelSelector=a%3Db||", "")
	s.expect("curl -i --json {} localhost:8001", 0, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\nPOST|/|application/json|{}", "")
	s.expect(`curl -so /dev/null -w '%{http_code}\n' localhost:8001/absent`, 0, "404\n", "")
	s.expect("curl -fsS localhost:8001/absent", 22, "", "curl: (22) The requested URL returned error: 404")
	s.expect("curl https://example.test", 7, "", "curl: (7) there is no network")
	s.expect("curl -s https://example.test", 7, "", "")
}

func TestToolsThatBashIsNotAskedAbout(t *testing.T) {
	s := newSession(t, nil)
	s.expect("vi new; nano new; cat new", 0, "edited\nedited\n", "")
	s.expect("vim unsaved || ls", 0, "new\n", "vim: unsaved: nothing was saved")
	s.expect("vi absent/f", 1, "", "No such file or directory")
	s.expect(`export A=1 B=2; C=3; echo '$A ${B} $C $1' | envsubst; echo '$A $B' | envsubst '${B}'`, 0, "1 2  $1\n$A 2\n", "")
	s.expect(`printf 'a bbb\ncc d\n' | column -t`, 0, "a   bbb\ncc  d\n", "")
	s.expect("mkdir -p d/e; touch d/e/f d/g; tree d", 0, "d\n├── e\n│   └── f\n└── g\n\n2 directories, 2 files\n", "")
	s.expect("watch -g -n 0.1 'echo x >>log; wc -l <log'", 0, "Every 0.1s: echo x >>log; wc -l <log\n\n1\nEvery 0.1s: echo x >>log; wc -l <log\n\n2\n", "")
	s.expect(`printf '\xef\xbb\xbf{"b":1.10,"a":12345678901234567890}\r\n' | jq -c .`, 0, `{"b":1.10,"a":12345678901234567890}`+"\n", "")
	s.expect(`echo '1 {"a":' | jq .`, 5, "1\n", "jq: parse error")
}
