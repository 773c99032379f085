package kinds

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/validation"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/registration"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var apiServiceStrategy = verbs.StrategyFuncs[*apiregistration.APIService]{
	ClusterScoped: true,
	NeedsVersion:  true,
	Ignores:       ignoresStatus,
	OnCreate: func(ctx context.Context, service *apiregistration.APIService) {
		service.Status = apiregistration.APIServiceStatus{}
		if service.Spec.Service == nil {
			available := apiregistration.NewLocalAvailableAPIServiceCondition()
			available.LastTransitionTime = metav1.NewTime(store.Now(ctx))
			apiregistration.SetAPIServiceCondition(service, available)
		}
	},
	OnUpdate: func(_ context.Context, service, old *apiregistration.APIService) { service.Status = old.Status },
	Check:    validation.ValidateAPIService,
	CheckUpdate: func(ctx context.Context, service, old *apiregistration.APIService) field.ErrorList {
		if old.DeletionTimestamp != nil && len(validation.ValidateAPIService(ctx, old)) > 0 {
			return nil // It was never validated, and its finalizers must still come off.
		}
		return validation.ValidateAPIServiceUpdate(ctx, service, old)
	},
	Warn: func(_ context.Context, service, _ *apiregistration.APIService) []string {
		backend := service.Spec.Service
		if backend == nil {
			return nil
		}
		return []string{fmt.Sprintf("Kubepen stores this APIService, but forwards no requests to the Service %s/%s", backend.Namespace, backend.Name)}
	},
}

var apiServiceStatus = apiServiceStrategy.Subresource(verbs.StrategyFuncs[*apiregistration.APIService]{
	Ignores: ignoresAllButStatus,
	OnUpdate: func(_ context.Context, service, old *apiregistration.APIService) {
		service.Spec, service.Labels, service.Annotations = old.Spec, old.Labels, old.Annotations
		service.Finalizers, service.OwnerReferences = old.Finalizers, old.OwnerReferences
	},
	CheckUpdate: validation.ValidateAPIServiceStatusUpdate,
})

func apiServiceHooks(k *kind) {
	k.storage.Stored = func(ctx context.Context, change store.Change) error {
		spec := change.Latest().Object.(*apiregistrationv1.APIService).Spec
		return registration.Sync(ctx, schema.GroupVersion{Group: spec.Group, Version: spec.Version})
	}
}

func definitionHooks(k *kind) {
	k.storage.Hooks = crd.Hooks
	k.storage.Stored = func(ctx context.Context, change store.Change) error {
		if err := registration.Follow(ctx, change); err != nil {
			return err
		}
		return crd.Hooks.Stored(ctx, change)
	}
}
