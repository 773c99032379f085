package crd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	deletionPending    = "InstanceDeletionPending"
	deletionInProgress = "InstanceDeletionInProgress"
	namesAccepted      = "the initial names have been accepted"
)

// settle does the work of kube-apiserver's controllers for the group of a definition that has changed. It writes one
// step, and that write calls it again, so watchers see the same steps as on the real server.
func settle(ctx context.Context, changed *Definition) error {
	var siblings []*Definition
	for definition := range store.List[*Definition](store.ViewOf(ctx), Definitions.GroupResource(), "") {
		if definition.Spec.Group == changed.Spec.Group {
			siblings = append(siblings, definition)
		}
	}
	for _, stored := range siblings {
		// A write of one definition concerns the others only if they wait for a name or for their deletion.
		if stored.Name != changed.Name && stored.DeletionTimestamp == nil && hasItsNames(stored) {
			continue
		}
		for _, step := range []func(*draft){(*draft).checkApproval, (*draft).acceptNames, (*draft).establish, (*draft).finalize} {
			// The spec, which is nearly all of a definition, stays shared.
			next := &draft{ctx: ctx, siblings: siblings, Definition: Definition{
				ObjectMeta: *stored.ObjectMeta.DeepCopy(), Spec: stored.Spec, Status: *stored.Status.DeepCopy(),
			}}
			step(next)
			if equality.Semantic.DeepEqual(next.Status, stored.Status) && slices.Equal(next.Finalizers, stored.Finalizers) {
				continue
			}
			if _, err := loopback.Server.UpdateStatus(ctx, Definitions, &next.Definition); err != nil || !next.startsDeletion {
				return err
			}
			return deleteObjects(ctx, stored.Name)
		}
	}
	return nil
}

func hasItsNames(definition *Definition) bool {
	return apihelpers.IsCRDConditionTrue(definition, v1.NamesAccepted) && apihelpers.IsCRDConditionTrue(definition, v1.Established)
}

// draft is a definition's next state.
type draft struct {
	Definition
	ctx            context.Context
	siblings       []*Definition
	startsDeletion bool
}

func (d *draft) is(condition v1.CustomResourceDefinitionConditionType) bool {
	return apihelpers.IsCRDConditionTrue(&d.Definition, condition)
}

func (d *draft) set(conditionType v1.CustomResourceDefinitionConditionType, holds bool, reason, message string) {
	condition := v1.CustomResourceDefinitionCondition{
		Type: conditionType, Status: v1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(store.Now(d.ctx)),
	}
	if holds {
		condition.Status = v1.ConditionTrue
	}
	old := apihelpers.FindCRDCondition(&d.Definition, conditionType)
	if old == nil {
		d.Status.Conditions = append(d.Status.Conditions, condition)
		return
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
}

// checkApproval reports on the annotation that a definition in a Kubernetes group must carry.
func (d *draft) checkApproval() {
	if !apihelpers.IsProtectedCommunityGroup(d.Spec.Group) {
		return
	}
	state, message := apihelpers.GetAPIApprovalState(d.Annotations)
	reason := map[apihelpers.APIApprovalState]string{
		apihelpers.APIApproved: "ApprovedAnnotation", apihelpers.APIApprovalBypassed: "UnapprovedAnnotation",
		apihelpers.APIApprovalInvalid: "InvalidAnnotation", apihelpers.APIApprovalMissing: "MissingAnnotation",
	}[state]
	d.set(v1.KubernetesAPIApprovalPolicyConformant, state == apihelpers.APIApproved, reason, message)
}

// acceptNames grants each name that no definition of the group holds. The condition tells of the last conflict.
func (d *draft) acceptNames() {
	wanted, accepted := d.Spec.Names, &d.Status.AcceptedNames
	if equality.Semantic.DeepEqual(wanted, *accepted) {
		return
	}
	resources, kinds := sets.New[string](), sets.New[string]()
	for _, sibling := range d.siblings {
		names := sibling.Status.AcceptedNames
		resources.Insert(names.Plural, names.Singular).Insert(names.ShortNames...)
		kinds.Insert(names.Kind, names.ListKind)
	}
	reason, message := "NoConflicts", "no conflicts found"
	isFree := func(conflict string, taken sets.Set[string], own []string, names ...string) bool {
		var faults []error
		for _, name := range names {
			if taken.Has(name) && !slices.Contains(own, name) {
				faults = append(faults, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(faults) > 0 {
			reason, message = conflict, utilerrors.NewAggregate(faults).Error()
		}
		return len(faults) == 0
	}
	grant := func(conflict string, taken sets.Set[string], own *string, name string) {
		if isFree(conflict, taken, []string{*own}, name) {
			*own = name
		}
	}
	grant("PluralConflict", resources, &accepted.Plural, wanted.Plural)
	grant("SingularConflict", resources, &accepted.Singular, wanted.Singular)
	if isFree("ShortNamesConflict", resources, accepted.ShortNames, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	grant("KindConflict", kinds, &accepted.Kind, wanted.Kind)
	grant("ListKindConflict", kinds, &accepted.ListKind, wanted.ListKind)
	accepted.Categories = wanted.Categories

	d.set(v1.NamesAccepted, reason == "NoConflicts", reason, message)
	switch {
	case d.is(v1.Established):
	case d.is(v1.NamesAccepted):
		d.set(v1.Established, false, "Installing", namesAccepted)
	default:
		d.set(v1.Established, false, "NotAccepted", "not all names are accepted")
	}
}

func (d *draft) establish() {
	if d.is(v1.NamesAccepted) && !d.is(v1.Established) {
		d.set(v1.Established, true, "InitialNamesAccepted", namesAccepted)
	}
}

// finalize lets a deleted definition go once its objects are gone.
func (d *draft) finalize() {
	if d.DeletionTimestamp == nil || !apihelpers.CRDHasFinalizer(&d.Definition, v1.CustomResourceCleanupFinalizer) {
		return
	}
	prefix := store.Prefix(storedAs(&d.Definition), "")
	switch terminating := apihelpers.FindCRDCondition(&d.Definition, v1.Terminating); {
	case terminating == nil || terminating.Reason != deletionInProgress:
		d.set(v1.Terminating, true, deletionInProgress, "CustomResource deletion is in progress")
		d.startsDeletion = true
	case !d.is(v1.Established):
		d.set(v1.Terminating, false, "NeverEstablished", "resource was never established")
		apihelpers.CRDRemoveFinalizer(&d.Definition, v1.CustomResourceCleanupFinalizer)
	case store.ViewOf(d.ctx).Count(prefix, prefix) == 0:
		d.set(v1.Terminating, false, "InstanceDeletionCompleted", "removed all instances")
		apihelpers.CRDRemoveFinalizer(&d.Definition, v1.CustomResourceCleanupFinalizer)
	}
}

// deleteObjects deletes a definition's objects. The last one to go, now or when its finalizers allow, calls settle.
func deleteObjects(ctx context.Context, name string) error {
	view := store.ViewOf(ctx)
	entry := view.Get(store.Key{Resource: Definitions.GroupResource(), Name: name})
	if entry == nil {
		return nil
	}
	custom := typeOf(entry).boundTo(ctx)
	for object := range view.List(storedAs(custom.definition), "") {
		// The object's own version needs no conversion, so this works when its webhook is gone.
		version := cmp.Or(custom.versions[object.Object.GetObjectKind().GroupVersionKind().Version], custom.stored)
		storage, err := version.storage()
		if err != nil {
			return err
		}
		_, _, err = storage.Delete(request.WithNamespace(ctx, object.Namespace), object.Name, rest.ValidateAllObjectFunc, &metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
