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

// Upstream stamps times from the wall clock. These wrappers put them on the cluster's.

// restampManagedFields moves the times that the field manager has just written, and restores the order,
// which depends on them.
func restampManagedFields(ctx context.Context, object store.Object, stored []metav1.ManagedFieldsEntry) {
	clock := store.Of(ctx).Clock
	if clock.IsWall() {
		return
	}
	entries := object.GetManagedFields()
	for i, entry := range entries {
		// No request lasts a minute.
		age := time.Since(time.Unix(seconds(entry.Time), 0))
		isStored := slices.ContainsFunc(stored, func(old metav1.ManagedFieldsEntry) bool { return compareEntries(old, entry) == 0 })
		if age >= 0 && age < time.Minute && !isStored {
			entries[i].Time = new(metav1.NewTime(clock.Now()))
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
	if clock := store.Of(ctx).Clock; !clock.IsWall() {
		ahead := time.Since(clock.Now())
		shiftDeletion(object, ahead)
		defer shiftDeletion(object, -ahead)
	}
	return rest.BeforeDelete(strategy, ctx, object, options)
}

// shiftDeletion leaves a custom resource alone: its time would lose the fraction, and it has no grace period.
func shiftDeletion(object store.Object, by time.Duration) {
	if typed, ok := object.(metav1.ObjectMetaAccessor); ok && object.GetDeletionTimestamp() != nil {
		typed.GetObjectMeta().SetDeletionTimestamp(new(metav1.NewTime(object.GetDeletionTimestamp().Add(by))))
	}
}
