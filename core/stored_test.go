package core_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	apiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices"
	flowSchemasPath = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas"
	registryPath    = "/apis/admissionregistration.k8s.io/v1/"
)

func (s session) namesAt(path string) (names []string) {
	for _, item := range s.get(path).list().Items {
		names = append(names, item.GetName())
	}
	return names
}

func TestAStoredClusterGainsTheNewDefaultsOnce(t *testing.T) {
	fresh := newSession(t, repeatable()).furnish()
	journal := sampleJournal(t)
	stored, restored := newSession(t, journal.options()), newSession(t, repeatable())
	restored.restore(readSample(t, "snapshot-v1.json")).ok()
	for _, s := range []session{stored, restored} {
		for _, path := range []string{apiServicesPath, flowSchemasPath, "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations"} {
			wantSame(t, path, fresh.namesAt(path), s.namesAt(path))
		}
		s.get(apiServicesPath + "/v1.example.com").ok()
		s.get(viewRolePath).refused(404)
	}

	stored.send(http.MethodDelete, flowSchemasPath+"/probes", "").ok()
	stored.send(http.MethodDelete, apiServicesPath+"/v1.batch", "").ok()
	reopened := newSession(t, journal.copy().options())
	wantSame(t, "the revision after opening again", stored.revision(), reopened.revision())
	restored.restore(stored.snapshot()).ok()
	for _, s := range []session{reopened, restored} {
		s.get(flowSchemasPath + "/probes").refused(404)
		s.get(apiServicesPath + "/v1.batch").refused(404)
	}
}

func TestAFullJournalOpensWithoutTheNewDefaults(t *testing.T) {
	journal := sampleJournal(t)
	journal.setFull(true)
	s := newSession(t, journal.options())
	s.get(widgetsPath + "/gear").ok()
	s.get(flowSchemasPath + "/exempt").refused(404)
	newSession(t, journal.copy().options()).get(flowSchemasPath + "/exempt").ok()
}

// The lax samples hold what version 1 took and the API no longer does, and an object that outlived its namespace.
func laxClusters(t *testing.T) map[string]session {
	journal := journalIn(t, "journal-v1-lax.json")
	opened, restored, again := newSession(t, journal.options()), newSession(t, repeatable()), newSession(t, repeatable())
	warnings := restored.restore(readSample(t, "snapshot-v1-lax.json")).ok().warnings()
	for _, part := range []string{`\"no-side-effects\" is invalid`, `\"unfinished\" is invalid`, `\"misnamed\" is invalid`, "the namespace forced is gone"} {
		if !strings.Contains(warnings, part) {
			t.Errorf("want %s in the restore's warnings:\n%s", part, warnings)
		}
	}
	again.restore(opened.snapshot()).ok()
	return map[string]session{"opened": opened, "opened twice": newSession(t, journal.copy().options()), "restored": restored, "taken and restored": again}
}

func TestWhatVersion1NeverValidatedOpensWhole(t *testing.T) {
	const early = "/apis/resource.k8s.io/v1alpha2/namespaces/default/podschedulingcontexts/early"
	for name, s := range laxClusters(t) {
		t.Run(name, func(t *testing.T) {
			s.t = t
			for _, path := range []string{early, "/api/v1/namespaces/forced/configmaps/orphan", registryPath + "mutatingadmissionpolicies/Empty"} {
				s.get(path).ok()
			}
			wantSame(t, "the user's own APIService", "yes", s.get(apiServicesPath + "/v1.apps").object().GetLabels()["mine"])

			policy := registryPath + "validatingadmissionpolicies/unfinished"
			warnings := s.send(http.MethodPost, configMapsPath, configMapJSON("a", "")).ok().warnings()
			for _, inert := range []string{"no-side-effects", "unfinished"} {
				if !strings.Contains(warnings, inert+`\" is invalid, and has no effect`) {
					t.Errorf("want a warning of %s, got:\n%s", inert, warnings)
				}
			}
			s.merge(policy, `{"metadata":{"labels":{"a":"b"}}}`).refused(422, "compilation failed")
			s.merge(policy, `{"spec":{"validations":[{"expression":"false","message":"now in force"}]}}`).ok()
			s.send(http.MethodPost, configMapsPath, configMapJSON("b", "")).refused(422, "now in force")
			for _, held := range []string{registryPath + "validatingwebhookconfigurations/no-side-effects", apiServicesPath + "/misnamed"} {
				s.merge(held, `{"metadata":{"labels":{"a":"b"}}}`).refused(422)
				s.send(http.MethodDelete, held, "").ok()
				s.merge(held, `{"metadata":{"finalizers":null}}`).ok()
				s.get(held).refused(404)
			}
		})
	}

	journal := journalIn(t, "journal-v1-lax.json")
	newSession(t, journal.options()).send(http.MethodDelete, early, "").ok()
	newSession(t, journal.copy().options()).get(early).refused(404)
}

