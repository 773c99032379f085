package core_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core"
)

// These are the tests of a write that waits for a webhook: it must not hold the writer's turn, nor ask twice.

// answering returns a CallWebhook that decodes each review, and encodes it again once answer has changed it.
func answering[Review any](answer func(context.Context, *Review)) func(core.WebhookCall) (*http.Response, error) {
	return func(call core.WebhookCall) (*http.Response, error) {
		var review Review
		if err := json.NewDecoder(call.Request.Body).Decode(&review); err != nil {
			return nil, err
		}
		answer(call.Request.Context(), &review)
		recorder := httptest.NewRecorder()
		err := json.NewEncoder(recorder).Encode(&review)
		return recorder.Result(), cmp.Or(call.Request.Context().Err(), err)
	}
}

// guardedBy returns a cluster in which a validating webhook is asked about creates and updates of some resources.
func guardedBy(t *testing.T, options core.Options, resources string, allows func(context.Context, session, *admissionv1.AdmissionRequest) bool) session {
	var s session
	options.CallWebhook = answering(func(ctx context.Context, review *admissionv1.AdmissionReview) {
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: allows(ctx, s, review.Request)}
	})
	s = newSession(t, options)
	s.settle()
	s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [{
		name: guard.example.com, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1], timeoutSeconds: 30,
		clientConfig: {service: {namespace: default, name: guard}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [` + resources + `]}]}]}`).ok()
	return s
}

const (
	secretsPath = "/api/v1/namespaces/default/secrets"
	replicaSet  = `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: nginx}]}}}}`
)

func TestAWebhookCanWriteUnderEachKindOfWrite(t *testing.T) {
	wall, simulated := core.Options{Controllers: core.ModeNone}, repeatable()
	simulated.Controllers = core.ModeAll
	const servicesPath, generated = "/api/v1/namespaces/default/services", `{"metadata":{"generateName":"a-"}}`
	for name, c := range map[string]struct {
		options    core.Options
		collection string
		objects    int
		write      func(session)
	}{
		"with a request id": {wall, configMapsPath, 1, func(s session) {
			for range 2 {
				generatedConfigMap(s, "id").ok()
			}
		}},
		"a seeded create": {repeatable(), configMapsPath, 1, func(s session) { s.send(http.MethodPost, configMapsPath, generated).ok() }},
		"a Service": {wall, servicesPath, 1, func(s session) {
			s.send(http.MethodPost, servicesPath, `{"metadata":{"generateName":"a-"},"spec":{"type":"NodePort","ports":[{"port":80}]}}`).ok()
		}},
		// The write reads the quota, to which the webhook's own write is charged.
		"a rerun": {wall, configMapsPath, 1, func(s session) {
			const quotaPath, hard = "/api/v1/namespaces/default/resourcequotas/q", `{"secrets":"9","configmaps":"9"}`
			s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: ` + hard + `}}`).ok()
			s.merge(quotaPath+"/status", `{"status":{"hard":`+hard+`,"used":{"secrets":"0","configmaps":"0"}}}`).ok()
			s.send(http.MethodPost, configMapsPath, generated).ok()
			wantSame(s.t, "the quota's use", any(map[string]any{"secrets": "1", "configmaps": "1"}), fieldOf(s.get(quotaPath).object(), "status.used"))
		}},
		"a manifest file": {wall, configMapsPath, 20, func(s session) {
			s.apply(strings.Repeat("---\n{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}\n", 20)).ok()
		}},
		"a controller's batch": {simulated, defaultPodsPath, 3, func(s session) { s.apply(replicaSet).ok(); s.settle() }},
	} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			var shown []string
			identify := func(object metav1.Object) string {
				return fmt.Sprint(object.GetName(), object.GetUID(), object.GetCreationTimestamp().Unix())
			}
			s := guardedBy(t, c.options, "configmaps, services, pods", func(_ context.Context, s session, request *admissionv1.AdmissionRequest) bool {
				var object metav1.PartialObjectMetadata
				err := json.Unmarshal(request.Object.Raw, &object)
				mu.Lock()
				shown = append(shown, identify(&object))
				mu.Unlock()
				return err == nil && s.send(http.MethodPost, secretsPath, `{"metadata":{"generateName":"note-"}}`).Code == http.StatusCreated
			})
			c.write(s)
			var stored []string
			for _, object := range s.get(c.collection).list().Items {
				if object.GetGenerateName() != "" {
					stored = append(stored, identify(&object))
				}
			}
			slices.Sort(shown)
			wantSame(t, "what the webhook was shown, once each", stored, shown)
			wantSame(t, "the objects and the webhook's writes", []int{c.objects, c.objects}, []int{len(stored), len(s.get(secretsPath).list().Items)})
		})
	}
}

