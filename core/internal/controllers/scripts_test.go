package controllers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/yaml"
)

const (
	exitCode     = "{.status.phase} {.status.containerStatuses[0].state.terminated.exitCode}"
	restartCount = "{.status.containerStatuses[0].restartCount}"
	isReady      = "{.status.containerStatuses[*].ready}"
	waiting      = "{.status.containerStatuses[0].state.waiting.reason}"
)

// sh returns the fields of a container that runs a script. The kubelet would read $$ as one dollar sign.
func sh(script string) string {
	text, _ := json.Marshal(strings.ReplaceAll(script, "$$", "$$$$"))
	return fmt.Sprintf("image: busybox, command: [sh, -c, %s]", text)
}

// script starts a Pod whose one container, c, runs a script and has some more fields.
func (c cluster) script(name, restartPolicy, script, more string) {
	c.Helper()
	c.pod(name, "", fmt.Sprintf("restartPolicy: %s, containers: [{name: c, %s, %s}]", restartPolicy, sh(script), more))
}

// log takes a Pod's name, which may be followed by a query.
func (c cluster) log(pod string) string {
	c.Helper()
	name, query, _ := strings.Cut(pod, "?")
	return c.must(http.MethodGet, v1+"pods/"+name+"/log?"+query, "")
}

func (c cluster) expectLog(pod, want string) {
	c.Helper()
	if got := c.log(pod); got != want {
		c.Errorf("the log of %s\n got: %q\nwant: %q", pod, got, want)
	}
}

func (c cluster) expectInLog(pod, want string) {
	c.Helper()
	if got := c.log(pod); !strings.Contains(got, want) {
		c.Errorf("the log of %s lacks %q: %q", pod, want, got[max(0, len(got)-400):])
	}
}

func TestScriptsDoWhatARealShellDoes(t *testing.T) {
	var recorded []struct {
		Shell, Script, Output string
		Code                  int
	}
	text, err := os.ReadFile("testdata/scripts.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &recorded)
	}
	if err != nil || len(recorded) == 0 {
		t.Fatal("no scripts:", err)
	}
	c := startAll(t)
	for i, want := range recorded {
		name := fmt.Sprint("script-", i)
		c.pod(name, "", fmt.Sprintf("restartPolicy: Never, containers: [{name: c, workingDir: /tmp, %s}]", strings.Replace(sh(want.Script), "[sh,", "["+want.Shell+",", 1)))
		code := c.get(v1+"pods/"+name, "{.status.containerStatuses[0].state.terminated.exitCode}")
		if output := c.log(name); output != want.Output || code != fmt.Sprint(want.Code) {
			t.Errorf("%s\n got: %s %q\nwant: %d %q", want.Script, code, output, want.Code, want.Output)
		}
	}
}

func TestAScriptRunsOnTheClustersClock(t *testing.T) {
	c := startAll(t)
	c.script("p", "Never", `for i in 1 2 3; do echo "$i $(date +%T)"; sleep 20; done; echo -n bye > /dev/termination-log; exit 4`, "")
	c.expectLog("p", "1 00:00:00\n")
	c.advance("59s")
	c.expectLog("p", "1 00:00:00\n2 00:00:20\n3 00:00:40\n")
	c.expect(v1+"pods/p", isReady, "true")
	c.advance("1h")
	c.expect(v1+"pods/p", exitCode+" {.status.containerStatuses[0].state.terminated['reason', 'message', 'finishedAt']}", "Failed 4 Error bye 2030-01-01T00:01:00Z")
}

func TestAFailingScriptBacksOff(t *testing.T) {
	c := startAll(t)
	c.script("p", "Always", "date +%T; sleep 5; exit 1", "")
	c.advance("5s")
	c.expect(v1+"pods/p", restartCount+" "+isReady, "1 true")
	c.advance("5s")
	c.expect(v1+"pods/p", restartCount+" "+waiting, "1 CrashLoopBackOff")
	// The runs start at 0, 5, 20, 45 and 90 seconds.
	c.advance("82s")
	c.expect(v1+"pods/p", restartCount, "4")
	c.expectLog("p", "00:01:30\n")
	c.expectLog("p?previous=true", "00:00:45\n")
	// Then at 175 and 340 seconds, and every 305 from there.
	c.advance("240h")
	c.expect(v1+"pods/p", restartCount, "2837")
}

func TestARolloutToAFailingScriptKeepsTheOldPods(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", `{metadata: {name: d}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, %s}]}}}}`, sh("sleep 1d"))
	c.amend(apps+"deployments/d", `{"spec":{"template":{"spec":{"containers":[{"name":"c","command":["false"]}]}}}}`)
	c.advance("2m")
	c.expect(apps+"deployments/d", "{.status.replicas} {.status.availableReplicas}", "2 1")
}

