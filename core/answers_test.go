package core_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubepen/kubepen/core"
)

// These are the answers that cannot be recorded from a real server, because they are Kubepen's own.

const (
	gizmoDefinitionPath = definitionsPath + "/gizmos.example.com"
	gizmoSchema         = `"schema":{"openAPIV3Schema":{"type":"object","properties":{"size":{"type":"integer"},"colour":{"type":"string"}}}}`
	gizmoDefinition     = `{"metadata":{"name":"gizmos.example.com"},"spec":{"group":"example.com","scope":"Cluster",
		"names":{"plural":"gizmos","kind":"Gizmo"},"versions":[
		{"name":"v1","served":true,"storage":true,` + gizmoSchema + `},{"name":"v2","served":true,` + gizmoSchema + `}]}}`
	gizmo = `{"apiVersion":"example.com/v1","kind":"Gizmo","metadata":{"name":"g"},"size":1}`

	defaultPodsPath = "/api/v1/namespaces/default/pods"
	boundPod        = `{"metadata":{"name":"web"},"spec":{"nodeName":"n","containers":[{"name":"app","image":"nginx"}]}}`
)

func gizmosPath(version string) string { return "/apis/example.com/" + version + "/gizmos" }

func TestAConversionWebhookThatIsNotRegisteredGetsAClearError(t *testing.T) {
	s := newSession(t, repeatable())
	s.send(http.MethodPost, definitionsPath, gizmoDefinition).ok()
	s.merge(gizmoDefinitionPath, `{"spec":{"conversion":{"strategy":"Webhook",
		"webhook":{"conversionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"default","name":"converter"}}}}}}`).ok()
	s.send(http.MethodPost, gizmosPath("v1"), gizmo).ok()
	for _, path := range []string{gizmosPath("v2"), gizmosPath("v2") + "/g"} {
		s.get(path).refused(http.StatusInternalServerError, "no webhook is registered for the Service default/converter", "storage version v1")
	}
	s.send(http.MethodDelete, gizmoDefinitionPath, "").ok()
	s.get(gizmoDefinitionPath).refused(http.StatusNotFound)
}

func TestWhatNeedsAContainerSaysSo(t *testing.T) {
	s := newSession(t, repeatable())
	s.send(http.MethodPost, "/api/v1/nodes", `{"metadata":{"name":"n"}}`).ok()
	s.send(http.MethodPost, defaultPodsPath, boundPod).ok()
	for _, path := range []string{
		defaultPodsPath + "/web/exec", defaultPodsPath + "/web/attach", defaultPodsPath + "/web/portforward", defaultPodsPath + "/web:80/proxy/a/b",
		"/api/v1/nodes/n/proxy", "/api/v1/namespaces/default/services/https:kubernetes:443/proxy/",
	} {
		s.get(path).refused(http.StatusBadRequest, "Kubepen runs none")
	}
	if log := s.get(defaultPodsPath + "/web/log").ok().Body.String(); !strings.Contains(log, "simulated") {
		t.Errorf("the log %q does not say that it is simulated", log)
	}
}

func TestAnAPIServiceThatGetsNoRequestsWarnsOfIt(t *testing.T) {
	created := newSession(t, repeatable()).send(http.MethodPost, apiServicesPath, `{"metadata":{"name":"v1.example.com"},
		"spec":{"group":"example.com","version":"v1","groupPriorityMinimum":1,"versionPriority":1,"service":{"namespace":"a","name":"b"}}}`).ok()
	if !strings.Contains(created.warnings(), "forwards no requests to the Service a/b") {
		t.Errorf("got the warnings %q", created.warnings())
	}
}

func TestAListFromCachedItemsIsTheListFromObjects(t *testing.T) {
	s := newSession(t, repeatable())
	s.send(http.MethodPost, definitionsPath, gizmoDefinition).ok()
	s.send(http.MethodPost, gizmosPath("v1"), gizmo).ok()
	s.send(http.MethodPost, configMapsPath, configMapJSON("a", `\"metadata\": \"items\":[]`)).ok()
	for _, path := range []string{
		gizmosPath("v1") + "?", gizmosPath("v2") + "?", configMapsPath + "?", "/api/v1/secrets?", definitionsPath + "?",
		"/apis/rbac.authorization.k8s.io/v1/clusterroles?limit=10",
	} {
		// An indented answer is not made from the cache.
		var whole bytes.Buffer
		if err := json.Compact(&whole, s.get(path+"&pretty=true").ok().Body.Bytes()); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			wantSame(t, path, whole.String()+"\n", s.get(path).ok().Body.String())
		}
	}
}

