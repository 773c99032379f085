package build_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/site/build"
	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// Each of these would add megabytes to the download, and one careless import brings it in.
var heavy = regexp.MustCompile(`^(go\.etcd\.io/.*|k8s\.io/(client-go/(kubernetes|informers).*|cli-runtime.*|apiserver/pkg/endpoints|` +
	`kubernetes/pkg/(printers/internalversion|generated/openapi|controller.*)))$`)

func TestTheEngineLinksNothingHeavy(t *testing.T) {
	must := func(text string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	root := must(filepath.Abs("../../../.."))
	list := func(flags ...string) string {
		args := append(append([]string{"list", "-deps"}, flags...), "./wasm")
		output, err := build.Run(t.Context(), root, []string{"GOOS=js", "GOARCH=wasm", "GOWORK=off"}, "go", args...)
		return must(string(output), err)
	}
	modFile := must(trim.Engine.Modules(root, must(filepath.Rel(root, t.TempDir())), []byte(list("-json="+trim.ListFields))))
	linked := list("-modfile", modFile)
	if !strings.Contains(linked, "k8s.io/apiserver/pkg/endpoints/handlers\n") {
		t.Fatalf("these are not the engine's packages:\n%s", linked)
	}
	for name := range strings.FieldsSeq(linked) {
		if heavy.MatchString(name) {
			t.Errorf("the engine imports %s", name)
		}
	}
}
