package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// backlog is the history that a journal held when its store was opened. It is read only once somebody asks for it,
// so a cluster opens as quickly with a history as without.
type backlog struct {
	mu sync.Mutex
	// view is the content at the opening, and archive its history.
	view    View
	archive archive
	// records is what Load gave of that history. It is empty if the journal has LoadHistory.
	records map[string][]byte
}

// recall puts the stored changes before those since the opening, as far as the limits allow.
func (s *Store) recall(ctx context.Context) error {
	b := s.backlog.Load()
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.backlog.Load() == nil {
		return nil
	}
	records, keys, err := s.readBacklog(ctx, b)
	if err != nil {
		return fmt.Errorf("the stored history cannot be read: %w", err)
	}
	changes := b.changes(records, keys)
	s.feed.Lock()
	defer s.feed.Unlock()
	if s.backlog.Swap(nil) != nil {
		since := s.history.changes
		s.history = history{start: b.view.Revision - int64(len(changes)), opened: s.history.opened}
		for _, change := range append(changes, since...) {
			s.history.add(change)
		}
	}
	return nil
}

// readBacklog takes the turn, since a journal gets one call at a time.
func (s *Store) readBacklog(ctx context.Context, b *backlog) (records map[string][]byte, keys seals, err error) {
	claim := &claim{turn: s.turn, request: ctx}
	defer claim.close()
	if _, err := claim.take(); err != nil {
		return nil, nil, err
	}
	records = b.records
	if journal, isLazy := s.config.Journal.(interface {
		LoadHistory(ctx context.Context) (map[string][]byte, error)
	}); isLazy {
		records, err = journal.LoadHistory(ctx)
	}
	return records, maps.Clone(s.seals), err
}

// changes walks back from the content at the opening. The history begins after the latest record that is missing or
// does not fit, since nothing before that can be known.
func (b *backlog) changes(records map[string][]byte, keys seals) (changes []Change) {
	defer func() { slices.Reverse(changes) }()
	revision, earlier := b.view.Revision, map[string]*Entry{}
	for number := b.archive.Next - 1; len(changes) < HistoryLimit; number-- {
		commit := decodeChanges(records[historyRecord(number)])
		if len(commit) == 0 {
			break
		}
		for _, stored := range slices.Backward(commit) {
			after, isEarlier := earlier[stored.path]
			if !isEarlier {
				after = b.view.root.get(stored.path)
			}
			before, err := stored.replaced(keys)
			if err != nil || stored.revision != revision || after == nil && before == nil || after != nil && after.Revision != revision {
				return changes
			}
			changes, earlier[stored.path] = append(changes, Change{revision, before, after, stored.cause}), before
			revision--
		}
	}
	return changes
}

func (c storedChange) replaced(keys seals) (*Entry, error) {
	if len(c.before) == 0 {
		return nil, nil
	}
	if whole := keys.open(c.path, c.sealed); whole != nil {
		return loadEntry(c.path, whole, c.revision-1)
	}
	entry, err := loadEntry(c.path, c.before, c.revision-1)
	if err != nil {
		return nil, err
	}
	return entry.Withheld(), nil
}
