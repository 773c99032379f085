package controllers_test

import (
	"net/http"
	"strings"
	"testing"
)

const theJob = batch + "jobs/j"

// podsOf returns the paths of the Pods that a field selector finds.
func (c cluster) podsOf(fields string) (paths []string) {
	for name := range strings.FieldsSeq(c.get(v1+"pods?fieldSelector="+fields, "{.items[*].metadata.name}")) {
		paths = append(paths, v1+"pods/"+name)
	}
	return paths
}

// expectEvent checks the types and messages of the Events that have a reason.
func (c cluster) expectEvent(reason, want string) {
	c.Helper()
	c.expect("/api/v1/events?fieldSelector=reason="+reason, "{range .items[*]}{.type}: {.message}{end}", want)
}

func TestJobBacksOffAfterItsPodIsDeleted(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", ""))
	for _, almost := range []string{"9s", "19s", "39s"} {
		c.delete(c.podsOf("")[0])
		c.advance(almost)
		c.expectNames(v1+"pods", "")
		// The wait outlasts a restart.
		restarted := cluster{t, c.api.Fork()}
		t.Cleanup(restarted.api.Close)
		c = restarted
		c.settle()
		c.expectNames(v1+"pods", "")
		c.advance("1s")
		c.expect(v1+"pods", phases, "Running")
	}
	c.expect(theJob, "{.status.failed}", "3")
}

func TestASuccessEndsAJobsBackOff(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", "completions: 4, parallelism: 2"))
	c.delete(c.podsOf("")[0])
	c.expect(theJob, "{.status.active}", "1")
	c.patch(c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"succeed"}}}`)
	c.expect(theJob, "{.status.active} {.status.succeeded} {.status.failed}", "2 1 1")
}

func TestAnIndexKeepsItsFailuresWhenItsPodIsDeleted(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("fail", "Never", "completionMode: Indexed, completions: 1, backoffLimitPerIndex: 1"))
	c.delete(c.podsOf("")[0])
	c.expect(v1+"pods", "{.items[*].metadata.finalizers[*]}", "batch.kubernetes.io/job-tracking")
	c.advance("10s")
	c.expect(v1+"pods", `{.items[*].metadata.annotations.batch\.kubernetes\.io/job-index-failure-count}`, "1")
	c.expect(theJob, "{.status.failed} {.status.failedIndexes} {.status.conditions[1].reason}", "2 0 FailedIndexes")
}

func TestIgnoredFailuresAreCountedApart(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("fail", "Never", `completionMode: Indexed, completions: 1, backoffLimitPerIndex: 0,
		podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}`))
	c.advance("10s")
	c.advance("19s")
	c.expect(v1+"pods", `{.items[*].metadata.annotations.batch\.kubernetes\.io/job-index-ignored-failure-count}`, "1")
	c.expect(theJob, "{.status.failed}{.status.failedIndexes}{.status.conditions}", "")
}

func TestJobCountsPodsThatARealClusterLeftUncounted(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", "completions: 5"))
	c.write(http.MethodPatch, theJob+"/status", `{"status":{"uncountedTerminatedPods":{"succeeded":["a","b"],"failed":["c"]}}}`)
	c.expect(theJob, "{.status.succeeded} {.status.failed} {.status.uncountedTerminatedPods}", "2 1 {}")
}

func TestCronJobWarns(t *testing.T) {
	c := startAll(t)
	for name, spec := range map[string]string{"tick": `schedule: "* * * * *"`, "strict": `schedule: "* * * * *", startingDeadlineSeconds: 90`} {
		c.create(batch+"cronjobs", `{metadata: {name: %s}, spec: {%s, jobTemplate: {spec: %s}}}`, name, spec, jobSpec("succeed", "Never", ""))
	}
	c.advance("100m")
	c.expectEvent("TooManyMissedTimes", "")
	c.advance("101m")
	c.expectEvent("TooManyMissedTimes", "Warning: too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew")
	c.expectNames(batch+"jobs", "strict-31557700 strict-31557801 tick-31557700 tick-31557801")

	// This is what `kubectl create job --from` makes.
	owner := strings.Replace(c.reference(batch+"cronjobs/tick"), "blockOwnerDeletion", "controller", 1)
	c.create(batch+"jobs", "{metadata: {name: j, ownerReferences: [%s]}, spec: %s}", owner, jobSpec("run", "Never", ""))
	c.expectEvent("UnexpectedJob", "Warning: Saw a job that the controller did not create or forgot: j")
}

func TestANewScheduleWaitsForItsFirstTime(t *testing.T) {
	c := startAll(t)
	c.create(batch+"cronjobs", `{metadata: {name: tick}, spec: {schedule: "@yearly", jobTemplate: {spec: %s}}}`, jobSpec("succeed", "Never", ""))
	c.advance("90m")
	c.patch(batch+"cronjobs/tick", `{"spec":{"schedule":"@hourly"}}`)
	c.expectNames(batch+"jobs", "")
	c.advance("30m")
	c.expectNames(batch+"jobs", "tick-31557720")
}

func TestPodsThatAVerdictCutsShortCountAlikeHoweverMany(t *testing.T) {
	const counts = "{.status.succeeded}/{.status.failed} {.status.conditions[*].type}"
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never",
		"completionMode: Indexed, completions: 30, parallelism: 30, successPolicy: {rules: [{succeededCount: 1}]}"))
	c.create(batch+"jobs", "{metadata: {name: late}, spec: %s}", jobSpec("run", "Never", "parallelism: 30, activeDeadlineSeconds: 60"))
	c.patch(c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"succeed"}}}`)
	c.expect(theJob, counts, "1/ SuccessCriteriaMet Complete")
	c.advance("1m")
	c.expect(batch+"jobs/late", counts, "/30 FailureTarget Failed")
}

func TestAJobRemembersAnOldFailure(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", ""))
	c.delete(c.podsOf("")[0])
	c.advance("1h")
	c.delete(c.podsOf("")[0])
	c.advance("19s")
	c.expectNames(v1+"pods", "")
	c.advance("1s")
	c.expect(v1+"pods", phases, "Running")
}

func TestFailuresBeforeASuccessStayForgivenWhenItsPodIsDeleted(t *testing.T) {
	const running, simulate = "status.phase=Running", `{"metadata":{"annotations":{"kubepen/simulate":%q}}}`
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", "completions: 2"))
	c.patch(c.podsOf(running)[0], simulate, "fail")
	c.advance("10s")
	c.patch(c.podsOf(running)[0], simulate, "succeed")
	c.delete(c.podsOf("status.phase=Succeeded")[0])
	c.patch(c.podsOf(running)[0], simulate, "fail")
	c.advance("10s")
	c.expect(theJob, "{.status.active} {.status.succeeded} {.status.failed}", "1 1 2")
}

func TestSuspendingAnEmptiedWorkQueueCompletesIt(t *testing.T) {
	c := startAll(t)
	c.create(batch+"jobs", "{metadata: {name: j}, spec: %s}", jobSpec("run", "Never", "parallelism: 2"))
	c.patch(c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"succeed"}}}`)
	c.patch(theJob, `{"spec":{"suspend":true}}`)
	c.expect(theJob, "{.status.conditions[*].type} {.status.startTime}", "SuccessCriteriaMet Complete 2030-01-01T00:00:00Z")
}
