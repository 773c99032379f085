package controllers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
)

// runOnANewNode takes a Pod through every controller of Nodes and volumes.
func (c cluster) runOnANewNode() {
	c.Helper()
	c.create(nodes, "metadata: {name: second}")
	c.class("disk", "example.com/disk", lateBinding)
	c.pod("p", "", oneContainer+`nodeSelector: {kubernetes.io/hostname: second}, volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {
		storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]`)
}

func TestNodesAndVolumesAreWrittenByTheirRealUsers(t *testing.T) {
	seen := map[string][]string{}
	c := startReviewed(t, `"*/*"`, func(request *admissionv1.AdmissionRequest) bool {
		name, write := describeWrite(request)
		if slices.Contains(request.UserInfo.Groups, "system:nodes") {
			name += " in system:nodes"
		}
		seen[name] = append(seen[name], write)
		return true
	})
	c.runOnANewNode()
	c.patch(nodes+"/second", `{"spec":{"taints":[{"key":"k","effect":"NoExecute"}]}}`)
	c.pod("lost", "", oneContainer+"nodeName: never")
	c.advance("40s")
	c.expectNames(v1+"pods", "")
	for name, want := range map[string]string{
		"system:node:second in system:nodes": "CREATE events, CREATE leases, DELETE pods, UPDATE nodes/status, UPDATE pods/status",
		"system:kube-scheduler":              "CREATE events, CREATE pods/binding, UPDATE persistentvolumeclaims, UPDATE pods/status",
		"node-controller":                    "CREATE events, DELETE pods, UPDATE nodes, UPDATE pods/status",
		"ttl-controller":                     "UPDATE nodes",
		"pod-garbage-collector":              "DELETE pods, UPDATE pods/status",
		"ephemeral-volume-controller":        "CREATE persistentvolumeclaims",
		"simulated-volume-driver":            "CREATE events, CREATE persistentvolumes",
		"pv-protection-controller":           "UPDATE persistentvolumes",
	} {
		writes := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(seen[name]))), func(write string) bool { return write == "UPDATE events" })
		if got := strings.Join(writes, ", "); got != want {
			t.Errorf("%s has sent %q, not %q", name, got, want)
		}
	}
	if others := seen["system:kube-controller-manager"]; len(others) > 0 {
		t.Errorf("%v were sent under no controller's own account", others)
	}
}

func TestAPodRunsOnceAWebhookRelents(t *testing.T) {
	for _, resource := range []string{
		"nodes", "nodes/status", "pods/binding", "pods/status", "persistentvolumes", "persistentvolumes/status", "persistentvolumeclaims",
	} {
		t.Run(resource, func(t *testing.T) {
			var hasRelented atomic.Bool
			c := startReviewed(t, resource, func(request *admissionv1.AdmissionRequest) bool {
				return hasRelented.Load() || slices.Contains(request.UserInfo.Groups, "system:masters")
			})
			c.runOnANewNode()
			c.advance("10s")
			c.expect(v1+"pods", phases, "Pending")
			if warnings := c.get("/api/v1/events?fieldSelector=type=Warning", "{.items[*].message}"); !strings.Contains(warnings, denial) {
				t.Errorf("the Warnings say %q", warnings)
			}
			if resource == "pods/binding" {
				c.expect(v1+"pods/p", "{.status.conditions[*].reason} {.status.conditions[*].message}",
					`SchedulerError running Bind plugin "DefaultBinder": `+denial)
			}
			hasRelented.Store(true)
			c.advance("5m")
			c.expect(v1+"pods", phases, "Running")
			c.expectEventsOf("p", "reason=Started", "count", "1")
			c.expectEventsOf("second", "reason=NodeReady", "count", "1")
		})
	}
}

func TestAWebhookSeesEachConnection(t *testing.T) {
	var seen []string
	c := startReviewed(t, "pods/exec, pods/attach, pods/portforward, pods/proxy, services/proxy, nodes/proxy", func(request *admissionv1.AdmissionRequest) bool {
		seen = append(seen, fmt.Sprintf("%s %s %s", request.Operation, request.Name, strings.TrimSpace(string(request.Object.Raw))))
		return request.SubResource != "attach"
	})
	c.pod("p", "", oneContainer)
	for _, refused := range [][2]string{
		{v1 + "pods/p/exec?command=ls&command=-l&stdout=true", "Upgrade request required"},
		{v1 + "pods/p/portforward?ports=80", "Upgrade request required"},
		{v1 + "pods/p:80/proxy/a/b", "connection refused"},
		{v1 + "services/kubernetes/proxy/", "no endpoints available"},
		{nodes + "/node-1/proxy/metrics", "Kubepen runs none"},
	} {
		if answer := c.send(http.MethodPost, refused[0], ""); !strings.Contains(answer.Body.String(), refused[1]) {
			t.Errorf("%s: %s", refused[0], answer.Body)
		}
	}
	c.expect(v1+"pods/p/attach?stdin=true", "{.message}", denial)
	c.expect(v1+"pods/gone/exec", "{.reason}", "NotFound")
	if diff := cmp.Diff([]string{
		`CONNECT p {"kind":"PodExecOptions","apiVersion":"v1","stdout":true,"command":["ls","-l"]}`,
		`CONNECT p {"kind":"PodPortForwardOptions","apiVersion":"v1","ports":[80]}`,
		`CONNECT p:80 {"kind":"PodProxyOptions","apiVersion":"v1","path":"/a/b"}`,
		`CONNECT kubernetes {"kind":"ServiceProxyOptions","apiVersion":"v1","path":"/"}`,
		`CONNECT node-1 {"kind":"NodeProxyOptions","apiVersion":"v1","path":"/metrics"}`,
		`CONNECT p {"kind":"PodAttachOptions","apiVersion":"v1","stdin":true}`,
		`CONNECT gone {"kind":"PodExecOptions","apiVersion":"v1","command":null}`,
	}, seen); diff != "" {
		t.Error(diff)
	}
}

func TestAStreamNeedsTheRightToCreate(t *testing.T) {
	const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/"
	c := startAll(t)
	c.pod("p", "", oneContainer)
	c.create(rbac+"roles", `{metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods/exec, pods/attach, pods/proxy], verbs: [get]},
		{apiGroups: [""], resources: [pods/attach], verbs: [create]}]}`)
	c.create(rbac+"rolebindings", "{metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: reader}]}")
	for subresource, want := range map[string]int{"exec": http.StatusForbidden, "attach": http.StatusBadRequest, "proxy": http.StatusMovedPermanently} {
		request, answer := httptest.NewRequest(http.MethodGet, v1+"pods/p/"+subresource, nil), httptest.NewRecorder()
		request.Header.Set("Impersonate-User", "reader")
		if c.api.ServeHTTP(answer, request); answer.Code != want {
			t.Errorf("%s: %s", subresource, answer.Body)
		}
	}
}
