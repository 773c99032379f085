package store

import (
	"context"
	"slices"
)

// Storage that has been full is given no history for this many commits, or until a reset. A browser gets its room back
// only slowly, and new history would take it first.
const commitsAfterFull = 1000

// commit is called with the turn held, for a transaction that has ended.
func (s *Store) commit(tx *Tx) error {
	before, after := tx.base, tx.view
	if len(tx.changes) == 0 && after.hasSettingsOf(before) && len(after.receipts) == len(before.receipts) && after.horizon == before.horizon {
		return nil
	}
	after.receipts = after.receipts.with(tx.receipt)
	if s.config.Journal != nil {
		if err := s.persist(context.WithoutCancel(tx.claim.request), tx, &after); err != nil {
			return insufficientStorage("the write could not be stored, and nothing was changed: %v", err)
		}
	}
	s.Clock.follow(after.Setting(clockSetting))
	s.publish(after, tx.changes)
	return nil
}

// persist gives up the stored history, and then receipts, if the journal has no room. Deleting is how a user recovers
// from full storage, so nothing may stand in its way.
func (s *Store) persist(ctx context.Context, tx *Tx, after *View) error {
	journal := s.config.Journal
	commit, makesRoom := journal.Commit, len(tx.changes) == 0 || slices.ContainsFunc(tx.changes, deletes)
	if makesRoom {
		commit = removalsOf(journal)
	}
	if after.horizon != tx.base.horizon {
		s.pause = 0
	} else if s.pause > 0 {
		s.pause--
	} else if FitsHistory(tx.changes) {
		first := journal.Commit // History must not take the room that is kept for removals.
		if len(tx.changes) == 0 {
			first = commit
		}
		if s.save(ctx, first, tx, *after, true) == nil {
			return nil
		}
		defer func() {
			if len(s.archive.Segments) == 0 {
				s.pause = commitsAfterFull
			}
		}()
	}
	s.dropArchive(ctx)
	err := s.save(ctx, commit, tx, *after, false)
	if err != nil && makesRoom && len(after.receipts) > 0 {
		after.receipts = nil
		err = s.save(ctx, commit, tx, *after, false)
	}
	return err
}

// dropArchive deletes the stored history in a commit that puts nothing, which a browser takes however full it is.
// If that fails, the next commit that is stored without history deletes it.
func (s *Store) dropArchive(ctx context.Context) {
	records := map[string][]byte{}
	emptied := s.archive.emptied(records)
	if len(records) > 0 && removalsOf(s.config.Journal)(ctx, records) == nil {
		s.archive = emptied
	}
}

// deletes reports whether a change removes an object, or belongs to its removal.
func deletes(change Change) bool {
	return change.After == nil || change.After.Object.GetDeletionTimestamp() != nil
}
