package snapshot

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/store"
)

// restore makes the cluster differ from a new one in just these objects. It writes only what has to change,
// as ordinary changes under new revisions, so watchers and controllers follow it as they follow any write.
// A rewind can take it back, unless it is a reset, which leaves nothing of the cluster behind.
func restore(ctx context.Context, objects difference, isReset bool) error {
	return store.Of(ctx).Write(ctx, func(ctx context.Context) error {
		wanted, err := withSeeds(ctx, objects)
		if err != nil {
			return err
		}
		tx := store.TxOf(ctx)
		tx.ForgetReceipts()
		for entry := range store.ViewOf(ctx).All() {
			if wanted[entry.Key] == nil {
				wanted[entry.Key] = nil
			}
		}
		if err = Impose(ctx, wanted); err == nil && isReset {
			tx.ForgetHistory()
		}
		return err
	})
}

// Impose makes the objects with these keys what is wanted, in the context's transaction, and deletes those for which
// that is nil. It takes the objects over. They pass no admission, and finalizers hold nothing up.
func Impose(ctx context.Context, wanted map[store.Key]store.Object) error {
	tx, keys := store.TxOf(ctx), slices.SortedFunc(maps.Keys(wanted), inOrder)
	for _, key := range slices.Backward(keys) {
		if entry := store.ViewOf(ctx).Get(key); entry != nil && !canBecome(entry.Object, wanted[key]) {
			tx.Delete(key)
		}
	}
	start := len(tx.Changes())
	for _, key := range keys {
		if wanted[key] == nil {
			continue
		}
		if _, err := tx.Put(key, wanted[key]); apierrors.ReasonForError(err) == store.ReasonInsufficientStorage {
			return err
		} else if err != nil {
			return refuse("the snapshot cannot be restored: %s: %v", key.Path(), err)
		}
	}
	return settleDefinitions(ctx, tx.Changes()[start:])
}

// canBecome is false where watchers must see an object go: another uid is another object, and no update takes a
// deletion back.
func canBecome(object, wanted store.Object) bool {
	return wanted != nil && wanted.GetUID() == object.GetUID() && (object.GetDeletionTimestamp() == nil || wanted.GetDeletionTimestamp() != nil)
}

// settleDefinitions gives each restored definition the status that follows a write, if it has another.
func settleDefinitions(ctx context.Context, changes []store.Change) error {
	for _, change := range changes {
		if change.After.Resource == crd.Definitions.GroupResource() {
			if err := crd.Hooks.Stored(ctx, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// withSeeds adds the objects of a new cluster that the difference does not speak of. One that the cluster
// still has keeps its uid and its time, so that an untouched one is not written at all.
func withSeeds(ctx context.Context, objects difference) (difference, error) {
	seeds, err := bootstrap.Implied(ctx, objects.definitions)
	if err != nil {
		return nil, err
	}
	wanted, isTaken := difference{}, map[types.UID]bool{}
	for key, object := range objects {
		if wanted[key] = object; object != nil {
			isTaken[object.GetUID()] = true
		}
	}
	for _, seed := range seeds {
		if _, differs := objects[seed.Key]; differs {
			continue
		}
		object := seed.Object.DeepCopyObject().(store.Object)
		created := metav1.NewTime(store.Now(ctx))
		// No object comes back from being deleted, and no generation goes down.
		if entry := store.ViewOf(ctx).Get(seed.Key); entry != nil && entry.Object.GetDeletionTimestamp() == nil &&
			entry.Object.GetGeneration() == object.GetGeneration() {
			object.SetUID(entry.Object.GetUID())
			created = entry.Object.GetCreationTimestamp()
		}
		// Clusters with one seed draw the same uids.
		for object.GetUID() == "" || isTaken[object.GetUID()] {
			object.SetUID(store.TxOf(ctx).NewUID())
		}
		bootstrap.Stamp(object, created)
		wanted[seed.Key] = object
	}
	return wanted, nil
}

// inOrder puts namespaces and definitions before what they hold, and Events, which may pass the limit on
// objects, last.
func inOrder(a, b store.Key) int {
	rank := func(key store.Key) int {
		switch key.Resource {
		case corev1.Resource("namespaces"), crd.Definitions.GroupResource():
			return 0
		case corev1.Resource("events"):
			return 2
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Resource.Group, b.Resource.Group),
		cmp.Compare(a.Resource.Resource, b.Resource.Resource), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
