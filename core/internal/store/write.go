package store

import (
	"context"
	"time"
)

// A write whose input keeps changing, as when its webhook changes the very object, is given up after the time
// that the real server allows one.
const longestReruns = 34 * time.Second

// Write runs write in a transaction, which its context carries. If write returns nil, all that it did is
// committed as one; otherwise none of it is. Inside another transaction it becomes a part of that one.
//
// The function starts at once, and waits for the turn only at its first change, so requests decode, patch and validate
// side by side. It gives the turn up again for each [Call]. If another writer has meanwhile changed what it built on,
// what it did is dropped and it is run again, with the same time, ids and answers. So it may have no other effect.
func (s *Store) Write(ctx context.Context, write func(ctx context.Context) error) error {
	if tx := TxOf(ctx); tx != nil {
		undo := tx.Savepoint()
		err := write(ctx)
		if err != nil {
			undo()
		}
		return err
	}
	return s.run(ctx, s.newGivens(), write)
}

// WriteOnce is Write for a function that cannot be run twice. It holds the turn throughout, so a [Call] in it is
// refused, and [Tx.RefusedCall] tells of that.
func (s *Store) WriteOnce(ctx context.Context, write func(ctx context.Context) error) error {
	givens := s.newGivens()
	givens.refusesCalls = true
	return s.run(ctx, givens, write)
}

func (s *Store) run(ctx context.Context, givens *givens, write func(ctx context.Context) error) error {
	if ctx.Err() != nil {
		return ErrTimedOut
	}
	claim := &claim{turn: s.turn, request: ctx}
	defer claim.close()
	// Controllers read indexes of their own, which fit the content only while they have the turn.
	hasHeadStart := !givens.refusesCalls && givens.errand == nil
	if !hasHeadStart {
		if _, err := claim.take(); err != nil {
			return err
		}
	}
	// A write that has begun is not cut short because its client has left, but only by its deadline.
	inside := context.WithoutCancel(ctx)
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		inside, cancel = context.WithDeadline(inside, deadline)
		defer cancel()
	}
	started := time.Now()
	for runs := 1; ; runs++ {
		tx := s.begin(claim, givens, hasHeadStart && runs == 1)
		tx.SetCause(CauseOf(ctx))
		isOutdated, err := tx.finish(write(context.WithValue(inside, contextKey{}, session{s, tx})))
		switch {
		case !isOutdated:
			return err
		case runs > 1 && time.Since(started) > longestReruns:
			return ErrTimedOut
		}
	}
}

func (s *Store) begin(claim *claim, givens *givens, hasHeadStart bool) *Tx {
	tx := &Tx{store: s, claim: claim, givens: givens, base: s.latest.Load()}
	tx.view = *tx.base
	if hasHeadStart {
		tx.reads = &reads{paths: map[string]bool{}}
		tx.view.reader = tx.reads
	}
	return tx
}

// finish commits a run that has ended with err, unless it has to be run again. The turn is then still held.
func (tx *Tx) finish(err error) (isOutdated bool, _ error) {
	tx.mu.Lock()
	abandoned, isInstant := tx.abandoned, tx.view.reader != nil && !tx.hasCalled
	tx.mu.Unlock()
	if abandoned != nil {
		return false, abandoned
	}
	if isInstant {
		// It changed nothing and waited for nothing, so its answer was true when it began.
		return false, err
	}
	if err := tx.takeTurn(); err != nil {
		return false, err
	}
	tx.Abandon(errFinished)
	if tx.isOutdated || tx.reads.wereChanged() {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return false, tx.store.commit(tx)
}

// takeTurn comes before a transaction changes anything. If others have written since it last had the turn, it moves
// to the latest content if it can. If not it goes on with what it had, which gathers the answers to its calls for
// the next run, and is never committed.
func (tx *Tx) takeTurn() error {
	if err := tx.Err(); err != nil {
		return err
	}
	isNew, err := tx.claim.take()
	if err != nil {
		tx.Abandon(err)
		return err
	}
	if !isNew {
		return nil
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if latest := tx.store.latest.Load(); latest != tx.base {
		if tx.view.reader != nil && tx.canMoveTo(latest) {
			tx.base, tx.view = latest, *latest
		} else {
			tx.isOutdated = true
		}
	}
	tx.view.reader = nil
	return nil
}

// canMoveTo reports whether all that a transaction has read, before its first change, is still the same.
func (tx *Tx) canMoveTo(latest *View) bool {
	tx.store.feed.Lock()
	missed, err := tx.store.history.after(tx.base.Revision)
	tx.reads.miss(missed)
	tx.store.feed.Unlock()
	return err == nil && latest.hasSettingsOf(tx.base) && !latest.receipts.has(tx.request) && !tx.reads.wereChanged()
}
