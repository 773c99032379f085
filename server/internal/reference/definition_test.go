package reference_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/check"
	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/reference"
)

const gadgetPage, oldGadgetPage = "example.com/v1/gadget.html", "example.com/v1beta1/gadget.html"

// project reads a kubebuilder project's folders, with pairs of old and new text replaced in its definition.
func project(t *testing.T, replacements ...string) []manifestfiles.File {
	t.Helper()
	files, err := manifestfiles.Read("testdata/config/crd", "testdata/config/samples")
	if err != nil || len(files) != 3 {
		t.Fatalf("%d files, error %v", len(files), err)
	}
	files[0].Data = []byte(strings.NewReplacer(replacements...).Replace(string(files[0].Data)))
	return files
}

// written writes a site, and holds its recorded answers to those of clusters that are set up as a reader's is.
func written(t *testing.T, site *reference.Site, folder string) {
	t.Helper()
	if err := site.Write(folder); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	summary, err := check.Run(t.Context(), &out, []string{folder}, check.Options{})
	if err != nil || summary.Problems > 0 || summary.Examples != site.Examples {
		t.Errorf("%+v of %d examples, error %v:\n%s", summary, site.Examples, err, &out)
	}
}

func TestAPageShowsAllThatADefinitionDecides(t *testing.T) {
	site := build(t, reference.Options{Files: project(t)})
	written(t, site, t.TempDir())
	parse(t, site.Files[gadgetPage]).says(t,
		"This is the storage version", "The status is written through /status", "/scale writes .spec.size and reads .status.size",
		"for a fieldSelector, are spec.group", "Size (.spec.size)", "categories are tools",
		"metadata.name string max length 31", `exactly one of (oneOf) {"required":["size"]} {"required":["port"]}`,
		"message 'the group is fixed' reason FieldValueForbidden reported at .group", "optionalOldSelf",
		`group string must not match {"enum":["<none>"]} default ""`, "retry object default {}", "port integer or string retry",
		"required keys app map type atomic", "unknown fields kept embedded resource", "each: each: one of 0 1",
		"/namespaces/default/gadgets/full/scale", `{"spec":{"replicas":2}}`, `{"status":{"health":{"ready":true}}}`)
	for _, part := range []string{"wrapped as the comment", `<pre class="sample">stage build` + "\nwait true</pre>", "stage: test\nwait:\n  seconds: 5"} {
		if !bytes.Contains(site.Files[gadgetPage], []byte(part)) {
			t.Errorf("the description lacks %q", part)
		}
	}
	parse(t, site.Files[oldGadgetPage]).says(t,
		"This version is deprecated. it goes away in spring", "stored as v1 with no conversion", "Fields unknown fields kept", "gadgets/scaffolded")
	parse(t, site.Files["index.html"]).says(t, "Gadget deprecated")
	if got := manifestfiles.Unpatched("testdata/config"); len(got) != 1 || !strings.Contains(got[0], "kubectl kustomize") {
		t.Errorf("the warnings about patches: %q", got)
	}
}

func TestEachVersionBehindAConversionWebhookHasItsExamples(t *testing.T) {
	site := build(t, reference.Options{Files: project(t, "  versions:\n", `  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: system, name: convert}}}
  versions:
`, "    deprecationWarning: it goes away in spring\n", "")})
	written(t, site, t.TempDir())
	parse(t, site.Files[oldGadgetPage]).says(t, "a webhook converts them", "gadgets/scaffolded", "is deprecated; use example.com/v1 Gadget")
}

func TestARefusedSampleIsLeftOutWithItsLine(t *testing.T) {
	site, err := reference.Build(t.Context(), reference.Options{Files: project(t, "maximum: 3", "maximum: 2")})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(site.Warnings, regexp.MustCompile(`^left out .*v1_gadget.yaml: document 1 \(line 1\): .*spec.size`).MatchString) || site.Kinds != 2 {
		t.Errorf("%d kinds, with the warnings %q", site.Kinds, site.Warnings)
	}
}

func TestAWriteThatCanChangeNothingSaysSo(t *testing.T) {
	site, err := reference.Build(t.Context(), reference.Options{Files: project(t, "minimum: 1,", "minimum: 3,"), Kinds: []string{"example.com/v1"}})
	if err != nil {
		t.Fatal(err)
	}
	if len(site.Warnings) != 2 || !strings.HasSuffix(site.Warnings[0], "/scale changes nothing") {
		t.Errorf("warnings: %q", site.Warnings)
	}
	parse(t, site.Files[gadgetPage]).says(t, "This request leaves the object as it is")
}

func TestThePagesOfARemovedVersionGoAndNothingElse(t *testing.T) {
	folder := t.TempDir()
	write := func(to string, options reference.Options) {
		t.Helper()
		if err := build(t, options).Write(filepath.Join(folder, to)); err != nil {
			t.Fatal(err)
		}
	}
	write(".", reference.Options{Files: project(t), Kinds: []string{"Gadget", "Lease"}})
	write("older/one", reference.Options{Kinds: []string{"Lease"}})
	own := []string{"example.com/v1beta1/mine.html", "example.com/v1beta1/mine.yaml"}
	for _, name := range own {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("mine"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write(".", reference.Options{Files: project(t), Kinds: []string{"example.com/v1"}})

	left, _ := fs.Glob(os.DirFS(folder), "*/*/*")
	want := slices.Concat([]string{gadgetPage, "example.com/v1/gadgets.definition.json", "example.com/v1/gadgets.yaml"}, own,
		[]string{"older/one/coordination.k8s.io", "older/one/index.html"})
	if _, err := os.Stat(filepath.Join(folder, "coordination.k8s.io")); err == nil || !slices.Equal(left, want) {
		t.Errorf("an empty folder is left, or other files than those wanted: %q", left)
	}
}

// Build compares each update's object before and after it, and warns of one that is the same.
func TestEveryWriteOfEveryBuiltInKindChangesItsObject(t *testing.T) {
	session, err := example.Start("none")
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close(t.Context())
	var list metav1.APIGroupList
	if exchange, err := session.Get(t.Context(), "/apis"); err != nil || json.Unmarshal(exchange.Body(), &list) != nil {
		t.Fatalf("discovery failed: %v", err)
	}
	kinds := []string{"core/v1"}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			kinds = append(kinds, version.GroupVersion)
		}
	}
	site, err := reference.Build(t.Context(), reference.Options{Kinds: kinds})
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range site.Warnings {
		// The one field of that status is behind a feature gate that is off.
		if !strings.HasSuffix(warning, "/csinodes/{name}/status changes nothing") {
			t.Error(warning)
		}
	}
	parse(t, site.Files["core/v1/pod.html"]).says(t, `{"spec":{"ephemeralContainers":[{"image":"busybox","name":"debug"}]}}`)
}

func TestAFaultInADefinitionIsNamedWithItsFileAndLine(t *testing.T) {
	for from, to := range map[string]string{"scope: Namespaced": "scope: Near", "group: example.com": "group: [a]"} {
		_, err := reference.Build(t.Context(), reference.Options{Files: project(t, from, to)})
		if err == nil || !regexp.MustCompile(`^\S+_gadgets.yaml: document 1 \(line [56]\)`).MatchString(err.Error()) {
			t.Errorf("%s: %v", to, err)
		}
	}
}
