package controllers_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var seeds = flag.Int("seeds", 12, "how many random histories to try")

var collections = []string{
	v1 + "configmaps", v1 + "pods", v1 + "services", v1 + "replicationcontrollers", v1 + "persistentvolumeclaims",
	apps + "deployments", apps + "replicasets", apps + "statefulsets", apps + "daemonsets", apps + "controllerrevisions",
	batch + "jobs", batch + "cronjobs", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", nodes,
}

type stored struct {
	path string
	metav1.ObjectMeta
}

func (c cluster) objects() (all []stored) {
	for _, collection := range collections {
		var list metav1.PartialObjectMetadataList
		if err := json.Unmarshal([]byte(c.must(http.MethodGet, collection, "")), &list); err != nil {
			c.Fatal(err)
		}
		for _, item := range list.Items {
			all = append(all, stored{collection + "/" + item.Name, item.ObjectMeta})
		}
	}
	return all
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// meddle makes one request at random, and does not mind if it is refused. Names and labels are few, so that
// controllers of different kinds compete for the same Pods.
func (c cluster) meddle(random *rand.Rand) {
	name, all := pick(random, "a", "b", "c"), c.objects()
	if len(all) == 0 {
		return
	}
	target, other := pick(random, all...), pick(random, all...)
	behaviour := pick(random, "run", "run", "unready", "succeed", "fail", "crash-loop", "image-pull-error")
	replicas := fmt.Sprintf("replicas: %d", random.IntN(4))
	post := func(path, format string, args ...any) { c.send(http.MethodPost, path, fmt.Sprintf(format, args...)) }
	patch := func(path, format string, args ...any) { c.send(http.MethodPatch, path, fmt.Sprintf(format, args...)) }
	scalable := apps + pick(random, "deployments", "replicasets", "statefulsets")
	pick(random,
		func() { post(v1+"configmaps", "metadata: {generateName: m-}") },
		func() {
			post(v1+"services", "{metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}", name)
		},
		func() { post(nodes, "metadata: {name: %s}", name) },
		func() { post(scalable, "%s", workload(name, replicas)) },
		func() { post(scalable, "%s", workload(name, replicas)) },
		func() { post(apps+"deployments", "%s", workload(name, replicas+", strategy: {type: Recreate}")) },
		func() { post(apps+"daemonsets", "%s", workload(name, "")) },
		func() {
			post(batch+"jobs", "{metadata: {name: %s}, spec: %s}", name, jobSpec(behaviour, pick(random, "Never", "OnFailure"), "completions: 2"))
		},
		func() {
			post(batch+"cronjobs", `{metadata: {name: %s}, spec: {schedule: "* * * * *", jobTemplate: {spec: %s}}}`, name, jobSpec(behaviour, "Never", ""))
		},
		func() { patch(scalable+"/"+name, `{"spec":{"replicas":%d}}`, random.IntN(5)) },
		func() { patch(apps+"deployments/"+name, `{"spec":{"paused":%t}}`, random.IntN(2) == 0) },
		func() {
			patch(pick(random, scalable, apps+"daemonsets")+"/"+name, `{"spec":{"template":{"metadata":{"annotations":{"kubepen/simulate":%q}}}}}`, behaviour)
		},
		func() { patch(target.path, `{"metadata":{"annotations":{"kubepen/simulate":%q}}}`, behaviour) },
		func() { patch(target.path, `{"metadata":{"labels":{"app":%q}}}`, name) },
		func() {
			patch(nodes+"/node-1", `{"spec":{"taints":%s}}`, pick(random, "null", `[{"key":"k","effect":"NoExecute"}]`))
		},
		func() { c.own(target, other) },
		func() { c.own(target, other) },
		func() { c.send(http.MethodDelete, target.path+"?propagationPolicy=Background", "") },
		func() { c.send(http.MethodDelete, target.path+"?propagationPolicy=Foreground", "") },
		func() { c.send(http.MethodDelete, target.path+"?propagationPolicy=Orphan", "") },
		func() { post("/_kubepen/clock", "advance: 70s") },
	)()
}

// own adds an owner, which may close a cycle. It does not block: as on a real cluster, two objects that are both
// deleted in the foreground and block each other wait for a user.
func (c cluster) own(dependent, owner stored) {
	kind := strings.Fields(c.get(owner.path, "{.apiVersion} {.kind}"))
	owners, _ := json.Marshal(append(dependent.OwnerReferences, metav1.OwnerReference{APIVersion: kind[0], Kind: kind[1], Name: owner.Name, UID: owner.UID}))
	if kind[1] != "Status" && dependent.Namespace != "" {
		c.send(http.MethodPatch, dependent.path, fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"ownerReferences":%s}}`, dependent.ResourceVersion, owners))
	}
}

func TestAnyMixOfWritesSettles(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, random := startAll(t), rand.New(rand.NewPCG(seed, 0))
			for range 60 {
				// Most requests race with the controllers.
				if c.meddle(random); random.IntN(4) == 0 {
					c.settle()
				}
			}
			c.settle()
			all := c.objects()
			for _, object := range all {
				if object.DeletionTimestamp != nil {
					t.Errorf("%s is still being deleted, with the finalizers %v", object.path, object.Finalizers)
				}
				for _, owner := range object.OwnerReferences {
					if !slices.ContainsFunc(all, func(other stored) bool { return other.UID == owner.UID }) && owner.Kind != "Endpoints" {
						t.Errorf("%s has outlived its owner, %s %s", object.path, owner.Kind, owner.Name)
					}
				}
			}
			c.expect(v1+"events?fieldSelector=reason=SyncFailed", "{.items[*].message}", "")

			// Controllers that start afresh find nothing that the old ones missed.
			fresh := cluster{t, c.api.Fork()}
			defer fresh.api.Close()
			fresh.settle()
			if diff := cmp.Diff(all, fresh.objects(), cmp.AllowUnexported(stored{})); diff != "" {
				t.Errorf("a restart found work to do: %s", diff)
			}
		})
	}
}

func TestASeededClusterRepeatsByteForByte(t *testing.T) {
	play := func() (text string) {
		c, random := startAll(t), rand.New(rand.NewPCG(7, 7))
		for range 60 {
			c.meddle(random)
			c.settle()
		}
		for _, collection := range append(slices.Clone(collections), v1+"events", v1+"endpoints") {
			text += c.must(http.MethodGet, collection, "")
		}
		return text
	}
	if diff := cmp.Diff(strings.Split(play(), ","), strings.Split(play(), ",")); diff != "" {
		t.Fatal(diff)
	}
}
