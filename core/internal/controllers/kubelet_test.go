package controllers_test

import (
	"fmt"
	"net/http"
	"testing"
)

const (
	restarts  = "{.status.containerStatuses[*].restartCount}"
	situation = "{.status.phase} {.status.containerStatuses[*].state.*.reason}"
)

func TestStatusesAreTheKubelets(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", `automountServiceAccountToken: false, securityContext: {runAsUser: 7, fsGroup: 9}, volumes: [{name: v, emptyDir: {}}],
		initContainers: [{name: setup, image: i, resources: {limits: {cpu: 3}}}, {name: proxy, image: i, restartPolicy: Always}],
		containers: [{name: web, image: i, resources: {requests: {cpu: 1, memory: 1Gi}}, volumeMounts: [{name: v, mountPath: /v, readOnly: true}]}, {name: envoy, image: i}]`)
	c.patch(v1+"pods/p/ephemeralcontainers", `{"spec":{"ephemeralContainers":[{"name":"z","image":"i"},{"name":"a","image":"i"}]}}`)
	for template, want := range map[string]string{
		"{.status.initContainerStatuses[*].name} {.status.containerStatuses[*].name} {.status.ephemeralContainerStatuses[*].name}": "setup proxy envoy web a z",
		"{.status.initContainerStatuses[*].ready} {.status.initContainerStatuses[*].started}":                                      "true true false true",
		"{.status.ephemeralContainerStatuses[0].ready} {.status.ephemeralContainerStatuses[0].started}":                            "false ",
		"{.status.containerStatuses[1].volumeMounts}":                                                                              `[{"mountPath":"/v","name":"v","readOnly":true,"recursiveReadOnly":"Disabled"}]`,
		"{.status.containerStatuses[1].user}":                                                                                      `{"linux":{"gid":0,"supplementalGroups":[0,9],"uid":7}}`,
		"{.status.allocatedResources} {.status.resources}":                                                                         `{"cpu":"3","memory":"1Gi"} {"requests":{"cpu":"3","memory":"1Gi"}}`,
		"{.status.conditions[*].type}":                                                                                             "PodReadyToStartContainers Initialized Ready ContainersReady PodScheduled",
	} {
		c.expect(v1+"pods/p", template, want)
	}
	c.patch(v1+"pods/p", `{"metadata":{"annotations":{"kubepen/simulate":"unready"}}}`)
	c.expect(v1+"pods/p", "{.status.conditions[2].message}", "containers with unready status: [web envoy]")
	c.patch(v1+"pods/p", `{"metadata":{"annotations":{"kubepen/simulate":"succeed"}}}`)
	c.expect(v1+"pods/p", "{.status.conditions[*].reason} {.status.initContainerStatuses[*].ready}", "PodSandboxNotReady PodCompleted PodCompleted PodCompleted true false")
	c.expectEventsOf("p", "reason=Killing", "message", "Stopping container z Stopping container a Stopping container proxy")
}

func TestANewImageRestartsItsContainer(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", `restartPolicy: Never, containers: [{name: a, image: "i:1"}, {name: b, image: "i:1"}]`)
	c.amend(v1+"pods/p", `{"spec":{"containers":[{"name":"a","image":"i:2"}]}}`)
	c.expect(v1+"pods/p", restarts+" {.status.containerStatuses[*].lastState.*.reason} {.status.containerStatuses[*].ready}", "1 0 Completed true true")
	c.expectEventsOf("p", "involvedObject.fieldPath=spec.containers{a}", "reason", "Pulled Created Started Killing Pulled")
	c.expectEventsOf("p", "reason=Started", "count", "2 1")
}

func TestAContainersOwnRestartPolicyHolds(t *testing.T) {
	const rule = "restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [%d]}}]"
	c := startAll(t)
	for i, test := range []struct{ policy, own, want string }{
		{"Always", "restartPolicy: Never", "Failed Error"},
		{"Never", "restartPolicy: OnFailure", "Running CrashLoopBackOff"},
		{"Never", fmt.Sprintf(rule, 1), "Running CrashLoopBackOff"},
		{"Always", fmt.Sprintf(rule, 42), "Failed Error"},
		{"Never", "restartPolicy: Always}, {name: d, image: i", "Running CrashLoopBackOff Error"},
	} {
		name := fmt.Sprint("p", i)
		c.pod(name, "annotations: {kubepen/simulate: crash-loop}", "restartPolicy: "+test.policy+", containers: [{name: c, image: i, "+test.own+"}]")
		c.expect(v1+"pods/"+name, situation, test.want)
	}
}

func TestAPodThatNeverRanEndsAsFailed(t *testing.T) {
	c := startAll(t)
	for behaviour, want := range map[string]string{"image-pull-error": "Failed ContainerStatusUnknown 137", "crash-loop": "Failed Error 1"} {
		c.pod(behaviour, "finalizers: [example.com/hold], annotations: {kubepen/simulate: "+behaviour+"}", oneContainer)
		c.delete(v1 + "pods/" + behaviour)
		c.expect(v1+"pods/"+behaviour, situation+" {.status.containerStatuses[*].state.*.exitCode}", want)
	}
	c.expectEventsOf("image-pull-error", "source=kubelet", "reason", "Pulling Failed Failed BackOff Failed")
	c.pod("late", "", oneContainer+"activeDeadlineSeconds: 5")
	c.advance("5s")
	c.expect(v1+"pods/late", situation+" {.status.reason}", "Failed Error DeadlineExceeded")
}

func TestKubeletRejectsWhatItCannotHold(t *testing.T) {
	const port = "ports: [{containerPort: 1, hostPort: 80}]"
	c := startAll(t)
	c.pod("holder", "", "containers: [{name: c, image: i, resources: {requests: {cpu: 100}}, "+port+"}]")
	for i, test := range []struct{ spec, reason, message string }{
		{"containers: [{name: c, image: i, resources: {requests: {cpu: 29}}}]", "OutOfcpu", "Node didn't have enough resource: cpu, requested: 29000, used: 100000, capacity: 128000"},
		{"containers: [{name: c, image: i, " + port + "}]", "NodePorts", "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"},
		{oneContainer + "nodeSelector: {a: b}", "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"},
		{oneContainer + "os: {name: windows}", "PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"},
		{oneContainer + `securityContext: {sysctls: [{name: net.core.somaxconn, value: "9"}]}`, "SysctlForbidden", `forbidden sysctl: "net.core.somaxconn" not allowlisted`},
	} {
		name := fmt.Sprint("p", i)
		c.pod(name, "", "nodeName: node-1, "+test.spec)
		c.expect(v1+"pods/"+name, "{.status.phase} {.status.reason} {.status.message}{.status.conditions}", "Failed "+test.reason+" Pod was rejected: "+test.message)
		c.expectEventsOf(name, "type=Warning", "reason", test.reason)
	}

	// An owner would replace such a Pod without end, so each lasts a while.
	c.create(v1+"replicationcontrollers", "{metadata: {name: r}, spec: {template: {metadata: {labels: {a: b}}, spec: {%s os: {name: windows}}}}}", oneContainer)
	c.advance("40s")
	c.expect(v1+"pods?labelSelector=a=b&fieldSelector=status.phase=Failed", "{.items[*].status.reason}", "PodOSNotSupported")
	c.expect(v1+"pods?labelSelector=a=b&fieldSelector=status.phase!=Failed", phases, "Pending")
}

func TestResize(t *testing.T) {
	const size = "{.status.containerStatuses[0].resources.requests} {.status.allocatedResources.cpu} " + restarts
	c := startAll(t)
	resize := func(cpu, memory string) {
		c.amend(v1+"pods/p/resize", `{"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":%q,"memory":%q}}}]}}`, cpu, memory)
	}
	c.pod("p", "", "containers: [{name: c, image: i, resources: {requests: {cpu: 1, memory: 1Gi}}, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]")
	resize("2", "1Gi")
	c.expect(v1+"pods/p", size, `{"cpu":"2","memory":"1Gi"} 2 0`)
	c.expectEventsOf("p", "reason=ResizeCompleted", "message",
		`Pod resize completed: {"containers":[{"name":"c","resources":{"requests":{"cpu":"2","memory":"1Gi"}}}],"generation":2}`)
	resize("2", "2Gi")
	c.expect(v1+"pods/p", size, `{"cpu":"2","memory":"2Gi"} 2 1`)
	c.expectEventsOf("p", "reason=Killing", "message", "Container c resize requires restart")

	const pending = "{.status.conditions[0].type} {.status.conditions[0].reason} {.status.conditions[0].message}"
	c.createPod("other", "", "")
	resize("100", "2Gi")
	c = c.restart()
	c.expect(v1+"pods/p", size, `{"cpu":"2","memory":"2Gi"} 2 1`)
	c.expect(v1+"pods/p", pending, "PodResizePending Deferred Node didn't have enough resource: cpu, requested: 100000, used: 50000, capacity: 128000")
	c.expectEventsOf("p", "reason=ResizeDeferred", "count", "1")
	c.createPod("late", "", "")
	c.expectRefusal("late", "Insufficient cpu")
	c.delete(v1 + "pods/other")
	c.expect(v1+"pods/p", size+" "+pending, `{"cpu":"100","memory":"2Gi"} 100 1 PodReadyToStartContainers  `)
}

func TestResizeOfTheWholePodAndOfAnInitContainer(t *testing.T) {
	c := startAll(t)
	c.pod("whole", "", "resources: {limits: {memory: 1Gi}}, containers: [{name: c, image: i, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]")
	c.patch(v1+"pods/whole/resize", `{"spec":{"resources":{"limits":{"memory":"2Gi"}}}}`)
	c.expect(v1+"pods/whole", "{.status.resources.limits.memory} "+restarts, "2Gi 1")
	c.pod("init", "", oneContainer+"initContainers: [{name: s, image: i, resources: {requests: {cpu: 1}}}]")
	c.amend(v1+"pods/init/resize", `{"spec":{"initContainers":[{"name":"s","resources":{"requests":{"cpu":"2"}}}]}}`)
	c.expect(v1+"pods/init", "{.status.initContainerStatuses[0].allocatedResources.cpu} {.status.initContainerStatuses[0].restartCount}", "2 0")
}

func TestALogNeedsAContainerThatRan(t *testing.T) {
	line := func(behaviour string) string {
		return `This log is simulated: the command of "c" was not run, because the annotation kubepen/simulate asks for ` + behaviour + ".\n"
	}
	c := startAll(t)
	for _, behaviour := range []string{"run", "crash-loop", "image-pull-error", "manual"} {
		c.pod(behaviour, "annotations: {kubepen/simulate: "+behaviour+"}", oneContainer)
	}
	c.pod("rejected", "", oneContainer+"os: {name: windows}")
	c.patch(v1+"pods/manual/status", `{"status":{"containerStatuses":[{"name":"c","state":{"waiting":{"reason":"ContainerCreating"}}}]}}`)
	c.advance("15s")
	for path, want := range map[string]string{
		"run/log?previous=true": `previous terminated container "c" in pod "run" not found`,
		"image-pull-error/log":  `container "c" in pod "image-pull-error" is waiting to start: trying and failing to pull image`,
		"manual/log":            `container "c" in pod "manual" is waiting to start: ContainerCreating`,
		"rejected/log":          `container "c" in pod "rejected" is not available`,
	} {
		c.expect(v1+"pods/"+path, "{.code} {.message}", "400 "+want)
	}
	for path, want := range map[string]string{
		"crash-loop/log": line("crash-loop"),
		"crash-loop/log?previous=true&timestamps=true": "2030-01-01T00:00:10.000000000Z " + line("crash-loop"),
		"run/log?sinceSeconds=20":                      line("run"),
		"run/log?sinceSeconds=10":                      "",
		"run/log?sinceTime=2030-01-01T00:00:01Z":       "",
	} {
		if got := c.must(http.MethodGet, v1+"pods/"+path, ""); got != want {
			t.Errorf("%s is %q, not %q", path, got, want)
		}
	}
}

func TestASpecThatNoRuntimeTakesKeepsItsContainerWaiting(t *testing.T) {
	const waits = "{.status.phase} {.status.initContainerStatuses[*].state.*.reason} {.status.containerStatuses[*].state.*.reason}"
	c := startAll(t)
	c.pod("p", "", oneContainer+`initContainers: [{name: a, image: "Upper/Case"}, {name: b, image: i}]`)
	c.expect(v1+"pods/p", waits, "Pending InvalidImageName PodInitializing PodInitializing")
	c.expect(v1+"pods/p", `{.status.conditions[?(@.type=="Initialized")].message}`, "containers with incomplete status: [a b]")
	c.expectEventsOf("p", "type=Warning", "reason", "InspectFailed Failed")
	c.amend(v1+"pods/p", `{"spec":{"initContainers":[{"name":"a","image":"i"}]}}`)
	c.expect(v1+"pods/p", waits, "Running Completed Completed ")

	c.pod("root", "", "securityContext: {runAsNonRoot: true, runAsUser: 0}, containers: [{name: a, image: i}, {name: b, image: i, securityContext: {runAsUser: 1}}]")
	c.expect(v1+"pods/root", waits+" {.status.containerStatuses[*].ready}", "Pending  CreateContainerConfigError false true")
}
