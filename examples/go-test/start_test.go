package gotest_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubepen/kubepen/core/kubepentest"
)

func TestAPodNeedsAContainer(t *testing.T) {
	t.Parallel()
	cluster := kubepentest.Start(t)
	pods := corev1client.NewForConfigOrDie(cluster.Config).Pods("default")

	empty := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "empty"}}
	if _, err := pods.Create(t.Context(), empty, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
		t.Fatalf("want Invalid, got %v", err)
	}
}
