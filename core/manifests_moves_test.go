package core_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
)

// These tests move objects from one cluster to another, as a dump or as an export.

const (
	inDefault   = "/namespaces/default/"
	podTemplate = "{metadata: {labels: {app: %s}}, spec: {%s containers: [{name: c, image: i, resources: {requests: {cpu: 100m}}}]}}"
)

func workload(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n---\n", apiVersion, kind, name, spec)
}

func selecting(apiVersion, kind, name, more string) string {
	return workload(apiVersion, kind, name, fmt.Sprintf("%s selector: {matchLabels: {app: %s}}, template: "+podTemplate, more, name, name, ""))
}

var soloPod = workload("v1", "Pod", "solo", "containers: [{name: c, image: i, resources: {requests: {cpu: 100m}}}]")

var dumpedPaths = []string{
	"/api/v1" + inDefault + "pods", "/api/v1/persistentvolumes", "/api/v1" + inDefault + "persistentvolumeclaims", "/api/v1" + inDefault + "services",
	"/apis/apps/v1/replicasets", "/apis/apps/v1/controllerrevisions", "/apis/apps/v1/deployments", "/apis/apps/v1/statefulsets", "/apis/apps/v1/daemonsets",
	"/apis/batch/v1/jobs", "/apis/batch/v1/cronjobs", "/apis/example.com/v1/gadgets",
}

// state is what must survive a move, for each object.
func (s session) state() map[string]string {
	state := map[string]string{}
	for _, path := range dumpedPaths {
		for _, object := range s.get(path).list().Items {
			var facts []any
			for _, owner := range object.GetOwnerReferences() {
				facts = append(facts, owner.Name)
			}
			for field := range strings.FieldsSeq(`spec.replicas spec.volumeName spec.nodeName spec.clusterIP spec.ephemeralContainers metadata.annotations
				status.phase status.readyReplicas status.succeeded status.completionTime status.lastScheduleTime status.currentRevision status.size`) {
				facts = append(facts, fieldOf(&object, field))
			}
			facts = append(facts, object.GetDeletionTimestamp() != nil, fieldOf(&object, "status.observedGeneration") == object.GetGeneration())
			state[object.GetKind()+" "+object.GetName()] = fmt.Sprint(facts...)
		}
	}
	return state
}

func TestADumpOfALiveClusterComesBackInItsState(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeAll
	source, job := newSession(t, options), fmt.Sprintf("template: "+podTemplate, "job", "restartPolicy: Never,")
	source.apply(gadgetDefinition + gadget + "---\n" + soloPod + workload("v1", "Service", "web", "ports: [{port: 80}]") +
		selecting("apps/v1", "Deployment", "web", "replicas: 2,") + selecting("apps/v1", "DaemonSet", "agent", "") +
		selecting("apps/v1", "StatefulSet", "db", `replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],`) +
		workload("batch/v1", "Job", "once", "completions: 2, "+job) + workload("batch/v1", "CronJob", "hourly", `schedule: "@hourly", jobTemplate: {spec: {`+job+"}}")).ok()
	source.settle()
	later := func(s session) {
		s.send(http.MethodPost, "/_kubepen/clock", `{"advance": "1h"}`).ok()
		s.settle()
	}
	for _, name := range []string{"deployments/web", "statefulsets/db"} {
		source.merge("/apis/apps/v1"+inDefault+name, `{"spec":{"template":{"metadata":{"labels":{"v":"2"}}}}}`).ok()
	}
	gadgetPath := "/apis/example.com/v1" + inDefault + "gadgets/g"
	source.merge(gadgetPath, `{"metadata":{"finalizers":["example.com/hold"]},"spec":{"size":3}}`).ok()
	source.merge(gadgetPath+"/status", `{"status":{"size":3}}`).ok()
	source.send(http.MethodDelete, gadgetPath, "").ok()
	source.merge("/api/v1"+inDefault+"pods/solo/ephemeralcontainers", `{"spec":{"ephemeralContainers":[{"name":"debug","image":"i"}]}}`).ok()
	later(source)
	var lists []string
	for _, path := range dumpedPaths {
		lists = append(lists, source.send(http.MethodGet, path, "", "Accept", "application/yaml").ok().Body.String())
	}
	dump := gadgetDefinition + strings.Join(lists, "---\n")

	for _, options.Controllers = range []core.Mode{core.ModeAll, core.ModeLifecycle} {
		options.Seed = new(uint64(2))
		s := newSession(t, options)
		later(s)
		for range 2 {
			wantSame(t, "warnings", "", s.apply(dump).ok().warnings())
			s.settle()
			wantSame(t, "the state in mode "+string(options.Controllers), source.state(), s.state())
		}
	}

	options.Controllers = core.ModeAll
	s := newSession(t, options)
	later(s)
	node := fieldOf(source.get("/api/v1"+inDefault+"pods/solo").object(), "spec.nodeName").(string)
	s.apply(strings.NewReplacer("nodeName: "+node, "nodeName: elsewhere", "10.96.", "172.20.").Replace(dump)).ok()
	s.settle()
	phases := func(s session) (all []string) {
		for _, pod := range s.get(dumpedPaths[0]).list().Items {
			all = append(all, fmt.Sprint(pod.GetName(), fieldOf(&pod, "status.phase")))
		}
		return all
	}
	wantSame(t, "the Pods of a cluster with other Nodes and addresses", phases(source), phases(s))
}

