package core_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
)

const (
	historyPath = "/_kubepen/history"
	webManifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}}}`
)

type pastChange struct {
	Revision                              int64
	Type, Kind, Resource, Namespace, Name string
	Cause                                 struct {
		First, WokenBy, RewindsTo                                       int64
		Time, User, Verb, Path, UserAgent, Command, Session, Controller string
	}
	Before, After map[string]any
}

type pastChanges struct {
	Oldest, Revision int64
	Items            []pastChange
}

func (r reply) into(value any) {
	r.t.Helper()
	if err := json.Unmarshal(r.ok().Body.Bytes(), value); err != nil {
		r.t.Fatal(err)
	}
}

func (s session) history(query string) (changes pastChanges) {
	s.t.Helper()
	s.get(historyPath + "?" + query).into(&changes)
	return changes
}

func (s session) latest() int64 {
	revision, _ := strconv.ParseInt(s.revision(), 10, 64)
	return revision
}

func (s session) rewind(revision int64) reply {
	return s.send(http.MethodPost, "/_kubepen/rewind", fmt.Sprintf(`{"revision":%d}`, revision))
}

func (s session) valueOf(name string) any {
	s.t.Helper()
	return fieldOf(s.get(configMapsPath+"/"+name).object(), "data.value")
}

func withNodes(options core.Options) core.Options {
	options.Controllers = core.ModeAll
	return options
}

func TestAChangeKeepsItsRequest(t *testing.T) {
	s := newSession(t, repeatable())
	wantSame(t, "a new cluster's history", pastChanges{s.latest(), s.latest(), []pastChange{}}, s.history(""))
	s.send(http.MethodPost, "/api/v1/namespaces/default/services?access_token=hidden", `{"metadata":{"name":"a"},"spec":{"ports":[{"port":80}]}}`,
		"Kubectl-Command", "kubectl apply", "Kubectl-Session", "one", "Impersonate-User", "jo", "Impersonate-Group", "system:masters").ok()
	s.send(http.MethodPost, configMapsPath+"?dryRun=All", configMapJSON("a", "")).ok()
	s.send(http.MethodPost, configMapsPath, configMapJSON("a", ""), "User-Agent", strings.Repeat("é", 5000)).ok()

	items := s.history("").Items
	var want pastChange
	want.Cause.First, want.Cause.Time, want.Cause.User, want.Cause.Verb = items[0].Revision, "2026-01-02T03:04:05Z", "jo", "create"
	want.Cause.Path, want.Cause.UserAgent, want.Cause.Command, want.Cause.Session = "/api/v1/namespaces/default/services", "test", "kubectl apply", "one"
	wantSame(t, "the changes", []string{"IPAddress", "Service", "ConfigMap"}, []string{items[0].Kind, items[1].Kind, items[len(items)-1].Kind})
	wantSame(t, "the address's cause", want.Cause, items[0].Cause)
	wantSame(t, "the Service's cause", want.Cause, s.history("resource=services").Items[0].Cause)
	wantSame(t, "a long agent", strings.Repeat("é", 64), items[2].Cause.UserAgent)
}

func TestOneDeploymentSetsOffOneTree(t *testing.T) {
	s := newSession(t, withNodes(repeatable()))
	s.settle()
	start := s.latest()
	s.apply(webManifest).ok()
	s.settle()
	s.send(http.MethodPost, "/_kubepen/clock", `{"advance":"10s"}`).ok()
	s.settle()

	items, lines := s.history(fmt.Sprint("objects=true&after=", start)).Items, map[int64]string{}
	var running []string
	for _, change := range items {
		line, hasParent := lines[change.Cause.WokenBy]
		if !hasParent && change.Revision != start+1 && change.Kind != "Lease" {
			t.Errorf("this change does not descend from the request: %d %s %s by %+v", change.Revision, change.Kind, change.Name, change.Cause)
		}
		if step := " > " + change.Cause.Controller + ":" + change.Kind; !strings.HasSuffix(line, step) {
			line += step
		}
		lines[change.Revision] = line
		if status, _ := change.After["status"].(map[string]any); change.Kind == "Pod" && status["phase"] == "Running" {
			running = append(running, line)
		}
	}
	wantSame(t, "how Pods came to run", []string{
		" > :Deployment > deployment-controller:ReplicaSet > replicaset-controller:Pod > default-scheduler:Pod > kubelet:Pod",
	}, slices.Compact(running))
}

func TestAnObjectsVersionsAndTheClusterAsItWas(t *testing.T) {
	s := newSession(t, repeatable())
	s.send(http.MethodPost, definitionsPath, gizmoDefinition).ok()
	s.send(http.MethodPost, gizmosPath("v1"), gizmo).ok()
	s.apply(configMapJSON("a", "1")).ok()
	then, list := s.latest(), s.get(configMapsPath).ok().Body.String()
	s.merge(configMapsPath+"/a", `{"data":{"value":"2"}}`).ok()
	s.apply(configMapJSON("b", "")).ok()
	s.send(http.MethodDelete, gizmoDefinitionPath, "").ok()

	versions := s.history("resource=configmaps&namespace=default&name=a&objects=true").Items
	wantSame(t, "the versions", []any{2, nil, map[string]any{"value": "1"}, map[string]any{"value": "2"}},
		[]any{len(versions), versions[0].Before["data"], versions[1].Before["data"], versions[1].After["data"]})
	wantSame(t, "the last change up to then", then, s.history(fmt.Sprint("limit=1&until=", then)).Items[0].Revision)

	past := fmt.Sprint(historyPath, "/", then)
	wantSame(t, "a list of then", list, s.get(past+configMapsPath).ok().Body.String())
	wantSame(t, "an object whose definition has gone", "example.com/v2", s.get(past+gizmosPath("v2")+"/g").object().GetAPIVersion())
	s.get(past + "/apis/example.com/v1").ok()
	s.get(past + configMapsPath + "/b").refused(404)
	var moment struct {
		Objects map[string]int
		Rewind  struct{ Counts map[string]int }
	}
	s.get(past).into(&moment)
	wantSame(t, "the objects", []int{1, 1}, []int{moment.Objects["gizmos.example.com"], moment.Objects["configmaps"]})
	// The definition comes back with its object and two APIServices.
	wantSame(t, "what a rewind would do", map[string]int{"ADDED": 4, "MODIFIED": 1, "DELETED": 1}, moment.Rewind.Counts)
}

func TestTheHistoryRefusesWhatItCannotDo(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(configMapJSON("a", "1")).ok()
	latest, past := s.latest(), fmt.Sprint(historyPath, "/", s.latest())
	s.rewind(latest+1).refused(400, "there is no revision")
	s.rewind(1).refused(410, fmt.Sprint("goes back to ", latest-1))
	s.rewind(-1).refused(410)
	s.send(http.MethodPost, "/_kubepen/rewind", `{}`).refused(400, "needs a revision")
	s.send(http.MethodPost, "/_kubepen/rewind", `{"revision":"soon"}`).refused(400, "cannot be read")
	s.get("/_kubepen/rewind").refused(405)
	s.get(historyPath+"?after=x").refused(400, `after is "x"`)
	s.get(historyPath+"?kind=Pod").refused(400, `no parameter "kind"`)
	s.get(historyPath+"/yesterday").refused(400, "whole number")
	s.get(historyPath + "/1" + configMapsPath).refused(410)
	s.get(past + snapshotPath).refused(404)
	s.get(past+configMapsPath+"?watch=1").refused(400, "cannot be watched")
	s.get(past+defaultPodsPath+"/a/log").refused(400, "no logs")
	s.send(http.MethodDelete, past+configMapsPath+"/a", "").refused(405)

	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: paths}, rules: [{nonResourceURLs: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: paths}, subjects: [{kind: User, name: jo}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: paths}}`).ok()
	for _, path := range []string{historyPath, past, past + configMapsPath} {
		s.send(http.MethodGet, path, "", "Impersonate-User", "jo").refused(403, "administrators")
	}
	s.send(http.MethodPost, "/_kubepen/rewind", fmt.Sprintf(`{"revision":%d}`, latest-1), "Impersonate-User", "jo").refused(403, "administrators")
	wantSame(t, "the object", "1", s.valueOf("a"))
}

