package store

import (
	"errors"
	"fmt"
)

// SubscriptionLimit is the most watches that a cluster serves at once.
const SubscriptionLimit = 5000

// ErrTooManySubscriptions is returned by Subscribe at SubscriptionLimit.
var ErrTooManySubscriptions = fmt.Errorf("the cluster has reached its limit of %d open watches", SubscriptionLimit)

// ErrBehind is returned by Take once a subscriber has fallen too far behind to be told everything.
var ErrBehind = errors.New("the subscriber fell behind")

// ErrClosed is returned by Take, with the last changes, once the store is closed.
var ErrClosed = errors.New("the cluster is closed")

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
	// Behind is closed once Take would return ErrBehind, for a subscriber that is stuck elsewhere.
	Behind <-chan struct{}

	store             *Store
	after             int64
	wanted            func(Change) bool
	ready             chan struct{}
	queue             []Change
	bytes             int
	behind            chan struct{}
	isBehind, isWatch bool
}

// Subscribe queues for a client's watch the changes after a revision for which wanted, which must be quick, is true.
// It returns an ExpiredError if the history does not reach back that far.
func (s *Store) Subscribe(after int64, wanted func(Change) bool) (*Subscription, error) {
	s.feed.Lock()
	defer s.feed.Unlock()
	if s.watches >= SubscriptionLimit {
		return nil, ErrTooManySubscriptions
	}
	missed, err := s.history.after(after)
	if err != nil {
		return nil, err
	}
	subscription := s.subscribe(after, missed, wanted)
	subscription.isWatch = true
	s.watches++
	return subscription, nil
}

// Follow returns the latest content, and queues every change to it. It does not count toward SubscriptionLimit.
func (s *Store) Follow() (View, *Subscription) {
	s.feed.Lock()
	defer s.feed.Unlock()
	view := s.View()
	return view, s.subscribe(view.Revision, nil, func(Change) bool { return true })
}

func (s *Store) subscribe(after int64, missed []Change, wanted func(Change) bool) *Subscription {
	ready, behind := make(chan struct{}, 1), make(chan struct{})
	subscription := &Subscription{Ready: ready, Behind: behind, store: s, after: after, wanted: wanted, ready: ready, behind: behind}
	subscription.offer(missed)
	s.subscriptions[subscription] = struct{}{}
	if s.closed {
		subscription.wake()
	}
	return subscription
}

func (s *Subscription) offer(changes []Change) {
	for _, change := range changes {
		if s.isBehind || change.Revision <= s.after || !s.wanted(change) {
			continue
		}
		s.queue = append(s.queue, change)
		s.bytes += change.size()
		if len(s.queue) > HistoryLimit || s.bytes > historyByteLimit {
			s.queue, s.isBehind = nil, true
			close(s.behind)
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
	if s.isBehind {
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
	if s.isWatch {
		s.isWatch = false
		s.store.watches--
	}
	delete(s.store.subscriptions, s)
}
