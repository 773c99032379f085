package workloads

import (
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// orphans holds the objects that have no controller and could be adopted, under a key with no name.
type orphans loop.Index[store.Key]

func (o orphans) notice(_ loop.Queue, change store.Change) {
	loop.Index[store.Key](o).Update(change, func(entry *store.Entry) []store.Key {
		switch entry.Object.(type) {
		case *corev1.Pod, *appsv1.ReplicaSet, *appsv1.ControllerRevision:
			if metav1.GetControllerOfNoCopy(entry.Object) == nil && entry.Object.GetDeletionTimestamp() == nil {
				return []store.Key{{Resource: entry.Resource, Namespace: entry.Namespace}}
			}
		}
		return nil
	})
}

// onChild queues the controller of a Child that changes, or every Owner that could adopt it if it has none.
func onChild[Child, Owner store.Object](selectorOf func(Owner) labels.Selector) loop.Notice {
	return loop.On(func(q loop.Queue, child Child) {
		if loop.AddController[Owner](q, child) {
			return
		}
		for owner := range loop.List[Owner](q, child.GetNamespace()) {
			if selectorOf(owner).Matches(labels.Set(child.GetLabels())) {
				q.Add(loop.Key[Owner](owner.GetNamespace(), owner.GetName()))
			}
		}
	})
}

// onNameFreed queues the Owner that would give a child the name of one that is gone. While another's object
// has the name, the owner waits for it or shares it.
func onNameFreed[Child, Owner store.Object](q loop.Queue, change store.Change) {
	entry := change.Latest()
	if _, isChild := entry.Object.(Child); isChild && change.After == nil {
		if owner := loop.Key[Owner](entry.Namespace, entry.Name[:max(0, strings.LastIndex(entry.Name, "-"))]); q.View().Get(owner) != nil {
			q.Add(owner)
		}
	}
}

// claim says which objects that the selector matches are a family's. The zero value takes them all.
type claim[T store.Object] struct {
	// belongs must hold too.
	belongs func(T) bool
	// isFixed holds for those that are neither adopted nor released.
	isFixed func(T) bool
	// keepsStrays leaves the owner's reference on those that no longer match.
	keepsStrays bool
}

// children returns the family's objects of one type. It first adopts and releases what it should, and is not ok
// if there were any: those writes queue the owner again.
func children[T store.Object](f family, rule claim[T]) (owned []T, ok bool, err error) {
	return childrenAmong(f, rule, f.Dependents(f.owner.GetUID()))
}

// childrenAmong is children for a caller who knows that the owner's other dependents need no look.
func childrenAmong[T store.Object](f family, rule claim[T], dependents []*store.Entry) (owned []T, ok bool, err error) {
	matches := func(child T) bool {
		return f.selector.Matches(labels.Set(child.GetLabels())) && (rule.belongs == nil || rule.belongs(child))
	}
	mayMove := func(child T) bool {
		return !f.isDeleted() && (rule.isFixed == nil || !rule.isFixed(child)) && !f.Spent(0)
	}
	before := f.View().Revision
	for _, child := range loop.Only[T](dependents) {
		switch {
		case !metav1.IsControlledBy(child, f.owner) || child.GetNamespace() != f.owner.GetNamespace():
		case matches(child):
			owned = append(owned, child)
		case !rule.keepsStrays && mayMove(child):
			err = errors.Join(err, f.RemoveOwners(child, f.owner.GetUID()))
		}
	}
	for _, child := range loop.Only[T](f.orphans[loop.Key[T](f.owner.GetNamespace(), "")]) {
		if matches(child) && mayMove(child) {
			err = errors.Join(err, f.adopt(child))
		}
	}
	return owned, err == nil && f.View().Revision == before, err
}

func (f family) adopt(child store.Object) error {
	others := slices.DeleteFunc(slices.Clone(child.GetOwnerReferences()), func(owner metav1.OwnerReference) bool { return owner.UID == f.owner.GetUID() })
	if err := f.SetOwners(child, slices.Insert(others, 0, f.reference())); err != nil {
		return err
	}
	if _, isJob := f.owner.(*batchv1.Job); !isJob || isTracked(child.(*corev1.Pod)) {
		return nil
	}
	return f.SetMetadata(child, "finalizers", slices.Concat([]string{batchv1.JobTrackingFinalizer}, child.GetFinalizers()))
}