func TestARewindCanBeUndoneAndIsAppliedOnce(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(configMapJSON("a", "1")).ok()
	then := s.latest()
	s.furnish().merge(configMapsPath+"/a", `{"data":{"value":"2"}}`).ok()
	later := s.snapshot()
	var done struct{ Undo, Revision int64 }
	for range 2 {
		s.send(http.MethodPost, "/_kubepen/rewind", fmt.Sprintf(`{"revision":%d}`, then), requestID, "id").into(&done)
	}
	wantSame(t, "the rewind", []any{"1", done.Revision, then}, []any{s.valueOf("a"), s.latest(), s.history("limit=1").Items[0].Cause.RewindsTo})
	s.rewind(done.Undo).ok()
	wantSame(t, "the cluster after the undoing", later, s.snapshot())
}

func TestARewindKeepsAddressesAndTokensRight(t *testing.T) {
	const services, account = "/api/v1/namespaces/default/services", "/api/v1/namespaces/default/serviceaccounts/robot"
	service := func(name string) string {
		return `{"metadata":{"name":"` + name + `"},"spec":{"type":"NodePort","clusterIP":"10.96.0.10","ports":[{"port":53,"nodePort":30053}]}}`
	}
	s := newSession(t, repeatable())
	empty := s.latest()
	s.send(http.MethodPost, services, service("first")).ok()
	s.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}").ok()
	then := s.latest()
	token := "Bearer " + fieldOf(s.send(http.MethodPost, account+"/token", "{}").object(), "status.token").(string)
	s.send(http.MethodDelete, services+"/first", "").ok()
	s.send(http.MethodDelete, account, "").ok()
	s.send(http.MethodPost, services, service("second")).ok()
	s.send(http.MethodGet, "/api", "", "Authorization", token).refused(401)

	s.rewind(then).ok()
	s.send(http.MethodGet, "/api", "", "Authorization", token).ok()
	s.send(http.MethodPost, services, service("third")).refused(422, "already allocated")
	s.rewind(empty).ok()
	s.send(http.MethodPost, services, service("third")).ok()
}

