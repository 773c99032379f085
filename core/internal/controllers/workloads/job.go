package workloads

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// batch is one sync of a Job.
type batch struct {
	family
	// job is a copy, whose status is stored at the end.
	job               *batchv1.Job
	pods              []*corev1.Pod
	completed, failed indexes
}

func (o orphans) jobs() loop.Controller {
	selectorOf := func(job *batchv1.Job) labels.Selector { return loop.Selector(job.Spec.Selector) }
	return loop.For("job-controller", func(r *loop.Run, old *batchv1.Job) error {
		if isForeign(old) || ending(old) != nil {
			return nil
		}
		b := &batch{family: family{r, o, old, selectorOf(old)}, job: old.DeepCopy()}
		pods, ok, err := children[*corev1.Pod](b.family, nil)
		if !ok {
			return err
		}
		b.pods = pods
		// A Pod loses its finalizer and is counted in one transaction, so none is ever left uncounted.
		stored := store.Of(r).Write(r, func(context.Context) error {
			err = b.sync()
			return loop.UpdateStatus(r, old, b.job)
		})
		return errors.Join(err, stored)
	}, onChild[*corev1.Pod](selectorOf))
}

func isForeign(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// holding returns the first of these conditions that is true of a Job, or nil.
func holding(job *batchv1.Job, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(kinds, condition.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// ending returns the condition with which a Job has finished, or nil.
func ending(job *batchv1.Job) *batchv1.JobCondition {
	return holding(job, batchv1.JobComplete, batchv1.JobFailed)
}

func (b *batch) setCondition(kind batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	condition := batchv1.JobCondition{Type: kind, Status: status, Reason: reason, Message: message, LastProbeTime: b.Now, LastTransitionTime: b.Now}
	conditions := slices.DeleteFunc(b.job.Status.Conditions, func(other batchv1.JobCondition) bool { return other.Type == kind })
	b.job.Status.Conditions = append(conditions, condition)
}

func (b *batch) isSuspended() bool { return ptr.Deref(b.job.Spec.Suspend, false) }

// verdict returns the condition that says how the Job will end, once that is decided.
func (b *batch) verdict() *batchv1.JobCondition {
	return holding(b.job, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet)
}

func (b *batch) sync() error {
	status, active := &b.job.Status, filter(b.pods, isActive)
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	status.Active, status.Ready, status.Terminating = int32(len(active)), new(count(active, podapi.IsPodReady)), new(count(b.pods, isTerminating))
	if b.verdict() == nil {
		b.noteSuspension()
	}
	if done, err := b.countEnded(); !done || err != nil {
		return err
	}
	if b.verdict() == nil {
		b.judge()
	}
	switch verdict := b.verdict(); {
	case verdict != nil && len(active) > 0:
		return b.stop(active, verdict.Type == batchv1.JobFailureTarget)
	case verdict != nil && *status.Terminating == 0:
		b.finish(*verdict)
		return nil
	case verdict != nil || b.isDeleted():
		return nil
	default:
		return b.staff(active)
	}
}

func (b *batch) noteSuspension() {
	switch wasSuspended := holding(b.job, batchv1.JobSuspended) != nil; {
	case b.isSuspended() && !wasSuspended:
		b.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		b.Normal(b.job, "Suspended", "Job suspended")
		b.job.Status.StartTime = nil
	case !b.isSuspended() && wasSuspended:
		b.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		b.Normal(b.job, "Resumed", "Job resumed")
		b.job.Status.StartTime = &b.Now
	case !b.isSuspended() && b.job.Status.StartTime == nil:
		b.job.Status.StartTime = &b.Now
	}
}

// judge decides how the Job ends, if that can be said yet.
func (b *batch) judge() {
	spec, status := b.job.Spec, b.job.Status
	fail := func(reason, message string) {
		b.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, reason, message)
	}
	succeed := func(reason, message string) {
		b.setCondition(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, reason, message)
	}
	deadline := seconds(int32(min(ptr.Deref(spec.ActiveDeadlineSeconds, 0), math.MaxInt32)))
	switch rule := b.metSuccessRule(); {
	case status.Failed > *spec.BackoffLimit || b.restarts() >= max(1, *spec.BackoffLimit):
		fail(batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case spec.ActiveDeadlineSeconds != nil && !b.isSuspended() && b.Reached(status.StartTime.Add(deadline)):
		fail(batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case spec.MaxFailedIndexes != nil && b.failed.len() > int(*spec.MaxFailedIndexes):
		fail(batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes")
	case b.failed.len() > 0 && b.failed.len()+b.completed.len() >= int(*spec.Completions):
		fail(batchv1.JobReasonFailedIndexes, "Job has failed indexes")
	case rule >= 0:
		succeed(batchv1.JobReasonSuccessPolicy, "Matched rules at index "+strconv.Itoa(rule))
	case status.Active == 0 && status.Succeeded >= ptr.Deref(spec.Completions, 1):
		succeed(batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	}
}

// restarts counts the failures that the kubelet has retried in place.
func (b *batch) restarts() (total int32) {
	for _, pod := range b.pods {
		if pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && !podapi.IsPodTerminal(pod) {
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				total += container.RestartCount
			}
		}
	}
	return total
}

func (b *batch) metSuccessRule() int {
	return slices.IndexFunc(ptr.Deref(b.job.Spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules, func(rule batchv1.SuccessPolicyRule) bool {
		if rule.SucceededIndexes == nil {
			return b.completed.len() >= int(*rule.SucceededCount)
		}
		wanted := parseIndexes(*rule.SucceededIndexes, int(*b.job.Spec.Completions))
		return wanted.len() > 0 && wanted.shared(b.completed) >= int(ptr.Deref(rule.SucceededCount, int32(wanted.len())))
	})
}

func (b *batch) finish(verdict batchv1.JobCondition) {
	if verdict.Type == batchv1.JobFailureTarget {
		b.setCondition(batchv1.JobFailed, corev1.ConditionTrue, verdict.Reason, verdict.Message)
		b.Warn(b.job, verdict.Reason, "%s", verdict.Message)
		return
	}
	b.setCondition(batchv1.JobComplete, corev1.ConditionTrue, verdict.Reason, verdict.Message)
	b.Normal(b.job, "Completed", "Job completed")
	b.job.Status.CompletionTime = &b.Now
	// The clock may have been set back.
	if start := b.job.Status.StartTime; start != nil && b.Now.Before(start) {
		b.job.Status.CompletionTime = start
	}
}

// untrackedPods takes the tracking finalizer off Pods that no Job will count.
func untrackedPods() loop.Controller {
	onJob := loop.OnChange(func(q loop.Queue, before, after *batchv1.Job) {
		if before != nil && (after == nil || after.UID != before.UID || ending(after) != nil || after.DeletionTimestamp != nil) {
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
			if owner.Kind != "Job" || job != nil && job.UID == owner.UID && (isForeign(job) || ending(job) == nil && job.DeletionTimestamp == nil) {
				return nil
			}
		}
		return r.RemoveFinalizer(pod, batchv1.JobTrackingFinalizer)
	}, onJob)
}

// expiredJobs deletes each finished Job once its time to live is over.
func expiredJobs() loop.Controller {
	return loop.For("", func(r *loop.Run, job *batchv1.Job) error {
		ended, lifetime := ending(job), job.Spec.TTLSecondsAfterFinished
		if ended == nil || lifetime == nil || job.DeletionTimestamp != nil || !r.Reached(ended.LastTransitionTime.Add(seconds(*lifetime))) {
			return nil
		}
		return r.DeleteWith(job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
	})
}
