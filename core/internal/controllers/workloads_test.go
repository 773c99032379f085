package controllers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const (
	phases    = "{.items[*].status.phase}"
	images    = "{.items[*].spec.containers[0].image}"
	readiness = `{.items[*].status.conditions[?(@.type=="Ready")].status}`
)

// workload returns an object of an apps kind, with more of its spec in YAML's flow style.
func workload(name, spec string) string {
	return fmt.Sprintf(`{metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: one}]}}, %s}}`, name, spec)
}

// release changes a workload's image, and what its new Pods do.
func (c cluster) release(path, image, behaviour string) {
	c.Helper()
	c.patch(path, `{"spec":{"template":{"metadata":{"annotations":{"kubepen/simulate":%q}},"spec":{"containers":[{"name":"c","image":%q}]}}}}`, behaviour, image)
}

func (c cluster) expectEvents(kind, want string) {
	c.Helper()
	c.expect(v1+"events?fieldSelector=involvedObject.kind="+kind, "{.items[*].reason}", want)
}

func TestDeploymentRollsWithinItsBounds(t *testing.T) {
	const web = apps + "deployments/web"
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 4, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}"))
	c.expect(v1+"pods", readiness, "True True True True")
	c.release(web, "two", "run")
	c.expect(v1+"pods", images, "two two two two")
	c.expect(web, "{.status.availableReplicas} {.status.conditions[*].reason}", "4 MinimumReplicasAvailable NewReplicaSetAvailable")

	c.release(web, "three", "unready")
	c.expect(web, "{.status.replicas} {.status.updatedReplicas} {.status.availableReplicas}", "5 2 3")
	c.advance("11m")
	c.expect(web, `{.status.conditions[?(@.type=="Progressing")].reason}`, "ProgressDeadlineExceeded")

	c.release(web, "two", "run")
	c.expect(v1+"pods", images, "two two two two")
	c.expect(apps+"replicasets", `{.items[?(@.status.readyReplicas)].metadata.annotations.deployment\.kubernetes\.io/revision-history}`, "2")
	c.expect(web, `{.metadata.annotations.deployment\.kubernetes\.io/revision}`, "4")

	c.delete(web + "?propagationPolicy=Foreground")
	c.expectGone(web)
	c.expectNames(v1+"pods", "")
}

func TestRecreateEndsTheOldPodsFirst(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 1, strategy: {type: Recreate}"))
	old := v1 + "pods/" + c.get(v1+"pods", "{.items[0].metadata.name}")
	c.write(http.MethodPatch, nodes+"/node-1/status", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	c.release(apps+"deployments/web", "two", "run")
	c.expect(v1+"pods", images, "one")
	c.delete(old + "?gracePeriodSeconds=0")
	c.expect(v1+"pods", images, "two")
}

func TestMinReadySecondsWaitsForTheClock(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 2, minReadySeconds: 30"))
	c.advance("29s")
	c.expect(apps+"deployments/web", "{.status.readyReplicas}/{.status.availableReplicas}", "2/")
	c.advance("1s")
	c.expect(apps+"deployments/web", "{.status.readyReplicas}/{.status.availableReplicas}", "2/2")
}

func TestStatefulSetKeepsOrderAndClaims(t *testing.T) {
	const db = apps + "statefulsets/db"
	c := startAll(t)
	c.create(apps+"statefulsets", "%s", workload("db", `replicas: 3, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`))
	c.expect(v1+"pods", phases, "Pending")
	c.create("/apis/storage.k8s.io/v1/storageclasses", `{metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
		provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}`)
	c.expect(v1+"pods", phases, "Running Running Running")

	c.patch(db, `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":1}}}}`)
	c.release(db, "two", "run")
	c.delete(v1 + "pods/db-0")
	c.expect(v1+"pods", images, "one two two")
	c.patch(db, `{"spec":{"replicas":2,"updateStrategy":{"rollingUpdate":{"partition":0}}}}`)
	c.expect(v1+"pods", images, "two two")
	c.expect(db, "{.status.currentRevision} {.status.currentReplicas}", c.get(db, "{.status.updateRevision} 2"))
	c.expectNames(v1+"persistentvolumeclaims", "data-db-0 data-db-1")
	c.expect("/api/v1/persistentvolumes", phases, "Bound Bound")
}

func TestDaemonSetFollowsNodes(t *testing.T) {
	for _, strategy := range []string{"maxUnavailable: 1", "maxUnavailable: 0, maxSurge: 1"} {
		c := startAll(t)
		c.create(apps+"daemonsets", "%s", workload("agent", "updateStrategy: {rollingUpdate: {"+strategy+"}}"))
		c.create(nodes, "{metadata: {name: second}, spec: {unschedulable: true}}")
		c.create(nodes, "{metadata: {name: tainted}, spec: {taints: [{key: k, effect: NoSchedule}]}}")
		c.release(apps+"daemonsets/agent", "two", "unready")
		c.expect(v1+"pods", `{.items[?(@.spec.containers[0].image=="two")].status.phase}`, "Running")
		c.release(apps+"daemonsets/agent", "three", "run")
		c.expect(v1+"pods", images, "three three")
		c.delete(nodes + "/node-1")
		c.expect(v1+"pods", "{.items[*].spec.nodeName}", "second")
		c.expect(apps+"daemonsets/agent", "{.status.desiredNumberScheduled} {.status.numberAvailable} {.status.updatedNumberScheduled}", "1 1 1")
	}
}

func jobSpec(behaviour, restartPolicy, spec string) string {
	return fmt.Sprintf(`{template: {metadata: {annotations: {kubepen/simulate: %s}}, spec: {restartPolicy: %s, containers: [{name: c, image: i}]}}, %s}`, behaviour, restartPolicy, spec)
}

func TestJobsEnd(t *testing.T) {
	for _, test := range []struct{ behaviour, restartPolicy, spec, want string }{
		{"succeed", "Never", "completions: 5, parallelism: 2", "CompletionsReached 5/"},
		{"succeed", "OnFailure", "parallelism: 3", "CompletionsReached 3/"},
		{"succeed", "Never", "completions: 40, parallelism: 40, completionMode: Indexed", "CompletionsReached 40/0-39"},
		{"succeed", "Never", "completions: 9, completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: 0-1}]}", "SuccessPolicy 2/0,1"},
		{"fail", "Never", "backoffLimit: 2", "BackoffLimitExceeded /3"},
		{"fail", "OnFailure", "backoffLimit: 3", "BackoffLimitExceeded /1"},
		{"fail", "Never", "completions: 2, parallelism: 2, completionMode: Indexed, backoffLimitPerIndex: 1", "FailedIndexes /4"},
		{"fail", "Never", "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}", "PodFailurePolicy /1"},
		{"run", "Never", "activeDeadlineSeconds: 90", "DeadlineExceeded /1"},
	} {
		t.Run(test.want, func(t *testing.T) {
			c := startAll(t)
			c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec(test.behaviour, test.restartPolicy, test.spec))
			c.advance("1m")
			c.advance("1m")
			c.expect(batch+"jobs/j", "{.status.conditions[1].reason} {.status.succeeded}/{.status.failed}{.status.completedIndexes}", test.want)
			c.expect(v1+"pods", "{.items[*].metadata.finalizers}", "")
		})
	}
}

