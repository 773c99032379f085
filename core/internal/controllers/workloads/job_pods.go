package workloads

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/storage/names"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

func isTracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func (b *batch) isIndexed() bool {
	return ptr.Deref(b.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

// indexOf returns -1 for a Pod that has none of the Job's indexes.
func (b *batch) indexOf(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil || !b.isIndexed() || index < 0 || index >= int(*b.job.Spec.Completions) {
		return -1
	}
	return index
}

// awaitsTermination reports whether a Pod that is being deleted keeps its place until it has ended.
func (b *batch) awaitsTermination() bool {
	return ptr.Deref(b.job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

// countEnded adds the Pods that have ended to the status, and reports whether it got through all of them.
func (b *batch) countEnded() (done bool, err error) {
	status := &b.job.Status
	if b.isIndexed() {
		limit := int(*b.job.Spec.Completions)
		b.completed, b.failed = parseIndexes(status.CompletedIndexes, limit), parseIndexes(ptr.Deref(status.FailedIndexes, ""), limit)
		defer func() {
			status.CompletedIndexes, status.Succeeded = b.completed.String(), int32(b.completed.len())
			if b.job.Spec.BackoffLimitPerIndex != nil {
				status.FailedIndexes = new(b.failed.String())
			}
		}()
	}
	for _, pod := range b.pods {
		if !isTracked(pod) || isActive(pod) || isTerminating(pod) && b.awaitsTermination() {
			continue
		}
		if b.Spent(len(b.pods)) {
			return false, nil
		}
		if err := b.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer); err != nil {
			return false, err
		}
		switch index := b.indexOf(pod); {
		case pod.Status.Phase != corev1.PodSucceeded:
			b.countFailure(pod, index)
		case !b.isIndexed():
			status.Succeeded++
		case index >= 0 && !b.failed.has(index):
			b.completed = b.completed.with(index)
		}
	}
	return true, nil
}

func (b *batch) countFailure(pod *corev1.Pod, index int) {
	action, cause := b.failureAction(pod)
	if action == batchv1.PodFailurePolicyActionIgnore {
		return
	}
	b.job.Status.Failed++
	if action == batchv1.PodFailurePolicyActionFailJob && b.verdict() == nil {
		b.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonPodFailurePolicy, cause)
	}
	limit := b.job.Spec.BackoffLimitPerIndex
	if limit != nil && index >= 0 && !b.completed.has(index) && (action == batchv1.PodFailurePolicyActionFailIndex || failuresBefore(pod) >= int(*limit)) {
		b.failed = b.failed.with(index)
	}
}

func failuresBefore(pod *corev1.Pod) int {
	failures, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation])
	return failures
}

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
		for _, wanted := range rule.OnPodConditions {
			if _, condition := podapi.GetPodCondition(&pod.Status, wanted.Type); condition != nil && condition.Status == wanted.Status {
				return rule.Action, fmt.Sprintf("Pod %s/%s has condition %s %s", pod.Namespace, pod.Name, wanted.Type, matching)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

// stop deletes Pods. Unless they are to count as failures, they first lose the finalizer by which they would.
func (b *batch) stop(pods []*corev1.Pod, asFailures bool) (err error) {
	for _, pod := range pods {
		if !asFailures {
			err = b.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer)
		}
		if err == nil {
			err = b.deletePod(pod)
		}
		if err != nil || b.Spent(len(b.pods)) {
			break
		}
	}
	return err
}

// staff brings the number of active Pods to what the Job has work for.
func (b *batch) staff(active []*corev1.Pod) error {
	spec, status := b.job.Spec, b.job.Status
	wanted := int(*spec.Parallelism)
	switch {
	case b.isSuspended():
		wanted = 0
	case spec.Completions != nil:
		wanted = max(0, min(wanted, int(*spec.Completions-status.Succeeded)))
	case status.Succeeded > 0:
		// The Job is a work queue, and one success means that the queue is empty.
		wanted = len(active)
	}
	if stray := filter(active, func(pod *corev1.Pod) bool { return b.isIndexed() && b.indexOf(pod) < 0 }); len(stray) > 0 {
		return b.stop(stray, false)
	}
	if len(active) > wanted {
		return b.stop(byExpendability(active)[:len(active)-wanted], false)
	}
	if b.awaitsTermination() {
		active = append(active, filter(b.pods, isTerminating)...)
	}
	if len(active) >= wanted || spec.BackoffLimitPerIndex == nil && !b.hasBackedOff(b.pods) {
		return nil
	}
	if b.isIndexed() {
		return b.startIndexes(wanted-len(active), active)
	}
	for range wanted - len(active) {
		if err := b.start(b.newPod(&spec.Template)); err != nil || b.Spent(len(b.pods)) {
			return err
		}
	}
	return nil
}

func (b *batch) start(pod *corev1.Pod) error {
	pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	err := b.createPod(pod)
	if err == nil {
		b.job.Status.Active++
	}
	return err
}

// hasBackedOff reports whether the wait after these Pods' failures is over. It doubles with each since the last success.
func (b *batch) hasBackedOff(pods []*corev1.Pod) bool {
	const first, longest = 10 * time.Second, 10 * time.Minute
	var lastSuccess, lastFailure time.Time
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodSucceeded && endOf(pod).After(lastSuccess) {
			lastSuccess = endOf(pod)
		}
	}
	var wait time.Duration
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil && !endOf(pod).Before(lastSuccess) {
			if wait = min(max(first, 2*wait), longest); endOf(pod).After(lastFailure) {
				lastFailure = endOf(pod)
			}
		}
	}
	return b.Reached(lastFailure.Add(wait))
}