func TestAJobEndsAsItsScriptDoes(t *testing.T) {
	c := startAll(t)
	for name, script := range map[string]string{"good": "sleep 30; test $JOB_COMPLETION_INDEX -lt 2", "bad": "exit 1"} {
		c.create(batch+"jobs", `{metadata: {name: %s}, spec: {backoffLimit: 0, completions: 2, parallelism: 2, completionMode: Indexed,
			template: {spec: {restartPolicy: Never, containers: [{name: c, %s}]}}}}`, name, sh(script))
	}
	c.expect(batch+"jobs", "{.items[*].status.conditions[-1:].type} {.items[*].status.active}", "Failed 2")
	c.advance("30s")
	c.expect(batch+"jobs/good", "{.status.succeeded}", "2")
}

func TestInitContainersRunInTurn(t *testing.T) {
	const shared = "volumeMounts: [{name: data, mountPath: /data}]"
	c := startAll(t)
	c.pod("p", "", fmt.Sprintf(`volumes: [{name: data, emptyDir: {}}], containers: [{name: c, %s, %[4]s}],
		initContainers: [{name: first, %[2]s, %[4]s}, {name: second, %[3]s, %[4]s}]`,
		sh("tail -f /data/f"), sh("sleep 10; echo first > /data/f"), sh("[ -f /data/tried ] && echo second >> /data/f || ! touch /data/tried"), shared))
	c.expect(v1+"pods/p", "{.status.phase} "+waiting, "Pending PodInitializing")
	c.advance("10s")
	c.expect(v1+"pods/p", "{.status.phase} {.status.initContainerStatuses[*].restartCount}", "Running 0 1")
	c.expectLog("p?container=c", "first\nsecond\n")

	c.pod("failing", "", fmt.Sprintf("%s restartPolicy: Never, initContainers: [{name: init, %s}]", oneContainer, sh("exit 3")))
	c.expect(v1+"pods/failing", "{.status.phase} {.status.initContainerStatuses[0].state.terminated.exitCode} "+waiting, "Failed 3 PodInitializing")
}

func TestWhatNeedsTheImageIsNotRun(t *testing.T) {
	c := startAll(t)
	for name, container := range map[string]string{
		"entrypoint": "image: nginx",
		"arguments":  "image: suite, args: [test]",
		"program":    sh("echo starting; nginx; exit 1"),
		"file":       sh("cat /etc/os-release; exit 1"),
		"flag":       sh("ls --color; exit 1"),
		"nested":     sh(strings.Repeat("( ", 5000) + "exit 1" + strings.Repeat(" )", 5000)),
	} {
		c.pod(name, "", "restartPolicy: Never, containers: [{name: c, "+container+"}]")
		c.expect(v1+"pods/"+name, isReady, "true")
		c.expectInLog(name, "was not run, because containers are simulated")
	}
	c.pod("overridden", "annotations: {kubepen/simulate: run}", "containers: [{name: c, "+sh("exit 1")+"}]")
	c.expect(v1+"pods/overridden", restartCount+" "+isReady, "0 true")
	c.pod("hook", "annotations: {helm.sh/hook: test}", "restartPolicy: Never, containers: [{name: c, image: busybox, command: [wget, web]}]")
	c.expect(v1+"pods/hook", exitCode, "Succeeded 0")

	// What a program that was not run might have written is not known to be missing.
	const shared = "volumeMounts: [{name: data, mountPath: /data}]"
	for name, writer := range map[string]string{"unseen": "wget -O /data/page web", "stopped": "cp /etc/passwd /data/page"} {
		c.pod(name, "", fmt.Sprintf("volumes: [{name: data, emptyDir: {}}], initContainers: [{name: init, %s, %s}], containers: [{name: c, %s, %[2]s}]",
			sh(writer), shared, sh("cat /data/page")))
		c.expect(v1+"pods/"+name, restartCount+" "+isReady, "0 true")
	}
}