func TestJobIsSuspendedResumedAndExpired(t *testing.T) {
	const job = batch + "jobs/j"
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", "ttlSecondsAfterFinished: 60"))
	c.patch(job, `{"spec":{"suspend":true}}`)
	c.expectNames(v1+"pods", "")
	c.patch(job, `{"spec":{"suspend":false}}`)
	c.patch(v1+"pods/"+c.get(v1+"pods", "{.items[0].metadata.name}"), `{"metadata":{"annotations":{"kubepen/simulate":null}}}`)
	c.expect(job, "{.status.conditions[*].type} {.status.succeeded}/{.status.failed}", "Suspended SuccessCriteriaMet Complete 1/")
	c.advance("1m")
	c.expectGone(job)
	c.expectNames(v1+"pods", "")
}

func TestCronJobFollowsTheClock(t *testing.T) {
	c := startAll(t)
	c.create(batch+"cronjobs", `{metadata: {name: tick}, spec: {schedule: "30 * * * *", timeZone: Asia/Kolkata, successfulJobsHistoryLimit: 2, jobTemplate: {spec: %s}}}`,
		jobSpec("succeed", "Never", ""))
	c.advance("59m")
	c.expectNames(batch+"jobs", "")
	for _, by := range []string{"1m", "1h", "87600h"} {
		c.advance(by)
	}
	c.expectNames(batch+"jobs", "tick-31557720 tick-36813720")
	c.expect(batch+"cronjobs/tick", "{.status.lastScheduleTime} {.status.active}", "2039-12-30T02:00:00Z ")
	c.expect(v1+"pods", phases, "Succeeded Succeeded")
}

func TestCronJobConcurrency(t *testing.T) {
	for policy, want := range map[string]string{"Allow": "tick-31557601 tick-31557602", "Forbid": "tick-31557601", "Replace": "tick-31557602"} {
		c := startAll(t)
		c.create(batch+"cronjobs", `{metadata: {name: tick}, spec: {schedule: "* * * * *", concurrencyPolicy: %s, jobTemplate: {spec: %s}}}`, policy, jobSpec("run", "Never", ""))
		c.advance("1m")
		c.advance("1m")
		c.expectNames(batch+"jobs", want)
	}
}

func TestQuotaHoldsPodsBackUntilItIsRaised(t *testing.T) {
	c := startAll(t)
	c.create(v1+"resourcequotas", "{metadata: {name: q}, spec: {hard: {pods: 2}}}")
	c.create(apps+"deployments", "%s", workload("web", "replicas: 3"))
	if got := c.get(apps+"deployments/web", `{.status.conditions[?(@.type=="ReplicaFailure")].message}`); !strings.Contains(got, "exceeded quota") {
		t.Fatalf("the failure is %q", got)
	}
	c.patch(v1+"resourcequotas/q", `{"spec":{"hard":{"pods":"5"}}}`)
	c.expect(apps+"deployments/web", "{.status.readyReplicas} {.status.conditions[*].type}", "3 Available Progressing")
	c.delete(apps + "deployments/web")
	c.expect(v1+"resourcequotas/q", "{.status.used.pods}", "0")
}
