package controllers_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepen/kubepen/core"
)

func TestFiveHundredReplicasSettleWhileTheAPIAnswers(t *testing.T) {
	const web = apps + "deployments/web"
	c := startAll(t)
	c.create(v1+"services", "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	c.must(http.MethodPost, apps+"deployments", workload("web", "replicas: 500"))
	// Writers take turns, so this one cannot be kept waiting until the controllers are done.
	c.must(http.MethodPost, v1+"configmaps", "metadata: {name: meanwhile}")
	c.settle()
	c.expect(web, "{.status.availableReplicas}", "500")
	if got := len(strings.Fields(c.get(v1+"events", "{.items[*].reason}"))); got != 1000 {
		t.Errorf("%d Events are kept", got)
	}
	if got := len(strings.Fields(c.get("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name=web", "{.items[*].metadata.name}"))); got != 5 {
		t.Errorf("the Pods are in %d slices", got)
	}
}

const million = "replicas: 1000000"

func TestAMillionReplicasStopAtTheObjectLimit(t *testing.T) {
	for _, kind := range []string{"deployments", "statefulsets"} {
		c := start(t, core.Options{Controllers: core.ModeAll, ObjectLimit: 250})
		c.create(apps+kind, "%s", workload("web", million))
		if got := c.get(v1+"events?fieldSelector=reason=FailedCreate", "{.items[*].message}"); !strings.Contains(got, "the cluster has reached its limit of 250 objects") {
			t.Fatalf("the Events of %s say %q", kind, got)
		}
		c.patch(apps+kind+"/web", `{"spec":{"replicas":1}}`)
		c.expect(v1+"pods", phases, "Running")
		c.create(v1+"configmaps", "metadata: {name: room-again}")
	}
}

// journal is in memory, and refuses every commit once it has taken as many as it is allowed.
type journal struct {
	sync.Mutex
	records map[string][]byte
	allowed int
	refused chan struct{}
}

func (j *journal) allow(commits int) {
	j.Lock()
	defer j.Unlock()
	j.allowed = commits
}

func (j *journal) Load(context.Context) (map[string][]byte, error) { return maps.Clone(j.records), nil }

func (j *journal) Commit(_ context.Context, records map[string][]byte) error {
	j.Lock()
	defer j.Unlock()
	if j.allowed--; j.allowed < 0 {
		select {
		case j.refused <- struct{}{}:
		default:
		}
		return errors.New("the disk is full")
	}
	maps.Copy(j.records, records)
	maps.DeleteFunc(j.records, func(_ string, record []byte) bool { return record == nil })
	return nil
}

func TestARolloutThatIsCutOffFinishes(t *testing.T) {
	for commits := 1; commits <= 4; commits++ {
		disk := &journal{records: map[string][]byte{}, allowed: 1000, refused: make(chan struct{}, 1)}
		options := core.Options{Controllers: core.ModeAll, Journal: disk}
		c := start(t, options)
		c.create(apps+"deployments", "%s", workload("web", "replicas: 5"))
		disk.allow(commits)
		c.must(http.MethodPatch, apps+"deployments/web", `{"spec":{"template":{"spec":{"containers":[{"name":"c","image":"two"}]}}}}`)
		<-disk.refused
		// Either the process is lost, or the journal recovers under it.
		if commits%2 == 0 {
			c.api.Close()
			disk.allow(1000)
			c = start(t, options)
		}
		disk.allow(1000)
		c.settle()
		c.expect(v1+"pods", images+" "+readiness, "two two two two two True True True True True")
	}
}

func TestResetBringsBackWhatTheControllersGave(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 2"))
	snapshot := c.must(http.MethodGet, "/_kubepen/snapshot", "")
	c.write(http.MethodPost, "/_kubepen/reset", "")
	c.expectNames(v1+"pods", "")
	c.expectNames(v1+"serviceaccounts", "default")
	c.expect(nodes, readiness, "True")
	c.write(http.MethodPut, "/_kubepen/snapshot", snapshot)
	c.expect(v1+"pods", readiness, "True True")
}

func TestARunningClockBringsWhatIsDue(t *testing.T) {
	api, err := core.New(core.Options{Controllers: core.ModeAll})
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	c := cluster{t, api}
	c.create(apps+"deployments", "%s", workload("web", "minReadySeconds: 1"))
	for deadline := time.Now().Add(time.Minute); c.get(apps+"deployments/web", "{.status.availableReplicas}") != "1"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the Pod never became available")
		}
	}
}

// BenchmarkSettle also reports the longest that a write had to wait meanwhile.
func BenchmarkSettle(b *testing.B) {
	for name, replicas := range map[string]string{"500": "replicas: 500", "million": million} {
		b.Run(name, func(b *testing.B) {
			var longest time.Duration
			for b.Loop() {
				c := startAll(b)
				c.create(v1+"configmaps", "metadata: {name: probe}")
				c.must(http.MethodPost, apps+"deployments", workload("web", replicas))
				settled := make(chan int)
				go func() { settled <- c.send(http.MethodGet, "/_kubepen/settled?timeoutSeconds=3600", "").Code }()
				for code := 0; code == 0; {
					select {
					case code = <-settled:
					case <-time.After(100 * time.Millisecond):
						began := time.Now()
						c.must(http.MethodPatch, v1+"configmaps/probe", "{}")
						longest = max(longest, time.Since(began))
					}
				}
				b.Log(c.get(apps+"deployments/web", "{.status.replicas} Pods, {.status.readyReplicas} ready. {.status.conditions[*].message}"))
			}
			b.ReportMetric(float64(longest.Milliseconds()), "longest-wait-ms")
		})
	}
}
