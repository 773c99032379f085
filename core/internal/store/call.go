package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

var errRefusedCall = errors.New("this write cannot wait for a webhook")

// call is one question to something outside the cluster. Its answer and error are set once done is closed.
type call struct {
	done   chan struct{}
	answer any
	err    error
}

// Call asks something outside the cluster, such as a webhook, which may be slow and may use the API. In a write, ask
// runs without the writer's turn, and once for each input however often the write is run. Its answer is shared between
// those runs, so it must not be changed. Several calls may be made side by side.
//
// If the request ends first, the write fails whatever the caller makes of the error.
func Call[T any](ctx context.Context, input [sha256.Size]byte, ask func(ctx context.Context) (T, error)) (T, error) {
	tx := TxOf(ctx)
	if tx == nil {
		return ask(ctx)
	}
	answer, err := tx.call(ctx, input, func(ctx context.Context) (any, error) { return ask(ctx) })
	typed, _ := answer.(T)
	return typed, err
}

func (tx *Tx) call(ctx context.Context, input [sha256.Size]byte, ask func(ctx context.Context) (any, error)) (any, error) {
	tx.mu.Lock()
	abandoned := tx.abandoned
	tx.hasCalled = true
	tx.mu.Unlock()
	switch {
	case abandoned != nil:
		return nil, abandoned
	case tx.givens.refusesCalls:
		return nil, errRefusedCall
	}
	g := tx.givens
	g.mu.Lock()
	c, isKnown := g.calls[input]
	if !isKnown {
		if g.calls == nil {
			g.calls = map[[sha256.Size]byte]*call{}
		}
		c = &call{done: make(chan struct{})}
		g.calls[input] = c
	}
	g.mu.Unlock()
	if !c.isDone() {
		tx.claim.release()
		if !isKnown {
			go tx.ask(ctx, c, ask)
		}
		if err := tx.await(c); err != nil {
			tx.Abandon(err)
			return nil, err
		}
	}
	return c.answer, c.err
}

// ask can outlive the run that needed it, so it takes only the values and the deadline of that run's context.
func (tx *Tx) ask(run context.Context, c *call, ask func(ctx context.Context) (any, error)) {
	if errand := tx.givens.errand; errand != nil {
		defer errand.answered()
	}
	defer close(c.done)
	defer func() {
		if cause := recover(); cause != nil {
			c.err = fmt.Errorf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithCancel(tx.store.Bind(context.WithoutCancel(run)))
	defer cancel()
	defer context.AfterFunc(tx.claim.request, cancel)()
	if deadline, has := run.Deadline(); has {
		var stop context.CancelFunc
		ctx, stop = context.WithDeadline(ctx, deadline)
		defer stop()
	}
	c.answer, c.err = ask(ctx)
}

func (tx *Tx) await(c *call) error {
	var impatient <-chan time.Time
	if errand := tx.givens.errand; errand != nil {
		timer := time.NewTimer(errand.patience)
		defer timer.Stop()
		impatient = timer.C
	}
	request := tx.claim.request
	select {
	case <-impatient:
		return ErrUnanswered
	case <-request.Done():
	case <-c.done:
	}
	// The call's own timer for the request's deadline may have been the first to fire.
	if deadline, has := request.Deadline(); request.Err() != nil || has && !time.Now().Before(deadline) {
		return ErrTimedOut
	}
	return nil
}

func (c *call) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// RefusedCall reports whether a [Call] was refused since it was last asked. What was written meanwhile lacks that
// call's answer, and must be taken back.
func (tx *Tx) RefusedCall() bool {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	refused := tx.hasCalled
	tx.hasCalled = false
	return refused
}

// ErrUnanswered is returned by [Errand.Try] when a call takes longer than the errand's patience.
var ErrUnanswered = errors.New("a webhook has not answered yet")

// Errand is a write for a goroutine that has other work, and so cannot wait for a slow webhook.
type Errand struct {
	store    *Store
	givens   *givens
	patience time.Duration
	answered func()
}

// NewErrand returns an errand that waits this long for each call. answered is called, in any goroutine, as each ends.
func (s *Store) NewErrand(patience time.Duration, answered func()) *Errand {
	e := &Errand{store: s, givens: s.newGivens(), patience: patience, answered: answered}
	e.givens.errand = e
	return e
}

// Try is [Store.Write], but starts with the turn. After ErrUnanswered nothing is changed and the call goes on, until ctx ends. The next Try
// is then another run of the same write.
func (e *Errand) Try(ctx context.Context, write func(ctx context.Context) error) error {
	return e.store.run(ctx, e.givens, write)
}

// IsWaiting reports whether one of the errand's calls has not ended.
func (e *Errand) IsWaiting() bool {
	e.givens.mu.Lock()
	defer e.givens.mu.Unlock()
	for _, c := range e.givens.calls {
		if !c.isDone() {
			return true
		}
	}
	return false
}
