package controllers_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
)

// The recorded scenarios in server/conformance cover more of garbage collection and namespace deletion.

func TestModeDecidesWhatIsCollected(t *testing.T) {
	c := start(t, core.Options{Controllers: core.ModeNone})
	c.create(v1+"configmaps", "metadata: {name: owner}")
	c.create(v1+"secrets", "metadata: {name: dependent, ownerReferences: [%s]}", c.reference(v1+"configmaps/owner"))
	c.delete(v1 + "configmaps/owner")
	c.expectNames(v1+"secrets", "dependent")

	c.write(http.MethodPut, "/_kubepen/controllers", "mode: lifecycle")
	c.expectNames(v1+"secrets", "")
	c.expectNames(nodes, "")
}

func TestForegroundDeletionOfACycleEnds(t *testing.T) {
	c := start(t, core.Options{})
	c.create(v1+"configmaps", "metadata: {name: a}")
	c.create(v1+"configmaps", "metadata: {name: b, ownerReferences: [%s]}", c.reference(v1+"configmaps/a"))
	c.create(v1+"configmaps", "metadata: {name: c, ownerReferences: [%s]}", c.reference(v1+"configmaps/b"))
	c.patch(v1+"configmaps/a", `{"metadata":{"ownerReferences":[%s]}}`, c.reference(v1+"configmaps/c"))
	c.expectNames(v1+"configmaps", "a b c")
	c.delete(v1 + "configmaps/a?propagationPolicy=Foreground")
	c.expectNames(v1+"configmaps", "")
}

func TestDependentsGoWithTheirOwnersDefinition(t *testing.T) {
	const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	const widgets = "/apis/example.com/v1/namespaces/default/widgets"
	c := start(t, core.Options{})
	c.create(v1+"secrets", "metadata: {name: early, ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: x, uid: x}]}")
	c.expectNames(v1+"secrets", "early")
	c.create(definitions, `{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	c.expectNames(v1+"secrets", "")

	c.create(widgets, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
	c.create(v1+"secrets", "metadata: {name: dependent, ownerReferences: [%s]}", c.reference(widgets+"/w"))
	c.expectNames(v1+"secrets", "dependent")
	c.delete(definitions + "/widgets.example.com")
	c.expectNames(v1+"secrets", "")
}

func TestADependentOfAKindThatIsNotServedIsKept(t *testing.T) {
	c := start(t, core.Options{})
	c.create(apps+"deployments", "%s", workload("web", ""))
	for _, wrong := range []string{"v1", "apps/v1beta2", "extensions/v1beta1"} {
		c.create(v1+"configmaps", "metadata: {generateName: m-, ownerReferences: [%s]}", strings.Replace(c.reference(apps+"deployments/web"), "apps/v1", wrong, 1))
	}
	c.delete(apps + "deployments/web")
	c.expect(v1+"configmaps", "{.items[*].metadata.ownerReferences[0].name}", "web web web")
}

func TestNamespaceSaysWhyItWaits(t *testing.T) {
	const namespace = "/api/v1/namespaces/shop"
	c := start(t, core.Options{})
	c.create("/api/v1/namespaces", "metadata: {name: shop}")
	c.create(namespace+"/configmaps", "metadata: {name: held, finalizers: [example.com/hold]}")
	c.create(namespace+"/pods", "{metadata: {name: bound}, spec: {nodeName: absent, containers: [{name: c, image: i}]}}")
	c.delete(namespace)
	c.expect(namespace, `{.status.conditions[?(@.status=="True")].message}`, "Some resources are remaining: configmaps. has 1 resource instances "+
		"Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances")
	c.patch(namespace+"/configmaps/held", `{"metadata":{"finalizers":null}}`)
	c.expectGone(namespace)
}

func TestDefaultRolesAggregate(t *testing.T) {
	const roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
	c := start(t, core.Options{})
	c.create(roles, `{metadata: {name: w, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}, rules: [{apiGroups: [x], resources: [widgets], verbs: [get]}]}`)
	if got := c.get(roles+"/admin", "{.rules[*].resources[*]}"); !strings.Contains(got, "widgets") || !strings.Contains(got, "secrets") {
		t.Fatalf("admin covers %s", got)
	}
}

func TestSettledRefusesABadTimeout(t *testing.T) {
	start(t, core.Options{}).expect("/_kubepen/settled?timeoutSeconds=soon", "{.message}", `timeoutSeconds must be a whole number from 1 to 3600, not "soon"`)
}

func BenchmarkStart(b *testing.B) {
	for _, mode := range []core.Mode{core.ModeNone, core.ModeLifecycle, core.ModeAll} {
		b.Run(string(mode), func(b *testing.B) {
			for b.Loop() {
				api, err := core.New(core.Options{Controllers: mode})
				if err != nil {
					b.Fatal(err)
				}
				api.Close()
			}
		})
	}
}

func TestNamespaceTellsOfPodsThatOutstayTheirGrace(t *testing.T) {
	const namespace, faults = "/api/v1/namespaces/shop", `{.status.conditions[?(@.status=="True")].message}`
	c := start(t, core.Options{})
	c.create(nodes, "metadata: {name: silent}")
	c.create("/api/v1/namespaces", "metadata: {name: shop}")
	c.create(namespace+"/pods", "{metadata: {name: p}, spec: {nodeName: silent, containers: [{name: c, image: i}]}}")
	c.delete(namespace)
	c.advance("29s")
	c.expect(namespace, faults, "")
	c.advance("1s")
	c.expect(namespace, faults, "Failed to delete all resource types, 1 remaining: unexpected items still remain in namespace: shop for gvr: /v1, Resource=pods")
	c.delete(namespace + "/pods/p?gracePeriodSeconds=0")
	c.expectGone(namespace)
}

func TestADeletedPodThatNeverRanDoesNotUseItsClaim(t *testing.T) {
	const claim, unused = v1 + "persistentvolumeclaims/data", `{.status.conditions[?(@.type=="Unused")].status}`
	c := start(t, core.Options{})
	c.create(v1+"persistentvolumeclaims", "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	c.patch(claim+"/status", `{"status":{"phase":"Bound"}}`)
	c.create(v1+"pods", `{metadata: {name: p, finalizers: [example.com/hold]},
		spec: {containers: [{name: c, image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}`)
	c.expect(claim, unused, "False")
	c.delete(v1 + "pods/p")
	c.expect(claim, unused, "True")
}
