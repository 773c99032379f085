package controllers_test

import (
	"fmt"
	"net/http"
	"testing"
)

const (
	homes      = "{.items[*].spec.nodeName}"
	notHelpful = " preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling."
	noVictims  = " preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod."
)

func TestSchedulerWaitsUntilANodeFits(t *testing.T) {
	c := startAll(t)
	c.createPod("picky", "", "nodeSelector: {disk: ssd}")
	c.expectRefusal("picky", "1 node(s) didn't match Pod's node affinity/selector")
	c.patch(nodes+"/node-1", `{"metadata":{"labels":{"disk":"ssd"}},"spec":{"taints":[{"key":"k","effect":"NoSchedule"}]}}`)
	c.expectRefusal("picky", "1 node(s) had untolerated taint(s)")
	c.patch(nodes+"/node-1", `{"spec":{"taints":null,"unschedulable":true}}`)
	c.expectRefusal("picky", "1 node(s) were unschedulable")
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":false}}`)
	c.createPod("second", "", "")
	c.createPod("third", "", "")
	c.expectRefusal("third", "1 Insufficient cpu")
	c.delete(v1 + "pods/picky")
	c.expect(v1+"pods", phases, "Running Running")
}

func TestSchedulerHonoursOtherPods(t *testing.T) {
	const term = "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}"
	c := startAll(t)
	c.createPod("friend", "", "affinity: {podAffinity: "+term+"}")
	c.expectRefusal("friend", "didn't match pod affinity rules")
	c.createPod("a1", "labels: {app: a}", "affinity: {podAntiAffinity: "+term+"}")
	c.expect(v1+"pods", phases, "Running Running")
	c.delete(v1 + "pods/friend")
	c.createPod("a2", "labels: {app: a}", "")
	c.expectRefusal("a2", "didn't satisfy existing pods anti-affinity rules")
	c.create(nodes, "metadata: {name: second}")
	c.expect(v1+"pods", "{.items[*].spec.nodeName}", "node-1 second")

	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: b}}}]"
	c.patch(nodes+"/second", `{"spec":{"unschedulable":true}}`)
	c.delete(v1 + "pods/a1")
	c.createPod("b1", "labels: {app: b}", spread)
	c.createPod("b2", "labels: {app: b}", spread)
	c.expectRefusal("b2", "didn't match pod topology spread constraints")
}

func required(kind, terms string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [%s]}}", kind, terms)
}

func sameHostAs(label string) string {
	return "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {" + label + "}}}"
}

func TestEachFilterHasItsWords(t *testing.T) {
	const sidecar = "initContainers: [{name: s, image: i, restartPolicy: Always, ports: [{containerPort: 1, hostPort: 80}]}]"
	const disk = "volumes: [{name: v, iscsi: {targetPortal: 10.0.0.1, iqn: iqn.2030-01.com.example:a, lun: 0}}]"
	named := func(fields string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [" + fields + "]}]}}}"
	}
	c := startAll(t)
	c.pod("holder", "labels: {a: x}", oneContainer+sidecar+", "+disk)
	c.pod("other", "labels: {b: x}", oneContainer)
	for i, test := range []struct{ spec, want string }{
		{"containers: [{name: c, image: i, ports: [{containerPort: 1, hostPort: 80, hostIP: 10.0.0.1}]}]", "1 node(s) didn't have free ports for the requested pod ports." + noVictims},
		{oneContainer + sidecar, "1 node(s) didn't have free ports for the requested pod ports." + noVictims},
		{oneContainer + disk, "1 node(s) had no available disk." + noVictims},
		{"containers: [{name: c, image: i, resources: {limits: {cpu: 200, example.com/gpu: 1}}}]", "1 Insufficient cpu, 1 Insufficient example.com/gpu." + notHelpful},
		{oneContainer + "resources: {requests: {memory: 1Ti}}", "1 Insufficient memory." + notHelpful},
		{oneContainer + named("{key: metadata.name, operator: In, values: [gone]}"), "1 node(s) didn't satisfy plugin(s) [NodeAffinity]." + notHelpful},
		{oneContainer + named("{key: metadata.name, operator: In, values: [a]}, {key: metadata.name, operator: In, values: [b]}"), "pod affinity terms conflict. not found"},
		{oneContainer + required("podAffinity", sameHostAs("a: x")+", "+sameHostAs("b: x")), "1 node(s) didn't match pod affinity rules." + notHelpful},
		{oneContainer + required("podAntiAffinity", sameHostAs("a: x")), "1 node(s) didn't match pod anti-affinity rules." + noVictims},
		{oneContainer + "topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]",
			"1 node(s) didn't match pod topology spread constraints (missing required label)." + notHelpful},
		{oneContainer + "volumes: [{name: v, persistentVolumeClaim: {claimName: none}}]", `persistentvolumeclaim "none" not found. not found`},
	} {
		name := fmt.Sprint("p", i)
		c.pod(name, "", test.spec)
		c.expect(v1+"pods/"+name, "{.status.conditions[0].message}", "0/1 nodes are available: "+test.want)
	}
	c.expect(v1+"events?fieldSelector=involvedObject.name=p0", "{.items[*].reason} {.items[*].action} {.items[*].reportingComponent} {.items[*].eventTime}",
		"FailedScheduling Scheduling default-scheduler 2030-01-01T00:00:00.000000Z")

	c.pod("early", "", oneContainer+"initContainers: [{name: once, image: i, ports: [{containerPort: 1, hostPort: 80}]}]")
	c.pod("first", "labels: {c: x}", oneContainer+required("podAffinity", sameHostAs("c: x")))
	c.expect(v1+"pods?fieldSelector=status.phase=Running", "{.items[*].metadata.name}", "early first holder other")
	c.patch(v1+"pods/other", `{"metadata":{"labels":{"a":"x"}}}`)
	c.expect(v1+"pods/p7", "{.status.phase}", "Running")

	c.create("/apis/scheduling.k8s.io/v1/priorityclasses", "{metadata: {name: meek}, value: 1, preemptionPolicy: Never}")
	c.pod("meek", "", oneContainer+"priorityClassName: meek, nodeSelector: {a: b}")
	c.expectRefusal("meek", "affinity/selector. preemption: not eligible due to preemptionPolicy=Never.")

	c.write(http.MethodPatch, nodes+"/node-1/status", `{"status":{"declaredFeatures":["Other"]}}`)
	c.pod("needy", "", "containers: [{name: c, image: i, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [7]}}]}]")
	c.expectRefusal("needy", "1 node(s) didn't match Pod's required features.")
}

