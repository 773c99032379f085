package kinds

import (
	"context"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	jobapi "k8s.io/kubernetes/pkg/api/job"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/batch/validation"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var jobStrategy = verbs.StrategyFuncs[*batch.Job]{
	Dependents: rest.OrphanDependents,
	Ignores:    ignoresStatus,
	Options:    gateOption(features.WorkloadWithJob),
	OnCreate: func(_ context.Context, job *batch.Job) {
		job.Generation, job.Status = 1, batch.JobStatus{}
		if !ptr.Deref(job.Spec.ManualSelector, false) {
			selectOwnPods(job)
		}
		jobapi.DropDisabledFields(&job.Spec, nil)
		podapi.DropDisabledTemplateFields(&job.Spec.Template, nil)
	},
	OnUpdate: func(_ context.Context, job, old *batch.Job) {
		job.Status = old.Status
		jobapi.DropDisabledFields(&job.Spec, &old.Spec)
		podapi.DropDisabledTemplateFields(&job.Spec.Template, &old.Spec.Template)
		countChange(job, job.Spec, old.Spec)
	},
	Check: func(_ context.Context, job *batch.Job) field.ErrorList {
		return validation.ValidateJobCreate(job, validation.JobValidationOptions{
			PodValidationOptions:  podapi.GetValidationOptionsFromPodTemplate(&job.Spec.Template, nil),
			RequirePrefixedLabels: true,
		})
	},
	CheckUpdate: func(_ context.Context, job, old *batch.Job) field.ErrorList {
		isPaused := ptr.Deref(old.Spec.Suspend, false) && old.Status.Active == 0 &&
			(old.Status.StartTime == nil || validation.IsConditionTrue(old.Status.Conditions, batch.JobSuspended))
		oldLabels := labels.Set(old.Spec.Template.Labels)
		return validation.ValidateJobUpdate(job, old, validation.JobValidationOptions{
			PodValidationOptions:             podapi.GetValidationOptionsFromPodTemplate(&job.Spec.Template, &old.Spec.Template),
			RequirePrefixedLabels:            oldLabels.Has(batch.JobNameLabel) && oldLabels.Has(batch.ControllerUidLabel),
			AllowMutablePodResources:         isPaused,
			AllowMutableSchedulingDirectives: isPaused,
		})
	},
	Warn: func(ctx context.Context, job, old *batch.Job) []string {
		switch path := field.NewPath("spec"); {
		case old == nil:
			return append(warnOfName(job.Name, podNames), jobapi.WarningsForJobSpec(ctx, path, &job.Spec, nil)...)
		case job.Generation != old.Generation:
			return jobapi.WarningsForJobSpec(ctx, path, &job.Spec, &old.Spec)
		}
		return nil
	},
}

// selectOwnPods adds the labels that tie Pods to this Job. What the user set is kept, for validation to judge.
func selectOwnPods(job *batch.Job) {
	name, uid := job.Name, string(job.UID)
	// The labels are set in place: defaulting has given a Job without labels its template's very map, so it gets them too.
	for key, value := range (labels.Set{batch.JobNameLabel: name, batch.LegacyJobNameLabel: name, batch.ControllerUidLabel: uid, batch.LegacyControllerUidLabel: uid}) {
		if template := &job.Spec.Template; !metav1.HasLabel(template.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
		}
	}
	selector := ptr.Deref(job.Spec.Selector, metav1.LabelSelector{})
	selector.MatchLabels = labels.Merge(labels.Set{batch.ControllerUidLabel: uid}, selector.MatchLabels)
	job.Spec.Selector = &selector
}

var jobStatus = jobStrategy.Subresource(verbs.StrategyFuncs[*batch.Job]{
	Ignores:  ignoresSpec,
	OnUpdate: func(_ context.Context, job, old *batch.Job) { job.Spec = old.Spec },
	CheckUpdate: func(_ context.Context, job, old *batch.Job) field.ErrorList {
		return validation.ValidateJobUpdateStatus(job, old, jobStatusChecks(job, old))
	},
})

