// Package loop runs a cluster's controllers: it turns changes and the clock into a queue, and works the queue
// off in short transactions.
//
// Controllers run one at a time, in an order that depends only on the cluster's history. Each sees the latest
// objects, so none needs a cache or can meet a conflict. All that a loop remembers comes from the objects,
// so a new loop carries on wherever the last one was cut off.
package loop

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/store"
)

// A transaction ends after this many changes or syncs, so that requests get their turn. These are counts and
// not times because generated ids depend on where transactions end.
const batchChanges, batchSyncs = 16, 256

// Controller keeps one kind of promise.
type Controller struct {
	// Component is the source of its Events.
	Component string
	// Manager is its field manager, if that is not kube-controller-manager.
	Manager string

	// Notices are told of every change, and at the start of every object. They must be quick.
	Notices []Notice
	// Sync does what a key calls for. Its writes are kept even if it returns an error, and it is then tried
	// again once something else in the cluster has changed: nothing else could make it go differently.
	Sync func(r *Run, key store.Key) error
}

// Notice queues the keys that a change concerns.
type Notice func(q Queue, change store.Change)

// Loop is a set of controllers and the work that they have left. It is for one goroutine.
type Loop struct {
	store        *store.Store
	controllers  []Controller
	subscription *store.Subscription
	// view is the content as of the last change that was noticed.
	view       store.View
	dependents Index[types.UID]
	events     recorder
	work       work
}

// New returns a loop whose controllers have noticed every object of the store. They keep up to eventLimit Events.
func New(state *store.Store, controllers []Controller, eventLimit int) (*Loop, error) {
	view := state.View()
	subscription, err := state.Subscribe(view.Revision, func(store.Change) bool { return true })
	if err != nil {
		return nil, err
	}
	l := &Loop{
		store: state, controllers: controllers, subscription: subscription, view: view,
		dependents: Index[types.UID]{}, events: newRecorder(controllers, eventLimit), work: newWork(),
	}
	for entry := range view.All() {
		l.notice(store.Change{Revision: entry.Revision, After: entry})
	}
	return l, nil
}

// Close ends the loop's subscription.
func (l *Loop) Close() { l.subscription.Close() }

// Changed receives when there is a change to notice.
func (l *Loop) Changed() <-chan struct{} { return l.subscription.Ready }

// NextDue returns the earliest time that a controller waits for, if one does.
func (l *Loop) NextDue() (time.Time, bool) { return l.work.nextDue() }

// HasWork catches up with the store and the clock, and reports whether there is anything to do now.
// After an error the loop is of no more use.
func (l *Loop) HasWork() (bool, error) {
	changes, view, err := l.subscription.Take()
	if err != nil {
		return false, err
	}
	l.advance(view, changes)
	return l.work.refill(l.store.Clock.Now()), nil
}

// Batch does some of the work in the transaction of ctx. If that is not committed, the loop is of no more use.
func (l *Loop) Batch(ctx context.Context) error {
	if _, err := l.HasWork(); err != nil {
		return err
	}
	tx := store.TxOf(ctx)
	for syncs := 0; syncs < batchSyncs && len(tx.Changes()) < batchChanges && len(l.work.queue) > 0; syncs++ {
		l.sync(ctx, l.work.pop())
	}
	return nil
}

func (l *Loop) sync(ctx context.Context, next item) {
	run := newRun(ctx, l, next)
	err := run.guarded()
	isIdle, hadProgressed := store.ViewOf(ctx).Revision == l.view.Revision, l.work.progressed
	l.catchUp(ctx)
	isRepeat := l.work.finish(next, err != nil)
	if err != nil {
		// What a failure writes is no reason to try again.
		l.work.progressed = hadProgressed
		if isRepeat && isIdle {
			return
		}
		run.explain(err)
	}
	for _, event := range run.events {
		l.events.record(run, event)
		l.catchUp(ctx)
	}
}

// catchUp notices the loop's own writes, which the subscription only gets once they are committed.
func (l *Loop) catchUp(ctx context.Context) {
	l.advance(store.ViewOf(ctx), store.TxOf(ctx).Changes())
}

func (l *Loop) advance(view store.View, changes []store.Change) {
	seen := l.view.Revision
	l.view = view
	for _, change := range changes {
		if change.Revision > seen {
			l.notice(change)
		}
	}
}

func (l *Loop) notice(change store.Change) {
	// No controller acts on Events, and upstream's garbage collector ignores them too.
	if _, isEvent := change.Latest().Object.(*corev1.Event); isEvent {
		l.events.notice(change)
		return
	}
	l.work.progressed = true
	l.dependents.Update(change, ownerUIDs)
	for i := range l.controllers {
		for _, notice := range l.controllers[i].Notices {
			notice(Queue{l, i}, change)
		}
	}
}

func ownerUIDs(entry *store.Entry) (uids []types.UID) {
	for _, owner := range entry.Object.GetOwnerReferences() {
		uids = append(uids, owner.UID)
	}
	return uids
}

// guarded takes back the writes of a sync that panics. In a browser the panic would end the whole cluster.
func (r *Run) guarded() (err error) {
	undo := store.TxOf(r).Savepoint()
	defer func() {
		if cause := recover(); cause != nil {
			undo()
			r.events, err = nil, fmt.Errorf("a fault in Kubepen: %v", cause)
		}
	}()
	return r.controller().Sync(r, r.key)
}
