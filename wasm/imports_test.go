//go:build !js

package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Each of these would add megabytes to the download, and one careless import brings it in.
var heavy = regexp.MustCompile(`^(go\.etcd\.io/.*|k8s\.io/(client-go/(kubernetes|informers).*|cli-runtime.*|apiserver/pkg/endpoints|` +
	`kubernetes/pkg/(printers/internalversion|generated/openapi|controller.*)))$`)

func TestTheEngineLinksNothingHeavy(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}}", ".")
	list.Env = append(list.Environ(), "GOOS=js", "GOARCH=wasm")
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), "k8s.io/apiserver/pkg/endpoints/handlers\n") {
		t.Fatalf("listing the engine's packages: %v\n%s", err, output)
	}
	for name := range strings.FieldsSeq(string(output)) {
		if heavy.MatchString(name) {
			t.Errorf("the engine imports %s", name)
		}
	}
}
