package controllers_test

import "testing"

const rules = "/api/v1/namespaces/kube-system/configmaps"

func TestARuleFailsARolloutToItsImage(t *testing.T) {
	c := startAll(t)
	c.create(rules, `{metadata: {name: kubepen-simulate}, data: {rules: "# typos\r\nnginx:1.*1 image-pull-error\r\nweb explode\r\n"}}`)
	c.expectEventsOf("kubepen-simulate", "type=Warning", "reason", "InvalidRule")
	c.create(apps+"deployments", `{metadata: {name: d}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "nginx:1.16"}]}}}}`)
	c.amend(apps+"deployments/d", `{"spec":{"template":{"spec":{"containers":[{"name":"c","image":"docker.io/library/nginx:1.161"}]}}}}`)
	c.expect(v1+"pods", "{.items[*].status.containerStatuses[0].state.waiting.reason}", "ImagePullBackOff")
	c.expect(apps+"deployments/d", "{.status.replicas} {.status.availableReplicas}", "2 1")
	c.delete(rules + "/kubepen-simulate")
	c.expect(apps+"deployments/d", "{.status.replicas} {.status.updatedReplicas} {.status.availableReplicas}", "1 1 1")
}

func TestABehaviourCanNameOneContainer(t *testing.T) {
	const last = "{.status.containerStatuses[*].restartCount} {.status.containerStatuses[*].lastState.terminated['reason', 'exitCode']}"
	const two = "containers: [{name: a, image: i}, {name: b, image: i, livenessProbe: {httpGet: {port: 80}, periodSeconds: 7}}]"
	c := startAll(t)
	c.pod("hungry", `annotations: {kubepen/simulate: "a=oom-killed"}`, two)
	c.expect(v1+"pods/hungry", isReady+" "+last, "false true 1 0 OOMKilled 137")

	c.pod("stuck", `annotations: {kubepen/simulate: "b=fail-liveness"}`, two)
	c.advance("13s")
	c.expect(v1+"pods/stuck", last, "0 0 ")
	c.advance("1s")
	c.expect(v1+"pods/stuck", last, "0 1 Error 143")
	c.expectEventsOf("stuck", "reason=Unhealthy", "message", "Liveness probe failed: simulated by the annotation kubepen/simulate")

	c.pod("unknown", `annotations: {kubepen/simulate: "z=fail"}`, two)
	c.expectEventsOf("unknown", "type=Warning", "message", `the annotation kubepen/simulate is "z=fail", and must name only the Pod's containers: a, b`)
}

func TestTheAnnotationTakesOverFromARunningScript(t *testing.T) {
	c := startAll(t)
	c.script("p", "Always", "sleep 5; exit 1", "")
	c.patch(v1+"pods/p", `{"metadata":{"annotations":{"kubepen/simulate":"run"}}}`)
	c.advance("1m")
	c.expect(v1+"pods/p", restartCount+" "+isReady, "0 true")
}
