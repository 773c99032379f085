package kinds

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/admissionregistration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/kinds/validity"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	mutatingPolicies = configurationOf(func(p parameters) declarativeStrategy {
		return mutatingadmissionpolicy.NewStrategy(identity.Authorizer, p)
	})
	mutatingBindings = configurationOf(func(p parameters) declarativeStrategy {
		return mutatingadmissionpolicybinding.NewStrategy(identity.Authorizer, p, p)
	})
	mutatingWebhooks   = configurationOf(func(parameters) declarativeStrategy { return mutatingwebhookconfiguration.Strategy })
	validatingPolicies = configurationOf(func(p parameters) declarativeStrategy {
		return validatingadmissionpolicy.NewStrategy(identity.Authorizer, p)
	})
	validatingBindings = configurationOf(func(p parameters) declarativeStrategy {
		return validatingadmissionpolicybinding.NewStrategy(identity.Authorizer, p, p)
	})
	validatingWebhooks = configurationOf(func(parameters) declarativeStrategy { return validatingwebhookconfiguration.Strategy })

	validatingPolicyStatus = validatingadmissionpolicy.NewStatusStrategy(validatingadmissionpolicy.NewStrategy(nil, nil))
)

// configuration is upstream's strategy for a kind of admissionregistration.k8s.io. It is made anew for each
// validation, since upstream looks up a policy's parameters without a context.
type configuration struct {
	declarativeStrategy
	with func(parameters) declarativeStrategy
}

func configurationOf(with func(parameters) declarativeStrategy) configuration {
	return configuration{with(parameters{}), with}
}

func (c configuration) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	return c.with(parameters{store.ViewOf(ctx)}).Validate(ctx, object)
}

// ValidateUpdate does not excuse the faults that an object had before, as upstream's does. Here those come only
// from an object that was never validated, and what is written must be fit to act on.
func (c configuration) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	if old.(store.Object).GetDeletionTimestamp() != nil && len(validity.Faults(old)) > 0 {
		return nil // Or its finalizers could never be removed.
	}
	if faults := c.with(parameters{store.ViewOf(ctx)}).ValidateUpdate(ctx, object, old); len(faults) > 0 || len(validity.Faults(old)) == 0 {
		return faults
	}
	return validity.Faults(object)
}

func (c configuration) GetResetFields() resource.IgnoredFields {
	if withStatus, ok := c.declarativeStrategy.(rest.ResetFieldsStrategy); ok {
		return withStatus.GetResetFields()
	}
	return nil
}

// parameters finds out what a policy's parameters are, so that upstream can check that its writer may read them.
type parameters struct{ view store.View }

// builtInNames is filled by All, which the table's strategies cannot call.
var builtInNames = map[schema.GroupVersionKind]schema.GroupVersionResource{}

func (p parameters) Resolve(kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	if name, isBuiltIn := builtInNames[kind]; isBuiltIn {
		return name, nil
	}
	for definition := range p.view.List(crd.Definitions.GroupResource(), "") {
		for _, r := range crd.Resources(definition) {
			if r.Kind == kind {
				return r.GroupVersionResource, nil
			}
		}
	}
	return schema.GroupVersionResource{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
}

func (p parameters) GetMutatingAdmissionPolicy(_ context.Context, name string) (*admissionregistration.MutatingAdmissionPolicy, error) {
	return policyNamed[admissionregistration.MutatingAdmissionPolicy](p.view, "mutatingadmissionpolicies", name)
}

func (p parameters) GetValidatingAdmissionPolicy(_ context.Context, name string) (*admissionregistration.ValidatingAdmissionPolicy, error) {
	return policyNamed[admissionregistration.ValidatingAdmissionPolicy](p.view, "validatingadmissionpolicies", name)
}

func policyNamed[T any](view store.View, plural, name string) (*T, error) {
	key := store.Key{Resource: admissionregistration.Resource(plural), Name: name}
	entry := view.Get(key)
	if entry == nil {
		return nil, apierrors.NewNotFound(key.Resource, name)
	}
	policy := new(T)
	return policy, scheme.Scheme.Convert(entry.Object, policy, nil)
}
