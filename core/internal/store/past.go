package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// Past is a cluster's content, and the changes that are kept of those that led to it. It never changes.
type Past struct {
	Latest View
	// Oldest is the earliest revision whose objects are known. Changes has the change to each later one.
	Oldest  int64
	Changes []Change
}

// Past returns the history. The first call reads what the journal holds of it.
func (s *Store) Past(ctx context.Context) (Past, error) {
	if err := s.recall(ctx); err != nil {
		return Past{}, err
	}
	s.feed.Lock()
	defer s.feed.Unlock()
	latest := s.View()
	oldest := max(s.history.start, latest.horizon)
	return Past{latest, oldest, slices.Clone(s.history.changes[oldest-s.history.start:])}, nil
}

// ForgetHistory makes the content as it is now the oldest that [Store.Past] knows. Watches are not affected.
func (tx *Tx) ForgetHistory() {
	tx.change(func() { tx.view.horizon = tx.view.Revision })
}

// FitsHistory reports whether all of these changes can be kept at once.
func FitsHistory(changes []Change) bool {
	bytes := 0
	for _, change := range changes {
		bytes += change.size()
	}
	return len(changes) <= HistoryLimit && bytes <= historyByteLimit
}

// After returns the changes since a revision, which must be from Oldest to the latest, as for the other methods.
func (p Past) After(revision int64) []Change { return p.Changes[revision-p.Oldest:] }

// Entries returns the objects of a revision, in no order.
func (p Past) Entries(revision int64) (entries []*Entry) {
	for entry := range p.Latest.All() {
		if entry.Revision <= revision {
			entries = append(entries, entry)
		}
	}
	for _, change := range p.After(revision) {
		if change.Before != nil && change.Before.Revision <= revision {
			entries = append(entries, change.Before)
		}
	}
	return entries
}

// Undoing returns a change for each object that differs from what it was at a revision: from what it is, to what it
// was. They are in the order of the objects' paths.
func (p Past) Undoing(revision int64) (undoing []Change) {
	byPath := map[string]Change{}
	for _, change := range p.After(revision) {
		path := change.Latest().path
		undo, isKnown := byPath[path]
		if !isKnown {
			undo.After = change.Before
		}
		undo.Before = change.After
		byPath[path] = undo
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if undo := byPath[path]; undo.Before != undo.After && (undo.Before == nil || undo.After == nil || undo.Before.digest != undo.After.digest) {
			undoing = append(undoing, undo)
		}
	}
	return undoing
}

// Still returns a store that is only for reading, with these objects and a clock that has stopped. It reorders entries.
func (s *Store) Still(revision int64, entries []*Entry, now time.Time) *Store {
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.path, b.path) })
	config := s.config
	config.Journal = nil
	still := newStore(config, View{Revision: revision, root: treeOf(entries), settings: s.View().settings})
	still.Clock.follow(now.UTC().Format(time.RFC3339Nano))
	return still
}