func TestAnExportImportsAfterAWriteToEverySubresource(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(gadgetDefinition + gadget + "spec: {size: 1}\n---\n" + soloPod + "apiVersion: v1\nkind: Namespace\nmetadata: {name: extra}").ok()
	var written []string
	for _, group := range s.get("/apis").decodeGroups() {
		var list struct {
			Resources []struct {
				Name, Kind string
				Namespaced bool
				Verbs      []string
			}
		}
		_ = json.Unmarshal(s.get(group).ok().Body.Bytes(), &list)
		objects := map[string]string{"pods": "solo", "gadgets": "g", "namespaces": "extra"}
		for _, resource := range list.Resources {
			parent, subresource, _ := strings.Cut(resource.Name, "/")
			collection := group + "/" + parent
			if resource.Namespaced {
				collection = group + inDefault + parent
			}
			if verbs := strings.Join(resource.Verbs, " "); subresource == "" || !strings.Contains(verbs, "update") || subresource == "proxy" {
				continue
			}
			if objects[parent] == "" {
				for _, other := range list.Resources {
					if other.Name == parent {
						apiVersion := strings.TrimPrefix(strings.TrimPrefix(group, "/apis/"), "/api/")
						sample := s.get("/_kubepen/samples?namespace=default&kind=" + other.Kind + "&apiVersion=" + apiVersion).ok().Body.String()
						objects[parent] = s.apply(sample).list().Items[0].GetName()
					}
				}
			}
			path := collection + "/" + objects[parent] + "/" + subresource
			if subresource == "finalize" {
				s.send(http.MethodPut, path, `{"metadata":{"name":"extra"},"spec":{"finalizers":["example.com/hold"]}}`).ok()
				continue
			}
			patch, known := map[string]string{
				"status":              `{"metadata":{"annotations":{"through":"status"}},"status":{"observedGeneration":1}}`,
				"scale":               `{"spec":{"replicas":7}}`,
				"resize":              `{"spec":{"containers":[{"name":"c","image":"i","resources":{"requests":{"cpu":"250m"}}}]}}`,
				"ephemeralcontainers": `{"spec":{"ephemeralContainers":[{"name":"debug","image":"i"}]}}`,
				"approval":            `{"status":{"conditions":[{"type":"Approved","status":"True"}]}}`,
			}[subresource]
			if !known {
				t.Fatalf("no write for %s", resource.Name)
			}
			s.merge(path, patch).ok()
			written = append(written, resource.Name)
		}
	}
	s.send(http.MethodPost, "/api/v1"+inDefault+"pods/solo/binding", `{"metadata":{"name":"solo"},"target":{"name":"n"}}`).ok()
	if len(written) < 25 {
		t.Errorf("only wrote to %v", written)
	}

	answer, other := s.get(manifestsPath).ok(), newSession(t, repeatable())
	for _, text := range []string{answer.Body.String(), answer.warnings()} {
		if !strings.Contains(text, "without its ephemeral containers") || strings.Contains(text, "cannot be created again") {
			t.Errorf("only the ephemeral containers should be left out, and the export should say so:\n%s", text)
		}
	}
	other.apply(answer.Body.String()).ok()
	pod := other.get("/api/v1" + inDefault + "pods/solo").object()
	wantSame(t, "what the Pod kept", []any{"status", true}, []any{pod.GetAnnotations()["through"], strings.Contains(fmt.Sprint(pod), "250m")})
	wantSame(t, "the scale", any(int64(7)), fieldOf(other.get("/apis/example.com/v1"+inDefault+"gadgets/g").object(), "spec.size"))
}

