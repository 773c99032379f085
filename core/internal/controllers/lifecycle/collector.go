// Package lifecycle owns the controllers that finish what a deletion starts, and the aggregation of cluster roles.
package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Controllers returns the controllers of the mode lifecycle.
func Controllers() []loop.Controller {
	return []loop.Controller{
		garbageCollector().As("generic-garbage-collector"),
		namespaces().As("namespace-controller"),
		claimProtection().As("pvc-protection-controller"),
		volumeProtection().As("pv-protection-controller"),
		classProtection().As("volumeattributesclass-protection-controller"),
		roleAggregation().As(aggregator),
	}
}

// collector deletes objects whose owners are gone, and serves the finalizers of orphan and foreground deletion.
type collector struct {
	// deleted holds owners that were seen to go and still have dependents. Their definition may have gone with them.
	deleted map[types.UID]*store.Entry
	// undecided holds objects with an owner of a kind that is not served. They are kept, unless it comes to be.
	undecided sets.Set[store.Key]
}

func garbageCollector() loop.Controller {
	c := &collector{map[types.UID]*store.Entry{}, sets.New[store.Key]()}
	return loop.Controller{Component: "garbage-collector-controller", Notices: []loop.Notice{c.notice}, Sync: c.sync}
}

func waitsFor(finalizer string, entry *store.Entry) bool {
	return entry != nil && entry.Object.GetDeletionTimestamp() != nil && slices.Contains(entry.Object.GetFinalizers(), finalizer)
}

func isDeletingDependents(entry *store.Entry) bool {
	return waitsFor(metav1.FinalizerDeleteDependents, entry)
}

func (c *collector) notice(q loop.Queue, change store.Change) {
	before, after := change.Before, change.After
	var oldOwners, owners []metav1.OwnerReference
	if after != nil {
		owners = after.Object.GetOwnerReferences()
	}
	if before != nil {
		oldOwners = before.Object.GetOwnerReferences()
	}
	// Restoring a snapshot can put another object in the place of one in a single change.
	isGone := before != nil && (after == nil || after.Object.GetUID() != before.Object.GetUID())
	if isGone {
		c.undecided.Delete(before.Key)
		for _, dependent := range q.Dependents(before.Object.GetUID()) {
			c.deleted[before.Object.GetUID()] = before
			q.Add(dependent.Key)
		}
	}
	// Dependents go first, so that each still finds its owner waiting.
	startsWaiting := isDeletingDependents(after) && (isGone || !isDeletingDependents(before))
	if startsWaiting {
		for _, dependent := range q.Dependents(after.Object.GetUID()) {
			q.Add(dependent.Key)
		}
	}
	ownersChanged := isGone || !slices.EqualFunc(oldOwners, owners, func(a, b metav1.OwnerReference) bool {
		return a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion && blocks(a) == blocks(b)
	})
	isAbsent := func(reference metav1.OwnerReference) bool {
		owner, _ := findOwner(q.View(), after.Namespace, reference)
		return owner == nil
	}
	if ownersChanged && slices.ContainsFunc(owners, isAbsent) || startsWaiting || waitsFor(metav1.FinalizerOrphanDependents, after) {
		q.Add(after.Key)
	}
	if ownersChanged {
		c.releaseOwners(q, change.Latest().Namespace, oldOwners)
	}
	if _, isDefinition := change.Latest().Object.(*apiextensionsv1.CustomResourceDefinition); isDefinition {
		for _, key := range loop.SortedKeys(c.undecided) {
			q.Add(key)
		}
	}
}

// releaseOwners queues the owners that may have been waiting for a dependent.
func (c *collector) releaseOwners(q loop.Queue, namespace string, owners []metav1.OwnerReference) {
	for _, reference := range owners {
		if len(q.Dependents(reference.UID)) == 0 {
			delete(c.deleted, reference.UID)
		}
		if owner, _ := findOwner(q.View(), namespace, reference); isDeletingDependents(owner) {
			q.Add(owner.Key)
		}
	}
}

func blocks(reference metav1.OwnerReference) bool {
	return ptr.Deref(reference.BlockOwnerDeletion, false)
}

type lookup int

const (
	looked lookup = iota
	kindNotServed
	// ownerNeedsNamespace is a reference from a cluster-scoped object to a namespaced kind.
	ownerNeedsNamespace
)

