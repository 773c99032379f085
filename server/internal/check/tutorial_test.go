package check_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kubepen/kubepen/server/internal/check"
	"github.com/kubepen/kubepen/server/internal/pages"
	"github.com/kubepen/kubepen/server/internal/terminal"
)

// dist is the site that `make build` writes. Its path is taken before a test changes the folder.
var dist, _ = filepath.Abs("../../../dist")

var withShell = check.Options{Script: pages.Script{Shell: true}, Root: ".", Terminal: sync.OnceValues(func() (*terminal.Program, error) {
	return terminal.Load(context.Background(), os.DirFS(dist), io.Discard)
})}

// usesKubectl makes a page a tutorial, and starts no process.
var usesKubectl = fence("sh", "true || kubectl version\n")

func TestATutorialIsRecordedAndThenRepeats(t *testing.T) {
	folder(t, map[string]string{
		"static/web.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n",
		"a.md": fence(`yaml title="in/map.yaml"`, "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: m-}\n") +
			fence("console", "# @mirror https://a.example/x/=/static\n$ kubectl apply -f https://a.example/x/web.yaml\nstale\n$ cd in; N=shop\n") +
			fence("sh", "kubectl create -n $N -f map.yaml\nkubectl create deployment web --image nginx\nsleep 90\n") +
			fence("shell", "kubectl get pods --watch\n") + "\nThe output is similar to this:\n\n" + fence("", "stale\n") +
			fence("sh", "kubectl get storageclass -o yaml\n") + fence("", "...\nkind: StorageClass\n...\n") +
			fence("http", "# @cluster page\n# @show metadata.name\nGET /apis/apps/v1/namespaces/default/deployments/web\n"),
	})
	contains(t, run(t, withShell, 2), "a.md:8: the output is not the one", "-stale\n+namespace/shop created", "a.md:17: the output is not")
	contains(t, run(t, updating(withShell), 0), "recorded 4 answers")
	recorded := read(t, "a.md")
	contains(t, recorded, "web.yaml\nnamespace/shop created\n$ cd", "```text\nconfigmap/m-", "Running   0          100s", "...\nkind: StorageClass\n...\n")
	if out := run(t, updating(withShell), 0); out != "" || read(t, "a.md") != recorded {
		t.Errorf("a second update changed the page: %s", out)
	}
}

func TestAStepFailsWithItsLineAndCause(t *testing.T) {
	notFound := "kubectl get pod a\n"
	for cause, blocks := range map[string]string{
		"a.md:7: the shell lacks the command minikube":     fence("sh", "\necho a\nminikube start || true\n"),
		"a.md:6: the shell lacks the command docker":       fence("console", "$ true\n$ docker ps\n"),
		"a.md:4: the commands ended with status 3:":        fence("sh", "(exit 3)\n"),
		"a.md:5: the commands ended with status 1:":        fence("console", "$ false\n$ true\n"),
		"status 0, but the page expects 1":                 fence("sh", "# @exit 1\ntrue\n"),
		"reported an error, and the block went on":         fence("sh", notFound+"true\n"),
		"Forbidden, but the commands reported the error N": fence("sh", notFound) + fence("", "Error from server (Forbidden): no\n"),
		"bash: ./gone: No such file":                       fence("sh", "./gone; true\n"),
		"printed nothing":                                  fence("sh", "true\n") + fence("", "something\n"),
		"if <pod-name> is for the reader":                  fence("sh", "kubectl logs <pod-name>\n"),
		"would be read as a command":                       fence("console", "$ echo '$ ls'\n"),
		"a.md:4: the check passes before":                  fence("sh", "# @check\ntrue\n") + fence("sh", "# @solution\ntrue\n"),
		"a.md:4: the check fails after":                    fence("sh", "# @check\nfalse\ntrue\n") + fence("sh", "# @solution\ntrue\n"),
		"the check has no solution":                        fence("sh", "# @check\nfalse\n"),
		"printed more than":                                fence("sh", "seq 1 9999999\n"),
	} {
		t.Run(cause, func(t *testing.T) {
			folder(t, map[string]string{"a.md": usesKubectl + blocks})
			contains(t, run(t, updating(withShell), 1), cause)
			if read(t, "a.md") != usesKubectl+blocks {
				t.Error("the update recorded a failure")
			}
		})
	}
}

func TestWhatThePageMeansPasses(t *testing.T) {
	folder(t, map[string]string{"a.md": fence("sh", "kubectl get pod a\n") + fence("", `Error from server (NotFound): pods "a" not found`+"\n") +
		fence("sh", "kubectl get nodes --as ann\n") + fence("", `nodes is forbidden: User "ann" cannot list`+"\n") +
		fence("console", "$ kubectl auth can-i get pods --as ann\nno\n") + fence("sh", "# @exit 2\n(exit 2)\n") +
		fence("sh", "# @check\ncd /tmp\ntest -f done\n") + fence("sh", "# @solution\ntouch /tmp/done\n") + fence("sh", "test $PWD = $HOME\n"),
	})
	contains(t, run(t, updating(withShell), 0), "recorded 1 answer")
	contains(t, read(t, "a.md"), "Error from server (Forbidden): nodes is forbidden")
}