func TestAfterARewindContainersAndControllersGoOn(t *testing.T) {
	s := newSession(t, withNodes(repeatable()))
	advance := func(by string) {
		s.send(http.MethodPost, "/_kubepen/clock", `{"advance":"`+by+`"}`).ok()
		s.settle()
	}
	s.settle()
	s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: long}, spec: {activeDeadlineSeconds: 9000, restartPolicy: Never,
  containers: [{name: a, image: busybox, command: [sh, -c, "echo begun; sleep 100; echo awake; sleep 5000"]}]}}` + "\n---\n" + webManifest).ok()
	s.settle()
	advance("10s")
	then, pods := s.latest(), s.namesAt(defaultPodsPath)
	s.merge(defaultPodsPath+"/long", `{"spec":{"activeDeadlineSeconds":20}}`).ok()
	s.merge("/apis/apps/v1/namespaces/default/deployments/web", `{"spec":{"template":{"metadata":{"labels":{"next":"yes"}}}}}`).ok()
	advance("60s")
	advance("60s")
	wantSame(t, "the Pod that was cut short", "Failed", fieldOf(s.get(defaultPodsPath+"/long").object(), "status.phase"))

	s.rewind(then).ok()
	advance("1s")
	wantSame(t, "the Pods", pods, s.namesAt(defaultPodsPath))
	wantSame(t, "the Pod that runs again", "Running", fieldOf(s.get(defaultPodsPath+"/long").object(), "status.phase"))
	wantSame(t, "its log", "begun\nawake\n", s.get(defaultPodsPath+"/long/log").ok().Body.String())
}

func TestARewindThatCannotBeWholeOrUndoneChangesNothing(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	s.apply(configMapNamed("a") + "---\n" + configMapNamed("b")).ok()
	then := s.latest()
	s.send(http.MethodDelete, configMapsPath, "").ok()
	options := journal.copy().options()
	options.ObjectLimit = int(then) - 1
	full := newSession(t, options)
	full.rewind(then).refused(507, "limit of")
	wantSame(t, "the objects", nil, full.namesAt(configMapsPath))

	for i := range 33 {
		s.send(http.MethodPost, configMapsPath, configMapJSON(fmt.Sprint("large-", i), strings.Repeat("x", mebibyte-10))).ok()
	}
	s.rewind(then).refused(409, "could not be undone")
	wantSame(t, "the objects", 33, len(s.namesAt(configMapsPath)))
}

func TestARestoreCanBeRewoundAndAResetCannot(t *testing.T) {
	for _, reset := range []string{"POST /_kubepen/reset", "PUT " + snapshotPath + "?reset=true"} {
		journal := &mapJournal{}
		s := newSession(t, journal.options())
		s.apply(configMapJSON("a", "private")).ok()
		then := s.latest()
		s.restore(emptySnapshot).ok()
		s.rewind(then).ok()
		wantSame(t, "the object", "private", s.valueOf("a"))

		// The reset then has no object to change.
		s.send(http.MethodDelete, configMapsPath+"/a", "").ok()
		method, path, _ := strings.Cut(reset, " ")
		s.send(method, path, map[string]string{"PUT": emptySnapshot}[method]).ok()
		wantSame(t, "the records that hold the object", nil, journal.holding("private"))
		for _, s := range []session{s, newSession(t, journal.copy().options())} {
			s.rewind(then).refused(410)
			wantSame(t, "the changes", 0, len(s.history("").Items))
		}
	}
}
