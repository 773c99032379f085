package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func cronJobs() loop.Controller {
	// A new schedule does not make up for its own missed times before its first one comes, unless anything else
	// happens to the CronJob. So these are the CronJobs whose last change was that. A restart is something else.
	rescheduled := sets.New[types.UID]()
	onCronJob := loop.OnChange(func(_ loop.Queue, before, after *batchv1.CronJob) {
		switch {
		case before == nil:
		case after != nil && after.UID == before.UID && (after.Spec.Schedule != before.Spec.Schedule || !ptr.Equal(after.Spec.TimeZone, before.Spec.TimeZone)):
			rescheduled.Insert(before.UID)
		default:
			rescheduled.Delete(before.UID)
		}
	})
	onJob := loop.On(func(q loop.Queue, job *batchv1.Job) {
		if loop.AddController[*batchv1.CronJob](q, job) {
			rescheduled.Delete(metav1.GetControllerOfNoCopy(job).UID)
		}
	})
	return loop.For("cronjob-controller", func(r *loop.Run, old *batchv1.CronJob) error {
		cronJob := old.DeepCopy()
		jobs := filter(loop.Only[*batchv1.Job](r.Dependents(old.UID)), func(job *batchv1.Job) bool { return metav1.IsControlledBy(job, old) })
		err := trimJobs(r, cronJob, jobs)
		reviewActive(r, cronJob, jobs)
		if old.DeletionTimestamp == nil && !ptr.Deref(old.Spec.Suspend, false) {
			if times, isValid := timetableOf(r, cronJob); isValid && (!rescheduled.Has(old.UID) || r.Reached(times.after(lastWritten(old)))) {
				err = errors.Join(err, runSchedule(r, cronJob, times.due(r, cronJob)))
			}
		}
		return errors.Join(err, loop.UpdateStatus(r, old, cronJob))
	}, onJob, onCronJob)
}

func lastWritten(cronJob *batchv1.CronJob) (seconds int64) {
	for _, entry := range cronJob.ManagedFields {
		seconds = max(seconds, ptr.Deref(entry.Time, metav1.Time{}).Unix())
	}
	return seconds
}

// deactivate takes a Job off the list of active ones, and reports whether it was there.
func deactivate(cronJob *batchv1.CronJob, job types.UID) bool {
	before := len(cronJob.Status.Active)
	cronJob.Status.Active = slices.DeleteFunc(cronJob.Status.Active, func(active corev1.ObjectReference) bool { return active.UID == job })
	return len(cronJob.Status.Active) < before
}

func isListed(cronJob *batchv1.CronJob, name string) bool {
	return slices.ContainsFunc(cronJob.Status.Active, func(active corev1.ObjectReference) bool { return active.Name == name })
}

func reviewActive(r *loop.Run, cronJob *batchv1.CronJob, jobs []*batchv1.Job) {
	status := &cronJob.Status
	for _, job := range jobs {
		switch ended := ending(job); {
		case ended == nil && !isListed(cronJob, job.Name):
			r.Warn(cronJob, "UnexpectedJob", "Saw a job that the controller did not create or forgot: %s", job.Name)
		case ended != nil && deactivate(cronJob, job.UID):
			r.Normal(cronJob, "SawCompletedJob", "Saw completed job: %s, condition: %s", job.Name, ended.Type)
		}
		if done := job.Status.CompletionTime; done != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(done)) {
			status.LastSuccessfulTime = done
		}
	}
	for _, active := range slices.Clone(status.Active) {
		if loop.Get[*batchv1.Job](r, cronJob.Namespace, active.Name) == nil {
			r.Normal(cronJob, "MissingJob", "Active job went missing: %s", active.Name)
			deactivate(cronJob, active.UID)
		}
	}
}

func trimJobs(r *loop.Run, cronJob *batchv1.CronJob, jobs []*batchv1.Job) (err error) {
	started := func(job *batchv1.Job) int64 {
		if job.Status.StartTime == nil {
			return math.MaxInt64
		}
		return job.Status.StartTime.Unix()
	}
	slices.SortStableFunc(jobs, func(a, b *batchv1.Job) int { return cmp.Compare(started(a), started(b)) })
	beyond := func(limit *int32, outcome batchv1.JobConditionType) []*batchv1.Job {
		ended := filter(jobs, func(job *batchv1.Job) bool { return holding(job, outcome) != nil })
		return upTo(len(ended)-int(ptr.Deref(limit, math.MaxInt32)), ended)
	}
	spec := cronJob.Spec
	for _, job := range slices.Concat(beyond(spec.SuccessfulJobsHistoryLimit, batchv1.JobComplete), beyond(spec.FailedJobsHistoryLimit, batchv1.JobFailed)) {
		if job.DeletionTimestamp == nil {
			err = errors.Join(err, deleteJob(r, cronJob, job))
		}
	}
	return err
}

func deleteJob(r *loop.Run, cronJob *batchv1.CronJob, job *batchv1.Job) error {
	if err := r.Delete(job); err != nil {
		r.Warn(cronJob, "FailedDelete", "Deleted job: %v", err)
		return err
	}
	deactivate(cronJob, job.UID)
	r.Normal(cronJob, "SuccessfulDelete", "Deleted job %s", job.Name)
	return nil
}

func jobName(cronJob *batchv1.CronJob, due time.Time) string {
	return fmt.Sprintf("%s-%d", cronJob.Name, due.Unix()/60)
}

// runSchedule starts the Job for a time, if there is one and the concurrency policy allows it.
func runSchedule(r *loop.Run, cronJob *batchv1.CronJob, due time.Time) error {
	switch policy := cronJob.Spec.ConcurrencyPolicy; {
	case due.IsZero() || isListed(cronJob, jobName(cronJob, due)):
		return nil
	case policy == batchv1.ForbidConcurrent && len(cronJob.Status.Active) > 0:
		r.Normal(cronJob, "JobAlreadyActive", "Not starting job because prior execution is running and concurrency policy is Forbid")
		return nil
	case policy == batchv1.ReplaceConcurrent:
		for _, active := range slices.Clone(cronJob.Status.Active) {
			if job := loop.Get[*batchv1.Job](r, cronJob.Namespace, active.Name); job != nil {
				if err := deleteJob(r, cronJob, job); err != nil {
					return err
				}
			}
		}
	}
	return startJob(r, cronJob, due)
}

func startJob(r *loop.Run, cronJob *batchv1.CronJob, due time.Time) error {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cronJob.Namespace, Name: jobName(cronJob, due), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, loop.KindOf(cronJob))},
	}}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	stored, err := loop.Create(r, job)
	switch {
	case apierrors.IsAlreadyExists(err):
		if stored = loop.Get[*batchv1.Job](r, job.Namespace, job.Name); !metav1.IsControlledBy(stored, cronJob) {
			return nil
		}
	case err != nil:
		r.Warn(cronJob, "FailedCreate", "Error creating job: %v", err)
		return err
	default:
		r.Normal(cronJob, "SuccessfulCreate", "Created job %s", job.Name)
	}
	cronJob.Status.Active = append(cronJob.Status.Active, loop.Reference(stored))
	cronJob.Status.LastScheduleTime = &metav1.Time{Time: due}
	return nil
}
