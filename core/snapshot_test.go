package core_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core"
)

const (
	emptySnapshot = `{"format":"kubepen-snapshot","version":2,"objects":{}}`
	viewRolePath  = "/apis/rbac.authorization.k8s.io/v1/clusterroles/view"
)

// furnish gives a cluster something of each sort that a stored format has to carry.
func (s session) furnish() session {
	s.apply(readSample(s.t, "shop.yaml")).ok()
	s.merge(widgetsPath+"/gear/status", `{"status":{"turns":9007199254740993}}`).ok()
	s.merge("/api/v1/namespaces/default", `{"metadata":{"labels":{"changed":"yes"}}}`).ok()
	s.send(http.MethodDelete, viewRolePath, "").ok()
	owner := s.get("/api/v1/namespaces/kube-public").object()
	s.apply(configMapNamed("held") + "  finalizers: [example.com/hold]\n---\n" + configMapNamed("owned") +
		"  ownerReferences: [{apiVersion: v1, kind: Namespace, name: kube-public, uid: " + string(owner.GetUID()) + "}]\n" + `---
{apiVersion: v1, kind: Pod, metadata: {name: solo}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: operator.openshift.io/v1alpha1, kind: ClusterVersionOperator, metadata: {name: cluster}, spec: {}}
`).ok()
	s.merge("/api/v1/namespaces/default/pods/solo/ephemeralcontainers", `{"spec":{"ephemeralContainers":[{"name":"debug","image":"i"}]}}`).ok()
	s.send(http.MethodDelete, configMapsPath+"/held", "").ok()
	return s
}

// wantFurnished reads back what furnish wrote.
func (s session) wantFurnished() {
	s.t.Helper()
	wantSame(s.t, "status", any(int64(9007199254740993)), fieldOf(s.get(widgetsPath+"/gear").object(), "status.turns"))
	wantSame(s.t, "text", "Grüß Gott,\n世界 🌍\n", fieldOf(s.get("/api/v1/namespaces/shop/configmaps/greeting").object(), "data.text"))
	wantSame(s.t, "label", "yes", s.get("/api/v1/namespaces/default").object().GetLabels()["changed"])
	wantSame(s.t, "owner", s.get("/api/v1/namespaces/kube-public").object().GetUID(), s.get(configMapsPath + "/owned").object().GetOwnerReferences()[0].UID)
	wantSame(s.t, "deletion", "2026-01-02T03:04:05Z", fieldOf(s.get(configMapsPath+"/held").object(), "metadata.deletionTimestamp"))
	s.get(viewRolePath).refused(404)
	s.merge(widgetsPath+"/gear", `{"spec":{"teeth":1}}`).refused(422, "greater than or equal to 3")
}

func TestASnapshotRestoresObjectsWhole(t *testing.T) {
	source := newSession(t, repeatable())
	wantSame(t, "a new cluster's snapshot", emptySnapshot, source.snapshot())
	taken := source.furnish().snapshot()

	s := newSession(t, core.Options{Controllers: core.ModeNone})
	s.apply(configMapNamed("replaced")).ok()
	s.restore(asUTF16(unicode.LittleEndian, taken)).ok()
	s.wantFurnished()
	s.get(configMapsPath + "/replaced").refused(404)
	wantSame(t, "the snapshot of the restored cluster", taken, s.snapshot())

	revision := s.revision()
	s.restore(taken).ok()
	wantSame(t, "the revision after restoring what is there", revision, s.revision())
}

func TestARunningClusterIsRestoredAtRest(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeAll
	source := newSession(t, options)
	source.apply(readSample(t, "shop.yaml")).ok()
	source.settle()

	options.Seed = nil
	s := newSession(t, options)
	s.restore(source.snapshot()).ok()
	s.settle()
	uids := func(s session) (uids []string) {
		for _, pod := range s.get("/api/v1/pods").list().Items {
			uids = append(uids, string(pod.GetUID()))
		}
		return uids
	}
	wantSame(t, "Pods", uids(source), uids(s))
}

func TestWatchersSeeARestoreUnderNewRevisions(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(configMapJSON("changed", "1") + configMapJSON("deleted", "1") + configMapJSON("remade", "1") + configMapJSON("same", "1")).ok()
	taken := s.snapshot()
	s.send(http.MethodDelete, configMapsPath+"/deleted", "").ok()
	s.send(http.MethodDelete, configMapsPath+"/remade", "").ok()
	s.apply(configMapJSON("changed", "2") + configMapJSON("remade", "1") + configMapJSON("added", "1")).ok()

	last, _ := strconv.Atoi(s.revision())
	watch := s.watch(configMapsPath + "?watch=1&resourceVersion=" + s.revision())
	defer watch.abort()
	s.restore(taken).ok()
	s.apply(configMapNamed("end")).ok()
	var events []string
	for !slices.Contains(events, "ADDED end") {
		event := watch.next()
		revision, _ := strconv.Atoi(event.Object.GetResourceVersion())
		if revision <= last {
			t.Errorf("the revision went from %d to %d", last, revision)
		}
		events, last = append(events, event.Type+" "+event.Object.GetName()), revision
	}
	wantSame(t, "events", []string{"DELETED remade", "DELETED added", "MODIFIED changed", "ADDED deleted", "ADDED remade", "ADDED end"}, events)
}

