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

Kubepen serves all %d resources that a default kube-apiserver %s has, and those of any CustomResourceDefinition.
A new cluster has one definition: ClusterVersionOperator in ~operator.openshift.io/v1alpha1~. Alpha and beta versions,
which the real server has only when they are switched on, answer 404.

## Certificates

~~~sh
kubectl create -f request.yaml        # a CertificateSigningRequest for kubernetes.io/kube-apiserver-client
kubectl certificate approve shopkeeper
kubectl get csr shopkeeper -o jsonpath='{.status.certificate}' | base64 -d > shopkeeper.crt
~~~

In every mode but ~none~, an approved request for one of the signers ~kubernetes.io/kube-apiserver-client~,
~kubernetes.io/kube-apiserver-client-kubelet~ and ~kubernetes.io/kubelet-serving~ gets a certificate from the cluster's
own authority, for at most a year. On a port, a client certificate [logs its user in](access.md). A request is deleted
an hour after it is issued, denied or failed, and after a day of waiting. Nothing approves a request by itself.

## What is stored but not acted on

These are validated, defaulted and stored as on the real server.

| kind | what Kubepen leaves out |
| --- | --- |
| APIService | Each served version has one, and a definition's comes and goes with it. They do not decide what is served or in what order. One that names a Service gets no requests and no status, and writing it gives a warning that says so |
| FlowSchema, PriorityLevelConfiguration | A new cluster has the default ones, and the condition ~Dangling~ is kept. No request is queued, and a default one that is changed or deleted is not put back |
| the kinds of ~resource.k8s.io~ | Claims count against quotas. In the modes ~all~ and ~cloud~, Pods get claims from their templates. No device is allocated, and a taint evicts nothing |
| ClusterTrustBundle, PodCertificateRequest | The cluster publishes no bundle, and no node asks for a certificate |
| StorageVersionMigration | No migration is run |

## Served

The subresources ~attach~, ~exec~, ~portforward~ and ~proxy~ reach a [simulated container](logs.md), in a mode that has them.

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
