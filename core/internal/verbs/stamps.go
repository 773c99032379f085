package verbs

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Upstream stamps times from the wall clock. These wrappers put them at the write's time, on the cluster's clock.

// restampManagedFields moves the times that the field manager has just written, and restores the order,
// which depends on them.
func restampManagedFields(ctx context.Context, object store.Object, stored []metav1.ManagedFieldsEntry) {
	now, began := store.Now(ctx), store.TxOf(ctx).Began().Unix()
	if now.Unix() == began && time.Now().Unix() == began {
		return
	}
	entries := object.GetManagedFields()
	for i, entry := range entries {
		isStored := slices.ContainsFunc(stored, func(old metav1.ManagedFieldsEntry) bool { return compareEntries(old, entry) == 0 })
		if stamp := seconds(entry.Time); stamp >= began && stamp <= time.Now().Unix() && !isStored {
			entries[i].Time = new(metav1.NewTime(now))
		}
	}
	slices.SortFunc(entries, compareEntries)
	object.SetManagedFields(entries)
}

func compareEntries(a, b metav1.ManagedFieldsEntry) int {
	return cmp.Or(
		cmp.Compare(a.Operation, b.Operation),
		cmp.Compare(seconds(a.Time), seconds(b.Time)),
		cmp.Compare(a.Manager, b.Manager),
		cmp.Compare(a.APIVersion, b.APIVersion),
		cmp.Compare(a.Subresource, b.Subresource),
	)
}

func seconds(t *metav1.Time) int64 {
	if t == nil {
		return 0
	}
	return t.Unix()
}

// beforeDelete is rest.BeforeDelete, which both sets the deletion time and compares it with the wall clock.
func beforeDelete(ctx context.Context, strategy rest.RESTDeleteStrategy, object store.Object, options *metav1.DeleteOptions) (graceful, pending bool, err error) {
	ahead := time.Since(store.Now(ctx))
	shiftDeletion(object, ahead)
	defer shiftDeletion(object, -ahead)
	return rest.BeforeDelete(strategy, ctx, object, options)
}

// shiftDeletion leaves a custom resource alone: its time would lose the fraction, and it has no grace period.
func shiftDeletion(object store.Object, by time.Duration) {
	if typed, ok := object.(metav1.ObjectMetaAccessor); ok && object.GetDeletionTimestamp() != nil {
		typed.GetObjectMeta().SetDeletionTimestamp(new(metav1.NewTime(object.GetDeletionTimestamp().Add(by))))
	}
}
