package workloads

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/kubernetes/pkg/util/parsers"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// timetable is a CronJob's schedule in its time zone.
type timetable struct {
	cron.Schedule
	zone *time.Location
}

// timetableOf warns of what validation refuses today, and a CronJob from an older cluster may still have.
func timetableOf(r *loop.Run, cronJob *batchv1.CronJob) (t timetable, isValid bool) {
	spec := cronJob.Spec
	var err error
	if t.zone, err = time.LoadLocation(ptr.Deref(spec.TimeZone, "UTC")); err != nil {
		r.Warn(cronJob, "UnknownTimeZone", "invalid timeZone: %q: %s", *spec.TimeZone, err)
		return t, false
	}
	if strings.Contains(spec.Schedule, "TZ") {
		r.Warn(cronJob, "UnsupportedSchedule", "CRON_TZ or TZ used in schedule %q is not officially supported, see "+
			"https://kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/ for more details", spec.Schedule)
	}
	if t.Schedule, err = parsers.ParseCronScheduleWithPanicRecovery(spec.Schedule); err != nil {
		r.Warn(cronJob, "UnparseableSchedule", "unparseable schedule: %q : %s", spec.Schedule, err)
	}
	return t, err == nil
}

// after returns the first time after one in Unix seconds, or zero. Spans are reckoned in seconds here, since a
// jump of the clock need not fit a time.Duration.
func (t timetable) after(seconds int64) time.Time {
	return t.Next(time.Unix(seconds, 0).In(t.zone))
}

// latest returns the last time after since and up to now, or zero, and about how many there were. Like upstream
// it takes the first interval for all, and looks back over the last two only.
func (t timetable) latest(since, now int64) (last time.Time, missed int64, err error) {
	first := t.after(since)
	if first.Unix() > now {
		return last, 0, nil
	}
	interval := t.Next(first).Unix() - first.Unix()
	if first.IsZero() || interval < 1 {
		return last, 0, errors.New("time difference between two schedules is less than 1 second")
	}
	missed = (now-first.Unix())/interval + 1
	if missed == 1 {
		return first, missed, nil
	}
	for at := t.after(first.Unix() + (missed-2)*interval); !at.IsZero() && at.Unix() <= now; at = t.Next(at) {
		last = at
	}
	return last, missed, nil
}

// due returns the time for which a Job should be started now, or zero, and has the CronJob synced at the next.
func (t timetable) due(r *loop.Run, cronJob *batchv1.CronJob) time.Time {
	const tooMany = 100
	since, now := ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).Unix(), r.Now.Unix()
	from := now
	// An interval runs from the last start, and any other schedule by the calendar.
	if every, isInterval := t.Schedule.(cron.ConstantDelaySchedule); isInterval {
		from -= (now - since) % int64(every.Delay/time.Second)
	}
	if next := t.after(max(from, since)); !next.IsZero() {
		r.Reached(next)
	}
	if deadline := cronJob.Spec.StartingDeadlineSeconds; deadline != nil {
		since = max(since, now-*deadline)
	}
	last, missed, err := t.latest(since, now)
	if err != nil {
		r.Warn(cronJob, "InvalidSchedule", "invalid schedule: %s : %s", cronJob.Spec.Schedule, err)
	} else if missed > tooMany && !last.IsZero() {
		r.Warn(cronJob, "TooManyMissedTimes", "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew")
	}
	return last
}
