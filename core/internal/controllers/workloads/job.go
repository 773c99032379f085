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
	job  *batchv1.Job
	pods []*corev1.Pod

	// The rest takes in the Pods that have ended and are yet to be counted.
	successes, failures int32
	completed, failed   indexes
	streak              streak
	// replaceable is by index.
	replaceable map[int]*corev1.Pod
}

func (o orphans) jobs() loop.Controller {
	selectorOf := func(job *batchv1.Job) labels.Selector { return loop.Selector(job.Spec.Selector) }
	return loop.For("job-controller", func(r *loop.Run, old *batchv1.Job) error {
		if isForeign(old) || ending(old) != nil {
			return nil
		}
		b := &batch{family: family{r, o, old, selectorOf(old)}, job: old.DeepCopy()}
		pods, ok, err := children(b.family, claim[*corev1.Pod]{})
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
	conditions := b.job.Status.Conditions
	if i := slices.IndexFunc(conditions, func(other batchv1.JobCondition) bool { return other.Type == kind }); i >= 0 {
		conditions[i] = condition
	} else {
		b.job.Status.Conditions = append(conditions, condition)
	}
}

func (b *batch) isSuspended() bool { return ptr.Deref(b.job.Spec.Suspend, false) }

// verdict returns the condition that says how the Job will end, once that is decided.
func (b *batch) verdict() *batchv1.JobCondition {
	return holding(b.job, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet)
}

func (b *batch) sync() error {
	status, active := &b.job.Status, filter(b.pods, isActive)
	b.countUncounted()
	status.Active, status.Ready, status.Terminating = int32(len(active)), new(count(active, podapi.IsPodReady)), new(count(b.pods, isTerminating))
	if status.StartTime == nil && !b.isSuspended() {
		status.StartTime = &b.Now
	}
	if b.tally(); b.verdict() == nil {
		b.judge()
	}
	verdict := b.verdict()
	if verdict != nil {
		if err := b.stop(active); err != nil || status.Active > 0 {
			return err
		}
		b.pods = slices.DeleteFunc(b.pods, isActive)
	}
	switch done, err := b.countEnded(); {
	case !done || err != nil:
		return err
	case verdict != nil && *status.Terminating == 0:
		b.finish(*verdict)
		return forgetStreak(b.Run, string(b.job.UID))
	case verdict != nil || b.isDeleted():
		return nil
	default:
		defer b.noteSuspension()
		return b.staff(active)
	}
}

func (b *batch) noteSuspension() {
	switch wasSuspended := holding(b.job, batchv1.JobSuspended) != nil; {
	case b.hasCompleted():
	case b.isSuspended() && !wasSuspended:
		b.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		b.Normal(b.job, "Suspended", "Job suspended")
		b.job.Status.StartTime = nil
	case !b.isSuspended() && wasSuspended:
		b.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		b.Normal(b.job, "Resumed", "Job resumed")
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
	for _, pod := range filter(b.pods, b.hasFailed) {
		if action, cause := b.failureAction(pod); action == batchv1.PodFailurePolicyActionFailJob {
			fail(batchv1.JobReasonPodFailurePolicy, cause)
			return
		}
	}
	deadline := seconds(int32(min(ptr.Deref(spec.ActiveDeadlineSeconds, 0), math.MaxInt32)))
	switch rule := b.metSuccessRule(); {
	case b.failures > *spec.BackoffLimit || b.restarts() >= max(1, *spec.BackoffLimit):
		fail(batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case spec.ActiveDeadlineSeconds != nil && !b.isSuspended() && b.Reached(status.StartTime.Add(deadline)):
		fail(batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case spec.MaxFailedIndexes != nil && b.failed.len() > int(*spec.MaxFailedIndexes):
		fail(batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes")
	case b.failed.len() > 0 && b.failed.len()+b.completed.len() >= int(*spec.Completions):
		fail(batchv1.JobReasonFailedIndexes, "Job has failed indexes")
	case rule >= 0:
		succeed(batchv1.JobReasonSuccessPolicy, "Matched rules at index "+strconv.Itoa(rule))
	case b.hasCompleted():
		succeed(batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	}
}

func (b *batch) hasCompleted() bool {
	return b.job.Status.Active == 0 && b.successes >= ptr.Deref(b.job.Spec.Completions, 1)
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
	if wanted := b.job.Spec.Completions; wanted != nil && b.job.Status.Succeeded > *wanted {
		b.Warn(b.job, "TooManySucceededPods", "Too many succeeded pods running after completion count reached")
	}
	b.Normal(b.job, "Completed", "Job completed")
	b.job.Status.CompletionTime = &b.Now
	// The clock may have been set back.
	if start := b.job.Status.StartTime; start != nil && b.Now.Before(start) {
		b.job.Status.CompletionTime = start
	}
}

// expiredJobs deletes each finished Job once its time to live is over.
func expiredJobs() loop.Controller {
	return loop.For("", func(r *loop.Run, job *batchv1.Job) error {
		ended, lifetime := ending(job), job.Spec.TTLSecondsAfterFinished
		if ended == nil || ended.LastTransitionTime.IsZero() || lifetime == nil || job.DeletionTimestamp != nil || !r.Reached(ended.LastTransitionTime.Add(seconds(*lifetime))) {
			return nil
		}
		return r.DeleteWith(job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
	})
}
