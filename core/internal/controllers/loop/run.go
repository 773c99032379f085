package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Queue is one controller's place in the loop.
type Queue struct {
	loop     *Loop
	position int
}

// Add has the controller sync a key soon.
func (q Queue) Add(key store.Key) { q.loop.work.wake(item{q.position, key}, q.loop.waking) }

// View returns the cluster's content, which may be ahead of the change that is being noticed.
func (q Queue) View() store.View { return q.loop.view }

// Dependents returns the objects that name this owner. In a sync they are as it found them.
func (q Queue) Dependents(owner types.UID) []*store.Entry { return q.loop.dependents[owner] }

func (q Queue) controller() *Controller { return &q.loop.controllers[q.position] }

// Run is one sync. It is the context of its transaction.
type Run struct {
	context.Context
	Queue
	Client loopback.Client
	// Now is the cluster's time in whole seconds, as stored objects have it.
	Now metav1.Time

	key     store.Key
	wokenBy int64
	events  []*corev1.Event
}

var controllerManager user.Info = &user.DefaultInfo{Name: user.KubeControllerManager, Groups: []string{user.AllAuthenticated}}

// newRun makes the sync the cause of what the transaction writes from now on.
func newRun(ctx context.Context, l *Loop, next item, wokenBy int64) *Run {
	r := &Run{Context: ctx, Queue: Queue{l, next.controller}, key: next.key, wokenBy: wokenBy, Now: metav1.NewTime(store.Now(ctx).Truncate(time.Second))}
	r.Client.Manager = cmp.Or(r.controller().Manager, "kube-controller-manager")
	r.Client.User = cmp.Or(r.controller().User, controllerManager)
	l.waking = wokenBy
	store.TxOf(ctx).SetCause(store.Cause{Controller: cmp.Or(r.controller().Component, r.Client.Manager), WokenBy: wokenBy})
	return r
}

// View returns the cluster's content with what the sync has written so far.
func (r *Run) View() store.View { return store.ViewOf(r.Context) }

// Reached reports whether a time has come. If it has not, the key is synced again when it does.
func (r *Run) Reached(due time.Time) bool {
	if !due.After(r.Now.Time) {
		return true
	}
	// Now has no fraction, so only the next whole second can reach a time that has one.
	r.loop.work.addAt(item{r.position, r.key}, due.Add(time.Second-1).Truncate(time.Second))
	return false
}

// Spent reports whether the sync has written its share, and if so has the key synced again. The share grows
// with the number of objects that the sync had to read, so that reading stays a fixed part of the whole work.
func (r *Run) Spent(read int) bool {
	const readsForEachWrite = 64
	if int(r.View().Revision-r.loop.view.Revision) < max(batchChanges, read/readsForEachWrite) {
		return false
	}
	r.Add(r.key)
	return true
}

// Create stores a new object of a built-in kind, and returns it as stored.
func Create[T store.Object](r *Run, object T) (stored T, err error) {
	answer, err := r.Client.Create(r, namesOf(object).resource, object)
	stored, _ = answer.(T)
	return stored, err
}

// Update replaces old with object unless they are equal, and returns what is stored: old, if it fails.
func Update[T store.Object](r *Run, old, object T) (T, error) {
	if equality.Semantic.DeepEqual(old, object) {
		return old, nil
	}
	answer, err := r.Client.Update(r, namesOf(object).resource, object)
	if err != nil {
		return old, err
	}
	return answer.(T), nil
}

// UpdateStatus stores the status of object, a changed copy of old, unless they are equal.
func UpdateStatus[T store.Object](r *Run, old, object T) error {
	if equality.Semantic.DeepEqual(old, object) {
		return nil
	}
	_, err := r.Client.UpdateStatus(r, namesOf(object).resource, object)
	return err
}

// Target returns where requests for a stored object go, or false if its kind is no longer served.
func (r *Run) Target(object store.Object) (loopback.Target, bool) {
	target := loopback.Target{Namespace: object.GetNamespace(), Name: object.GetName()}
	if _, custom := object.(runtime.Unstructured); !custom {
		target.Resource = namesOf(object).resource
		return target, true
	}
	kind := object.GetObjectKind().GroupVersionKind()
	served := catalog.Custom(r.View())
	i := slices.IndexFunc(served, func(candidate *resource.Resource) bool { return candidate.Kind == kind })
	if i < 0 {
		i = slices.IndexFunc(served, func(candidate *resource.Resource) bool { return candidate.Kind.GroupKind() == kind.GroupKind() })
	}
	if i < 0 {
		return target, false
	}
	target.Resource = served[i].GroupVersionResource
	return target, true
}

// Delete deletes an object of any kind, with its dependents in the background.
func (r *Run) Delete(object store.Object) error {
	return r.DeleteWith(object, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// DeleteWith deletes an object of any kind. It is no error if the object is gone already.
func (r *Run) DeleteWith(object store.Object, options metav1.DeleteOptions) error {
	target, served := r.Target(object)
	if !served {
		return nil
	}
	if err := r.Client.Delete(r, target, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// SetOwners replaces the owner references of an object of any kind.
func (r *Run) SetOwners(object store.Object, owners []metav1.OwnerReference) error {
	return r.SetMetadata(object, "ownerReferences", nilIfEmpty(owners))
}

// RemoveOwners takes these owners' references off an object of any kind.
func (r *Run) RemoveOwners(object store.Object, uids ...types.UID) error {
	return r.SetOwners(object, slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), func(owner metav1.OwnerReference) bool {
		return slices.Contains(uids, owner.UID)
	}))
}

// RemoveFinalizer takes a finalizer off an object of any kind, if it has it.
func (r *Run) RemoveFinalizer(object store.Object, finalizer string) error {
	if !slices.Contains(object.GetFinalizers(), finalizer) {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(object.GetFinalizers()), func(name string) bool { return name == finalizer })
	return r.SetMetadata(object, "finalizers", nilIfEmpty(kept))
}

// SetMetadata merges a value into one field of the metadata of an object of any kind.
func (r *Run) SetMetadata(object store.Object, field string, value any) error {
	target, served := r.Target(object)
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{field: value}})
	if err != nil || !served {
		return err
	}
	return r.Client.Patch(r, target, types.MergePatchType, patch)
}

// nilIfEmpty makes a merge patch remove a list, where a custom resource would keep an empty one.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
