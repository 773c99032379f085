package core_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubepen/kubepen/core"
)

// A Lamp has spec.size in v1, which is stored, and spec.watts in v2.
const lampDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: lamps.example.com}, spec: {
	group: example.com, scope: Cluster, names: {plural: lamps, kind: Lamp},
	conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [REVIEW], clientConfig: {service: {namespace: default, name: converter}}}},
	versions: [
	{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}},
	{name: v2, served: true, storage: false, selectableFields: [{jsonPath: .spec.watts}],
	 subresources: {scale: {specReplicasPath: .spec.watts, statusReplicasPath: .status.watts}},
	 schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {watts: {type: integer}}}}}}}]}}`

func lampsPath(version string) string { return "/apis/example.com/" + version + "/lamps" }

// withLamps returns a cluster whose webhook converts Lamps, and lets spoil change each result.
func withLamps(t *testing.T, options core.Options, reviewVersion string, spoil func(session, *unstructured.Unstructured)) session {
	var s session
	options.CallWebhook = answering(func(_ context.Context, review *apiextensionsv1.ConversionReview) {
		wantSame(t, "the review's version", "apiextensions.k8s.io/"+reviewVersion, review.APIVersion)
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		from, to := "size", "watts"
		if review.Request.DesiredAPIVersion == "example.com/v1" {
			from, to = to, from
		}
		for _, raw := range review.Request.Objects {
			lamp := &unstructured.Unstructured{}
			if err := lamp.UnmarshalJSON(raw.Raw); err != nil {
				t.Error(err)
			}
			lamp.SetAPIVersion(review.Request.DesiredAPIVersion)
			if value := fieldOf(lamp, "spec."+from); value != nil {
				lamp.Object["spec"] = map[string]any{to: value}
			}
			spoil(s, lamp)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: lamp})
		}
	})
	s = newSession(t, options)
	s.apply(strings.Replace(lampDefinition, "REVIEW", reviewVersion, 1)).ok()
	return s
}

func lamp(version, spec string) string {
	return `{"apiVersion":"example.com/` + version + `","kind":"Lamp","metadata":{"name":"a"},"spec":` + spec + `}`
}

func TestEveryVerbIsConverted(t *testing.T) {
	for _, reviewVersion := range []string{"v1", "v1beta1"} {
		// The webhook writes, which it could not while the write that it serves had the turn.
		s := withLamps(t, repeatable(), reviewVersion, func(s session, _ *unstructured.Unstructured) { generatedConfigMap(s, "") })
		wantWatts := func(what string, watts int64, object *unstructured.Unstructured) {
			t.Helper()
			wantSame(t, what, any(map[string]any{"watts": watts}), object.Object["spec"])
		}
		wantWatts("created", 1, s.send(http.MethodPost, lampsPath("v2"), lamp("v2", `{"watts":1}`)).object())
		wantSame(t, "stored", any(map[string]any{"size": int64(1)}), s.get(lampsPath("v1") + "/a").object().Object["spec"])
		watch := s.watch(lampsPath("v2") + "?watch=1")
		wantWatts("added", 1, new(watch.next().Object))
		wantWatts("patched", 2, s.merge(lampsPath("v2")+"/a", `{"spec":{"watts":2}}`).object())
		wantWatts("modified", 2, new(watch.next().Object))
		watch.abort()
		s.merge(lampsPath("v2")+"/a/scale", `{"spec":{"replicas":3}}`).ok()
		wantWatts("selected", 3, &s.get(lampsPath("v2") + "?fieldSelector=spec.watts=3").list().Items[0])

		apply := func(query string) reply {
			return s.send(http.MethodPatch, lampsPath("v1")+"/a?fieldManager=other"+query, lamp("v1", `{"size":4}`), "Content-Type", "application/apply-patch+yaml")
		}
		apply("").refused(http.StatusConflict, ".spec.watts")
		apply("&force=true").ok()
		wantWatts("deleted", 4, &s.send(http.MethodDelete, lampsPath("v2"), "").list().Items[0])
	}
}

func TestAWrongConversionIsRefusedAndNeverRemembered(t *testing.T) {
	var spoil atomic.Value
	s := withLamps(t, repeatable(), "v1", func(_ session, lamp *unstructured.Unstructured) {
		spoil.Load().(func(*unstructured.Unstructured))(lamp)
	})
	s.send(http.MethodPost, lampsPath("v1"), lamp("v1", `{"size":1}`)).ok()
	for message, change := range map[string]func(*unstructured.Unstructured){
		"must have the same name: a != b":      func(lamp *unstructured.Unstructured) { lamp.SetName("b") },
		"invalid kind (expected Lamp":          func(lamp *unstructured.Unstructured) { lamp.SetKind("Bulb") },
		"invalid groupVersion":                 func(lamp *unstructured.Unstructured) { lamp.SetAPIVersion("example.com/v3") },
		"invalid metadata: metadata.labels: I": func(lamp *unstructured.Unstructured) { lamp.SetLabels(map[string]string{"a": "not valid"}) },
	} {
		spoil.Store(func(lamp *unstructured.Unstructured) {
			lamp.Object["unknown"] = true
			lamp.SetFinalizers([]string{"a/b"})
			lamp.SetLabels(map[string]string{"a": "b"})
		})
		converted := s.get(lampsPath("v2") + "/a").object()
		wantSame(t, "the labels and finalizers", []int{1, 0}, []int{len(converted.GetLabels()), len(converted.GetFinalizers())})
		wantSame(t, "a field that the schema lacks", nil, converted.Object["unknown"])

		spoil.Store(change)
		revision := s.revision()
		s.get(lampsPath("v2")+"/a").refused(http.StatusInternalServerError, "conversion webhook for example.com/v1, Kind=Lamp", message)
		s.merge(lampsPath("v2")+"/a", `{"spec":{"watts":2}}`).refused(http.StatusInternalServerError, message)
		wantSame(t, "the revision", revision, s.revision())
	}
}

func TestTheGarbageCollectorConvertsOutsideTheTurn(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeLifecycle
	s := withLamps(t, options, "v1", func(s session, _ *unstructured.Unstructured) { generatedConfigMap(s, "") })
	owner := s.send(http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"owner"}}`).object()
	s.send(http.MethodPost, lampsPath("v2"), lamp("v2", `{"watts":1}`)).ok()
	s.merge(lampsPath("v2")+"/a", `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"owner","uid":"`+string(owner.GetUID())+`"}]}}`).ok()
	// With v1 no longer served, the collector has only v2 to ask for.
	s.send(http.MethodPatch, definitionsPath+"/lamps.example.com", `[{"op":"add","path":"/spec/versions/0/served","value":false}]`, "Content-Type", "application/json-patch+json").ok()
	s.send(http.MethodDelete, "/api/v1/namespaces/owner", "").ok()
	s.settle()
	s.get(lampsPath("v2") + "/a").refused(http.StatusNotFound)
}