func endOf(pod *corev1.Pod) time.Time {
	end := pod.CreationTimestamp.Time
	for _, container := range pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && ended.FinishedAt.After(end) {
			end = ended.FinishedAt.Time
		}
	}
	return end
}

// startIndexes starts Pods for the lowest indexes that are neither done nor taken.
func (b *batch) startIndexes(missing int, active []*corev1.Pod) error {
	taken, earlier := map[int]bool{}, map[int][]*corev1.Pod{}
	for _, pod := range active {
		taken[b.indexOf(pod)] = true
	}
	for _, pod := range b.pods {
		if pod.Status.Phase == corev1.PodFailed {
			earlier[b.indexOf(pod)] = append(earlier[b.indexOf(pod)], pod)
		}
	}
	for index := 0; missing > 0 && index < int(*b.job.Spec.Completions); index++ {
		if taken[index] || b.completed.has(index) || b.failed.has(index) {
			continue
		}
		missing--
		pod := b.indexedPod(index)
		if b.job.Spec.BackoffLimitPerIndex != nil {
			if !b.hasBackedOff(earlier[index]) {
				continue
			}
			pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = strconv.Itoa(b.failuresAfter(earlier[index]))
		}
		if err := b.start(pod); err != nil || b.Spent(len(b.pods)) {
			return err
		}
	}
	return nil
}

func (b *batch) failuresAfter(failed []*corev1.Pod) (total int) {
	for _, pod := range failed {
		failures := failuresBefore(pod)
		if action, _ := b.failureAction(pod); action != batchv1.PodFailurePolicyActionIgnore {
			failures++
		}
		total = max(total, failures)
	}
	return total
}

func (b *batch) indexedPod(index int) *corev1.Pod {
	const variable, key = "JOB_COMPLETION_INDEX", batchv1.JobCompletionIndexAnnotation
	pod, number := b.newPod(&b.job.Spec.Template), strconv.Itoa(index)
	suffix := "-" + number + "-"
	pod.GenerateName = b.job.Name[:min(len(b.job.Name), names.MaxGeneratedNameLength-len(suffix))] + suffix
	pod.Labels[key], pod.Annotations[key], pod.Spec.Hostname = number, number, b.job.Name+"-"+number
	for container := range podapi.ContainerIter(&pod.Spec, podapi.InitContainers|podapi.Containers) {
		if !slices.ContainsFunc(container.Env, func(other corev1.EnvVar) bool { return other.Name == variable }) {
			source := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + key + "']"}}
			container.Env = append(container.Env, corev1.EnvVar{Name: variable, ValueFrom: source})
		}
	}
	return pod
}
