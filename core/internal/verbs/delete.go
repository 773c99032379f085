package verbs

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Delete removes an object, or marks it if finalizers or a grace period keep it. It reports whether it is gone.
func (s *Storage) Delete(ctx context.Context, name string, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	if s.CheckDelete != nil {
		if err := s.CheckDelete(ctx, name, options); err != nil {
			return nil, false, err
		}
	}
	entry, err := s.find(ctx, name)
	if err != nil {
		return nil, false, err
	}
	object, err := s.Load(entry.Object)
	if err != nil {
		return nil, false, err
	}
	explain.Of(ctx).Found(object)
	var gone bool
	result, err := attempt(ctx, dryrun.IsDryRun(options.DryRun), func() (result runtime.Object, err error) {
		if s.Terminate != nil && (object.GetDeletionTimestamp() == nil || s.isHeld(object)) {
			return s.terminate(ctx, entry.Key, object, admit, options)
		}
		result, gone, err = s.delete(ctx, entry.Key, object, admit, options)
		return result, err
	})
	return result, gone, err
}

func (s *Storage) terminate(ctx context.Context, key store.Key, object store.Object, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, error) {
	wanted := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	for _, check := range []struct{ field, want, have string }{
		{"UID", string(ptr.Deref(wanted.UID, object.GetUID())), string(object.GetUID())},
		{"ResourceVersion", ptr.Deref(wanted.ResourceVersion, object.GetResourceVersion()), object.GetResourceVersion()},
	} {
		if check.want != check.have {
			// Only the core group's message starts with a capital.
			lead := map[bool]string{true: "Precondition", false: "precondition"}[s.Resource.Group == ""]
			return nil, apierrors.NewConflict(s.Resource, key.Name,
				fmt.Errorf("%s failed: %s in precondition: %s, %[2]s in object meta: %[4]s", lead, check.field, check.want, check.have))
		}
	}
	if object.GetDeletionTimestamp() != nil {
		explain.Of(ctx).Add(pendingStage, nil, nil)
		return object, nil
	}
	// The real server adds this precondition, and a webhook sees it.
	options.Preconditions = &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: wanted.ResourceVersion}
	if err := admit(ctx, object); err != nil {
		return nil, err
	}
	object.SetDeletionTimestamp(new(metav1.NewTime(store.Now(ctx))))
	s.Terminate(ctx, object, options)
	tellMarked(ctx, object)
	return s.put(ctx, key, object, dryrun.IsDryRun(options.DryRun))
}

func (s *Storage) delete(ctx context.Context, key store.Key, object store.Object, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	dryRun := dryrun.IsDryRun(options.DryRun)
	stored := object.DeepCopyObject()
	graceful, pending, err := beforeDelete(ctx, s.Strategy, object, options)
	if pending {
		explain.Of(ctx).Add(pendingStage, nil, nil)
	}
	if err != nil || pending {
		return s.deletionAnswer(object), false, err
	}
	if err := admit(ctx, stored); err != nil {
		return nil, false, err
	}
	s.setCollectorFinalizer(ctx, object, options)
	hasFinalizers := len(object.GetFinalizers()) > 0
	if graceful || hasFinalizers {
		if !graceful {
			markDeleted(ctx, object)
		}
		tellMarked(ctx, object)
		// Watchers see the marked object even when its grace period is zero.
		marked, err := s.put(ctx, key, object, dryRun)
		if waits := hasFinalizers || *options.GracePeriodSeconds > 0; err != nil || waits || dryRun {
			return marked, !waits, err
		}
	}
	removed, err := s.remove(ctx, key, dryRun)
	if err != nil {
		return nil, false, err
	}
	return s.deletionAnswer(removed), true, nil
}

// remove takes an object out of the store and returns its last state.
func (s *Storage) remove(ctx context.Context, key store.Key, dryRun bool) (store.Object, error) {
	entry := store.ViewOf(ctx).Get(key)
	object, err := s.Load(entry.Object)
	if err == nil {
		explain.Of(ctx).Removed(entry, dryRun)
	}
	if err != nil || dryRun {
		return object, err
	}
	store.TxOf(ctx).Delete(key)
	revision := store.ViewOf(ctx).Revision
	object.SetResourceVersion(formatRevision(revision))
	if s.Stored != nil {
		err = s.Stored(ctx, store.Change{Revision: revision, Before: entry})
	}
	return object, err
}