func TestARestoreRefusesWhatTheAPIRefuses(t *testing.T) {
	source := newSession(t, repeatable()).furnish()
	source.apply(`{apiVersion: v1, kind: Service, metadata: {name: outer}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}`).ok()
	taken := source.snapshot()
	set := func(resource, path string, value any) string {
		return changed(t, taken, func(file *snapshotFile) {
			if err := unstructured.SetNestedField(file.Objects[resource][0], value, strings.Split(path, ".")...); err != nil {
				t.Fatal(err)
			}
		})
	}
	removing := func(resource, name string) string {
		return `{"format":"kubepen-snapshot","version":1,"objects":{},"removed":{"` + resource + `":[{"name":"` + name + `"}]}}`
	}
	s := newSession(t, repeatable())
	for cause, text := range map[string]string{
		"namespaces/default, which may not be deleted":     removing("namespaces", "default"),
		"namespaces/kube-system, which may not be deleted": removing("namespaces", "kube-system"),
		"system-node-critical, which may not be deleted":   removing("priorityclasses.scheduling.k8s.io", "system-node-critical"),
		"status.replicas: Invalid value: -5":               set("deployments.apps", "status.replicas", int64(-5)),
		"status.active: Invalid value: -1":                 set("jobs.batch", "status.active", int64(-1)),
		"status.podIPs[0]":                                 set("pods", "status.podIP", "nowhere"),
		"status.Phase":                                     set("namespaces", "status.phase", "Terminating"),
		`namespaces "nowhere" not found`:                   set("configmaps", "metadata.namespace", "nowhere"),
		`namespaces "elsewhere" not found`: `{"format":"kubepen-snapshot","version":1,"objects":{"configmaps":[{"apiVersion":"v1","kind":"ConfigMap",
			"metadata":{"name":"a","namespace":"elsewhere","uid":"1","creationTimestamp":"2026-01-01T00:00:00Z"}}]}}`,
		"the same node port, 30080": changed(t, taken, func(file *snapshotFile) {
			twin := (&unstructured.Unstructured{Object: file.Objects["services"][0]}).DeepCopy()
			twin.SetName("twin")
			twin.SetUID("twin")
			file.Objects["services"] = append(file.Objects["services"], twin.Object)
		}),
	} {
		s.restore(text).refused(400, cause)
		wantSame(t, "the cluster after "+cause, emptySnapshot, s.snapshot())
	}
}

func TestARestoredDefinitionWithNoStatusIsServed(t *testing.T) {
	s := newSession(t, repeatable())
	s.restore(changed(t, newSession(t, repeatable()).furnish().snapshot(), func(file *snapshotFile) {
		delete(file.Objects["customresourcedefinitions.apiextensions.k8s.io"][0], "status")
	})).ok()
	wantSame(t, "Widgets", []string{"gear"}, s.namesAt(widgetsPath))
	s.get(apiServicesPath + "/v1.example.com").ok()
}

func TestARestoreAndAResetForgetEarlierAnswers(t *testing.T) {
	for name, replace := range map[string]func(session) reply{
		"restore": func(s session) reply { return s.restore(emptySnapshot) },
		"reset":   func(s session) reply { return s.send(http.MethodPost, "/_kubepen/reset", "") },
	} {
		journal := &mapJournal{}
		s := newSession(t, journal.options())
		generatedConfigMap(s, "id").ok()
		replace(s).ok()
		for key := range journal.copy().records {
			if strings.HasPrefix(key, "answer/") {
				t.Errorf("%s is left after a %s", key, name)
			}
		}
	}
}

type spaces struct{}

func (spaces) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = ' '
	}
	return len(into), nil
}

func TestAnOversizedSnapshotIsRefusedWithLittleMemory(t *testing.T) {
	s := newSession(t, repeatable())
	// A length of -1 is one that the client does not give.
	for length, mostHeld := range map[int64]uint64{1 << 30: 8 * mebibyte, -1: 160 * mebibyte} {
		request, answer := httptest.NewRequest(http.MethodPut, snapshotPath, spaces{}), httptest.NewRecorder()
		request.ContentLength = length
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.ServeHTTP(answer, request)
		runtime.ReadMemStats(&after)
		reply{t, answer}.refused(413, "128 MiB")
		if taken := after.TotalAlloc - before.TotalAlloc; taken > mostHeld {
			t.Errorf("with the length %d, the refusal took %d MiB", length, taken/mebibyte)
		}
	}
}