func TestResetGivesANewClusterAndKeepsTheMode(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options()).furnish()
	s.get("/_kubepen/reset").refused(405)
	s.send(http.MethodPost, "/_kubepen/reset", "").ok()
	for _, s := range []session{s, newSession(t, core.Options{Journal: journal.copy(), Controllers: core.ModeAll})} {
		wantSame(t, "snapshot", emptySnapshot, s.snapshot())
		wantSame(t, "Widgets", 404, s.get(widgetsPath).Code)
		s.get(viewRolePath).ok()
		if mode := s.get("/_kubepen/controllers").Body.String(); !strings.Contains(mode, `"none"`) {
			t.Errorf("want the mode none, got %s", mode)
		}
	}
}

type snapshotFile struct {
	Format  string                      `json:"format"`
	Version int                         `json:"version"`
	Objects map[string][]map[string]any `json:"objects"`
}

// changed returns a snapshot after an edit.
func changed(t testing.TB, text string, edit func(*snapshotFile)) string {
	var file snapshotFile
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	edit(&file)
	edited, _ := json.Marshal(file)
	return string(edited)
}

func TestABadSnapshotChangesNothing(t *testing.T) {
	taken := newSession(t, repeatable()).furnish().snapshot()
	set := func(resource, path string, value any) string {
		return changed(t, taken, func(file *snapshotFile) {
			if err := unstructured.SetNestedField(file.Objects[resource][0], value, strings.Split(path, ".")...); err != nil {
				t.Fatal(err)
			}
		})
	}
	const definitions, widgets = "customresourcedefinitions.apiextensions.k8s.io", "widgets.example.com"
	s := newSession(t, repeatable())
	s.apply(configMapNamed("kept")).ok()
	before := s.snapshot()
	for cause, text := range map[string]string{
		"not a Kubepen snapshot":               configMapNamed("a"),
		"manifests are applied":                configMapJSON("a", ""),
		"unexpected end of JSON":               taken[:len(taken)/2],
		"version 3, from a newer release":      `{"format":"kubepen-snapshot","version":3,"objects":["another shape"]}`,
		"it has no version":                    `{"format":"kubepen-snapshot","objects":{}}`,
		`it has no "objects"`:                  `{"format":"kubepen-snapshot","version":1}`,
		`unknown field "object"`:               `{"format":"kubepen-snapshot","version":1,"object":{}}`,
		"must be a ConfigMap":                  set("configmaps", "kind", "Secret"),
		`unknown field "dta"`:                  set("configmaps", "dta", "x"),
		"no uid":                               set("configmaps", "metadata.uid", ""),
		"metadata.name: Invalid":               set("configmaps", "metadata.name", "a/b"),
		"metadata.namespace: Required":         set(widgets, "metadata.namespace", ""),
		"metadata.namespace: Forbidden":        set("namespaces", "metadata.namespace", "default"),
		"spec.selector: Required":              set("deployments.apps", "spec.selector", nil),
		"spec.versions":                        set(definitions, "spec.versions", []any{}),
		"must be a version of example.com":     set(widgets, "apiVersion", "v1"),
		"cannot unmarshal":                     set(widgets, "metadata.labels", "text"),
		"etcdserver: request is too large":     set(widgets, "spec.text", strings.Repeat("x", 2<<20)),
		"has no definition":                    changed(t, taken, func(f *snapshotFile) { delete(f.Objects, definitions) }),
		"tokenreviews.authentication.k8s.io, ": changed(t, taken, func(f *snapshotFile) { f.Objects["tokenreviews.authentication.k8s.io"] = f.Objects["pods"] }),
		"twice":                                changed(t, taken, func(f *snapshotFile) { f.Objects["pods"] = slices.Repeat(f.Objects["pods"], 2) }),
		"the same uid": changed(t, taken, func(f *snapshotFile) {
			for _, object := range f.Objects["configmaps"] {
				object["metadata"].(map[string]any)["uid"] = "one"
			}
		}),
	} {
		s.restore(text).refused(400, cause)
		wantSame(t, "the cluster after "+cause, before, s.snapshot())
	}
}

// eachOmission calls visit with each field of a value taken out in turn.
func eachOmission(value any, visit func()) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachOmission(item, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			field := value[name]
			delete(value, name)
			visit()
			if value[name] = field; name != "managedFields" {
				eachOmission(field, visit)
			}
		}
	}
}

// wantUsable fails if reading a cluster, in any of the forms that look inside objects, meets a panic.
func (s session) wantUsable() {
	s.t.Helper()
	for _, path := range []string{
		"/apis", "/api/v1/pods", "/api/v1/services", "/apis/apps/v1/deployments", "/apis/batch/v1/jobs", widgetsPath,
		"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", manifestsPath, snapshotPath,
	} {
		s.send(http.MethodGet, path, "", "Accept", "application/json;as=Table;g=meta.k8s.io;v=v1,application/json").wantNoPanic()
	}
}

func TestASnapshotWithAnyFieldMissingIsRefusedOrUsable(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeAll
	base := newSession(t, options)
	base.settle()
	accepted, refused := 0, 0
	changed(t, readSample(t, "snapshot-v1.json"), func(file *snapshotFile) {
		for _, resource := range []string{"customresourcedefinitions.apiextensions.k8s.io", "deployments.apps", "jobs.batch", "pods", "services", "widgets.example.com"} {
			eachOmission(file.Objects[resource][0], func() {
				text, _ := json.Marshal(file)
				s := session{t, base.Fork()}
				defer s.Close()
				if answer := s.restore(string(text)); answer.Code != http.StatusOK {
					answer.refused(400)
					refused++
					return
				}
				s.settle()
				s.wantUsable()
				accepted++
			})
		}
	})
	if accepted < 20 || refused < 20 {
		t.Errorf("want many of each outcome, got %d accepted and %d refused", accepted, refused)
	}
}
