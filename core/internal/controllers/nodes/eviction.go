package nodes

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// A Pod that never started is left for this long. Its owner may name the same Node for each replacement, and
// the cluster would then never settle. It is also how long the real Pod collector waits for a Node to appear.
const quarantine = 40 * time.Second

// evict removes a Pod whose Node is gone, or has a NoExecute taint that the Pod no longer tolerates.
func evict(r *loop.Run, pod *corev1.Pod) error {
	isDue := func() bool {
		return pod.DeletionTimestamp != nil || pod.Status.StartTime != nil || r.Reached(pod.CreationTimestamp.Add(quarantine))
	}
	switch node := loop.Get[*corev1.Node](r, "", pod.Spec.NodeName); {
	case pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil:
		return collect(r, pod, nil)
	case pod.Spec.NodeName == "":
		return nil
	case node == nil && isDue():
		return collect(r, pod, &corev1.PodCondition{Reason: "DeletionByPodGC", Message: "PodGC: node no longer exists"})
	case node == nil || pod.DeletionTimestamp != nil:
		return nil
	default:
		if until, isLimited := toleratedUntil(pod, node); !isLimited || !r.Reached(until) || !isDue() {
			return nil
		}
		r.Normal(pod, "TaintManagerEviction", "Marking for deletion Pod %s/%s", pod.Namespace, pod.Name)
		marked := pod.DeepCopy()
		markDisrupted(r, marked, corev1.PodCondition{Reason: "DeletionByTaintManager", Message: "Taint manager: deleting due to NoExecute taint"})
		if err := loop.UpdateStatus(r, pod, marked); err != nil {
			return err
		}
		return r.DeleteWith(pod, metav1.DeleteOptions{})
	}
}

// toleratedUntil returns when a Pod must leave a Node, if it ever must.
func toleratedUntil(pod *corev1.Pod, node *corev1.Node) (until time.Time, isLimited bool) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		i := slices.IndexFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool {
			return toleration.ToleratesTaint(logr.Discard(), &taint, false)
		})
		if i < 0 {
			return time.Time{}, true
		}
		if seconds := pod.Spec.Tolerations[i].TolerationSeconds; seconds != nil {
			since := max(pod.CreationTimestamp.Unix(), addedAt(taint, node))
			if end := time.Unix(since+min(*seconds, math.MaxInt32), 0); !isLimited || end.Before(until) {
				until, isLimited = end, true
			}
		}
	}
	return until, isLimited
}

// addedAt falls back on when the taints were last written, since `kubectl taint` leaves the time out.
func addedAt(taint corev1.Taint, node *corev1.Node) (seconds int64) {
	if taint.TimeAdded != nil {
		return taint.TimeAdded.Unix()
	}
	for _, entry := range node.ManagedFields {
		if entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:taints"`) {
			seconds = max(seconds, ptr.Deref(entry.Time, metav1.Time{}).Unix())
		}
	}
	return seconds
}

// collect ends a Pod that no kubelet will.
func collect(r *loop.Run, old *corev1.Pod, why *corev1.PodCondition) error {
	if !podapi.IsPodTerminal(old) {
		pod := old.DeepCopy()
		pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodFailed, pod.Generation
		if why != nil {
			markDisrupted(r, pod, *why)
		}
		if err := loop.UpdateStatus(r, old, pod); err != nil {
			return err
		}
	}
	return removeNow(r, old)
}

func removeNow(r *loop.Run, pod *corev1.Pod) error {
	if ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0 {
		return nil
	}
	return r.DeleteWith(pod, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

func markDisrupted(r *loop.Run, pod *corev1.Pod, why corev1.PodCondition) {
	why.Type, why.Status = corev1.DisruptionTarget, corev1.ConditionTrue
	SetPodCondition(r, pod, why)
}

// SetPodCondition adds or replaces a condition, on the cluster's clock.
func SetPodCondition(r *loop.Run, pod *corev1.Pod, condition corev1.PodCondition) {
	condition.ObservedGeneration, condition.LastTransitionTime = pod.Generation, r.Now
	_, old := podapi.GetPodCondition(&pod.Status, condition.Type)
	if old == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
}
