package store

import (
	"fmt"
	"slices"
)

const (
	// HistoryLimit is the most changes that a cluster remembers, and that a subscriber may fall behind by.
	HistoryLimit = 10_000
	// historyByteLimit bounds the replaced objects that the history keeps alive, in their stored size.
	historyByteLimit = 32 << 20
)

// ExpiredError says that a revision is older than the history.
type ExpiredError struct{ Asked, Oldest int64 }

func (e ExpiredError) Error() string {
	return fmt.Sprintf("too old resource version: %d (%d)", e.Asked, e.Oldest)
}

// Change is one step of the history. Before is nil for a creation, and After for a deletion.
type Change struct {
	Revision      int64
	Before, After *Entry
	// Cause is nil only in a change that was made up, and never committed.
	Cause *Cause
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
	start int64
	// opened is the revision at which the store was opened. Watches and lists go back no further, so that their answers
	// do not depend on whether the stored history has been read, and never hold a withheld Secret.
	opened  int64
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
	if oldest := max(h.start, h.opened); revision < oldest {
		return nil, ExpiredError{revision, oldest}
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
	if max(s.history.start, view.horizon) > s.history.opened {
		s.backlog.Store(nil)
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