// jobStatusChecks turns on each rule only if the update touches what the rule is about.
func jobStatusChecks(job, old *batch.Job) validation.JobStatusValidationOptions {
	is, was := job.Status, old.Status
	differ := func(a, b any) bool { return !equality.Semantic.DeepEqual(a, b) }
	flipped := func(condition batch.JobConditionType) bool {
		return validation.IsConditionTrue(is.Conditions, condition) != validation.IsConditionTrue(was.Conditions, condition)
	}
	var (
		finished, complete, failed = validation.IsJobFinished(job) != validation.IsJobFinished(old), flipped(batch.JobComplete), flipped(batch.JobFailed)
		doneIndexes, failedIndexes = is.CompletedIndexes != was.CompletedIndexes, differ(is.FailedIndexes, was.FailedIndexes)
		startTime, completionTime  = differ(is.StartTime, was.StartTime), differ(is.CompletionTime, was.CompletionTime)
		active                     = is.Active != was.Active

		isElastic  = ptr.Deref(job.Spec.CompletionMode, "") == batch.IndexedCompletion && ptr.Equal(job.Spec.Completions, job.Spec.Parallelism)
		neverRuns  = ptr.Deref(job.Spec.Suspend, false) && ptr.Deref(job.Spec.Completions, 1) == 0
		isResuming = flipped(batch.JobSuspended) && validation.IsConditionFalse(is.Conditions, batch.JobSuspended)
	)
	return validation.JobStatusValidationOptions{
		RejectDecreasingFailedCounter:    true,
		RejectDisablingTerminalCondition: true,
		RejectMutatingCompletionTime:     true,
		RejectDecreasingSucceededCounter: !isElastic,

		RejectInvalidCompletedIndexes:                doneIndexes,
		RejectCompletedIndexesForNonIndexedJob:       doneIndexes,
		RejectInvalidFailedIndexes:                   failedIndexes,
		RejectFailedIndexesForNoBackoffLimitPerIndex: failedIndexes,
		RejectFailedIndexesOverlappingCompleted:      failedIndexes || doneIndexes,

		RejectFinishedJobWithActivePods:              finished || active,
		RejectFinishedJobWithTerminatingPods:         finished || differ(is.Terminating, was.Terminating),
		RejectFinishedJobWithUncountedTerminatedPods: finished || differ(is.UncountedTerminatedPods, was.UncountedTerminatedPods),
		RejectFinishedJobWithoutStartTime:            (finished || startTime) && !neverRuns,
		RejectMoreReadyThanActivePods:                active || differ(is.Ready, was.Ready),

		RejectFailedJobWithoutFailureTarget:         failed || failedIndexes,
		RejectCompleteJobWithFailedCondition:        complete || failed,
		RejectCompleteJobWithFailureTargetCondition: complete || flipped(batch.JobFailureTarget),
		RejectCompleteJobWithoutSuccessCriteriaMet:  complete || flipped(batch.JobSuccessCriteriaMet),
		RejectCompleteJobWithoutCompletionTime:      complete || completionTime,
		RejectNotCompleteJobWithCompletionTime:      complete || completionTime,

		RejectCompletionTimeBeforeStartTime:    startTime || completionTime,
		RejectStartTimeUpdateForUnsuspendedJob: startTime && !isResuming,
	}
}

func jobHooks(k *kind) {
	k.storage.Fields = selectable(func(job *batchv1.Job) fields.Set {
		return fields.Set{"status.successful": strconv.Itoa(int(job.Status.Succeeded))}
	})
	k.storage.CheckDelete = func(ctx context.Context, _ string, options *metav1.DeleteOptions) error {
		if options.PropagationPolicy == nil && options.OrphanDependents == nil { //nolint:staticcheck // Deprecated, but still served.
			warning.AddWarning(ctx, "", "child pods are preserved by default when jobs are deleted; "+
				"set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning")
		}
		return nil
	}
}
