package reference_test

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/reference"
)

func build(t *testing.T, options reference.Options) *reference.Site {
	t.Helper()
	site, err := reference.Build(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	// Among them would be each example that is refused.
	if len(site.Warnings) > 0 {
		t.Errorf("warnings:\n%s", strings.Join(site.Warnings, "\n"))
	}
	return site
}

func widgets(t *testing.T) []manifestfiles.File {
	t.Helper()
	files, err := manifestfiles.Read("../../../web/example/testdata/widgets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// page is what a test reads of one: its words, and the values of each attribute.
type page struct {
	text       string
	attributes map[string][]string
}

func parse(t *testing.T, data []byte) page {
	t.Helper()
	root, err := html.Parse(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	attributes := map[string][]string{}
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			words = append(words, strings.Fields(node.Data)...)
		}
		for _, attribute := range node.Attr {
			attributes[attribute.Key] = append(attributes[attribute.Key], attribute.Val)
		}
	}
	return page{strings.Join(words, " "), attributes}
}

func (p page) says(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.text, part) {
			t.Errorf("the page does not say %q", part)
		}
	}
}

func TestNoLinkIsDeadAndEachExampleRuns(t *testing.T) {
	site := build(t, reference.Options{Kinds: []string{"core/v1", "ClusterVersionOperator", "widgets"}, Files: widgets(t)})
	if site.Kinds != 19 {
		t.Errorf("%d kinds, but core/v1 alone has 17", site.Kinds)
	}
	ids, links := map[string]bool{}, map[string]string{}
	for name, data := range site.Files {
		ids[name] = true
		if path.Ext(name) != ".html" {
			continue
		}
		attributes := parse(t, data).attributes
		for _, id := range attributes["id"] {
			if ids[name+"#"+id] {
				t.Errorf("%s has the id %s twice", name, id)
			}
			ids[name+"#"+id] = true
		}
		for _, link := range attributes["href"] {
			if strings.HasPrefix(link, "#") {
				links[name+link] = name
			} else if !strings.HasPrefix(link, "data:") {
				links[path.Join(path.Dir(name), link)] = name
			}
		}
	}
	for link, from := range links {
		if !ids[link] && !strings.HasPrefix(link, reference.ScriptFolder+"/") {
			t.Errorf("%s has a dead link to %s", from, link)
		}
	}

	written(t, site, t.TempDir())
}

func TestTheOperatorsPageHasAllOfItsReference(t *testing.T) {
	site := build(t, reference.Options{Kinds: []string{"clusterversionoperators.operator.openshift.io"}})
	const collection = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators"
	p := parse(t, site.Files["operator.openshift.io/v1alpha1/clusterversionoperator.html"])
	p.says(t,
		"metadata required ObjectMeta", "spec required object", ".spec", ".status",
		"operatorLogLevel string", `"Debug" "Trace" "TraceAll"`, `default "Normal"`, "observedGeneration integer", "self >= oldSelf",
		collection+" GET list objects of kind ClusterVersionOperator POST create a ClusterVersionOperator DELETE delete collection",
		collection+"/{name}/status GET read status of the specified", "name string name of the ClusterVersionOperator",
		"dryRun string", "fieldValidation string", "200 OK ClusterVersionOperatorList", "200 OK Status 202 Accepted Status",
		"201 Created ClusterVersionOperator 202 Accepted ClusterVersionOperator 401 Unauthorized Empty",
		`{"status":{"observedGeneration":1}}`)
	if got := len(p.attributes["expect"]); got != 10 {
		t.Errorf("%d examples", got)
	}
}

func TestAnAuthorsDefinitionAndObjectAreUsed(t *testing.T) {
	own := manifestfiles.File{Name: "own.yaml", Data: []byte("apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: mine}\nspec: {size: 7}")}
	site := build(t, reference.Options{Files: append(widgets(t), own)})
	data := site.Files["example.com/v1/widget.html"]
	parse(t, data).says(t,
		"A Widget <script>alert(1)</script> is", "a widget must fit in its box", "parts [] object", "max items 8",
		".spec.parts[]", `one of "round" "square"`, "PATCH /apis/example.com/v1/namespaces/default/widgets/mine/scale")
	if site.Kinds != 1 || bytes.Contains(data, []byte("<script>")) {
		t.Errorf("%d kinds, or a description became markup", site.Kinds)
	}
}

func TestAKindWithNoValidObjectStillGetsItsPage(t *testing.T) {
	files := widgets(t)
	files[0].Data = bytes.Replace(files[0].Data, []byte("self.size < 100"), []byte("self.size != self.size"), 1)
	site, err := reference.Build(t.Context(), reference.Options{Files: files})
	if err != nil {
		t.Fatal(err)
	}
	if len(site.Warnings) != 1 || !strings.Contains(site.Warnings[0], "add one to the files of -f") {
		t.Errorf("warnings: %q", site.Warnings)
	}
	parse(t, site.Files["example.com/v1/widget.html"]).says(t, "Recorded answer v1: 422", "Recorded answer v1: 404")
}

func TestRefusals(t *testing.T) {
	refused := func(err error, cause string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
	_, err := reference.Build(t.Context(), reference.Options{Kinds: []string{"Pod", "Pdo"}})
	refused(err, `no kind is called "Pdo"`)
	file := manifestfiles.File{Name: "a.yaml", Data: []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: a}")}
	_, err = reference.Build(t.Context(), reference.Options{Files: []manifestfiles.File{file}})
	refused(err, "no CustomResourceDefinition")

	site, folder := build(t, reference.Options{Kinds: []string{"cm"}}), t.TempDir()
	for range 2 {
		if err := site.Write(folder); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(folder, "index.html"), []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	refused(site.Write(folder), "would be overwritten")
}
