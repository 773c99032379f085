package controllers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func (c cluster) createPod(name, metadata, spec string) {
	c.Helper()
	c.create(v1+"pods", "{metadata: {name: %s, %s}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 50}}}], %s}}", name, metadata, spec)
}

// pod creates a Pod from its whole spec.
func (c cluster) pod(name, metadata, spec string) {
	c.Helper()
	c.create(v1+"pods", "{metadata: {name: %s, %s}, spec: {%s}}", name, metadata, spec)
}

// amend sends a strategic merge patch, which keeps the fields of a container that it does not name.
func (c cluster) amend(path, format string, args ...any) {
	c.Helper()
	request, answer := httptest.NewRequest(http.MethodPatch, path, strings.NewReader(fmt.Sprintf(format, args...))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	if c.api.ServeHTTP(answer, request); answer.Code != http.StatusOK {
		c.Fatalf("%s: %s", path, answer.Body)
	}
	c.settle()
}

const oneContainer = "containers: [{name: c, image: i}], "

// expectEventsOf compares one field of the Events about the objects of a name.
func (c cluster) expectEventsOf(name, selector, field, want string) {
	c.Helper()
	c.expect("/api/v1/events?fieldSelector=involvedObject.name="+name+","+selector, "{.items[*]."+field+"}", want)
}

func (c cluster) expectRefusal(pod, want string) {
	c.Helper()
	if got := c.get(v1+"pods/"+pod, `{.status.conditions[?(@.reason=="Unschedulable")].message}`); !strings.Contains(got, want) {
		c.Fatalf("%s is refused with %q, which lacks %q", pod, got, want)
	}
}

func TestPodRunsAndEndsGracefully(t *testing.T) {
	c := startAll(t)
	c.createPod("p", "finalizers: [example.com/hold]", "initContainers: [{name: init, image: i}]")
	c.expect(v1+"pods/p", "{.spec.nodeName} {.status.phase} {.status.podIP} {.status.conditions[*].status}", "node-1 Running 10.244.0.2 True True True True True")
	if log := c.must(http.MethodGet, v1+"pods/p/log", ""); !strings.Contains(log, "simulated") {
		t.Fatalf("the log is %q", log)
	}
	c.delete(v1 + "pods/p")
	c.expect(v1+"pods/p", "{.status.phase} {.metadata.deletionGracePeriodSeconds}", "Succeeded 0")
	c.expectEvents("Pod", "Scheduled Pulling Pulled Created Started Pulling Pulled Created Started Killing")
	c.patch(v1+"pods/p", `{"metadata":{"finalizers":null}}`)
	c.expectGone(v1 + "pods/p")
}

func TestAnnotationChoosesWhatAPodDoes(t *testing.T) {
	const template = "{.status.phase} {.status.containerStatuses[*].ready} {.status.containerStatuses[*].restartCount} {.status.containerStatuses[*].state.*.reason}"
	for behaviour, want := range map[string]string{
		"run":              "Running true 0 ",
		"unready":          "Running false 0 ",
		"succeed":          "Succeeded false 0 Completed",
		"fail":             "Failed false 0 Error",
		"crash-loop":       "Running false 3 CrashLoopBackOff",
		"image-pull-error": "Pending false 0 ImagePullBackOff",
		"manual":           "Pending   ",
		"misspelt":         "Pending   ",
	} {
		t.Run(behaviour, func(t *testing.T) {
			c := startAll(t)
			c.createPod("p", "annotations: {kubepen/simulate: "+behaviour+"}", "")
			c.advance("1m")
			c.expect(v1+"pods/p", template, want)
			if behaviour == "misspelt" {
				c.expect(v1+"events?fieldSelector=type=Warning", "{.items[*].message}",
					`the annotation kubepen/simulate is "misspelt", and must be one of run, unready, succeed, fail, crash-loop, image-pull-error, oom-killed, fail-liveness, manual, alone or as CONTAINER=BEHAVIOUR`)
			}
			c.delete(v1 + "pods/p")
			c.expectGone(v1 + "pods/p")
		})
	}
}

func TestServiceFollowsReadiness(t *testing.T) {
	const slices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=web"
	c := startAll(t)
	c.create(v1+"services", "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}")
	c.createPod("a", "labels: {app: web}", "")
	c.createPod("b", "labels: {app: web}, annotations: {kubepen/simulate: unready}", "")
	c.expect(v1+"endpoints/web", "{.subsets[*].addresses[*].ip} {.subsets[*].notReadyAddresses[*].ip} {.subsets[*].ports[*].port}", "10.244.0.2 10.244.0.3 8080")
	c.expect(slices, "{.items[*].endpoints[*].conditions.ready} {.items[*].ports[*].port}", "true false 8080")
	c.delete(v1 + "services/web")
	c.expectGone(v1 + "endpoints/web")
	c.expectNames(slices, "")
}

func TestBudgetLimitsEvictions(t *testing.T) {
	const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 3"))
	c.create(budgets, "{metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}")
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":true}}`)
	var codes []int
	for pod := range strings.FieldsSeq(c.get(v1+"pods", "{.items[*].metadata.name}")) {
		codes = append(codes, c.send(http.MethodPost, v1+"pods/"+pod+"/eviction", "{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+pod+"}}").Code)
		c.settle()
	}
	if got := fmt.Sprint(codes); got != "[201 429 429]" {
		t.Fatalf("the evictions were answered %s", got)
	}
	c.create(nodes, "metadata: {name: second}")
	c.expect(budgets+"/web", "{.status.currentHealthy} {.status.desiredHealthy} {.status.disruptionsAllowed}", "3 2 1")
}