func TestAScriptMeetsItsLimits(t *testing.T) {
	c := startAll(t)
	for i, limit := range [][2]string{
		{"while true; do :; done", "ran 100000 commands without sleeping"},
		{"yes " + strings.Repeat("long", 100), "printed 1 MiB without sleeping"},
		{"yes " + strings.Repeat("long", 1000) + " > /tmp/f; sleep 1d", "No space left on device"},
		{"x=a; while true; do x=$x$x; done", "room for so long a word"},
		{"x=$(seq 10000); echo ${x//?/$x}", "room for so long a word"},
		{"f() { f; }; f", "nest more than 200 deep"},
		{"f() { f | f & sleep 1; }; f", "more than 64 processes"},
		{"echo {1..999}{1..999}{1..999}; sleep 1d", ""},
		{"trap : USR1; while true; do kill -USR1 $$; done", "ran 100000 commands without sleeping"},
	} {
		name := fmt.Sprint("p", i)
		c.script(name, "Never", limit[0], "")
		if c.expectInLog(name, limit[1]); len(c.log(name)) > 1<<20 {
			t.Errorf("%s keeps a log of %d bytes", limit[0], len(c.log(name)))
		}
	}
	c.script("ticking", "Never", "while true; do date +%Y; sleep 0.001; done", "")
	c.advance("87600h")
	c.expectInLog("ticking?tailLines=2", "one sleep has lasted until now\n2039\n")
}

func TestOnlyAScriptThatTrapsSIGTERMUsesItsGracePeriod(t *testing.T) {
	c := startAll(t)
	c.script("plain", "Always", "sleep 1d", "")
	c.script("deaf", "Always", "trap '' TERM; sleep 1d", "")
	c.script("tidy", "Always", "trap 'echo tidying; sleep 5; exit 0' TERM; sleep 1d & wait", "")
	c.script("hooked", "Always", "sleep 1d", "lifecycle: {preStop: {sleep: {seconds: 10}}}")
	c.delete(v1 + "pods")
	c.expectNames(v1+"pods", "deaf hooked tidy")
	c.expectLog("tidy", "tidying\n")
	for _, stage := range [][2]string{{"5s", "deaf hooked"}, {"24s", "deaf"}, {"1s", ""}} {
		c.advance(stage[0])
		c.expectNames(v1+"pods", stage[1])
	}
	c.expectEventsOf("deaf", "reason=Killing", "count", "1")

	c.pod("late", "", fmt.Sprintf("activeDeadlineSeconds: 60, terminationGracePeriodSeconds: 7, containers: [{name: c, %s}]", sh("trap '' TERM; sleep 1d")))
	c.advance("1h")
	c.expect(v1+"pods/late", exitCode+" {.status.reason} {.status.containerStatuses[0].state.terminated.finishedAt}", "Failed 137 DeadlineExceeded 2030-01-01T00:01:37Z")
}

func TestAPodEndsOnceItsSidecarHasStopped(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", fmt.Sprintf("restartPolicy: Never, containers: [{name: c, %s}], initContainers: [{name: shipper, restartPolicy: Always, %s}]",
		sh("sleep 5"), sh("trap 'sleep 3; echo flushed; exit 0' TERM; sleep 1d & wait")))
	c.advance("7s")
	c.expect(v1+"pods/p", exitCode, "Running 0")
	c.advance("1s")
	c.expect(v1+"pods/p", exitCode+" {.status.initContainerStatuses[0].restartCount}", "Succeeded 0 0")
	c.expectLog("p?container=shipper", "flushed\n")
}

func TestAClusterThatIsOpenedAgainHasTheSameLogs(t *testing.T) {
	const shared = "volumeMounts: [{name: data, mountPath: /data}]"
	c := startAll(t)
	c.script("ended", "Never", "echo $RANDOM; sleep 3; date", "")
	c.script("looping", "Always", "date; sleep 4; exit 1", "")
	c.pod("running", "", fmt.Sprintf("volumes: [{name: data, emptyDir: {}}], initContainers: [{name: init, %s, %s}], containers: [{name: c, %s, %[2]s}]",
		sh("sleep 0.5; date > /data/f"), shared, sh("while cat /data/f; do date; sleep 7; done")))
	c.advance("30s")
	again := c.restart()
	for range 2 {
		for _, log := range []string{"ended", "looping", "looping?previous=true", "running?container=c&timestamps=true"} {
			again.expectLog(log, c.log(log))
		}
		const states = "{.items[*].status.containerStatuses[*]['restartCount', 'state', 'ready']}"
		again.expect(v1+"pods", states, c.get(v1+"pods", states))
		c.advance("1m")
		again.advance("1m")
	}
}

func TestAScriptRunsOnceThoughItsPodsStatusIsReviewed(t *testing.T) {
	const shared = "volumeMounts: [{name: data, mountPath: /data}]"
	c := startReviewed(t, "pods/status", func(*admissionv1.AdmissionRequest) bool { return true })
	c.pod("p", "", fmt.Sprintf("volumes: [{name: data, emptyDir: {}}], initContainers: [{name: init, %s, %s}], containers: [{name: c, %s, %[2]s}]",
		sh("echo init >> /data/f"), shared, sh("echo run >> /data/f; cat /data/f; sleep 5; exit 1")))
	c.advance("21s")
	c.expectLog("p?container=c", "init\nrun\nrun\nrun\n")
}
