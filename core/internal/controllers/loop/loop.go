// Package loop runs a cluster's controllers: it turns changes and the clock into a queue, and works the queue
// off in short transactions.
//
// Controllers run one at a time, in an order that depends only on the cluster's history. Each sees the latest
// objects, so none needs a cache or can meet a conflict. All that a loop remembers comes from the store,
// so a new loop carries on wherever the last one was cut off.
package loop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubepen/kubepen/core/internal/control"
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
	// User is who admission sees behind its writes. If it is nil, that is system:kube-controller-manager.
	// A sync may put another in its Client, who then sends its Events too.
	User user.Info

	// Notices are told of every change, and at the start of every object. They must be quick.
	Notices []Notice
	// Woken, if it is set, takes the keys that something outside the store has asked to have synced.
	Woken func() []store.Key
	// Sync does what a key calls for. Its writes are kept even if it returns an error, and it is then tried
	// again once something else in the cluster has changed or, if it called a webhook, after a while. It may be run
	// again after its writes were dropped, so it must change no memory of its own.
	Sync func(r *Run, key store.Key) error
}

// Account returns the user of a service account in kube-system, as upstream gives one to each controller.
func Account(name string) user.Info {
	groups := append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated)
	return &user.DefaultInfo{Name: serviceaccount.MakeUsername(metav1.NamespaceSystem, name), Groups: groups}
}

// As returns the controller with the user of that Account.
func (c Controller) As(account string) Controller {
	c.User = Account(account)
	return c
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
	errands    []*errand
	// waking is the revision that is named as the cause of what is queued now: the change that is being noticed, or
	// the one that woke the running sync. It is zero for the objects that the loop began with.
	waking int64
	// panics holds the syncs whose latest run ended in one.
	panics map[item]error
	Host
}

// Host is what a loop is told by whoever runs it.
type Host struct {
	// EventLimit is the most Events that the controllers keep.
	EventLimit int
	// IsWanted is asked before each transaction's work, with the content that it starts from.
	IsWanted func(store.View) bool
	// Wake is called, in any goroutine, when a webhook has answered.
	Wake func()
}

// ErrUnwanted ends a loop whose host no longer wants it.
var ErrUnwanted = errors.New("the controllers have been replaced")

// New returns a loop whose controllers have noticed every object of the store.
func New(state *store.Store, controllers []Controller, host Host) *Loop {
	view, subscription := state.Follow()
	l := &Loop{
		store: state, controllers: controllers, subscription: subscription, view: view, Host: host,
		dependents: Index[types.UID]{}, events: newRecorder(controllers, host.EventLimit), work: newWork(), panics: map[item]error{},
	}
	for entry := range view.All() {
		l.notice(store.Change{Revision: entry.Revision, After: entry})
	}
	return l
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
	if err := l.noticeCommits(); err != nil {
		return false, err
	}
	for i, controller := range l.controllers {
		if controller.Woken != nil {
			for _, key := range controller.Woken() {
				l.work.add(item{i, key})
			}
		}
	}
	return l.work.refill(l.store.Clock.Now()) || l.nextErrand() != nil, nil
}

func (l *Loop) noticeCommits() error {
	changes, view, err := l.subscription.Take()
	if err == nil {
		l.advance(view, changes)
	}
	return err
}

// Panic returns the error of a sync that panics whenever it is run, or nil.
func (l *Loop) Panic() error {
	if len(l.panics) == 0 {
		return nil
	}
	return l.panics[slices.MinFunc(slices.Collect(maps.Keys(l.panics)), compareItems)]
}

// Step does one transaction's worth of work. After an error the loop is of no more use.
func (l *Loop) Step(ctx context.Context) error {
	if next := l.nextErrand(); next != nil {
		return l.runErrand(ctx, next)
	}
	return l.store.WriteOnce(ctx, l.batch)
}

// catchUpTo comes first in a transaction.
func (l *Loop) catchUpTo(ctx context.Context) error {
	if !l.IsWanted(store.ViewOf(ctx)) {
		return ErrUnwanted
	}
	return l.noticeCommits()
}

func (l *Loop) batch(ctx context.Context) error {
	if err := l.catchUpTo(ctx); err != nil {
		return err
	}
	l.work.refill(l.store.Clock.Now())
	tx, errands := store.TxOf(ctx), len(l.errands)
	for syncs := 0; syncs < batchSyncs && len(tx.Changes()) < batchChanges && len(l.work.queue) > 0 && len(l.errands) == errands; syncs++ {
		// An errand's last run will see whatever the item was queued for.
		if next := l.work.pop(); !l.hasErrand(next) {
			l.sync(ctx, next)
		}
	}
	return nil
}

func (l *Loop) sync(ctx context.Context, next item) {
	run := newRun(ctx, l, next, l.work.wokenBy[next])
	var err error
	if needsWebhook(ctx, func() { err = run.guarded() }) {
		l.addErrand(run, nil)
		return
	}
	isIdle, restore := store.ViewOf(ctx).Revision == l.view.Revision, l.work.progress()
	l.catchUp(ctx)
	if isRepeat := l.finish(next, err); err != nil {
		// What a failure writes is no reason to try again.
		restore()
		if isRepeat && isIdle {
			return
		}
		run.explain(err)
	}
	for _, event := range run.events {
		if needsWebhook(ctx, func() { l.events.record(run, event.DeepCopy()) }) {
			l.addErrand(run, event)
		}
		l.catchUp(ctx)
	}
}

// needsWebhook runs a part of a batch, and takes it back if it needs a webhook, which a batch cannot wait for.
func needsWebhook(ctx context.Context, write func()) bool {
	tx := store.TxOf(ctx)
	undo := tx.Savepoint()
	write()
	refused := tx.RefusedCall()
	if refused {
		undo()
	}
	return refused
}

// finish notes how a sync ended, and reports whether the one before it had failed.
func (l *Loop) finish(done item, err error) bool {
	delete(l.panics, done)
	if apierrors.HasStatusCause(err, control.CausePanic) {
		l.panics[done] = err
	}
	return l.work.finish(done, err != nil)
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
			l.waking = change.Revision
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
	l.work.failed.progressed, l.work.refused.progressed = true, true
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
			r.events, err = nil, control.Panic(cause)
		}
	}()
	return r.controller().Sync(r, r.key)
}
