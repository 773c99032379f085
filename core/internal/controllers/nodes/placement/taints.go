package placement

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// sinceAnnotation holds when each NoExecute taint of a Node was first seen, as a JSON object by the taints' keys.
// The real controller keeps that in memory. `kubectl taint` leaves timeAdded out, and to fill it in would take
// the whole list of taints from its field manager.
const sinceAnnotation = "kubepen/tainted-since"

// Tolerates reports whether a Pod tolerates all of a Node's taints that have these effects.
func Tolerates(pod *corev1.Pod, node *corev1.Node, effects ...corev1.TaintEffect) bool {
	_, refused := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, false)
	return !refused
}

// ToleratedUntil returns when a Pod must leave a Node, if it ever must. The time is zero if it tolerates none.
func ToleratedUntil(pod *corev1.Pod, node *corev1.Node) (until time.Time, isLimited bool) {
	if !Tolerates(pod, node, corev1.TaintEffectNoExecute) {
		return time.Time{}, true
	}
	placed := pod.CreationTimestamp
	if condition := PodCondition(pod, corev1.PodScheduled); condition != nil && condition.LastTransitionTime.After(placed.Time) {
		placed = condition.LastTransitionTime
	}
	// The first taint to set a limit starts the count, and one that comes later does not change it.
	var first []int64
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		used := slices.IndexFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool {
			return toleration.ToleratesTaint(logr.Discard(), &taint, false)
		})
		if seconds := pod.Spec.Tolerations[used].TolerationSeconds; seconds != nil {
			count := []int64{max(placed.Unix(), taintedSince(node, taint).Unix()), min(max(*seconds, 0), math.MaxInt32)}
			if first == nil || slices.Compare(count, first) < 0 {
				first = count
			}
		}
	}
	if first == nil {
		return time.Time{}, false
	}
	return time.Unix(first[0]+first[1], 0), true
}

func taintedSince(node *corev1.Node, taint corev1.Taint) time.Time {
	var noted map[string]time.Time
	_ = json.Unmarshal([]byte(node.Annotations[sinceAnnotation]), &noted) // What cannot be read is noted anew.
	if since, has := noted[taint.Key]; has {
		return since
	}
	if taint.TimeAdded != nil && isForReadiness(taint.Key) {
		return taint.TimeAdded.Time
	}
	written := node.CreationTimestamp.Time
	for _, entry := range node.ManagedFields {
		if entry.FieldsV1 != nil && entry.Time != nil && entry.Time.After(written) && strings.Contains(entry.FieldsV1.GetRawString(), `"f:taints"`) {
			written = entry.Time.Time
		}
	}
	return written
}

func isForReadiness(key string) bool {
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable
}

// NoteTaints brings the annotation up to date in node, a changed copy of old. Every write of the taints by a
// controller must do so, since it overwrites the only other trace of their age.
func NoteTaints(old, node *corev1.Node) {
	noted := map[string]metav1.Time{}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		// The count goes on when a Node that was not ready becomes unreachable, or the other way round.
		earlier := taint
		for _, other := range old.Spec.Taints {
			if other.Effect == taint.Effect && isForReadiness(other.Key) && isForReadiness(taint.Key) {
				earlier = other
			}
		}
		noted[taint.Key] = metav1.NewTime(taintedSince(old, earlier))
	}
	if delete(node.Annotations, sinceAnnotation); len(noted) > 0 {
		text, _ := json.Marshal(noted) // Times always marshal.
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, sinceAnnotation, string(text))
	}
}
