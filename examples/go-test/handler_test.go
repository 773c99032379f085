package gotest_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubepen/kubepen/core/kubepentest"
)

func denyAll(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not today"}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func TestAHandlerDeniesAConfigMap(t *testing.T) {
	t.Parallel()
	cluster := kubepentest.Start(t,
		kubepentest.WithWebhookFiles(http.HandlerFunc(denyAll), "testdata/deny-configmaps.yaml"))
	configMaps := corev1client.NewForConfigOrDie(cluster.Config).ConfigMaps("default")

	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}
	_, err := configMaps.Create(t.Context(), settings, metav1.CreateOptions{})
	if err == nil || !strings.Contains(err.Error(), "denied the request: not today") {
		t.Fatalf("want the webhook's denial, got %v", err)
	}
}
