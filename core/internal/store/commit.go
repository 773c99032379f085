package store

import (
	"context"
	"slices"
)

// commit is called with the turn held, for a transaction that has ended.
func (s *Store) commit(tx *Tx) error {
	before, after := tx.base, tx.view
	if len(tx.changes) == 0 && after.hasSettingsOf(before) && len(after.receipts) == len(before.receipts) {
		return nil
	}
	after.receipts = after.receipts.with(tx.receipt)
	if journal := s.config.Journal; journal != nil {
		// Deleting is how a user recovers from full storage, so neither the journal nor receipts may stand in its way.
		ctx, commit := context.WithoutCancel(tx.claim.request), journal.Commit
		makesRoom := len(tx.changes) == 0 || slices.ContainsFunc(tx.changes, deletes)
		if makesRoom {
			commit = removalsOf(journal)
		}
		err := save(ctx, commit, *before, after, tx)
		if err != nil && makesRoom && len(after.receipts) > 0 {
			after.receipts = nil
			err = save(ctx, commit, *before, after, tx)
		}
		if err != nil {
			return insufficientStorage("the write could not be stored, and nothing was changed: %v", err)
		}
	}
	s.Clock.follow(after.Setting(clockSetting))
	s.publish(after, tx.changes)
	return nil
}

// deletes reports whether a change removes an object, or belongs to its removal.
func deletes(change Change) bool {
	return change.After == nil || change.After.Object.GetDeletionTimestamp() != nil
}
