package controllers_test

import (
	"net/http"
	"testing"
)

func (c cluster) setReady(node, status string) {
	c.Helper()
	c.patch(nodes+"/"+node+"/status", `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
}

// restart returns the cluster with controllers that know only its objects.
func (c cluster) restart() cluster {
	fresh := cluster{c.TB, c.api.Fork()}
	c.Cleanup(fresh.api.Close)
	fresh.settle()
	return fresh
}

const (
	machine         = `{.metadata.labels.beta\.kubernetes\.io/os} {.metadata.labels.beta\.kubernetes\.io/arch} {.spec.podCIDR} {.status.declaredFeatures[*]}`
	defaultFeatures = "ExtendWebSocketsToKubelet InPlacePodLevelResourcesVerticalScaling InPlacePodVerticalScalingInitContainers RestartAllContainersOnContainerExits"
	leases          = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	taintEffects    = "{.spec.taints[*].effect}"
)

func TestANodeRegisters(t *testing.T) {
	c := startAll(t)
	c.create(nodes, "metadata: {name: second, labels: {kubernetes.io/arch: arm64}}")
	c.expect(nodes+"/node-1", machine+" {.status.allocatable.pods}", "linux amd64 10.244.0.0/22 "+defaultFeatures+" 1020")
	c.expect(nodes+"/second", machine, "linux arm64 10.244.4.0/22 "+defaultFeatures)
	c.expect(leases, "{.items[*].spec.holderIdentity}", "node-1 second")
	c.pod("p", "", oneContainer+"nodeName: second")
	c.expect(v1+"pods/p", "{.status.podIP}", "10.244.4.2")

	c.patch(nodes+"/second", `{"spec":{"unschedulable":true}}`)
	c.patch(nodes+"/second", `{"spec":{"unschedulable":false}}`)
	c.setReady("second", "False")
	c.delete(nodes + "/second")
	c.expectEventsOf("second", "source=kubelet", "reason",
		"Starting NodeHasSufficientMemory NodeHasNoDiskPressure NodeHasSufficientPID NodeReady NodeNotSchedulable NodeSchedulable")
	c.expectEventsOf("second", "source=node-controller", "reason", "RegisteredNode NodeNotReady RemovingNode")
	c.expectNames(leases, "node-1")
}

func TestANodeFromAnEarlierReleaseCatchesUp(t *testing.T) {
	c := startAll(t)
	c.write(http.MethodPut, "/_kubepen/controllers", `{"mode":"none"}`)
	c.create(nodes, `{metadata: {name: stored, labels: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}},
		status: {capacity: {pods: 1k}, nodeInfo: {osImage: Kubepen (simulated)}, conditions: [{type: Ready, status: "True"}]}}`)
	c.create(nodes, `{metadata: {name: yours, labels: {kubernetes.io/os: windows}}, status: {conditions: [{type: Ready, status: "True"}]}}`)
	c.write(http.MethodPut, "/_kubepen/controllers", `{"mode":"all"}`)
	c.expect(nodes+"/stored", machine+" {.status.capacity.pods}", "linux amd64 10.244.4.0/22 "+defaultFeatures+" 1k")
	c.expect(nodes+"/yours", machine, "windows   ")
}

func TestNoExecuteTaintEvicts(t *testing.T) {
	c := startAll(t)
	c.createPod("intolerant", "", "")
	c.createPod("patient", "", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]")
	c.advance("1h")
	c.patch(nodes+"/node-1", `{"spec":{"taints":[{"key":"k","effect":"NoExecute"}]}}`)
	c.expectNames(v1+"pods", "patient")
	c.advance("1m")
	c.expectNames(v1+"pods", "")
}

const minuteOfK = "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]"

func TestTolerationRunsOnThroughACordonAndARestart(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", oneContainer+minuteOfK)
	c.patch(nodes+"/node-1", `{"spec":{"taints":[{"key":"k","effect":"NoExecute"}]}}`)
	c.advance("40s")
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":true}}`)
	c = c.restart()
	c.advance("19s")
	c.expectNames(v1+"pods", "p")
	c.advance("1s")
	c.expectNames(v1+"pods", "")
}

func TestTolerationCountsFromSchedulingAndCanBeCancelled(t *testing.T) {
	c := startAll(t)
	c.patch(nodes+"/node-1", `{"spec":{"taints":[{"key":"k","effect":"NoExecute"}]}}`)
	c.pod("p", "", oneContainer+minuteOfK+", schedulingGates: [{name: g}]")
	c.advance("1h")
	c.patch(v1+"pods/p", `{"spec":{"schedulingGates":null}}`)
	c.advance("59s")
	c.patch(nodes+"/node-1", `{"spec":{"taints":null}}`)
	c.advance("1h")
	c.expect(v1+"pods", phases, "Running")
	c.expectEventsOf("p", "reason=TaintManagerEviction", "message", "Cancelling deletion of Pod default/p")
	c.expect(nodes+"/node-1", "{.metadata.annotations.kubepen/tainted-since}", "")
}

func TestANodeThatIsDownLosesItsPods(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", oneContainer)
	c.setReady("node-1", "False")
	c.expect(v1+"pods", readiness, "False")
	c.expect(nodes+"/node-1", taintEffects, "NoSchedule")
	c.create(nodes, "metadata: {name: second}")
	c.expect(nodes+"/node-1", taintEffects, "NoSchedule NoExecute")
	c.advance("200s")
	c.setReady("node-1", "Unknown")
	c.advance("100s")
	c.expect(v1+"pods/p", `{.metadata.deletionGracePeriodSeconds} {.status.conditions[?(@.type=="DisruptionTarget")].reason}`, "30 DeletionByTaintManager")
	c.patch(nodes+"/node-1", `{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","effect":"NoExecute"}]}}`)
	c.expectGone(v1 + "pods/p")
}

func TestAZoneThatIsMostlyDownLosesNoMorePods(t *testing.T) {
	c := startAll(t)
	for _, name := range []string{"a", "b", "c"} {
		c.create(nodes, "metadata: {name: %s}", name)
	}
	for _, name := range []string{"a", "b", "c"} {
		c.setReady(name, "False")
	}
	c.expect(nodes+"/b", taintEffects, "NoSchedule NoExecute")
	c.expect(nodes+"/c", taintEffects, "NoSchedule")
	c.setReady("a", "True")
	c.expect(nodes+"/c", taintEffects, "NoSchedule NoExecute")
}

func TestAPodWaitsAWhileForItsNode(t *testing.T) {
	c := startAll(t)
	c.pod("p", "finalizers: [example.com/hold]", oneContainer+"nodeName: never")
	c.advance("39s")
	c.expect(v1+"pods", phases, "Pending")
	c.advance("1s")
	c.expect(v1+"pods/p", "{.status.phase} {.status.conditions[*].reason} {.metadata.deletionGracePeriodSeconds}", "Failed DeletionByPodGC 0")
}
