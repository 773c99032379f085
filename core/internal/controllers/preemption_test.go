package controllers_test

import (
	"fmt"
	"testing"
)

// startRanked starts a cluster with the PriorityClasses p1, p2 and p3.
func startRanked(t *testing.T) cluster {
	c := startAll(t)
	for value := 1; value <= 3; value++ {
		c.create("/apis/scheduling.k8s.io/v1/priorityclasses", "{metadata: {name: p%d}, value: %[1]d}", value)
	}
	return c
}

// ranked is the spec of a Pod that takes some of a Node's 128 CPUs.
func ranked(priority, cpus int) string {
	return fmt.Sprintf("priorityClassName: p%d, containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}], ", priority, cpus)
}

func TestAPodPreemptsTheFewestAndLeastImportant(t *testing.T) {
	c := startRanked(t)
	c.pod("old", "", ranked(1, 40))
	c.advance("1s")
	c.pod("new", "finalizers: [example.com/hold]", ranked(1, 40))
	c.pod("middling", "", ranked(2, 40))
	c.pod("equal", "", ranked(1, 40))
	c.expectRefusal("equal", "1 Insufficient cpu."+noVictims)
	c.pod("huge", "", ranked(2, 100))
	c.expectRefusal("huge", "1 Insufficient cpu. preemption: 0/1 nodes are available: 1 Insufficient cpu.")

	c.pod("urgent", "", ranked(3, 40))
	c.expectNames(v1+"pods?fieldSelector=status.phase=Running", "middling old urgent")
	c.expect(v1+"pods/new", "{.status.conditions[0].type} {.status.conditions[0].reason} {.status.conditions[0].message}",
		"DisruptionTarget PreemptionByScheduler default-scheduler: preempting to accommodate a higher priority pod")
	c.expectEventsOf("new", "reason=Preempted", "message", "Preempted by pod "+c.get(v1+"pods/urgent", "{.metadata.uid}")+" on node node-1")
	c.expect(v1+"events?fieldSelector=involvedObject.name=urgent", "{.items[0].message}",
		"0/1 nodes are available: 1 Insufficient cpu. preemption: found a potential placement for pod on node node-1, preempting 1 victims")
}

func TestPreemptionSparesABudgetWhereItCan(t *testing.T) {
	c := startRanked(t)
	c.create(nodes, "metadata: {name: second}")
	c.pod("guarded", "labels: {a: x}", ranked(1, 100)+"nodeName: node-1")
	c.pod("open", "", ranked(2, 100)+"nodeName: second")
	c.create("/apis/policy/v1/namespaces/default/poddisruptionbudgets", "{metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {a: x}}}}")
	c.pod("first", "", ranked(3, 100))
	c.expectNames(v1+"pods", "first guarded")
	c.pod("second", "", ranked(3, 100))
	c.expect(v1+"pods", "{.items[*].metadata.name} "+homes, "first second second node-1")
}

func TestPreemptionLiftsAnAntiAffinity(t *testing.T) {
	c := startRanked(t)
	c.pod("bystander", "", ranked(1, 1))
	c.pod("hostile", "", ranked(1, 1)+required("podAntiAffinity", sameHostAs("a: x")))
	c.pod("urgent", "labels: {a: x}", ranked(2, 1))
	c.expect(v1+"pods", "{.items[*].metadata.name} "+phases, "bystander urgent Running Running")
}

func TestTheRoomThatIsClearedIsHeld(t *testing.T) {
	const owner = "{metadata: {name: r}, spec: {template: {metadata: {labels: {a: x}}, spec: {%s}}}}"
	c := startRanked(t)
	c.create(v1+"replicationcontrollers", owner, ranked(1, 100))
	c.pod("urgent", "", ranked(2, 100))
	c.expect(v1+"pods", phases, "Pending Running")

	// Pods that name their Node pass the scheduler by, and the cluster must settle all the same.
	c = startRanked(t)
	c.create(v1+"replicationcontrollers", owner, ranked(1, 100)+"nodeName: node-1")
	c.pod("urgent", "", ranked(2, 100))
	c.advance("40s")
	c.delete(v1 + "replicationcontrollers/r?propagationPolicy=Background")
	c.expect(v1+"pods", phases, "Running")
}
