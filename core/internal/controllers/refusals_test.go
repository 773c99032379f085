package controllers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core"
)

const denial = `admission webhook "gate.example.com" denied the request: not now`

// startReviewed starts a cluster with one webhook for some resources. Its calls take turns.
func startReviewed(t *testing.T, resources string, allows func(*admissionv1.AdmissionRequest) bool) cluster {
	var turn sync.Mutex
	c := start(t, core.Options{Controllers: core.ModeAll, CallWebhook: func(call core.WebhookCall) (*http.Response, error) {
		turn.Lock()
		defer turn.Unlock()
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(call.Request.Body).Decode(&review); err != nil {
			return nil, err
		}
		asked := review.Request
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: asked.UID, Allowed: allows(asked), Result: &metav1.Status{Message: "not now"}}
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", "application/json")
		err := json.NewEncoder(answer).Encode(review)
		return answer.Result(), err
	}})
	c.settle()
	c.create("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", `{metadata: {name: gate}, webhooks: [{
		name: gate.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: gate}},
		rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [%s]}]}]}`, resources)
	return c
}

// describeWrite returns the name of the sender, or of its account in kube-system, and text such as "CREATE pods".
func describeWrite(asked *admissionv1.AdmissionRequest) (sender, write string) {
	write = fmt.Sprintf("%s %s/%s", asked.Operation, asked.Resource.Resource, asked.SubResource)
	return strings.TrimPrefix(asked.UserInfo.Username, "system:serviceaccount:kube-system:"), strings.TrimSuffix(write, "/")
}

// startGuarded has the webhook decide on each write but an Event's, by text such as "job-controller CREATE pods".
func startGuarded(t *testing.T, allows func(write string) bool) cluster {
	return startReviewed(t, `"*/*"`, func(asked *admissionv1.AdmissionRequest) bool {
		sender, write := describeWrite(asked)
		return asked.Resource.Resource == "events" || allows(sender+" "+write)
	})
}

func TestEachControllerWritesAsItsOwnAccount(t *testing.T) {
	var seen sync.Map
	c := startGuarded(t, func(write string) bool {
		seen.Store(write, true)
		return true
	})
	c.create("/api/v1/namespaces", "metadata: {name: shop}")
	c.create(v1+"resourcequotas", "{metadata: {name: q}, spec: {hard: {secrets: 5}}}")
	c.create(budgets, "{metadata: {name: b}, spec: {minAvailable: 1}}")
	c.create(v1+"secrets", "{metadata: {name: s, annotations: {kubernetes.io/service-account.name: default}}, type: kubernetes.io/service-account-token}")
	c.create(v1+"services", webService)
	c.create(v1+"services", "{metadata: {name: outside}, spec: {ports: [{port: 80}]}}")
	c.create(v1+"endpoints", "{metadata: {name: outside}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}")
	for _, kind := range []string{"deployments", "statefulsets", "daemonsets"} {
		c.create(apps+kind, "%s", workload(kind, ""))
	}
	c.create(v1+"replicationcontrollers", "{metadata: {name: r}, spec: {template: {metadata: {labels: {app: r}}, spec: {containers: [{name: c, image: i}]}}}}")
	c.create(batch+"cronjobs", `{metadata: {name: tick}, spec: {schedule: "* * * * *", jobTemplate: {spec: %s}}}`, jobSpec("succeed", "Never", "ttlSecondsAfterFinished: 0"))
	c.create("/apis/rbac.authorization.k8s.io/v1/clusterroles",
		`{metadata: {name: w, labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}}, rules: [{apiGroups: [x], resources: [widgets], verbs: [get]}]}`)
	c.advance("1m")
	c.delete("/api/v1/namespaces/shop")
	for _, want := range []string{
		"deployment-controller CREATE replicasets", "replicaset-controller CREATE pods", "replication-controller CREATE pods",
		"statefulset-controller CREATE pods", "daemon-set-controller CREATE pods", "cronjob-controller CREATE jobs", "job-controller CREATE pods",
		"job-controller UPDATE jobs/status", "ttl-after-finished-controller DELETE jobs", "generic-garbage-collector DELETE pods",
		"endpoint-controller CREATE endpoints", "endpointslice-controller CREATE endpointslices", "endpointslicemirroring-controller CREATE endpointslices",
		"service-account-controller CREATE serviceaccounts", "root-ca-cert-publisher CREATE configmaps", "namespace-controller DELETE configmaps",
		"resourcequota-controller UPDATE resourcequotas/status", "disruption-controller UPDATE poddisruptionbudgets/status",
		"clusterrole-aggregation-controller UPDATE clusterroles", "system:kube-controller-manager UPDATE secrets",
	} {
		if _, wasSeen := seen.Load(want); !wasSeen {
			t.Errorf("no webhook saw %s", want)
		}
	}
}

