package importexport

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/store"
)

// resume gives the objects that a live cluster's dump has created the state that no object is created with. No
// controller sees them in between, so a Job that had finished does not run again.
func (a *application) resume(ctx context.Context, ordered []*manifest) {
	if !a.dump.isLive {
		return
	}
	created := slices.DeleteFunc(slices.Clone(ordered), func(m *manifest) bool {
		return m.GetUID() == "" || a.results[m] == nil || !a.results[m].isNew
	})
	for _, manifest := range created {
		a.restoreState(ctx, manifest, a.results[manifest])
	}
	for _, manifest := range slices.Backward(created) {
		if manifest.GetDeletionTimestamp() == nil {
			continue
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: manifest.GetDeletionGracePeriodSeconds()}
		if err := a.client().Delete(ctx, a.results[manifest].target, options); err != nil && !apierrors.IsNotFound(err) {
			a.warn(manifest, "its deletion could not be resumed: %s", oneLine(err))
		}
	}
}

func (a *application) restoreState(ctx context.Context, manifest *manifest, result *result) {
	write := func(subresource, field string, value any) {
		if result.served.Child(subresource) == nil {
			return
		}
		target := result.target
		target.Subresource = subresource
		patch, _ := json.Marshal(map[string]any{field: value}) // It came from JSON.
		if err := a.client().Patch(ctx, target, types.MergePatchType, patch); err != nil {
			a.warn(manifest, "its %s could not be restored: %s", subresource, oneLine(err))
		}
	}
	if containers, _, _ := unstructured.NestedSlice(manifest.Object, "spec", ephemeralContainers); len(containers) > 0 {
		write("ephemeralcontainers", "spec", map[string]any{ephemeralContainers: containers})
	}
	view := store.ViewOf(ctx)
	status, _ := runtime.DeepCopyJSONValue(manifest.Object["status"]).(map[string]any)
	switch result.key.Resource {
	case crd.Definitions.GroupResource(), corev1.Resource("namespaces"), corev1.Resource("nodes"):
		return // The first two have theirs from the server, and a Node is created with it.
	case corev1.Resource("pods"), corev1.Resource("persistentvolumeclaims"), corev1.Resource("persistentvolumes"):
		// One that has lost its Node or its binding starts again, unless it had ended.
		hasEnded := status["phase"] == string(corev1.PodSucceeded) || status["phase"] == string(corev1.PodFailed)
		if !hasEnded && !a.dump.keepsTies(view, &manifest.Unstructured) {
			return
		}
	}
	if stored := view.Get(result.key); stored != nil && len(status) > 0 {
		a.dump.renumber(status)
		regenerate(status, manifest.GetGeneration(), stored.Object.GetGeneration())
		write("approval", "status", map[string]any{"conditions": status["conditions"]})
		write("status", "status", status)
	}
}

// regenerate keeps a status and its conditions as up to date as they were, though generations start again.
func regenerate(status map[string]any, was, is int64) {
	if observed, ok := status["observedGeneration"].(int64); ok {
		status["observedGeneration"] = max(0, is-max(0, was-observed))
	}
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		if condition, ok := condition.(map[string]any); ok {
			regenerate(condition, was, is)
		}
	}
}
