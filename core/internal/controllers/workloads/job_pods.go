package workloads

import (
	"cmp"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/storage/names"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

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

// stop deletes active Pods. One that cannot be deleted does not spare the others.
func (b *batch) stop(pods []*corev1.Pod) (err error) {
	for _, pod := range upTo(mostDeletions, pods) {
		if b.Spent(len(b.pods)) {
			break
		}
		err = cmp.Or(err, b.cutShort(pod))
	}
	return err
}

// cutShort deletes a Pod and is done with it at once, so that how it then ends makes no difference. It counts as
// a failure only if the Job has failed.
func (b *batch) cutShort(pod *corev1.Pod) error {
	status, verdict := &b.job.Status, b.verdict()
	if verdict == nil {
		if err := b.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer); err != nil {
			return err
		}
	}
	if err := b.deletePod(pod); err != nil {
		return err
	}
	status.Active, *status.Terminating, *status.Ready = status.Active-1, *status.Terminating+1, *status.Ready-int32(oneIf(podapi.IsPodReady(pod)))
	if verdict == nil {
		return nil
	}
	err := b.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer)
	if err == nil && verdict.Type == batchv1.JobFailureTarget && b.isNews(pod) && b.isCounted(pod) {
		status.Failed++
	}
	return err
}

// surplus returns the active Pods that must go: those with no index or with another's, and any more than are wanted.
func (b *batch) surplus(active []*corev1.Pod, wanted int) (extra []*corev1.Pod) {
	if !b.isIndexed() && len(active) <= wanted {
		return nil
	}
	taken := map[int]bool{-1: true}
	for _, pod := range slices.Backward(byExpendability(active, equalWorth, youngerFirst)) {
		if index := b.indexOf(pod); wanted == 0 || b.isIndexed() && taken[index] {
			extra = append(extra, pod)
		} else {
			taken[index], wanted = true, wanted-1
		}
	}
	slices.Reverse(extra)
	return extra
}

// staff brings the number of active Pods to what the Job has work for.
func (b *batch) staff(active []*corev1.Pod) error {
	spec := b.job.Spec
	wanted := int(*spec.Parallelism)
	switch {
	case b.isSuspended():
		wanted = 0
	case spec.Completions != nil:
		wanted = max(0, min(wanted, int(*spec.Completions-b.successes)))
	case b.successes > 0:
		// The Job is a work queue, and one success means that the queue is empty.
		wanted = len(active)
	}
	if extra := b.surplus(active, wanted); len(extra) > 0 {
		return b.stop(extra)
	}
	if b.awaitsTermination() {
		active = append(active, filter(b.pods, isTerminating)...)
	}
	if len(active) >= wanted || spec.BackoffLimitPerIndex == nil && !b.hasBackedOff(b.streak) {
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

func (b *batch) hasBackedOff(s streak) bool { return b.Reached(s.end(firstBackOff, longestBackOff)) }

func (b *batch) start(pod *corev1.Pod) error {
	if !isTracked(pod) {
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
	err := b.createPod(pod)
	if err == nil {
		b.job.Status.Active++
	}
	return err
}

// startIndexes starts Pods for the lowest indexes that are neither done nor taken.
func (b *batch) startIndexes(missing int, active []*corev1.Pod) error {
	taken := map[int]bool{}
	for _, pod := range active {
		taken[b.indexOf(pod)] = true
	}
	for index := 0; missing > 0 && index < int(*b.job.Spec.Completions); index++ {
		if taken[index] || b.completed.has(index) || b.failed.has(index) {
			continue
		}
		missing--
		pod := b.indexedPod(index)
		if b.job.Spec.BackoffLimitPerIndex != nil {
			replaced := b.replaceable[index]
			if replaced != nil && !b.hasBackedOff(streakOfIndex(replaced)) {
				continue
			}
			b.passOnFailures(replaced, pod)
		}
		if err := b.start(pod); err != nil || b.Spent(len(b.pods)) {
			return err
		}
	}
	return nil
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
