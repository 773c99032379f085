package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/check"
	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/pages"
)

// folder makes the working directory one with these files.
func folder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		write(t, name, text)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func run(t *testing.T, options check.Options, wantProblems int) string {
	t.Helper()
	var out strings.Builder
	summary, err := check.Run(t.Context(), &out, []string{"."}, options)
	if err != nil || summary.Problems != wantProblems {
		t.Fatalf("want %d problems, got %+v, error %v:\n%s", wantProblems, summary, err, &out)
	}
	return out.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

const tutorial = `# A tutorial

~~~http
# @show data
GET /api/v1/namespaces/default/configmaps?watch=true&labelSelector=a
~~~

~~~http
# @name made
POST /api/v1/namespaces/default/configmaps

metadata: {generateName: m-, labels: {a: b}}
data: {colour: red}
size: 1
~~~

~~~http
# @show data
PATCH /api/v1/namespaces/default/configmaps/{{made.response.body.$.metadata.name}}
Content-Type: application/merge-patch+json

{"data": {"colour": "green"}}
~~~

~~~yaml
# @expect 422
apiVersion: v1
kind: ConfigMap
metadata: {name: UPPER, labels: {"-": a, "+": b, "*": c}}
~~~
`

var shared = check.Options{Script: pages.Script{Defaults: example.Attributes{"cluster": "page"}}}

func updating(options check.Options) check.Options {
	options.Update = true
	return options
}

func TestUpdateRecordsOnceAndThenChangesNothing(t *testing.T) {
	folder(t, map[string]string{"a.md": tutorial})
	run(t, shared, 0)
	if read(t, "a.md") != tutorial {
		t.Fatal("a check without --update changed the page")
	}
	contains(t, run(t, updating(shared), 0), "a.md: recorded 4 answers")
	recorded := read(t, "a.md")
	contains(t, recorded,
		"type: ADDED\nobject:\n  data:\n    colour: red\n---\ntype: MODIFIED\nobject:\n  data:\n    colour: green\n~~~",
		"# Recorded answer v1: 201 Created\n# Warning: unknown field \"size\"\n",
		`creationTimestamp: "2026-01-01T00:00:00Z"`,
		"# Recorded answer v1: 422 Unprocessable Entity")
	if info, _ := os.Stat("a.md"); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode became %v", info.Mode())
	}
	// The labels come from a map, so the causes of the 422 come in another order on most runs.
	for range 8 {
		if out := run(t, updating(shared), 0); out != "" || read(t, "a.md") != recorded {
			t.Fatalf("a second update changed the page: %s", out)
		}
	}
}

func TestABrokenExampleFailsAtItsLine(t *testing.T) {
	folder(t, map[string]string{"docs/a.md": "Text\n\n~~~http\nGET /healthz\n~~~\n\n~~~http\n# @show metadata.name\nGET /api/v1/namespaces/default\n~~~\n"})
	run(t, updating(check.Options{}), 0)
	good := read(t, "docs/a.md")

	write(t, "docs/a.md", strings.Replace(good, "namespaces/default", "namespaces/kube-system", 1))
	contains(t, run(t, check.Options{}, 1), "docs/a.md:12: the answer to GET", "\n-  name: default\n+  name: kube-system\n")

	broken := strings.Replace(good, "namespaces/default", "namespaces/gone", 1)
	write(t, "docs/a.md", broken)
	contains(t, run(t, updating(check.Options{}), 1), "docs/a.md:12: ", "got 404 Not Found, but the page expects success", `+message: namespaces "gone" not found`)
	if read(t, "docs/a.md") != broken {
		t.Error("the update recorded a failure")
	}
}

func TestSetupsAreFoundAsABrowserWould(t *testing.T) {
	namespace := func(name string) string { return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}\n" }
	page := `<script src="/p/kubepen-example.js" data-cluster="c" data-setup="../my%20a.yaml"></script>
		<script type="application/yaml" id="c">` + namespace("c") + `</script>
		<kubepen-example><pre>GET /api/v1/namespaces/a</pre></kubepen-example>
		<kubepen-example setup="/p/b.yaml?v=1 #c"><pre>GET /api/v1/namespaces/b</pre></kubepen-example>
		<kubepen-example><pre>GET /api/v1/namespaces/c</pre></kubepen-example>
		<kubepen-example cluster="" expect="404"><pre>GET /api/v1/namespaces/c</pre></kubepen-example>`
	folder(t, map[string]string{"guide/a.html": page, "my a.yaml": namespace("a"), "static/b.yaml": namespace("b")})
	run(t, check.Options{Root: "static", Base: "/p"}, 0)
	contains(t, run(t, check.Options{Root: "."}, 1), "guide/a.html:7: the setup /p/b.yaml?v=1 cannot be read", "--root")
}

func TestEachProblemNamesItsCause(t *testing.T) {
	for cause, text := range map[string]string{
		"none of the fields to show":            "# @show metadata.nmae\nGET /api/v1/namespaces/default",
		"show names metadata.nmae":              "# @show kind metadata.nmae\nGET /api/v1/namespaces/default",
		"show names items.spec.nodeNam,":        "# @show items.spec.nodeNam\nGET /api/v1/pods",
		"show names metadata.labels.a":          "# @show kind metadata.labels.a\nGET /api/v1/namespaces?watch=1",
		"is not an option":                      "# @expct 200\nGET /api",
		"must be none, lifecycle, all or cloud": "# @controllers some\nGET /api",
		"fetches nothing from a network":        "# @setup https://example.com/a.yaml\nGET /api",
		"the setup was refused: bad.yaml":       "# @setup bad.yaml\nGET /api",
		"got 200 OK, but the page expects":      "# @expect 404\nGET /api",
		"does not know":                         "GET /api\n~~~\n~~~\n# Recorded answer v2: 200 OK",
	} {
		t.Run(cause, func(t *testing.T) {
			folder(t, map[string]string{"a.md": "\n~~~http\n" + text + "\n~~~\n", "bad.yaml": "kind: Nothing"})
			contains(t, run(t, updating(check.Options{}), 1), "a.md:2: ", cause)
		})
	}
}

func TestAnExampleSeesASettledCluster(t *testing.T) {
	page := `~~~yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}
~~~
~~~http
GET /api/v1/namespaces/default/pods
~~~
`
	folder(t, map[string]string{"a.md": page})
	run(t, updating(shared), 0)
	if count := strings.Count(read(t, "a.md"), "phase: Running"); count != 3 {
		t.Errorf("%d Pods run", count)
	}
	for range 5 {
		run(t, shared, 0)
	}
}

func TestShowMayNameAFieldThatIsRightlyAbsent(t *testing.T) {
	folder(t, map[string]string{"a.md": `~~~http
# @show kind items.spec.containers[].image
GET /api/v1/pods
~~~
~~~http
# @show kind metadata.deletionTimestamp
GET /api/v1/namespaces?watch=1
~~~
~~~http
# @show kind colour
POST /api/v1/namespaces

metadata: {name: a}
colour: red
~~~
~~~http
# @expect 404
# @show reason details.causes.field
GET /api/v1/namespaces/b
~~~
`})
	run(t, shared, 0)
}
