// Package store owns a cluster's state: its objects, their recent history, its clock and its source of ids.
//
// Readers take an immutable [View] and never wait. Writers take turns: [Store.Write] runs a function on a
// private fork, commits all that it did to the journal at once, and only then shows it to anyone else.
// [Store.WriteAhead] lets all that comes before the first change run outside the turn.
// A request's context carries its store and transaction, so the code above this package holds no state
// and serves every cluster in the process.
package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Config is what a store is opened with.
type Config struct {
	// Journal may be nil.
	Journal Journal
	// Clock may be nil for the wall clock.
	Clock func() time.Time
	// Seed may be nil for random ids.
	Seed *uint64
	// ObjectLimit may be zero for DefaultObjectLimit.
	ObjectLimit int
}

// Store is one cluster's state.
type Store struct {
	Clock *Clock

	config Config
	latest atomic.Pointer[View]

	// turn is held by the one writer. Unlike a mutex it is handed over in order, so that busy controllers
	// cannot starve a request, and a waiter can give up.
	turn     chan struct{}
	receipts receipts
	// draws counts the transactions that have taken ids at this revision.
	draws uint64

	// feed guards the history and the subscriptions, and keeps them in step with latest.
	feed          sync.Mutex
	history       history
	subscriptions map[*Subscription]struct{}
	closed        bool
}

// Open returns the store that the journal holds. Its revision is zero if nothing was ever written.
func Open(ctx context.Context, config Config) (*Store, error) {
	view, receipts, err := load(ctx, config.Journal)
	if err != nil {
		return nil, err
	}
	store := newStore(config, newClock(config.Clock), view)
	store.receipts = receipts
	return store, nil
}

// Fork returns a store in memory that starts with this one's objects and time, and shares nothing that changes.
func (s *Store) Fork() *Store {
	config := s.config
	config.Journal = nil
	return newStore(config, s.Clock.fork(), s.View())
}

func newStore(config Config, clock *Clock, view View) *Store {
	if config.ObjectLimit == 0 {
		config.ObjectLimit = DefaultObjectLimit
	}
	store := &Store{Clock: clock, config: config, turn: make(chan struct{}, 1), subscriptions: map[*Subscription]struct{}{}}
	store.latest.Store(&view)
	store.history.start = view.Revision
	return store
}

// View returns the latest committed content.
func (s *Store) View() View {
	return *s.latest.Load()
}

type contextKey struct{}

type session struct {
	store *Store
	tx    *Tx
}

// Bind returns a context whose reads and writes go to this store, outside any transaction.
func (s *Store) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, session{store: s})
}

func sessionOf(ctx context.Context) session {
	return ctx.Value(contextKey{}).(session)
}

// Of returns the store that ctx is bound to.
func Of(ctx context.Context) *Store {
	return sessionOf(ctx).store
}

// ViewOf returns what ctx should read: its transaction's content so far, or else the latest committed.
func ViewOf(ctx context.Context) View {
	session := sessionOf(ctx)
	if session.tx != nil {
		return session.tx.view
	}
	return session.store.View()
}

// TxOf returns the transaction that ctx is in, or nil.
func TxOf(ctx context.Context) *Tx {
	return sessionOf(ctx).tx
}

// Now returns the time on the clock of ctx's cluster.
func Now(ctx context.Context) time.Time {
	return Of(ctx).Clock.Now()
}
