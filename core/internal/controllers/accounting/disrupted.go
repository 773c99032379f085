package accounting

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// disruptedPods warns of a Pod with several budgets, which cannot be evicted, and clears the mark of a
// disruption that never came.
func disruptedPods() loop.Controller {
	onPod := loop.OnChange(func(q loop.Queue, _, pod *corev1.Pod) {
		if pod != nil && (pendingDisruption(pod) >= 0 || len(budgetsOf(q, pod)) > 1) {
			q.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
		}
	})
	return loop.Controller{Component: disruptionComponent, Notices: []loop.Notice{onPod}, Sync: func(r *loop.Run, key store.Key) error {
		old := loop.Get[*corev1.Pod](r, key.Namespace, key.Name)
		if old == nil {
			return nil
		}
		if budgets := budgetsOf(r, old); len(budgets) > 1 {
			r.Warn(old, "MultiplePodDisruptionBudgets", "Pod %q/%q matches multiple PodDisruptionBudgets.  Chose %q arbitrarily.", old.Namespace, old.Name, budgets[0])
		}
		i := pendingDisruption(old)
		if i < 0 || !r.Reached(old.Status.Conditions[i].LastTransitionTime.Add(evictionTimeout)) {
			return nil
		}
		pod := old.DeepCopy()
		pod.Status.Conditions[i] = corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionFalse, ObservedGeneration: pod.Generation, LastTransitionTime: r.Now,
		}
		return loop.UpdateStatus(r, old, pod)
	}}
}

// pendingDisruption returns the place of the condition that says a Pod is about to be deleted, or -1.
func pendingDisruption(pod *corev1.Pod) int {
	if pod.DeletionTimestamp != nil || podapi.IsPodTerminal(pod) {
		return -1
	}
	return slices.IndexFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue && condition.Reason != corev1.PodReasonTerminationByKubelet
	})
}
