package controllers_test

import "testing"

func TestAProbesDelaysAndThresholdsCount(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", `containers: [{name: c, image: i, startupProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 20},
		readinessProbe: {httpGet: {port: 80}, initialDelaySeconds: 5, periodSeconds: 3, successThreshold: 3}}]`)
	for _, stage := range [][2]string{{"19s", "false false"}, {"1s", "true false"}, {"5s", "true false"}, {"1s", "true true"}} {
		c.advance(stage[0])
		c.expect(v1+"pods/p", "{.status.containerStatuses[0]['started', 'ready']}", stage[1])
	}
}

func TestAFailingLivenessProbeRestartsItsContainer(t *testing.T) {
	c := startAll(t)
	c.script("p", "Always", "touch /tmp/healthy; sleep 30; rm -f /tmp/healthy; sleep 600",
		"livenessProbe: {exec: {command: [cat, /tmp/healthy]}, initialDelaySeconds: 5, periodSeconds: 5}")
	c.advance("39s")
	c.expect(v1+"pods/p", restartCount, "0")
	c.advance("20s")
	c.expect(v1+"pods/p", restartCount+" {.status.containerStatuses[0].state.running.startedAt}", "1 2030-01-01T00:00:40Z")
	c.expectEventsOf("p", "reason=Unhealthy", "message", "Liveness probe failed: cat: can't open '/tmp/healthy': No such file or directory\n")
	c.expectEventsOf("p", "reason=Unhealthy", "count", "3")
	c.expectEventsOf("p", "reason=Killing", "message", "Container c failed liveness probe, will be restarted")
}

func TestAReadinessProbeSeesWhatExecWrites(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", "containers: [{name: c, image: nginx, readinessProbe: {exec: {command: [test, -f, /tmp/ready]}, failureThreshold: 2}}]")
	c.expect(v1+"pods/p", isReady, "false")
	c.exec("p", "touch", "/tmp/ready")
	c.advance("10s")
	c.expect(v1+"pods/p", isReady, "true")
	c.exec("p", "rm", "/tmp/ready")
	c.advance("10s")
	c.expect(v1+"pods/p", isReady, "true")
	c.advance("10s")
	c.expect(v1+"pods/p", isReady, "false")
}

func TestAProbeFailsOnlyWhereTheSpecDecides(t *testing.T) {
	c := startAll(t)
	c.pod("unseen", "", "containers: [{name: c, image: worker, readinessProbe: {exec: {command: [cat, /tmp/ready]}}, livenessProbe: {exec: {command: [pg_isready]}}}]")
	c.script("closed", "Always", "sleep 2d", "ports: [{name: web, containerPort: 8080}], readinessProbe: {httpGet: {port: web, path: /up}}")
	c.script("slow", "Always", "sleep 2d", `readinessProbe: {exec: {command: [sleep, "5"]}}`)
	c.advance("24h")
	c.expect(v1+"pods", "{.items[*].status.containerStatuses[0]['ready']} {.items[*].status.containerStatuses[0].restartCount}", "false false true 0 0 0")
	c.expectEventsOf("closed", "reason=Unhealthy", "message", `Readiness probe failed: Get "http://10.244.0.3:8080/up": dial tcp 10.244.0.3:8080: connect: connection refused`)
	c.expectEventsOf("slow", "reason=Unhealthy", "message", `Readiness probe failed: command timed out: "sleep 5" timed out after 1s`)
}

func TestHooksRunInTheContainer(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", `containers: [{name: c, image: nginx, lifecycle: {postStart: {exec: {command: [sh, -c, "sleep 2; echo hello > /usr/share/message"]}}}}]`)
	c.expect(v1+"pods/p", isReady, "false")
	c.advance("2s")
	c.expect(v1+"pods/p", isReady, "true")
	c.expectExec("p", "cat /usr/share/message", "hello\n")

	c.pod("failing", "", `containers: [{name: c, image: nginx, lifecycle: {postStart: {exec: {command: ["false"]}}}}]`)
	c.expect(v1+"pods/failing", waiting, "CrashLoopBackOff")
	c.expectEventsOf("failing", "reason=FailedPostStartHook", "message", "PostStartHook failed")
}
