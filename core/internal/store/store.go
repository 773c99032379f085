// Package store owns a cluster's state: its objects, their recent history with its causes, its clock and its source of ids.
//
// Readers take an immutable [View] and never wait. Writers take turns: [Store.Write] runs a function on a
// private fork, commits all that it did to the journal at once, and only then shows it to anyone else.
// All that comes before the first change runs outside the turn, and so does each [Call] to a webhook.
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
	// Host is whatever else was chosen for the cluster. The store only carries it.
	Host any
}

// Store is one cluster's state.
type Store struct {
	Clock *Clock

	config Config
	latest atomic.Pointer[View]

	// turn is held by the one writer. Unlike a mutex it is handed over in order, so that busy controllers
	// cannot starve a request, and a waiter can give up.
	turn chan struct{}
	// archive and seals are what the journal holds of the history. They belong to whoever has the turn.
	archive archive
	seals   seals
	// pause is how many more commits are stored without history. It belongs to them too.
	pause int
	// backlog is nil once it has been read, or is too old to be kept.
	backlog atomic.Pointer[backlog]

	// feed guards the rest, and keeps it in step with latest.
	feed          sync.Mutex
	history       history
	subscriptions map[*Subscription]struct{}
	watches       int
	draws         draws
	closed        bool
}

// Open returns the store that the journal holds. Its revision is zero if nothing was ever written.
func Open(ctx context.Context, config Config) (*Store, error) {
	if config.Journal != nil {
		records, err := config.Journal.Load(ctx)
		if err != nil {
			return nil, err
		}
		if len(records) > 0 {
			return load(ctx, config, records)
		}
	}
	return newStore(config, View{}), nil
}

// Fork returns a store in memory that starts with this one's objects and time, and shares nothing that changes.
func (s *Store) Fork() *Store {
	config := s.config
	config.Journal = nil
	view := s.View()
	view.receipts = nil
	return newStore(config, view)
}

func newStore(config Config, view View) *Store {
	if config.ObjectLimit == 0 {
		config.ObjectLimit = DefaultObjectLimit
	}
	clock := newClock(config.Clock, view.Setting(clockSetting))
	store := &Store{Clock: clock, config: config, turn: make(chan struct{}, 1), seals: seals{}, subscriptions: map[*Subscription]struct{}{}}
	store.latest.Store(&view)
	store.history = history{start: view.Revision, opened: view.Revision}
	return store
}

// View returns the latest committed content.
func (s *Store) View() View {
	return *s.latest.Load()
}

// Host returns the Host of the store's Config.
func (s *Store) Host() any { return s.config.Host }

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
		return session.tx.content()
	}
	return session.store.View()
}

// TxOf returns the transaction that ctx is in, or nil.
func TxOf(ctx context.Context) *Tx {
	return sessionOf(ctx).tx
}