func TestEachMediaTypeCarriesTheSameObject(t *testing.T) {
	s := newSession(t, repeatable())
	sent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, BinaryData: map[string][]byte{"b": {0, 255}}}
	for _, format := range clientscheme.Codecs.SupportedMediaTypes() {
		codec := clientscheme.Codecs.CodecForVersions(format.Serializer, format.Serializer, corev1.SchemeGroupVersion, corev1.SchemeGroupVersion)
		fork := s.fork(t)
		fork.send(http.MethodPost, configMapsPath, runtime.EncodeOrDie(codec, sent), "Content-Type", format.MediaType).ok()
		listed := fork.send(http.MethodGet, configMapsPath, "", "Accept", format.MediaType).ok()
		var list corev1.ConfigMapList
		if err := runtime.DecodeInto(codec, listed.Body.Bytes(), &list); err != nil {
			t.Fatal(err)
		}
		wantSame(t, "the media type", format.MediaType, listed.Header().Get("Content-Type"))
		wantSame(t, format.MediaType, sent.BinaryData, list.Items[0].BinaryData)
	}
	wantSame(t, "what the forks left in their parent", 0, len(s.get(configMapsPath).list().Items))
}

func TestTimesComeFromTheClustersClock(t *testing.T) {
	s := newSession(t, core.Options{Controllers: core.ModeNone})
	start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	moveTo := func(seconds int) {
		s.send(http.MethodPost, "/_kubepen/clock", `{"now":"`+start.Add(time.Duration(seconds)*time.Second).Format(time.RFC3339)+`"}`).ok()
	}
	since := func(stamp metav1.Time) int { return int(stamp.Sub(start).Seconds()) }

	moveTo(10)
	s.send(http.MethodPost, defaultPodsPath+"?fieldManager=later", boundPod).ok()
	moveTo(5)
	pod := s.merge(defaultPodsPath+"/web?fieldManager=sooner", `{"metadata":{"labels":{"a":"b"}}}`).object()
	owners := pod.GetManagedFields()
	wantSame(t, "the creation, and the managers in the order of their times", []any{10, "sooner", 5, "later", 10},
		[]any{since(pod.GetCreationTimestamp()), owners[0].Manager, since(*owners[0].Time), owners[1].Manager, since(*owners[1].Time)})

	moveTo(100)
	for _, step := range []struct {
		query string
		want  int
	}{{"", 130}, {"?gracePeriodSeconds=60", 130}, {"?gracePeriodSeconds=20", 120}} {
		deleted := s.send(http.MethodDelete, defaultPodsPath+"/web"+step.query, "").object()
		wantSame(t, "the deletion time after DELETE"+step.query, step.want, since(*deleted.GetDeletionTimestamp()))
	}
}

func TestARefusedServiceTakesNoAddressOrPort(t *testing.T) {
	s := newSession(t, repeatable())
	const services = "/api/v1/namespaces/default/services"
	service := func(name string) string {
		return `{"metadata":{"name":"` + name + `"},"spec":{"type":"NodePort","clusterIP":"10.96.0.10","ports":[{"port":53,"nodePort":30053}]}}`
	}
	before := s.revision()
	s.send(http.MethodPost, services, service("Not_Valid")).refused(http.StatusUnprocessableEntity, "metadata.name")
	s.send(http.MethodPost, services, service("kubernetes")).refused(http.StatusConflict)
	wantSame(t, "the revision", before, s.revision())
	s.send(http.MethodPost, services, service("dns")).ok()
}

func TestAMalformedRequestChangesNothing(t *testing.T) {
	s := newSession(t, repeatable())
	before := s.revision()
	s.send(http.MethodPost, configMapsPath, "{").refused(http.StatusBadRequest)
	s.send(http.MethodPost, "/api/v1/nothings", "{}").refused(http.StatusNotFound)
	s.send(http.MethodPost, configMapsPath, configMapJSON("a", strings.Repeat("x", 3<<20))).refused(http.StatusRequestEntityTooLarge, "limit is 3145728")
	wantSame(t, "the revision", before, s.revision())
}