func TestARefusedWriteIsExplainedAndTriedAgain(t *testing.T) {
	const web, failure = apps + "deployments/web", `{.status.conditions[?(@.type=="ReplicaFailure")].reason}`
	job, deployment := "{metadata: {name: j}, spec: "+jobSpec("run", "Never", "")+"}", workload("web", "")
	for _, test := range []struct {
		refused, collection, object string
		// event is a reason, and the message up to the denial.
		event, path, template, during, after string
	}{
		{"replicaset-controller CREATE pods", apps + "deployments", deployment, "FailedCreate Error creating: ", web, failure + "{.status.readyReplicas}", "FailedCreate", "1"},
		{
			"deployment-controller CREATE replicasets", apps + "deployments", deployment, "ReplicaSetCreateError Failed to create new replica set ",
			web, `{.status.conditions[?(@.type=="Progressing")].reason}`, "ReplicaSetCreateError", "NewReplicaSetAvailable",
		},
		{
			"statefulset-controller CREATE pods", apps + "statefulsets", deployment, "FailedCreate Create Pod web-0 in StatefulSet web failed error: ",
			v1 + "pods", phases, "", "Running",
		},
		{"daemon-set-controller CREATE pods", apps + "daemonsets", deployment, "FailedCreate Error creating: ", apps + "daemonsets/web", "{.status.numberUnavailable}", "1", ""},
		{"job-controller CREATE pods", batch + "jobs", job, "FailedCreate Error creating: ", theJob, "{.status.active}", "", "1"},
		{"job-controller UPDATE jobs/status", batch + "jobs", job, "SyncFailed ", v1 + "pods", phases, "", "Running"},
		{
			"endpoint-controller CREATE endpoints", v1 + "services", webService, "FailedToCreateEndpoint Failed to create endpoint for service default/web: ",
			v1 + "endpoints/web", "{.kind}", "Status", "Endpoints",
		},
		{
			"endpointslice-controller CREATE endpointslices", v1 + "services", webService,
			"FailedToUpdateEndpointSlices Error updating Endpoint Slices for Service default/web: failed to create EndpointSlice for Service default/web: ",
			webSlices, "{.items[*].addressType}", "", "IPv4",
		},
	} {
		t.Run(test.refused, func(t *testing.T) {
			var isOpen atomic.Bool
			c := startGuarded(t, func(write string) bool { return write != test.refused || isOpen.Load() })
			c.create(test.collection, "%s", test.object)
			if got := c.get(v1+"events?fieldSelector=type=Warning", "{.items[*]['reason', 'message']}"); !strings.HasPrefix(got, test.event) || !strings.HasSuffix(got, denial) {
				t.Errorf("the Warnings are %q", got)
			}
			c.expect(test.path, test.template, test.during)
			isOpen.Store(true)
			c.advance("5m")
			c.expect(test.path, test.template, test.after)
		})
	}
}

func TestARefusedDeletionIsExplainedAndTriedAgain(t *testing.T) {
	const namespace = "/api/v1/namespaces/shop"
	var isOpen atomic.Bool
	c := startGuarded(t, func(write string) bool {
		return isOpen.Load() || write != "namespace-controller DELETE configmaps" && write != "replicaset-controller DELETE pods" && write != "endpoint-controller DELETE endpoints"
	})
	c.create("/api/v1/namespaces", "metadata: {name: shop}")
	c.delete(namespace)
	c.expect(namespace, `{.status.conditions[?(@.status=="True")].message}`, "Failed to delete all resource types, 1 remaining: "+denial)
	c.create(apps+"replicasets", "%s", workload("web", ""))
	c.patch(apps+"replicasets/web", `{"spec":{"replicas":0}}`)
	c.expect(apps+"replicasets/web", "{.status.conditions[0].reason}: {.status.conditions[0].message}", "FailedDelete: unable to delete pods: "+denial)
	c.create(v1+"services", "{metadata: {name: outside}, spec: {ports: [{port: 80}]}}")
	c.create(v1+"endpoints", "metadata: {name: outside}")
	c.delete(v1 + "services/outside")

	isOpen.Store(true)
	c.advance("5m")
	c.expectGone(namespace)
	c.expectGone(v1 + "endpoints/outside")
	c.expect(apps+"replicasets/web", "{.status.replicas}{.status.conditions}", "0")
}
