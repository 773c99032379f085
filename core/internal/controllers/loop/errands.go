package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubepen/kubepen/core/internal/store"
)

// The loop waits this long for a webhook, which keeps the order of its work when webhooks are quick. Then it does
// other work until the answer has come.
const patience = 250 * time.Millisecond

// errand is a sync, or one of its Events, that needs a webhook. A batch cannot give up the writer's turn, so it gets
// a transaction of its own, which the loop notices only once it is committed.
type errand struct {
	*store.Errand
	item item
	// event is nil for the sync itself.
	event *corev1.Event
	// sender is the user whom the sync left in its Client.
	sender  user.Info
	wokenBy int64
}

func (l *Loop) addErrand(of *Run, event *corev1.Event) {
	l.errands = append(l.errands, &errand{l.store.NewErrand(patience, l.Wake), item{of.position, of.key}, event, of.Client.User, of.wokenBy})
}

func (l *Loop) hasErrand(of item) bool {
	return slices.ContainsFunc(l.errands, func(e *errand) bool { return e.item == of && e.event == nil })
}

// nextErrand returns the oldest errand that is not waiting for an answer, or nil.
func (l *Loop) nextErrand() *errand {
	if i := slices.IndexFunc(l.errands, func(e *errand) bool { return !e.IsWaiting() }); i >= 0 {
		return l.errands[i]
	}
	return nil
}

// IsWaiting reports whether some of the work waits for a webhook's answer.
func (l *Loop) IsWaiting() bool { return len(l.errands) > 0 }

func (l *Loop) runErrand(ctx context.Context, e *errand) error {
	var run *Run
	var failure error
	hadProgressed := l.work.refused.progressed
	err := e.Try(ctx, func(ctx context.Context) error {
		if err := l.catchUpTo(ctx); err != nil {
			return err
		}
		if run = newRun(ctx, l, e.item, e.wokenBy); e.event != nil {
			run.Client.User = e.sender
			l.events.record(run, e.event.DeepCopy())
		} else if failure = run.guarded(); failure != nil {
			run.explain(failure)
		}
		return nil
	})
	switch {
	case errors.Is(err, store.ErrUnanswered):
		return nil
	case apierrors.IsTimeout(err) && ctx.Err() == nil:
		failure = err
	case err != nil:
		return err
	}
	l.errands = slices.DeleteFunc(l.errands, func(other *errand) bool { return other == e })
	if e.event != nil {
		return nil
	}
	if err == nil {
		for _, event := range run.events {
			l.addErrand(run, event)
		}
	}
	if err := l.noticeCommits(); err != nil {
		return err
	}
	tries := l.work.tries[e.item]
	if l.finish(e.item, failure); failure != nil {
		l.work.backOff(e.item, tries, l.store.Clock.Now())
		// What the sync or its webhook wrote is no reason to try again.
		l.work.refused.progressed = hadProgressed
	}
	return nil
}
