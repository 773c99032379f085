package workloads

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/util/parsers"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func cronJobs() loop.Controller {
	onJob := loop.On(func(q loop.Queue, job *batchv1.Job) { loop.AddController[*batchv1.CronJob](q, job) })
	return loop.For("cronjob-controller", func(r *loop.Run, old *batchv1.CronJob) error {
		cronJob := old.DeepCopy()
		jobs := filter(loop.Only[*batchv1.Job](r.Dependents(old.UID)), func(job *batchv1.Job) bool { return metav1.IsControlledBy(job, old) })
		reviewActive(r, cronJob, jobs)
		err := trimJobs(r, cronJob, jobs)
		if err == nil && old.DeletionTimestamp == nil && !ptr.Deref(old.Spec.Suspend, false) {
			err = runSchedule(r, cronJob)
		}
		return errors.Join(err, loop.UpdateStatus(r, old, cronJob))
	}, onJob)
}

func reviewActive(r *loop.Run, cronJob *batchv1.CronJob, jobs []*batchv1.Job) {
	status := &cronJob.Status
	status.Active = slices.DeleteFunc(status.Active, func(active corev1.ObjectReference) bool {
		switch job := loop.Get[*batchv1.Job](r, cronJob.Namespace, active.Name); {
		case job == nil || job.UID != active.UID:
			r.Normal(cronJob, "MissingJob", "Active job went missing: %s", active.Name)
		case ending(job) != nil:
			r.Normal(cronJob, "SawCompletedJob", "Saw completed job: %s, condition: %s", job.Name, ending(job).Type)
		default:
			return false
		}
		return true
	})
	for _, job := range jobs {
		if done := job.Status.CompletionTime; done != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(done)) {
			status.LastSuccessfulTime = done
		}
	}
}

func trimJobs(r *loop.Run, cronJob *batchv1.CronJob, jobs []*batchv1.Job) error {
	slices.SortStableFunc(jobs, func(a, b *batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	beyond := func(limit *int32, outcome batchv1.JobConditionType) []*batchv1.Job {
		ended := filter(jobs, func(job *batchv1.Job) bool { return holding(job, outcome) != nil && job.DeletionTimestamp == nil })
		return ended[:max(0, len(ended)-int(ptr.Deref(limit, math.MaxInt32)))]
	}
	spec := cronJob.Spec
	for _, job := range slices.Concat(beyond(spec.SuccessfulJobsHistoryLimit, batchv1.JobComplete), beyond(spec.FailedJobsHistoryLimit, batchv1.JobFailed)) {
		if err := deleteJob(r, cronJob, job); err != nil {
			return err
		}
	}
	return nil
}

func deleteJob(r *loop.Run, cronJob *batchv1.CronJob, job *batchv1.Job) error {
	err := r.Delete(job)
	if err == nil {
		r.Normal(cronJob, "SuccessfulDelete", "Deleted job %s", job.Name)
	}
	return err
}

// runSchedule starts a Job for the latest time that has come, however many were missed, and waits for the next.
func runSchedule(r *loop.Run, cronJob *batchv1.CronJob) error {
	spec, status := cronJob.Spec, &cronJob.Status
	zone, err := time.LoadLocation(ptr.Deref(spec.TimeZone, "UTC"))
	if err != nil {
		return err
	}
	schedule, err := parsers.ParseCronScheduleWithPanicRecovery(spec.Schedule)
	if err != nil {
		return err
	}
	// No clock is set before 1970, and a span from much earlier would not fit a time.Duration.
	since := time.Unix(max(0, ptr.Deref(status.LastScheduleTime, cronJob.CreationTimestamp).Unix()), 0).In(zone)
	due, next := around(schedule, since, r.Now.In(zone))
	if !next.IsZero() {
		r.Reached(next)
	}
	switch {
	case due.IsZero() || spec.StartingDeadlineSeconds != nil && r.Now.Unix()-due.Unix() > *spec.StartingDeadlineSeconds:
		return nil
	case spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(status.Active) > 0:
		r.Normal(cronJob, "JobAlreadyActive", "Not starting job because prior execution is running and concurrency policy is Forbid")
		return nil
	case spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent:
		for _, active := range status.Active {
			if err := deleteJob(r, cronJob, loop.Get[*batchv1.Job](r, cronJob.Namespace, active.Name)); err != nil {
				return err
			}
		}
		status.Active = nil
	}
	return startJob(r, cronJob, due)
}

// around returns a schedule's last time after since and up to now, and its first after now. Either may be zero.
func around(schedule cron.Schedule, since, now time.Time) (last, next time.Time) {
	if every, isInterval := schedule.(cron.ConstantDelaySchedule); isInterval {
		if passed := now.Sub(since).Truncate(every.Delay); passed > 0 {
			return since.Add(passed), since.Add(passed + every.Delay)
		}
		return last, since.Add(every.Delay)
	}
	// Looking back ever further finds it without a walk through all the times that a jump of the clock has passed.
	for from := now; last.IsZero() && from.After(since); {
		if from = from.Add(-now.Sub(from) - time.Minute); from.Before(since) {
			from = since
		}
		for at := schedule.Next(from); !at.IsZero() && !at.After(now); at = schedule.Next(at) {
			last = at
		}
	}
	return last, schedule.Next(now)
}

func startJob(r *loop.Run, cronJob *batchv1.CronJob, due time.Time) error {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cronJob.Namespace, Name: fmt.Sprintf("%s-%d", cronJob.Name, due.Unix()/60), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, loop.KindOf(cronJob))},
	}}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	switch stored, err := loop.Create(r, job); {
	case apierrors.IsAlreadyExists(err):
	case err != nil:
		r.Warn(cronJob, "FailedCreate", "Error creating job: %v", err)
		return err
	default:
		r.Normal(cronJob, "SuccessfulCreate", "Created job %s", job.Name)
		cronJob.Status.Active = append(cronJob.Status.Active, loop.Reference(stored))
	}
	cronJob.Status.LastScheduleTime = &metav1.Time{Time: due}
	return nil
}
