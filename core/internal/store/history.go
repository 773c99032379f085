package store

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// HistoryLimit is the most changes that a cluster remembers, and that a subscriber may fall behind by.
	HistoryLimit = 10_000
	// historyByteLimit bounds the replaced objects that the history keeps alive, in their stored size.
	historyByteLimit = 32 << 20

	// SubscriptionLimit is the most watches that a cluster serves at once.
	SubscriptionLimit = 5000
)

// ErrTooManySubscriptions is returned by Subscribe at SubscriptionLimit.
var ErrTooManySubscriptions = fmt.Errorf("the cluster has reached its limit of %d open watches", SubscriptionLimit)

// ErrBehind is returned by Take once a subscriber has fallen too far behind to be told everything.
var ErrBehind = errors.New("the subscriber fell behind")

// ErrClosed is returned by Take, with the last changes, once the store is closed.
var ErrClosed = errors.New("the cluster is closed")

// ExpiredError says that a revision is older than the history.
type ExpiredError struct{ Asked, Oldest int64 }

func (e ExpiredError) Error() string {
	return fmt.Sprintf("too old resource version: %d (%d)", e.Asked, e.Oldest)
}

// Change is one step of the history. Before is nil for a creation, and After for a deletion.
type Change struct {
	Revision      int64
	Before, After *Entry
}

// Latest returns the object as the change left it, or as it was when it was deleted.
func (c Change) Latest() *Entry {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

func (c Change) size() int {
	if c.Before == nil {
		return 0
	}
	return c.Before.size
}

// history holds the change to every revision after start.
type history struct {
	start   int64
	changes []Change
	bytes   int
}

func (h *history) add(change Change) {
	h.changes = append(h.changes, change)
	h.bytes += change.size()
	for len(h.changes) > HistoryLimit || h.bytes > historyByteLimit {
		h.bytes -= h.changes[0].size()
		h.changes[0] = Change{}
		h.changes = h.changes[1:]
		h.start++
	}
}

func (h *history) after(revision int64) ([]Change, error) {
	if revision < h.start {
		return nil, ExpiredError{revision, h.start}
	}
	return h.changes[min(revision-h.start, int64(len(h.changes))):], nil
}

func (s *Store) publish(view View, changes []Change) {
	s.feed.Lock()
	defer s.feed.Unlock()
	s.latest.Store(&view)
	for _, change := range changes {
		s.history.add(change)
	}
	for subscription := range s.subscriptions {
		subscription.offer(changes)
	}
}

// ViewAt returns the content at an earlier revision, or an ExpiredError.
func (s *Store) ViewAt(revision int64) (View, error) {
	s.feed.Lock()
	defer s.feed.Unlock()
	changes, err := s.history.after(revision)
	view := s.View()
	for _, change := range slices.Backward(changes) {
		view = view.with(change.After, change.Before)
		view.Revision--
	}
	return view, err
}

// Close tells every subscriber to end, once it has taken what was committed.
func (s *Store) Close() {
	s.feed.Lock()
	defer s.feed.Unlock()
	s.closed = true
	for subscription := range s.subscriptions {
		subscription.wake()
	}
}

// Subscription is a queue of committed changes. It never skips one: a subscriber that falls behind is told so.
type Subscription struct {
	// Ready receives when Take has something to return.
	Ready <-chan struct{}

	store  *Store
	after  int64
	wanted func(Change) bool
	ready  chan struct{}
	queue  []Change
	bytes  int
	behind bool
}

// Subscribe queues the changes after a revision for which wanted, which must be quick, is true.
// It returns an ExpiredError if the history does not reach back that far.
func (s *Store) Subscribe(after int64, wanted func(Change) bool) (*Subscription, error) {
	s.feed.Lock()
	defer s.feed.Unlock()
	if len(s.subscriptions) >= SubscriptionLimit {
		return nil, ErrTooManySubscriptions
	}
	missed, err := s.history.after(after)
	if err != nil {
		return nil, err
	}
	ready := make(chan struct{}, 1)
	subscription := &Subscription{Ready: ready, store: s, after: after, wanted: wanted, ready: ready}
	subscription.offer(missed)
	s.subscriptions[subscription] = struct{}{}
	if s.closed {
		subscription.wake()
	}
	return subscription, nil
}

func (s *Subscription) offer(changes []Change) {
	for _, change := range changes {
		if s.behind || change.Revision <= s.after || !s.wanted(change) {
			continue
		}
		s.queue = append(s.queue, change)
		s.bytes += change.size()
		if len(s.queue) > HistoryLimit || s.bytes > historyByteLimit {
			s.queue, s.behind = nil, true
		}
		s.wake()
	}
}

func (s *Subscription) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Take empties the queue. The view is the content once these changes were made: no wanted change up to
// its revision is left. The error is ErrBehind or ErrClosed.
func (s *Subscription) Take() ([]Change, View, error) {
	s.store.feed.Lock()
	defer s.store.feed.Unlock()
	if s.behind {
		return nil, View{}, ErrBehind
	}
	changes := s.queue
	s.queue, s.bytes = nil, 0
	if s.store.closed {
		return changes, s.store.View(), ErrClosed
	}
	return changes, s.store.View(), nil
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.store.feed.Lock()
	defer s.store.feed.Unlock()
	delete(s.store.subscriptions, s)
}