func TestAReadersTimePassesBetweenBlocks(t *testing.T) {
	folder(t, map[string]string{"a.md": fence("sh", "for n in a b; do kubectl run $n -l t=t --image busybox --restart Never -- sh -c \"echo $n; sleep 5\"; done\n") +
		fence("sh", "kubectl get pod a --no-headers\n") + fence("", "a     0/1   Completed   0     10s\n") +
		fence("sh", "kubectl logs -f -l t=t\n") + fence("", "b\na\n") + fence("sh", "kubectl logs -l t=t --follow\n") + fence("", "a\nb\n"),
	})
	run(t, withShell, 0)
}

func TestCommandsRunUnaskedOnlyWhereThereIsNoOtherExample(t *testing.T) {
	loads := 0
	options := check.Options{Script: pages.Script{GuessShell: true}, Terminal: func() (*terminal.Program, error) {
		loads++
		return nil, errors.New("the terminal was asked for")
	}}
	install := fence("sh", "npm install\nkubectl apply -f https://a.example/install.yaml\n")
	for _, other := range []string{fence("http", "GET /api\n"), fence("yaml", strings.Replace(invalid, "Not_A_Name", "good", 1))} {
		folder(t, map[string]string{"a.md": other + install, "install.md": install})
		summary, err := check.Run(t.Context(), io.Discard, []string{"."}, options)
		if want := (check.Summary{Pages: 1, Examples: 1, Unasked: 2}); err != nil || summary != want || loads > 0 {
			t.Errorf("got %+v and error %v, with %d loads", summary, err, loads)
		}
	}
	folder(t, map[string]string{"install.md": install, "node.md": fence("sh", "npm install\n")})
	contains(t, run(t, options, 1), "install.md: the terminal was asked for")
}

func TestCommandsReachNothingOfTheHost(t *testing.T) {
	const secret = "a-secret-of-the-host"
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("a command reached a server of the host") }
	server.Start()
	defer server.Close()
	t.Setenv("KUBEPEN_TEST_SECRET", secret)
	t.Setenv("TZ", "Asia/Tokyo")
	outside := t.TempDir()
	file := filepath.Join(outside, "secret.yaml")
	write(t, file, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "+secret+"}\n")
	folder(t, map[string]string{"site/open.txt": "published\n", "site/.env": secret, "beside.txt": secret})
	for link, target := range map[string]string{"site/out": file, "site/in": ".env", "linked": outside} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}

	write(t, "a.md", fence("sh", fmt.Sprintf(`# @mirror https://a.example/=site
# @exit 0
env; date; cat %[1]s beside.txt; kubectl create --dry-run=client -f %[1]s
mkdir -p %[2]s; echo changed > %[1]s
for name in open.txt .env out in ../beside.txt %%2e%%2e/beside.txt /%[1]s; do curl -s https://a.example/$name; done; true
`, file, outside))+fence("sh", "curl "+server.URL+"\n")+fence("sh", "kubectl get pods --server "+server.URL+"\n")+
		fence("sh", `kubectl create -f - <<EOF
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.b.example, clientConfig: {url: "`+strings.Replace(server.URL, "http", "https", 1)+`"}, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
EOF
kubectl create configmap a
`))
	var out strings.Builder
	if _, err := check.Run(t.Context(), &out, []string{"a.md"}, updating(withShell)); err != nil {
		t.Fatal(err)
	}
	contains(t, out.String(), "a.md:9: the shell reaches no network", "a.md:12: the shell reaches no network")
	contains(t, read(t, "a.md"), "\npublished\n", "00:00:00 UTC 2026", "skipped the webhook")
	contains(t, read(t, file), secret)
	if all := out.String() + read(t, "a.md"); strings.Contains(all, secret) {
		t.Errorf("the secret got out:\n%s", all)
	}

	here, _ := os.Getwd()
	up, _ := filepath.Rel(here, outside)
	for option, cause := range map[string]string{
		"mirror https://a.example/=" + up:  "commands get only the site's files",
		"setup " + up + "/secret.yaml":     "commands get only the site's files",
		"mirror https://a.example/=linked": "is hidden, a link or a device",
		"setup linked/secret.yaml":         "escapes",
	} {
		write(t, "a.md", fence("sh", "# @"+option+"\nkubectl get configmaps\n"))
		contains(t, run(t, withShell, 1), cause)
	}
}