// findOwner returns the object that a reference from this namespace means, or nil.
func findOwner(view store.View, namespace string, reference metav1.OwnerReference) (*store.Entry, lookup) {
	served := catalog.FindKind(view, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
	switch {
	case served == nil:
		return nil, kindNotServed
	case !served.Namespaced:
		namespace = ""
	case namespace == "":
		return nil, ownerNeedsNamespace
	}
	owner := view.Get(store.Key{Resource: served.StoredAs, Namespace: namespace, Name: reference.Name})
	if owner == nil || owner.Object.GetUID() != reference.UID {
		return nil, looked
	}
	return owner, looked
}

func (c *collector) sync(r *loop.Run, key store.Key) error {
	c.undecided.Delete(key)
	switch entry := r.View().Get(key); {
	case entry == nil:
		return nil
	case waitsFor(metav1.FinalizerOrphanDependents, entry):
		return orphanDependents(r, entry)
	case isDeletingDependents(entry):
		return awaitDependents(r, entry.Object)
	case entry.Object.GetDeletionTimestamp() != nil:
		return nil
	default:
		return c.collect(r, entry)
	}
}

func orphanDependents(r *loop.Run, owner *store.Entry) error {
	for _, dependent := range r.Dependents(owner.Object.GetUID()) {
		if r.Spent(0) {
			return nil
		}
		if err := r.RemoveOwners(dependent.Object, owner.Object.GetUID()); err != nil {
			return err
		}
	}
	return r.RemoveFinalizer(owner.Object, metav1.FinalizerOrphanDependents)
}

// awaitDependents also finds those that were added after the owner's deletion.
func awaitDependents(r *loop.Run, owner store.Object) error {
	isBlocked := false
	for _, dependent := range r.Dependents(owner.GetUID()) {
		for _, reference := range dependent.Object.GetOwnerReferences() {
			if reference.UID == owner.GetUID() && blocks(reference) {
				if isBlocked = true; dependent.Object.GetDeletionTimestamp() == nil {
					r.Add(dependent.Key)
				}
			}
		}
	}
	if isBlocked {
		return nil
	}
	return r.RemoveFinalizer(owner, metav1.FinalizerDeleteDependents)
}

func (c *collector) collect(r *loop.Run, entry *store.Entry) error {
	object := entry.Object
	var lapsed []types.UID
	var isKept, isAwaited bool
	for _, reference := range object.GetOwnerReferences() {
		owner, outcome := findOwner(r.View(), entry.Namespace, reference)
		switch {
		case outcome == ownerNeedsNamespace:
			warnOfNamespace(r, entry, reference)
			return nil
		case outcome == kindNotServed && !c.wentWithItsKind(r.View(), reference):
			c.undecided.Insert(entry.Key)
			return nil
		case owner == nil || isDeletingDependents(owner):
			lapsed, isAwaited = append(lapsed, reference.UID), isAwaited || owner != nil
		default:
			isKept = true
		}
		if owner == nil && c.deleted[reference.UID] == nil {
			warnOfNamespace(r, entry, reference)
		}
	}
	dependents := r.Dependents(object.GetUID())
	policy := metav1.DeletePropagationBackground
	switch {
	case len(lapsed) == 0:
		return nil
	case isKept:
		return r.RemoveOwners(object, lapsed...)
	case isAwaited && len(dependents) > 0:
		policy = metav1.DeletePropagationForeground
		// A dependent that already waits may be this object's owner too, and then each would wait for the other.
		if slices.ContainsFunc(dependents, isDeletingDependents) {
			if err := unblockOwners(r, object); err != nil {
				return err
			}
		}
	case slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents):
		policy = metav1.DeletePropagationOrphan
	case slices.Contains(object.GetFinalizers(), metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	}
	return r.DeleteWith(object, metav1.DeleteOptions{PropagationPolicy: &policy})
}

// wentWithItsKind reports whether a reference to a kind that is not served named its owner rightly while it was.
func (c *collector) wentWithItsKind(view store.View, reference metav1.OwnerReference) bool {
	owner := c.deleted[reference.UID]
	if owner == nil || owner.Name != reference.Name || catalog.FindStored(view, owner) != nil {
		return false
	}
	return owner.Object.GetObjectKind().GroupVersionKind().GroupKind() == schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
}

func unblockOwners(r *loop.Run, object store.Object) error {
	owners := slices.Clone(object.GetOwnerReferences())
	for i := range owners {
		if blocks(owners[i]) {
			owners[i].BlockOwnerDeletion = new(false)
		}
	}
	return r.SetOwners(object, owners)
}

// warnOfNamespace says so if an owner does exist, but in a namespace that the reference cannot reach.
func warnOfNamespace(r *loop.Run, dependent *store.Entry, reference metav1.OwnerReference) {
	served := catalog.FindKind(r.View(), schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
	if served == nil || !served.Namespaced {
		return
	}
	for namespace := range loop.List[*corev1.Namespace](r, "") {
		if owner, _ := findOwner(r.View(), namespace.Name, reference); owner != nil {
			r.Warn(dependent.Object, "OwnerRefInvalidNamespace", "ownerRef [%s/%s, namespace: %s, name: %s, uid: %s] does not exist in namespace %q",
				reference.APIVersion, reference.Kind, dependent.Namespace, reference.Name, reference.UID, dependent.Namespace)
		}
	}
}
