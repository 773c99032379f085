package verbs

import (
	"context"
	"errors"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/util/dryrun"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

var errModified = errors.New("the object has been modified; please apply your changes to the latest version and try again")

// attempt runs a verb so that it leaves nothing behind if it fails or is a dry run.
func attempt(ctx context.Context, dryRun bool, verb func() (runtime.Object, error)) (runtime.Object, error) {
	reserveStack(0)
	undo := store.TxOf(ctx).Savepoint()
	result, err := verb()
	if err != nil || dryRun {
		undo()
	}
	return result, err
}

// Create stores a new object.
func (s *Storage) Create(ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	dryRun := dryrun.IsDryRun(options.DryRun)
	return attempt(ctx, dryRun, func() (runtime.Object, error) {
		object := object.(store.Object)
		explain.Of(ctx).Updating(object, nil)
		if object.GetName() == "" && object.GetGenerateName() != "" {
			object.SetName(s.generateName(ctx, object.GetGenerateName()))
		}
		if err := s.prepareCreate(ctx, object, admit, dryRun); err != nil {
			return nil, err
		}
		key, err := s.key(ctx, object.GetName())
		if err != nil {
			return nil, err
		}
		if revision, err := parseRevision(object.GetResourceVersion()); err == nil && revision != 0 && !dryRun {
			return nil, storage.ErrResourceVersionSetOnCreate
		}
		if existing := store.ViewOf(ctx).Get(key); existing != nil {
			return nil, s.alreadyExists(ctx, object, existing)
		}
		return s.put(ctx, key, object, dryRun)
	})
}

func (s *Storage) generateName(ctx context.Context, base string) string {
	// No vowels, and no digits that look like them, as upstream's generator has it.
	const alphabet, attempts = "bcdfghjklmnpqrstvwxz2456789", 8
	base = base[:min(len(base), names.MaxGeneratedNameLength)]
	random := store.TxOf(ctx).Random()
	var name string
	for range attempts {
		name = base
		for range 5 {
			name += string(alphabet[random.IntN(len(alphabet))])
		}
		if _, err := s.find(ctx, name); err != nil {
			break
		}
	}
	return name
}

func (s *Storage) prepareCreate(ctx context.Context, object store.Object, admit rest.ValidateObjectFunc, dryRun bool) error {
	object.SetUID(store.TxOf(ctx).NewUID())
	object.SetCreationTimestamp(metav1.NewTime(store.Now(ctx)))
	restampManagedFields(ctx, object, nil)
	explain.Of(ctx).Add(identityStage, object, nil)
	if err := s.begin(ctx, object, nil, dryRun); err != nil {
		return err
	}
	if err := tellChecked(ctx, createStage, object, rest.BeforeCreate(s.Strategy, ctx, object)); err != nil {
		return err
	}
	return admit(ctx, object)
}

func (s *Storage) begin(ctx context.Context, object, old store.Object, dryRun bool) error {
	if s.Begin == nil {
		return nil
	}
	err := s.Begin(ctx, object, old, dryRun)
	explain.Of(ctx).Aside(beginStage, object, err)
	return err
}

func (s *Storage) alreadyExists(ctx context.Context, object store.Object, existing *store.Entry) error {
	err := rest.CheckGeneratedNameError(ctx, s.Strategy, apierrors.NewAlreadyExists(s.Resource, object.GetName()), object)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && existing.Object.GetDeletionTimestamp() != nil {
		status.ErrStatus.Message = "object is being deleted: " + status.ErrStatus.Message
	}
	return err
}

// Update replaces an object with what update makes of it, and reports whether that created it.
func (s *Storage) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, admitCreate rest.ValidateObjectFunc,
	admitUpdate rest.ValidateObjectUpdateFunc, isApply bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	key, err := s.key(ctx, name)
	if err != nil {
		return nil, false, err
	}
	entry := store.ViewOf(ctx).Get(key)
	old := s.New().(store.Object)
	if entry != nil {
		if old, err = s.Load(entry.Object); err != nil {
			return nil, false, err
		}
	} else if mayCreate := s.Updates().AllowCreateOnUpdate(ctx) || isApply && s.UpdateStrategy == nil; !mayCreate {
		return nil, false, apierrors.NewNotFound(s.Resource, name)
	}
	if err := s.CheckPreconditions(key, old, update.Preconditions()); err != nil {
		return nil, false, err
	}
	dryRun, trace := dryrun.IsDryRun(options.DryRun), explain.Of(ctx)
	if entry == nil {
		trace.Patching(nil)
	} else {
		trace.Patching(old)
	}
	result, err := attempt(ctx, dryRun, func() (runtime.Object, error) {
		updated, err := update.UpdatedObject(ctx, old)
		if err != nil {
			return nil, err
		}
		object := updated.(store.Object)
		trace.Updating(object, old)
		revision, err := storage.APIObjectVersioner{}.ObjectResourceVersion(object)
		if err != nil {
			return nil, err
		}
		if entry == nil {
			rest.WipeObjectMetaSystemFields(object)
			if err := s.prepareCreate(ctx, object, admitCreate, dryRun); err != nil {
				return nil, err
			}
			return s.put(ctx, key, object, dryRun)
		}
		switch {
		case revision == 0 && s.Updates().AllowUnconditionalUpdate(ctx):
			object.SetResourceVersion(old.GetResourceVersion())
		case revision == 0:
			fault := field.Invalid(field.NewPath("metadata", "resourceVersion"), revision, "must be specified for an update")
			return nil, apierrors.NewInvalid(schema.GroupKind{Group: s.Resource.Group, Kind: s.Resource.Resource}, name, field.ErrorList{fault})
		case revision != uint64(entry.Revision):
			return nil, apierrors.NewConflict(s.Resource, name, errModified)
		}
		return s.replace(ctx, key, object, old, admitUpdate, dryRun)
	})
	return result, err == nil && entry == nil, err
}