// decodeGroups returns the path of each group's preferred version.
func (r reply) decodeGroups() []string {
	paths := []string{"/api/v1"}
	for _, group := range fieldOf(r.object(), "groups").([]any) {
		paths = append(paths, fmt.Sprint("/apis/", group.(map[string]any)["preferredVersion"].(map[string]any)["groupVersion"]))
	}
	return paths
}

func TestAnExportSaysWhatCannotBeCreatedAgain(t *testing.T) {
	s := newSession(t, repeatable())
	const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: strict, labels: {%s}}\n---\n"
	s.apply(fmt.Sprintf(namespace, "") + strings.Replace(soloPod, "solo", "solo, namespace: strict", 1) + gadgetDefinition + gadget + "spec: {size: 9}\n---\n" + configMapNamed("fine")).ok()
	s.apply(fmt.Sprintf(namespace, "pod-security.kubernetes.io/enforce: restricted")).ok()
	for from, to := range map[string]string{"size: {type: integer}": "size: {type: integer, maximum: 3}", "served: true": "served: false"} {
		s.apply(strings.Replace(gadgetDefinition, from, to, 1)).ok()
		revision, answer := s.revision(), s.get(manifestsPath).ok()
		for _, part := range []string{`Pod \"solo\" in namespace \"strict\" cannot be created again`, "PodSecurity", `Gadget \"g\"`, "2 objects cannot", "take a snapshot"} {
			if !strings.Contains(answer.warnings(), part) {
				t.Errorf("want %s in the warnings:\n%s", part, answer.warnings())
			}
		}
		if !strings.Contains(answer.Body.String(), "#   size: 9\n") {
			t.Errorf("the refused object is not kept as a comment:\n%s", answer.Body)
		}
		wantSame(t, "the objects that are imported", 3, len(newSession(t, repeatable()).apply(answer.Body.String()).list().Items))
		wantSame(t, "the revision", revision, s.revision())
	}
}

func TestAnExportKeepsAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{
		"\u0085", "\u2028", "\u2029", "\u00a0", "\ufeff", "\ufffe", "\u009f", "\x7f", "\x00", "\t", "\r", "\n", "\n", " ", " ",
		"a", "é", "🌍", "<<", "---", "...", "#", ": ", "- ", "'", `"`, `\`, "y", "on", "null", "~", "0", "1e3", "0o7", "1:30", "2026-01-01", "=", "_",
	}
	text := func() (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	free := map[string]any{"<<": map[string]any{"a": 1.5, "b": int64(1) << 62}}
	for range 800 {
		free[text()] = []any{text(), map[string]any{"a": text()}}
	}
	body, _ := json.Marshal(map[string]any{"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": map[string]any{"name": "g"}, "free": free})
	s, other, path := newSession(t, repeatable()), newSession(t, repeatable()), "/apis/example.com/v1"+inDefault+"gadgets"
	s.apply(gadgetDefinition).ok()
	s.send(http.MethodPost, path, string(body)).ok()
	other.apply(s.get(manifestsPath).ok().Body.String()).ok()
	wantSame(t, "the values", any(free), fieldOf(other.get(path+"/g").object(), "free"))
}
