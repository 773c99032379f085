// Package placement owns what the scheduler, the kubelet and the controllers of Nodes must agree on about a Pod
// and a Node: their conditions, whether the Pod has room there, and how long it may stay.
package placement

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// Quarantine is how long the real Pod collector waits for a Node to appear.
const Quarantine = 40 * time.Second

// MayTurnAway reports whether a Pod can be rejected or evicted now, and if not has it synced again when it can.
// One that has an owner and never started is left for a while: each replacement may meet the same end, and
// the cluster would then never settle.
func MayTurnAway(r *loop.Run, pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || metav1.GetControllerOfNoCopy(pod) == nil || r.Reached(pod.CreationTimestamp.Add(Quarantine))
}

// MarkDisrupted gives a Pod the condition that says that its end is not its own doing.
func MarkDisrupted(r *loop.Run, pod *corev1.Pod, reason, message string) {
	SetPodCondition(r, pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message})
}

// Evict marks a stored Pod as disrupted and deletes it with its grace period. No budget is asked.
func Evict(r *loop.Run, old *corev1.Pod, reason, message string) error {
	pod := old.DeepCopy()
	MarkDisrupted(r, pod, reason, message)
	if err := loop.UpdateStatus(r, old, pod); err != nil {
		return err
	}
	return r.DeleteWith(old, metav1.DeleteOptions{})
}

// RemoveNow deletes a Pod with no grace period.
func RemoveNow(r *loop.Run, pod *corev1.Pod) error {
	if ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0 {
		return nil
	}
	return r.DeleteWith(pod, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

// NodeCondition returns the status of a Node's condition, which is empty if it has none.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition.Status
		}
	}
	return ""
}

// IsReady reports whether a Node exists and is ready.
func IsReady(node *corev1.Node) bool {
	return node != nil && NodeCondition(node, corev1.NodeReady) == corev1.ConditionTrue
}

// Address returns a Node's internal address, or is empty.
func Address(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if _, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

// PodCondition returns a Pod's condition, or nil.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	_, condition := podapi.GetPodCondition(&pod.Status, kind)
	return condition
}

// SetPodCondition adds or replaces a condition, on the cluster's clock.
func SetPodCondition(r *loop.Run, pod *corev1.Pod, condition corev1.PodCondition) {
	condition.ObservedGeneration, condition.LastTransitionTime = pod.Generation, r.Now
	old := PodCondition(pod, condition.Type)
	if old == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
}

// RemovePodConditions takes conditions off a Pod.
func RemovePodConditions(pod *corev1.Pod, kinds ...corev1.PodConditionType) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return slices.Contains(kinds, condition.Type)
	})
}

// KeyIf returns the keys of an index that files an object under one key or none.
func KeyIf[K any](wanted bool, key K) []K {
	if !wanted {
		return nil
	}
	return []K{key}
}
