// Generate writes structure.tsv from the OpenAPI documents in the k8s.io/kubernetes module. It keeps names,
// types, defaults and merge keys, and leaves out the prose.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The versions that package core serves.
var groupVersions = strings.Fields(`
	api/v1 apis/admissionregistration.k8s.io/v1 apis/apiextensions.k8s.io/v1 apis/apiregistration.k8s.io/v1 apis/apps/v1
	apis/authentication.k8s.io/v1 apis/authorization.k8s.io/v1 apis/autoscaling/v1 apis/autoscaling/v2 apis/batch/v1
	apis/coordination.k8s.io/v1 apis/discovery.k8s.io/v1 apis/events.k8s.io/v1 apis/networking.k8s.io/v1
	apis/node.k8s.io/v1 apis/policy/v1 apis/rbac.authorization.k8s.io/v1 apis/scheduling.k8s.io/v1 apis/storage.k8s.io/v1
	apis/certificates.k8s.io/v1 apis/flowcontrol.apiserver.k8s.io/v1 apis/resource.k8s.io/v1 apis/storagemigration.k8s.io/v1`)

type schema = map[string]any

func main() {
	text, err := generate()
	if err == nil {
		err = os.WriteFile("structure.tsv", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes").Output()
	if err != nil {
		return nil, fmt.Errorf("finding k8s.io/kubernetes: %w", err)
	}
	// Each document adds its models to the one map.
	var document struct {
		Components struct{ Schemas map[string]schema }
	}
	for _, groupVersion := range groupVersions {
		name := strings.ReplaceAll(groupVersion, "/", "__") + "_openapi.json"
		text, err := os.ReadFile(filepath.Join(string(bytes.TrimSpace(module)), "api", "openapi-spec", "v3", name))
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &document); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	models := document.Components.Schemas
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(models)) {
		dropProse(models[name])
		text, err := json.Marshal(models[name])
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&out, "%s\t%s\n", name, text)
	}
	return out.Bytes(), nil
}

// dropProse needs no recursion: a model's properties refer to other models rather than nest them.
func dropProse(model schema) {
	delete(model, "description")
	properties, _ := model["properties"].(schema)
	for _, property := range properties {
		delete(property.(schema), "description")
	}
}
