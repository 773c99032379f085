package loop

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubepen/kubepen/core/internal/store"
)

// item is a key for the controller at one position in the loop's list.
type item struct {
	controller int
	key        store.Key
}

func compareItems(a, b item) int {
	return cmp.Or(cmp.Compare(a.controller, b.controller), compareKeys(a.key, b.key))
}

type timer struct {
	due time.Time
	item
}

func compareTimers(a, b timer) int {
	return cmp.Or(a.due.Compare(b.due), compareItems(a.item, b.item))
}

// work holds what is to be done now, at a time, and again after a failure.
type work struct {
	// queue is first in, first out, and holds an item once. So an owner of many objects is synced once for
	// each round of their changes, and not once for each change.
	queue  []item
	queued sets.Set[item]
	// wokenBy has the change that first asked for each item. It lasts while the item waits for a time or a retry.
	wokenBy map[item]int64

	timers []timer // sorted
	due    map[item]time.Time

	// refused holds the failures that called a webhook, and tries how often each has failed in a row.
	failed, refused failures
	tries           map[item]int
}

// failures are items that are tried again once the cluster has changed.
type failures struct {
	sets.Set[item]
	// progressed is whether the cluster has changed since they were last queued.
	progressed bool
}

func newWork() work {
	return work{
		queued: sets.New[item](), wokenBy: map[item]int64{}, due: map[item]time.Time{}, tries: map[item]int{},
		failed: failures{Set: sets.New[item]()}, refused: failures{Set: sets.New[item]()},
	}
}

func (w *work) add(next item) {
	if !w.queued.Has(next) {
		w.queued.Insert(next)
		w.queue = append(w.queue, next)
	}
}

// wake is add, for the change with this revision.
func (w *work) wake(next item, revision int64) {
	if !w.queued.Has(next) || w.wokenBy[next] == 0 {
		w.wokenBy[next] = revision
	}
	w.add(next)
}

// pop also drops the item's timer, which its sync sets again if there is still something to wait for.
func (w *work) pop() item {
	next := w.queue[0]
	w.queue = w.queue[1:]
	w.queued.Delete(next)
	w.cancel(next)
	return next
}

// finish notes how a sync ended, and reports whether the one before it had failed.
func (w *work) finish(done item, failed bool) bool {
	hadFailed := w.failed.Has(done)
	w.failed.Delete(done)
	w.refused.Delete(done)
	delete(w.tries, done)
	if failed {
		w.failed.Insert(done)
	} else if _, waits := w.due[done]; !waits && !w.queued.Has(done) {
		delete(w.wokenBy, done)
	}
	return hadFailed
}

// backOff has a failure tried again after a time as well, since a webhook can recover with no change in the cluster.
func (w *work) backOff(done item, earlierTries int, now time.Time) {
	const firstWait, longestWait, doublings = 250 * time.Millisecond, 5 * time.Minute, 11
	w.failed.Delete(done)
	w.refused.Insert(done)
	w.tries[done] = earlierTries + 1
	w.addAt(done, now.Add(min(firstWait<<min(earlierTries, doublings), longestWait)))
}

// progress returns a function that forgets the changes that are noticed from now on, as reasons to try failures again.
func (w *work) progress() (restore func()) {
	failed, refused := w.failed.progressed, w.refused.progressed
	return func() { w.failed.progressed, w.refused.progressed = failed, refused }
}

func (w *work) addAt(next item, due time.Time) {
	if earlier, has := w.due[next]; has && earlier.Before(due) {
		return
	}
	w.cancel(next)
	i, _ := slices.BinarySearchFunc(w.timers, timer{due, next}, compareTimers)
	w.timers, w.due[next] = slices.Insert(w.timers, i, timer{due, next}), due
}

func (w *work) cancel(waiting item) {
	if due, has := w.due[waiting]; has {
		i, _ := slices.BinarySearchFunc(w.timers, timer{due, waiting}, compareTimers)
		w.timers = slices.Delete(w.timers, i, i+1)
		delete(w.due, waiting)
	}
}

func (w *work) nextDue() (time.Time, bool) {
	if len(w.timers) == 0 {
		return time.Time{}, false
	}
	return w.timers[0].due, true
}

// refill queues what is due, then what has failed if there is nothing else, and reports whether anything is queued.
func (w *work) refill(now time.Time) bool {
	for len(w.timers) > 0 && !w.timers[0].due.After(now) {
		w.add(w.timers[0].item)
		delete(w.due, w.timers[0].item)
		w.timers = w.timers[1:]
	}
	for _, group := range []*failures{&w.failed, &w.refused} {
		if len(w.queue) == 0 && group.progressed {
			group.progressed = false
			for _, next := range slices.SortedFunc(maps.Keys(group.Set), compareItems) {
				w.add(next)
			}
		}
	}
	return len(w.queue) > 0
}
