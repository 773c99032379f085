package accounting

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/quota"
	"github.com/kubepen/kubepen/core/internal/store"
)

// quotas counts usage afresh. Admission only ever adds to it.
func quotas() loop.Controller {
	notice := func(q loop.Queue, change store.Change) {
		entry := change.Latest()
		if _, isDefinition := entry.Object.(*apiextensionsv1.CustomResourceDefinition); isDefinition {
			loop.AddAll[*corev1.ResourceQuota](q, "")
		}
		if entry.Namespace == "" {
			return
		}
		for limit := range loop.List[*corev1.ResourceQuota](q, entry.Namespace) {
			if quota.Watches(limit, entry.Resource) {
				q.Add(loop.Key[*corev1.ResourceQuota](limit.Namespace, limit.Name))
			}
		}
	}
	return loop.For("resourcequota-controller", func(r *loop.Run, old *corev1.ResourceQuota) error {
		limit := old.DeepCopy()
		limit.Status = quota.Status(r.View(), r.Now.Time, old, func(resource schema.GroupResource) bool {
			return slices.Contains(lifecycle.NamespacedResources(r.View()), resource)
		})
		awaitOverduePods(r, old)
		return loop.UpdateStatus(r, old, limit)
	}, notice)
}

// awaitOverduePods has a quota counted again when a Pod has outstayed its deletion, and so no longer counts.
func awaitOverduePods(r *loop.Run, limit *corev1.ResourceQuota) {
	if !quota.Watches(limit, corev1.Resource("pods")) {
		return
	}
	for pod := range loop.List[*corev1.Pod](r, limit.Namespace) {
		if deleted, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds; deleted != nil && grace != nil {
			r.Reached(deleted.Add(time.Duration(*grace+1) * time.Second))
		}
	}
}
