package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const firstBackOff, longestBackOff = 10 * time.Second, 10 * time.Minute

// hasFailed is also true of a Pod that is being deleted, unless the Job waits to see how it ends.
func (b *batch) hasFailed(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || isTerminating(pod) && !b.awaitsTermination()
}

func hasSucceeded(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }

// failureAction returns what the first matching rule of the Pod failure policy says, and why it matches.
func (b *batch) failureAction(pod *corev1.Pod) (batchv1.PodFailurePolicyAction, string) {
	for i, rule := range ptr.Deref(b.job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		matching := fmt.Sprintf("matching %s rule at index %d", rule.Action, i)
		for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
			wanted, code := rule.OnExitCodes, ptr.Deref(container.State.Terminated, corev1.ContainerStateTerminated{}).ExitCode
			if wanted != nil && code != 0 && ptr.Deref(wanted.ContainerName, container.Name) == container.Name &&
				slices.Contains(wanted.Values, code) == (wanted.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
				return rule.Action, fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d %s", container.Name, pod.Namespace, pod.Name, code, matching)
			}
		}
		for _, condition := range pod.Status.Conditions {
			if slices.Contains(rule.OnPodConditions, batchv1.PodFailurePolicyOnPodConditionsPattern{Type: condition.Type, Status: condition.Status}) {
				return rule.Action, fmt.Sprintf("Pod %s/%s has condition %s %s", pod.Namespace, pod.Name, condition.Type, matching)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

func (b *batch) isCounted(failed *corev1.Pod) bool {
	action, _ := b.failureAction(failed)
	return action != batchv1.PodFailurePolicyActionIgnore
}

// failsIndex reports whether a Pod's failure is the last that its index is allowed.
func (b *batch) failsIndex(failed *corev1.Pod) bool {
	action, _ := b.failureAction(failed)
	counted, _ := failuresBefore(failed)
	return action == batchv1.PodFailurePolicyActionFailIndex || b.isCounted(failed) && counted >= int(*b.job.Spec.BackoffLimitPerIndex)
}

// failuresBefore returns how often a Pod's index had failed when the Pod was made.
func failuresBefore(pod *corev1.Pod) (counted, ignored int) {
	read := func(annotation string) int {
		if number, err := strconv.ParseUint(pod.Annotations[annotation], 10, 31); err == nil {
			return int(number)
		}
		return 0
	}
	return read(batchv1.JobIndexFailureCountAnnotation), read(batchv1.JobIndexIgnoredFailureCountAnnotation)
}

// streakOfIndex returns the failures of an index, up to and with that of one Pod.
func streakOfIndex(failed *corev1.Pod) streak {
	counted, ignored := failuresBefore(failed)
	return streak{counted + ignored + 1, endOf(failed).Unix()}
}

// passOnFailures tells a new Pod of its index's failures. The Pod that it replaces may be nil.
func (b *batch) passOnFailures(replaced, pod *corev1.Pod) {
	var counted, ignored int
	if replaced != nil {
		if counted, ignored = failuresBefore(replaced); b.isCounted(replaced) {
			counted++
		} else {
			ignored++
		}
	}
	if pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = strconv.Itoa(counted); ignored > 0 {
		pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] = strconv.Itoa(ignored)
	}
}

// findReplaceable returns the last failed Pod of each index that is to run again. It keeps its finalizer, and is
// not counted, until it is replaced, since it alone knows how often the index has failed.
func (b *batch) findReplaceable(failed []*corev1.Pod) map[int]*corev1.Pod {
	last := map[int]*corev1.Pod{}
	for _, pod := range failed {
		index, own := b.indexOf(pod), streakOfIndex(pod)
		if rival := last[index]; rival == nil || own.Failures >= streakOfIndex(rival).Failures && !endOf(pod).Before(endOf(rival)) {
			last[index] = pod
		}
	}
	for index := range last {
		if b.completed.has(index) || b.failed.has(index) {
			delete(last, index)
		}
	}
	for _, pod := range filter(b.pods, isActive) {
		delete(last, b.indexOf(pod))
	}
	return last
}

// streakAfter returns the Job's failures since its last success, once these Pods have been counted.
func (b *batch) streakAfter(ended []*corev1.Pod) streak {
	known, isKnown := streaks(b.Run)[string(b.job.UID)]
	if !isKnown {
		// The Job may have come from a snapshot, which has only its Pods to go by.
		known = known.after(filter(b.pods, func(pod *corev1.Pod) bool { return isEnded(pod) && !isTracked(pod) }))
	}
	return known.after(ended)
}

func (s streak) after(ended []*corev1.Pod) streak {
	var lastSuccess time.Time
	for _, pod := range filter(ended, hasSucceeded) {
		if s = (streak{}); endOf(pod).After(lastSuccess) {
			lastSuccess = endOf(pod)
		}
	}
	for _, pod := range ended {
		if !hasSucceeded(pod) && endOf(pod).After(lastSuccess) {
			s = streak{s.Failures + 1, max(s.Last, endOf(pod).Unix())}
		}
	}
	return s
}

// endOf returns when a Pod's containers ended, or else the nearest time that it shows.
func endOf(pod *corev1.Pod) (end time.Time) {
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, sidecarStatuses(pod)) {
		finished := ptr.Deref(container.State.Terminated, corev1.ContainerStateTerminated{}).FinishedAt
		if finished.IsZero() {
			end = time.Time{}
			break
		}
		if finished.After(end) {
			end = finished.Time
		}
	}
	var unready, deleted time.Time
	if ready := podapi.GetPodReadyCondition(pod.Status); ready != nil && ready.Status == corev1.ConditionFalse {
		unready = ready.LastTransitionTime.Time
	}
	if pod.DeletionTimestamp != nil {
		deleted = pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
	}
	return cmp.Or(end.UTC(), unready.UTC(), deleted.UTC(), pod.CreationTimestamp.UTC())
}