func TestWritersGoOnBesideAWebhookThatHangs(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeAll
	called, release := make(chan struct{}, 100), make(chan struct{})
	s := guardedBy(t, options, "services, pods", func(ctx context.Context, _ session, _ *admissionv1.AdmissionRequest) bool {
		called <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return true
	})
	// A controller and a file both wait for it, the file after it has changed something.
	s.apply(replicaSet).ok()
	hung := make(chan reply, 1)
	go func() {
		hung <- s.apply(configMapNamed("first") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	}()
	<-called
	<-called

	var writers sync.WaitGroup
	for i := range 50 {
		writers.Go(func() { wantSame(t, "a writer's code", http.StatusCreated, generatedConfigMap(s, fmt.Sprint(i)).Code) })
	}
	writers.Wait()
	accounts := s.watch("/api/v1/namespaces/other/serviceaccounts?watch=1")
	defer accounts.abort()
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: other}}").ok()
	wantSame(t, "what another controller makes meanwhile", "default", new(accounts.next().Object).GetName())
	s.get(configMapsPath + "/first").refused(http.StatusNotFound)

	close(release)
	(<-hung).ok()
	s.settle()
	wantSame(t, "the Pods", 3, len(s.get(defaultPodsPath).list().Items))
}

func TestARequestThatTimesOutStoresNothing(t *testing.T) {
	s := guardedBy(t, repeatable(), "secrets", func(ctx context.Context, _ session, _ *admissionv1.AdmissionRequest) bool { <-ctx.Done(); return true })
	s.send(http.MethodPatch, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/guard",
		`[{"op":"add","path":"/webhooks/0/failurePolicy","value":"Ignore"}]`, "Content-Type", "application/json-patch+json").ok()
	s.send(http.MethodPost, "/_kubepen/faults", `{"action":"delay","resource":"pods","delay":"1m"}`).ok()
	before := s.snapshot()
	for _, answer := range []reply{
		s.send(http.MethodPost, secretsPath+"?timeout=50ms", `{"metadata":{"name":"a"}}`),
		s.send(http.MethodPost, manifestsPath+"?timeout=50ms", configMapNamed("a")+"---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\n"+configMapNamed("b")),
		s.get(defaultPodsPath + "?timeout=50ms"),
	} {
		answer.refused(http.StatusGatewayTimeout, "Timeout: request did not complete within the allotted timeout")
	}
	wantSame(t, "the cluster", before, s.snapshot())
}

func TestAControllerTriesAgainAfterAWebhookRefuses(t *testing.T) {
	options := repeatable()
	options.Controllers = core.ModeAll
	var isOpen atomic.Bool
	var caller atomic.Value
	s := guardedBy(t, options, "pods", func(_ context.Context, s session, request *admissionv1.AdmissionRequest) bool {
		caller.Store(request.UserInfo.Username)
		// A webhook's own writes must not keep the controller busy.
		s.send(http.MethodPost, secretsPath, `{"metadata":{"generateName":"note-"}}`)
		return isOpen.Load()
	})
	s.apply(replicaSet).ok()
	s.settle()
	isOpen.Store(true)
	s.settle()
	wantSame(t, "the Pods before the back-off has passed", 0, len(s.get(defaultPodsPath).list().Items))
	s.send(http.MethodPost, "/_kubepen/clock", `{"advance":"10s"}`).ok()
	s.settle()
	wantSame(t, "the Pods", 3, len(s.get(defaultPodsPath).list().Items))
	wantSame(t, "who asked", any("system:serviceaccount:kube-system:replicaset-controller"), caller.Load())
}

func TestManifestsAreWrittenAsTheirSender(t *testing.T) {
	var caller string
	s := guardedBy(t, repeatable(), "configmaps", func(_ context.Context, _ session, request *admissionv1.AdmissionRequest) bool {
		caller = request.UserInfo.Username
		return true
	})
	s.send(http.MethodPost, manifestsPath, configMapNamed("a"), "Impersonate-User", "operator", "Impersonate-Group", "system:masters").ok()
	wantSame(t, "who asked", "operator", caller)
}