func TestAffinityFollowsANamespacesLabels(t *testing.T) {
	c := startAll(t)
	c.pod("friend", "labels: {a: x}", oneContainer)
	c.pod("p", "", oneContainer+required("podAffinity", "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {a: x}}, namespaceSelector: {matchLabels: {team: x}}}"))
	c.expect(v1+"pods", phases, "Running Pending")
	c.patch("/api/v1/namespaces/default", `{"metadata":{"labels":{"team":"x"}}}`)
	c.expect(v1+"pods", phases, "Running Running")
}

func TestSpreadCountsOnlyNodesWithEveryLabel(t *testing.T) {
	const rule = "{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: x}}, topologyKey: "
	c := startAll(t)
	c.create(nodes, "metadata: {name: racked, labels: {rack: one}}")
	for _, name := range []string{"a", "b", "c"} {
		c.pod(name, "labels: {a: x}", oneContainer+"topologySpreadConstraints: ["+rule+"rack}, "+rule+"kubernetes.io/hostname}]")
	}
	c.expect(v1+"pods", homes, "racked racked racked")
}

func TestSchedulerWeighsPreferences(t *testing.T) {
	preferred := func(kind string) string {
		return "affinity: {" + kind + ": {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: " + sameHostAs("a: x") + "}]}}"
	}
	c := startAll(t)
	c.create(nodes, "metadata: {name: second}")
	c.pod("light", "labels: {a: x}", oneContainer+"nodeName: node-1")
	c.pod("lighter", "", oneContainer+"nodeName: node-1")
	c.createPod("heavy", "", "nodeName: second")
	for _, test := range []struct{ spec, want string }{
		{"", "node-1"},
		{preferred("podAffinity"), "node-1"},
		{preferred("podAntiAffinity"), "second"},
		{"topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {a: x}}}]", "second"},
		{"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchFields: [{key: metadata.name, operator: In, values: [second]}]}}]}}", "second"},
	} {
		c.pod("p", "", oneContainer+test.spec)
		c.expect(v1+"pods/p", "{.spec.nodeName}", test.want)
		c.delete(v1 + "pods/p")
	}
	// One workload's Pods are spread even onto the fuller Node, unless that would rather be left alone.
	c.create(apps+"statefulsets", "%s", workload("db", "replicas: 2"))
	c.expect(v1+"pods?labelSelector=app=db", homes, "node-1 second")
	c.patch(nodes+"/node-1", `{"spec":{"taints":[{"key":"k","effect":"PreferNoSchedule"}]}}`)
	c.patch(apps+"statefulsets/db", `{"spec":{"replicas":3}}`)
	c.expect(v1+"pods/db-2", "{.spec.nodeName}", "second")
}
