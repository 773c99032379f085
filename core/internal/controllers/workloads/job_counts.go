package workloads

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func isTracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

// isNews reports whether a Pod has yet to be counted, and will count.
func (b *batch) isNews(pod *corev1.Pod) bool {
	return isTracked(pod) && (!b.isIndexed() || b.indexOf(pod) >= 0)
}

// countUncounted finishes the counting of a Job that comes from a real cluster. A listed Pod that still has its
// finalizer is counted when it loses it.
func (b *batch) countUncounted() {
	status := &b.job.Status
	isReleased := func(uid types.UID) bool {
		return !slices.ContainsFunc(b.pods, func(pod *corev1.Pod) bool { return pod.UID == uid && isTracked(pod) })
	}
	if listed := status.UncountedTerminatedPods; listed != nil {
		status.Succeeded, status.Failed = status.Succeeded+count(listed.Succeeded, isReleased), status.Failed+count(listed.Failed, isReleased)
	}
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
}

// tally adds the Pods that have ended to the totals of the status, without changing its counts.
func (b *batch) tally() {
	spec, status := b.job.Spec, &b.job.Status
	news := filter(b.pods, b.isNews)
	succeeded, failed := filter(news, hasSucceeded), filter(news, b.hasFailed)
	b.successes, b.failures = status.Succeeded+int32(len(succeeded)), status.Failed+count(failed, b.isCounted)
	if b.streak = b.streakAfter(slices.Concat(succeeded, failed)); !b.isIndexed() {
		return
	}
	b.completed, b.failed = parseIndexes(status.CompletedIndexes, int(*spec.Completions)), parseIndexes(ptr.Deref(status.FailedIndexes, ""), int(*spec.Completions))
	for _, pod := range succeeded {
		if index := b.indexOf(pod); !b.failed.has(index) {
			b.completed = b.completed.with(index)
		}
	}
	b.successes = int32(b.completed.len())
	if status.CompletedIndexes, status.Succeeded = b.completed.String(), b.successes; spec.BackoffLimitPerIndex == nil {
		return
	}
	for _, pod := range filter(failed, b.failsIndex) {
		if index := b.indexOf(pod); !b.completed.has(index) {
			b.failed = b.failed.with(index)
		}
	}
	status.FailedIndexes, b.replaceable = new(b.failed.String()), b.findReplaceable(failed)
}

// countEnded moves the Pods that have ended into the status, and reports whether it got through all of them.
// Once the Job has a verdict that is every Pod, and one that a failure finds terminating has failed too.
func (b *batch) countEnded() (done bool, err error) {
	status, verdict := &b.job.Status, b.verdict()
	// No replacement can be made in a namespace that is being deleted, which would wait for the Pod for ever.
	namespace := loop.Get[*corev1.Namespace](b, "", b.job.Namespace)
	isClosing := verdict != nil || b.isDeleted() || namespace == nil || namespace.DeletionTimestamp != nil
	due := filter(b.pods, func(pod *corev1.Pod) bool {
		return isTracked(pod) && (verdict != nil || b.isDeleted() || hasSucceeded(pod) || b.hasFailed(pod) && (isClosing || b.replaceable[b.indexOf(pod)] != pod))
	})
	var counted []*corev1.Pod
	for _, pod := range due {
		if b.Spent(len(b.pods)) {
			break
		}
		if err = b.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer); err != nil {
			break
		}
		counted = append(counted, pod)
	}
	news := filter(counted, b.isNews)
	if !b.isIndexed() {
		status.Succeeded += count(news, hasSucceeded)
	}
	status.Failed += count(news, func(pod *corev1.Pod) bool {
		return !hasSucceeded(pod) && (b.hasFailed(pod) || verdict != nil && verdict.Type == batchv1.JobFailureTarget) && b.isCounted(pod)
	})
	if err == nil && verdict == nil && len(news) > 0 && b.job.Spec.BackoffLimitPerIndex == nil {
		err = keepStreak(b.Run, string(b.job.UID), b.streakAfter(news))
	}
	return len(counted) == len(due), err
}

// untrackedPods takes the tracking finalizer off Pods that no Job will count.
func untrackedPods() loop.Controller {
	onJob := loop.OnChange(func(q loop.Queue, before, after *batchv1.Job) {
		if before != nil && (after == nil || after.UID != before.UID || ending(after) != nil) {
			for _, pod := range filter(loop.Only[*corev1.Pod](q.Dependents(before.UID)), isTracked) {
				q.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
			}
		}
	})
	return loop.For("", func(r *loop.Run, pod *corev1.Pod) error {
		if !isTracked(pod) {
			return nil
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			job := loop.Get[*batchv1.Job](r, pod.Namespace, owner.Name)
			if owner.Kind != "Job" || owner.APIVersion != batchv1.SchemeGroupVersion.String() || job != nil && job.UID == owner.UID && (isForeign(job) || ending(job) == nil) {
				return nil
			}
		}
		return r.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer)
	}, onJob)
}
