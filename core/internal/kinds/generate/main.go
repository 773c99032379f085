// Generate writes docs/kinds.md from the table of built-in kinds and the real server's discovery, which the
// k8s.io/kubernetes module has a copy of.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	discovery "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
)

const target = "../../../../docs/kinds.md"

const page = `<!-- Written by core/internal/kinds/generate. Run "make generate" to update it. -->

# Kinds

Kubepen serves %d of the %d resources that a default kube-apiserver %s has, and those of any
CustomResourceDefinition. A new cluster has one definition: ClusterVersionOperator in ~operator.openshift.io/v1alpha1~.

## Not served

Discovery does not list these, and their paths answer 404. So do all alpha and beta versions, which the real server
has only when they are switched on.

| API version | kinds |
| --- | --- |
%s
## Served

APIService and the kinds of ~admissionregistration.k8s.io/v1~ are stored so that charts install. They are neither
validated nor acted on, and each write gets a warning that says so. The subresources ~attach~, ~exec~, ~portforward~
and ~proxy~ need a real container or node, and answer 400.

| API version | kind | scope | verbs | subresources |
| --- | --- | --- | --- | --- |
%s`

func main() {
	text, err := render()
	if err == nil {
		err = os.WriteFile(target, []byte(text), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func render() (string, error) {
	var served, missing strings.Builder
	isServed := map[schema.GroupVersionResource]bool{}
	for _, r := range kinds.All() {
		isServed[r.GroupVersionResource] = true
		served.WriteString(rowOf(r))
	}
	groups, err := realGroups()
	if err != nil {
		return "", err
	}
	total := len(isServed)
	for _, group := range groups.Items {
		for _, version := range group.Versions {
			var names []string
			name := schema.GroupVersion{Group: group.Name, Version: version.Version}
			for _, r := range version.Resources {
				if !isServed[name.WithResource(r.Resource)] {
					names = append(names, r.ResponseKind.Kind)
				}
			}
			// The module's copy is from a server with every version switched on.
			if names != nil && !strings.Contains(name.Version, "alpha") && !strings.Contains(name.Version, "beta") {
				fmt.Fprintf(&missing, "| `%s` | %s |\n", name, strings.Join(names, ", "))
				total += len(names)
			}
		}
	}
	return fmt.Sprintf(strings.ReplaceAll(page, "~", "`"), len(isServed), total, scheme.GitVersion, &missing, &served), nil
}

func rowOf(r *resource.Resource) string {
	scope, verbs := "cluster", strings.Join(r.Verbs, ", ")
	if r.Namespaced {
		scope = "namespace"
	}
	if slices.Equal(r.Verbs, resource.AllVerbs) {
		verbs = "all"
	}
	var children []string
	for _, child := range r.Subresources {
		children = append(children, child.Subresource)
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", r.GroupVersion(), r.Kind.Kind, scope, verbs, strings.Join(children, ", "))
}

func realGroups() (groups discovery.APIGroupDiscoveryList, _ error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes").Output()
	if err != nil {
		return groups, fmt.Errorf("finding k8s.io/kubernetes: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(string(bytes.TrimSpace(module)), "api", "discovery", "aggregated_v2.json"))
	if err != nil {
		return groups, err
	}
	err = json.Unmarshal(text, &groups)
	return groups, err
}
