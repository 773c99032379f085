// Package registration owns the APIService objects that stand for the versions which definitions serve.
// kube-apiserver keeps them itself, so they are there in every mode.
package registration

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	v1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Label marks an APIService as the server's own. It is "true" for a definition's, and "onstart" for a built-in version's.
const Label = "kube-aggregator.kubernetes.io/automanaged"

// APIServices is the resource of these objects.
var APIServices = v1.SchemeGroupVersion.WithResource("apiservices")

const managedFields = `{"f:metadata":{"f:labels":{".":{},"f:` + Label + `":{}}},` +
	`"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}}`

// Key names a version's APIService.
func Key(version schema.GroupVersion) store.Key {
	return store.Key{Resource: APIServices.GroupResource(), Name: version.Version + "." + version.Group}
}

// Served returns the versions for which a definition has APIServices.
func Served(definition *crd.Definition) (versions []schema.GroupVersion) {
	for _, version := range definition.Spec.Versions {
		if version.Served {
			versions = append(versions, schema.GroupVersion{Group: definition.Spec.Group, Version: version.Name})
		}
	}
	return versions
}

// New returns the APIService for a version of a definition, without a uid.
func New(version schema.GroupVersion, now metav1.Time) *v1.APIService {
	available := helper.NewLocalAvailableAPIServiceCondition()
	available.LastTransitionTime = now
	return &v1.APIService{
		ObjectMeta: metav1.ObjectMeta{
			Name: Key(version).Name, Labels: map[string]string{Label: "true"}, CreationTimestamp: now,
			ManagedFields: []metav1.ManagedFieldsEntry{{
				Manager: loopback.Server.Manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: v1.SchemeGroupVersion.String(),
				Time: &now, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(managedFields),
			}},
		},
		Spec:   v1.APIServiceSpec{Group: version.Group, Version: version.Version, GroupPriorityMinimum: 1000, VersionPriority: 100},
		Status: v1.APIServiceStatus{Conditions: []v1.APIServiceCondition{available}},
	}
}

// Follow brings the APIServices in line with a change to a definition.
func Follow(ctx context.Context, change store.Change) error {
	var served []schema.GroupVersion
	if change.After != nil {
		served = Served(change.After.Object.(*crd.Definition))
	}
	for _, version := range served {
		if err := register(ctx, version); err != nil {
			return err
		}
	}
	if change.Before == nil {
		return nil
	}
	for _, version := range Served(change.Before.Object.(*crd.Definition)) {
		if !slices.Contains(served, version) {
			if err := Sync(ctx, version); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sync creates, restores or deletes a version's APIService, as the definitions call for. It leaves a user's own alone.
func Sync(ctx context.Context, version schema.GroupVersion) error {
	for definition := range store.List[*crd.Definition](store.ViewOf(ctx), crd.Definitions.GroupResource(), "") {
		if definition.Spec.Group == version.Group && slices.Contains(Served(definition), version) {
			return register(ctx, version)
		}
	}
	if existing := find(ctx, version); existing != nil && existing.Labels[Label] == "true" && existing.DeletionTimestamp == nil {
		return unlessRefused(loopback.Server.Delete(ctx, loopback.Target{Resource: APIServices, Name: existing.Name}, metav1.DeleteOptions{}))
	}
	return nil
}

func find(ctx context.Context, version schema.GroupVersion) *v1.APIService {
	return store.Get[*v1.APIService](store.ViewOf(ctx), APIServices.GroupResource(), "", Key(version).Name)
}

func register(ctx context.Context, version schema.GroupVersion) error {
	wanted, existing := New(version, metav1.NewTime(store.Now(ctx))), find(ctx, version)
	if existing == nil {
		// It goes straight to the store, as a new cluster's objects do, so that it adds little to a definition's cost.
		tx := store.TxOf(ctx)
		wanted.UID = tx.NewUID()
		_, err := tx.Put(Key(version), wanted)
		return err
	}
	if existing.Labels[Label] != "true" || equality.Semantic.DeepEqual(existing.Spec, wanted.Spec) {
		return nil
	}
	restored := existing.DeepCopy()
	restored.Spec = wanted.Spec
	_, err := loopback.Server.Update(ctx, APIServices, restored)
	return unlessRefused(err)
}

// unlessRefused drops an answer of the API. The real server does this work later, so a policy that refuses it does
// not fail the write that called for it.
func unlessRefused(err error) error {
	if _, isAnswer := err.(apierrors.APIStatus); isAnswer {
		return nil
	}
	return err
}
