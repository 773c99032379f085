package admission

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	api "k8s.io/kubernetes/pkg/apis/core"
	devices "k8s.io/kubernetes/pkg/apis/resource"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/quota"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

var resourceQuotas = corev1.SchemeGroupVersion.WithResource("resourcequotas")

// chargeQuotas is ResourceQuota. As on the real server, it only ever adds to a quota's usage, and a controller
// counts again. Unlike there, the charge is taken back with a write that then fails.
func chargeQuotas(ctx context.Context, a admission.Attributes) error {
	if !isNamespaced(a) || !isCharged(a) {
		return nil
	}
	var change *quota.Change
	var charged []*corev1.ResourceQuota
	for stored := range store.List[*corev1.ResourceQuota](store.ViewOf(ctx), resourceQuotas.GroupResource(), a.GetNamespace()) {
		if change == nil {
			var err error
			if change, err = changeOf(ctx, a); err != nil {
				return err
			}
		}
		// Every quota's demands are checked before any is found to be exceeded.
		applies, err := change.Concerns(stored)
		if err != nil {
			return err
		}
		if applies {
			charged = append(charged, stored.DeepCopy())
		}
	}
	var raised []*corev1.ResourceQuota
	for _, copied := range charged {
		isRaised, err := change.Charge(copied)
		if err != nil {
			return err
		}
		if isRaised && !a.IsDryRun() {
			raised = append(raised, copied)
		}
	}
	for _, copied := range raised {
		if _, err := loopback.Server.UpdateStatus(ctx, resourceQuotas, copied); err != nil {
			return err
		}
	}
	return nil
}

// isCharged reports whether a write can add to what its object uses.
func isCharged(a admission.Attributes) bool {
	occasion := occasionOf(a)
	switch object := a.GetObject().(type) {
	case *api.Pod:
		if old, isUpdate := a.GetOldObject().(*api.Pod); isUpdate && occasion == update {
			return (object.Spec.ActiveDeadlineSeconds == nil) != (old.Spec.ActiveDeadlineSeconds == nil)
		}
		return occasion == create || occasion == resize
	case *api.Service:
		return occasion == create || occasion == update
	case *api.PersistentVolumeClaim:
		return true
	}
	return occasion == create
}

func changeOf(ctx context.Context, a admission.Attributes) (*quota.Change, error) {
	objects := []runtime.Object{a.GetObject(), a.GetOldObject()}
	for i, object := range objects {
		switch object.(type) {
		case *api.Pod, *api.Service, *api.PersistentVolumeClaim, *devices.ResourceClaim:
			var err error
			if objects[i], err = scheme.Scheme.ConvertToVersion(object, a.GetResource().GroupVersion()); err != nil {
				return nil, err
			}
		}
	}
	return &quota.Change{
		Resource: a.GetResource().GroupResource(), Object: objects[0], Old: objects[1], Now: store.Now(ctx), View: store.ViewOf(ctx),
		MayExceed: a.GetSubresource() == "status",
	}, nil
}
