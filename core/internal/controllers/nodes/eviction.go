package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/store"
)

const evictor = "taint-eviction-controller"

// evict deletes a Pod whose Node has a NoExecute taint that the Pod no longer tolerates.
func evict(r *loop.Run, old *corev1.Pod) error {
	node := loop.Get[*corev1.Node](r, "", old.Spec.NodeName)
	if node == nil || old.DeletionTimestamp != nil {
		return nil
	}
	if until, isLimited := placement.ToleratedUntil(old, node); !isLimited || !r.Reached(until) || !placement.MayTurnAway(r, old) {
		return nil
	}
	recordEviction(r, old, "Marking for deletion")
	return r.Retract(placement.Evict(r, old, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint"))
}

// recordEviction names the Pod without its uid, as the real controller does.
func recordEviction(r *loop.Run, pod *corev1.Pod, action string) {
	named := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	r.Normal(named, "TaintManagerEviction", "%s Pod %s/%s", action, pod.Namespace, pod.Name)
}

// reprieves records that a Pod whose time on its Node was running out may stay.
func reprieves(placed loop.Index[string]) loop.Controller {
	isLeaving := func(pod *corev1.Pod, node *corev1.Node) bool {
		_, isLimited := placement.ToleratedUntil(pod, node)
		return isLimited && pod.DeletionTimestamp == nil
	}
	onNode := loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if before == nil || after == nil {
			return
		}
		for _, entry := range placed[after.Name] {
			if pod := entry.Object.(*corev1.Pod); isLeaving(pod, before) && !isLeaving(pod, after) {
				q.Add(entry.Key)
			}
		}
	})
	onPod := loop.OnChange(func(q loop.Queue, before, after *corev1.Pod) {
		if before == nil || after == nil || before.Generation == after.Generation || after.DeletionTimestamp != nil {
			return
		}
		if node := loop.Get[*corev1.Node](q, "", before.Spec.NodeName); node != nil && isLeaving(before, node) && !isLeaving(after, node) {
			q.Add(loop.Key[*corev1.Pod](after.Namespace, after.Name))
		}
	})
	return loop.Controller{Component: evictor, Notices: []loop.Notice{onNode, onPod}, Sync: func(r *loop.Run, key store.Key) error {
		if pod := loop.Get[*corev1.Pod](r, key.Namespace, key.Name); pod != nil {
			recordEviction(r, pod, "Cancelling deletion of")
		}
		return nil
	}}
}

// collect ends a Pod that no kubelet will.
func collect(r *loop.Run, old *corev1.Pod) error {
	node, isTerminating := loop.Get[*corev1.Node](r, "", old.Spec.NodeName), old.DeletionTimestamp != nil
	isOrphan := node == nil && old.Spec.NodeName != ""
	switch {
	case isOrphan:
		if !isTerminating && old.Status.StartTime == nil && !r.Reached(old.CreationTimestamp.Add(placement.Quarantine)) {
			return nil
		}
	case !isTerminating || node != nil && !isOutOfService(node):
		return nil
	}
	if !podapi.IsPodTerminal(old) {
		pod := old.DeepCopy()
		if pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodFailed, pod.Generation; isOrphan {
			placement.MarkDisrupted(r, pod, "DeletionByPodGC", "PodGC: node no longer exists")
		}
		if err := loop.UpdateStatus(r, old, pod); err != nil {
			return err
		}
	}
	return placement.RemoveNow(r, old)
}

func isOutOfService(node *corev1.Node) bool {
	return !placement.IsReady(node) && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService })
}