func (s *Storage) deletionAnswer(object store.Object) runtime.Object {
	if s.ReturnsDeleted {
		return object
	}
	return &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{
		Name: object.GetName(), Group: s.Resource.Group, Kind: s.Resource.Resource, UID: object.GetUID(),
	}}
}

func markDeleted(ctx context.Context, object store.Object) {
	now, since := store.Now(ctx), object.GetDeletionTimestamp()
	if since == nil && object.GetGeneration() > 0 {
		object.SetGeneration(object.GetGeneration() + 1)
	}
	if since == nil || since.After(now) {
		object.SetDeletionTimestamp(new(metav1.NewTime(now)))
	}
	object.SetDeletionGracePeriodSeconds(new(int64(0)))
}

func (s *Storage) isHeld(object store.Object) bool {
	return s.Held != nil && s.Held(object)
}

// isReleased reports whether an update takes away the last thing that kept a deleted object.
func (s *Storage) isReleased(object, old store.Object) bool {
	return old.GetDeletionTimestamp() != nil && ptr.Deref(old.GetDeletionGracePeriodSeconds(), 0) == 0 &&
		len(object.GetFinalizers()) == 0 && !s.isHeld(object)
}

// setCollectorFinalizer leaves on the object the one finalizer, if any, that tells the garbage collector what
// to do with its dependents. The request decides, then a finalizer that is there, then the kind's default.
func (s *Storage) setCollectorFinalizer(ctx context.Context, object store.Object, options *metav1.DeleteOptions) {
	var byDefault rest.GarbageCollectionPolicy
	if strategy, ok := s.Strategy.(rest.GarbageCollectionDeleteStrategy); ok {
		byDefault = strategy.DefaultGarbageCollectionPolicy(ctx)
	}
	finalizers := object.GetFinalizers()
	present := slices.IndexFunc(finalizers, isCollectorFinalizer)
	var wanted string
	switch {
	case byDefault == rest.Unsupported:
	case options.OrphanDependents != nil: //nolint:staticcheck // Deprecated, but still served.
		if *options.OrphanDependents { //nolint:staticcheck // As above.
			wanted = metav1.FinalizerOrphanDependents
		}
	case options.PropagationPolicy != nil:
		wanted = CollectorFinalizers[*options.PropagationPolicy]
	case present >= 0:
		wanted = finalizers[present]
	case byDefault == rest.OrphanDependents:
		wanted = metav1.FinalizerOrphanDependents
	}
	ReplaceCollectorFinalizer(object, wanted)
}

// CollectorFinalizers gives the finalizer that stands for a propagation policy. Background has none.
var CollectorFinalizers = map[metav1.DeletionPropagation]string{
	metav1.DeletePropagationOrphan:     metav1.FinalizerOrphanDependents,
	metav1.DeletePropagationForeground: metav1.FinalizerDeleteDependents,
}

// ReplaceCollectorFinalizer makes wanted, which may be empty, the object's only finalizer of CollectorFinalizers.
func ReplaceCollectorFinalizer(object store.Object, wanted string) {
	finalizers := slices.DeleteFunc(slices.Clone(object.GetFinalizers()), isCollectorFinalizer)
	if wanted != "" {
		finalizers = append(finalizers, wanted)
	}
	if !sets.New(finalizers...).Equal(sets.New(object.GetFinalizers()...)) {
		object.SetFinalizers(finalizers)
	}
}

func isCollectorFinalizer(finalizer string) bool {
	return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents
}

// DeleteCollection deletes what a list would return, and answers with that list.
func (s *Storage) DeleteCollection(ctx context.Context, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions, listOptions *internalversion.ListOptions) (runtime.Object, error) {
	if s.CheckDelete != nil {
		if err := s.CheckDelete(ctx, "", options); err != nil {
			return nil, err
		}
	}
	page, err := s.page(ctx, listOptions)
	if err != nil {
		return nil, err
	}
	for _, entry := range page.entries {
		if _, _, err := s.Delete(ctx, entry.Name, admit, options.DeepCopy()); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return page.load()
}
