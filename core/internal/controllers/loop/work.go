package loop

import (
	"cmp"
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

	timers []timer // sorted
	due    map[item]time.Time

	failed sets.Set[item]
	// progressed is whether the cluster has changed since the failed items were last queued.
	progressed bool
}

func newWork() work {
	return work{queued: sets.New[item](), due: map[item]time.Time{}, failed: sets.New[item]()}
}

func (w *work) add(next item) {
	if !w.queued.Has(next) {
		w.queued.Insert(next)
		w.queue = append(w.queue, next)
	}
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
	if failed {
		w.failed.Insert(done)
	} else {
		w.failed.Delete(done)
	}
	return hadFailed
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
	if len(w.queue) == 0 && w.progressed {
		w.progressed = false
		failed := w.failed.UnsortedList()
		slices.SortFunc(failed, compareItems)
		for _, next := range failed {
			w.add(next)
		}
	}
	return len(w.queue) > 0
}
