// Package validity owns the question whether a stored webhook configuration, admission policy or binding is valid.
// A version 1 journal or snapshot may hold ones that were never validated, and those must not be acted on.
package validity

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/admissionregistration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"

	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

type memoKey struct{}

// Of returns why the API would refuse to create the entry's object, or nil. The answer is kept in entry.Derived,
// so a caller that keeps something else there should ask while it computes that.
func Of(entry *store.Entry) error {
	faults, err := store.Remember(&entry.Derived, memoKey{}, func() (field.ErrorList, error) {
		object, err := scheme.Scheme.ConvertToVersion(entry.Object, runtime.InternalGroupVersioner)
		if err != nil {
			return nil, err
		}
		return Faults(object), nil
	})
	if err != nil {
		return err
	}
	return faults.ToAggregate()
}

// Faults validates an object of one of the six kinds, in its internal type, whoever may have written it.
func Faults(object runtime.Object) field.ErrorList {
	// With no authorizer the strategies resolve nothing, but those of the bindings still insist on a resolver.
	var unused resolver.ResourceResolverFunc
	var strategy rest.RESTCreateStrategy
	switch object.(type) {
	case *admissionregistration.MutatingAdmissionPolicy:
		strategy = mutatingadmissionpolicy.NewStrategy(nil, unused)
	case *admissionregistration.MutatingAdmissionPolicyBinding:
		strategy = mutatingadmissionpolicybinding.NewStrategy(nil, nil, unused)
	case *admissionregistration.MutatingWebhookConfiguration:
		strategy = mutatingwebhookconfiguration.Strategy
	case *admissionregistration.ValidatingAdmissionPolicy:
		strategy = validatingadmissionpolicy.NewStrategy(nil, unused)
	case *admissionregistration.ValidatingAdmissionPolicyBinding:
		strategy = validatingadmissionpolicybinding.NewStrategy(nil, nil, unused)
	default:
		strategy = validatingwebhookconfiguration.Strategy
	}
	// Declarative validation takes the version from the request.
	ctx := request.WithRequestInfo(context.Background(), &request.RequestInfo{APIGroup: admissionregistration.GroupName, APIVersion: "v1"})
	return rest.ValidateCreate(ctx, object, strategy)
}
