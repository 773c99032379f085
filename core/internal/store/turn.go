package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Write runs write in a transaction, which its context carries. If write returns nil, all that it did is
// committed as one; otherwise none of it is. Inside another transaction it becomes a part of that one.
func (s *Store) Write(ctx context.Context, write func(ctx context.Context) error) error {
	if tx := TxOf(ctx); tx != nil {
		undo := tx.Savepoint()
		err := write(ctx)
		if err != nil {
			undo()
		}
		return err
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.writeInTurn(ctx, write)
}

func (s *Store) writeInTurn(ctx context.Context, write func(ctx context.Context) error) error {
	tx := &Tx{store: s, view: s.View()}
	if err := write(tx.bind(ctx)); err != nil {
		return err
	}
	return s.commit(ctx, tx)
}

// bind also sees to it that a write which has begun is finished, whether or not its client waits for the answer.
func (tx *Tx) bind(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), contextKey{}, session{tx.store, tx})
}

// WriteAhead is Write, outside any transaction, for a function that may be run twice. The function starts at once, and
// waits for its turn only at its first change, so requests decode, patch and validate side by side. If another writer
// has meanwhile changed what it read, what it did is dropped and it is run again, in that turn.
func (s *Store) WriteAhead(ctx context.Context, write func(ctx context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start := &headStart{paths: map[string]bool{}}
	defer func() {
		if start.end() {
			<-s.turn
		}
	}()
	tx := &Tx{store: s, view: s.View(), start: start}
	tx.view.reader = start
	switch err := write(tx.bind(ctx)); {
	case err != nil || !start.end():
		return err
	case tx.caughtUp == nil || start.isOutdated():
		return s.writeInTurn(ctx, write)
	}
	return s.commit(ctx, tx)
}

// takeTurn comes before a transaction changes anything, or reads what only the one writer may. One with a head start
// then moves to the latest content if it can. If not it goes on with what it had, and is never committed.
func (tx *Tx) takeTurn() {
	s, start := tx.store, tx.start
	if start == nil {
		return
	}
	tx.start = nil
	s.turn <- struct{}{}
	s.feed.Lock()
	missed, err := s.history.after(tx.view.Revision)
	s.feed.Unlock()
	if !start.gotTurn(missed) {
		<-s.turn
	} else if latest := s.View(); err == nil && maps.Equal(latest.settings, tx.view.settings) && !start.isOutdated() {
		tx.view, tx.caughtUp = latest, &latest
	}
}

// headStart is what a transaction has read of the content that it started with, and what it missed until its turn.
// It is locked because upstream's handlers leave a verb that times out running.
type headStart struct {
	mu             sync.Mutex
	paths          map[string]bool
	prefixes       []string
	missed         []Change
	hasTurn, ended bool
}

// read notes that one path was read, or all that start with it. It does nothing on nil, which other views have.
func (h *headStart) read(path string, isPrefix bool) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !isPrefix {
		h.paths[path] = true
	} else if !slices.Contains(h.prefixes, path) {
		h.prefixes = append(h.prefixes, path)
	}
}

// gotTurn reports false if it is too late, and nobody would pass the turn on.
func (h *headStart) gotTurn(missed []Change) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ended {
		h.hasTurn, h.missed = true, missed
	}
	return h.hasTurn
}

// end reports whether the transaction has the turn, and keeps it from getting it later.
func (h *headStart) end() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	return h.hasTurn
}

func (h *headStart) isOutdated() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.missed, func(change Change) bool {
		path := change.Latest().path
		return h.paths[path] || slices.ContainsFunc(h.prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}
