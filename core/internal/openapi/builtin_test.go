//go:build !js

package openapi_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type object = map[string]any

func parse(t *testing.T, text []byte) (document object) {
	t.Helper()
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	return document
}

// at returns the object below some keys, or nil.
func at(document object, keys ...string) object {
	for _, key := range keys {
		document, _ = document[key].(object)
	}
	return document
}

// level removes from a value what may differ between our documents and upstream's: the sentences that are our
// own, and what depends on the server's feature gates and set of groups. It also fills in shared parameters.
func level(value any, shared object) any {
	switch value := value.(type) {
	case []any:
		var items []any
		for _, item := range value {
			if text, _ := item.(string); !strings.Contains(text, "cbor") {
				items = append(items, level(item, shared))
			}
		}
		return items
	case object:
		if ref, _ := value["$ref"].(string); strings.HasPrefix(ref, "#/parameters/") {
			value = at(shared, strings.TrimPrefix(ref, "#/parameters/"))
		}
		kept := object{}
		for key, member := range value {
			text, isText := member.(string)
			list, _ := member.([]any)
			switch {
			case strings.Contains(key, "cbor"), key == "enum" && list != nil:
			case key == "x-kubernetes-group-version-kind" && len(list) > 1:
			case key == "description" && (value["name"] == "pretty" || value["name"] == "namespace"):
			case key == "description" && isText:
				for _, tail := range []string{"\n\nPossible enum values:", " deprecated: ", " More info: "} {
					text, _, _ = strings.Cut(text, tail)
				}
				kept[key] = strings.TrimSpace(text)
			default:
				kept[key] = level(member, shared)
			}
		}
		return kept
	}
	return value
}

// agree fails unless upstream's document has each of our paths and models, and has it the same.
func agree(t *testing.T, name string, ours, theirs object) {
	t.Helper()
	for _, section := range [][]string{{"paths"}, {"definitions"}, {"components", "schemas"}} {
		for key, part := range at(ours, section...) {
			got, want := level(part, at(ours, "parameters")), level(at(theirs, section...)[key], at(theirs, "parameters"))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s (-upstream +ours):\n%.2000s", name, key, cmp.Diff(want, got))
			}
		}
	}
}

func TestBuiltInDocumentsAreUpstreams(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes").Output()
	if err != nil {
		t.Fatal(err)
	}
	published := func(name string) object {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "api", "openapi-spec", name))
		if err != nil {
			t.Fatal(err)
		}
		return parse(t, text)
	}
	c := start(t)
	c.send("DELETE", definitions+"/clusterversionoperators.operator.openshift.io", "")
	paths := 0
	for group, url := range c.links() {
		ours, theirs := c.document(url), published("v3/"+strings.ReplaceAll(group, "/", "__")+"_openapi.json")
		agree(t, group, ours, theirs)
		got, want := slices.Sorted(maps.Keys(at(ours, "paths"))), slices.Sorted(maps.Keys(at(theirs, "paths")))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the paths of %s (-upstream +ours):\n%s", group, diff)
		}
		paths += len(got)
	}
	whole := c.document("/openapi/v2")
	agree(t, "v2", whole, published("swagger.json"))
	if got := len(at(whole, "paths")); got != paths || paths == 0 {
		t.Errorf("v2 has %d paths, and v3 has %d", got, paths)
	}
}

// The module's files are written without enums, which a default server has.
func TestBuiltInModelsHaveEnums(t *testing.T) {
	protocol := at(start(t).document("/openapi/v3/api/v1"), "components", "schemas", "io.k8s.api.core.v1.ContainerPort", "properties", "protocol")
	if diff := cmp.Diff([]any{"SCTP", "TCP", "UDP"}, protocol["enum"]); diff != "" {
		t.Error(diff)
	}
}
