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

Kubepen serves all %d resources that a default kube-apiserver %s has, and those of any CRD that you install. A new cluster
already has one CRD, for OpenShift's ClusterVersionOperator. To list what a cluster serves in one API group, ask it:

~~~sh
kubectl api-resources --api-group operator.openshift.io
~~~

~~~text
NAME                      SHORTNAMES   APIVERSION                       NAMESPACED   KIND
clusterversionoperators                operator.openshift.io/v1alpha1   false        ClusterVersionOperator
~~~

Every kind is validated, defaulted and stored as on a real cluster. Whether anything then acts on it depends on the
[controller mode](controllers.md#modes). A few kinds, such as NetworkPolicy and FlowSchema, have no effect in any mode, and alpha and
beta API versions return 404. [Differences from a real cluster](differences.md) lists those cases.

## Built-in kinds

In this table, the verbs "all" are create, delete, deletecollection, get, list, patch, update and watch. The subresources ~attach~, ~exec~,
~log~, ~portforward~ and ~proxy~ reach a [simulated container](logs.md). Each API version has an APIService, and a CRD's APIService is
created and deleted with it.

| API version | Kind | Scope | Verbs | Subresources |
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
	var served strings.Builder
	isServed := map[schema.GroupVersionResource]bool{}
	for _, r := range kinds.All() {
		isServed[r.GroupVersionResource] = true
		served.WriteString(rowOf(r))
	}
	groups, err := realGroups()
	if err != nil {
		return "", err
	}
	for _, group := range groups.Items {
		for _, version := range group.Versions {
			// The module's copy is from a server with every version switched on.
			if strings.Contains(version.Version, "alpha") || strings.Contains(version.Version, "beta") {
				continue
			}
			for _, r := range version.Resources {
				if name := (schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: r.Resource}); !isServed[name] {
					return "", fmt.Errorf("the real server has %s, and the table of kinds does not", name)
				}
			}
		}
	}
	return fmt.Sprintf(strings.ReplaceAll(page, "~", "`"), len(isServed), scheme.GitVersion, &served), nil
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