func (s *Storage) replace(ctx context.Context, key store.Key, object, old store.Object, admit rest.ValidateObjectUpdateFunc, dryRun bool) (runtime.Object, error) {
	restampManagedFields(ctx, object, old.GetManagedFields())
	if err := s.begin(ctx, object, old, dryRun); err != nil {
		return nil, err
	}
	if err := tellChecked(ctx, updateStage, object, rest.BeforeUpdate(s.Updates(), ctx, object, old)); err != nil {
		return nil, err
	}
	settled, err := fieldmanager.IgnoreManagedFieldsTimestampsTransformer(ctx, object, old)
	if err != nil {
		return nil, err
	}
	object = settled.(store.Object)
	if err := admit(ctx, object, old); err != nil {
		return nil, err
	}
	if s.isReleased(object, old) {
		// The answer is the object as it was sent, which is never stored.
		_, err := s.remove(ctx, key, dryRun)
		return object, err
	}
	return s.put(ctx, key, object, dryRun)
}

// CheckPreconditions returns the conflict for an update that was meant for another object or revision.
func (s *Storage) CheckPreconditions(key store.Key, current store.Object, preconditions *metav1.Preconditions) error {
	etcdKey := path.Join("/registry", s.EtcdPath, key.Namespace, key.Name)
	if err := (*storage.Preconditions)(preconditions).Check(etcdKey, current); err != nil {
		return apierrors.NewConflict(s.Resource, key.Name, err)
	}
	return nil
}

// Rewrite changes a stored object with no strategy, validation or field management, as a binding does.
func (s *Storage) Rewrite(ctx context.Context, name string, dryRun bool, change func(store.Key, store.Object) error) (runtime.Object, error) {
	entry, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return attempt(ctx, dryRun, func() (runtime.Object, error) {
		object, err := s.Load(entry.Object)
		if err != nil {
			return nil, err
		}
		explain.Of(ctx).Found(object)
		err = change(entry.Key, object)
		if explain.Of(ctx).Add(rewriteStage, object, err); err != nil {
			return nil, err
		}
		return s.put(ctx, entry.Key, object, dryRun)
	})
}

// put stores a working object and returns it as a later read would. A dry run stores it too, since that
// has effects on the answer, and relies on attempt to take it back.
func (s *Storage) put(ctx context.Context, key store.Key, object store.Object, dryRun bool) (runtime.Object, error) {
	object.SetSelfLink("")
	saved, err := s.Save(object)
	if err != nil {
		return nil, err
	}
	before := store.ViewOf(ctx).Get(key)
	after, err := store.TxOf(ctx).Put(key, saved)
	if err != nil {
		return nil, err
	}
	result, err := s.Load(after.Object)
	if err != nil {
		return nil, err
	}
	if dryRun {
		result.SetResourceVersion(object.GetResourceVersion())
	}
	explain.Of(ctx).Stored(result, before, after, dryRun)
	if !dryRun && s.Stored != nil && after != before {
		err = s.Stored(ctx, store.Change{Revision: after.Revision, Before: before, After: after})
	}
	return result, err
}
