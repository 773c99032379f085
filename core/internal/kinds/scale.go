package kinds

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	autoscalingvalidation "k8s.io/kubernetes/pkg/apis/autoscaling/validation"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// scalable adds the scale subresource to a kind that replicasOf knows.
func scalable(k *kind) {
	storage := &verbs.Scale{
		TableConvertor: k.storage.TableConvertor,
		Parent:         k.storage,
		ParentVersion:  k.GroupVersion(),
		ReplicasPaths:  managedfields.ResourcePathMappings{k.GroupVersion().String(): verbs.FieldPath("spec.replicas")},
		Read:           readScale,
	}
	storage.Write = func(ctx context.Context, parent store.Object, scale, old *autoscaling.Scale) error {
		if faults := autoscalingvalidation.ValidateScaleUpdate(ctx, scale, old, scheme.Scheme, storage); len(faults) > 0 {
			return apierrors.NewInvalid(verbs.ScaleKind.GroupKind(), parent.GetName(), faults)
		}
		if scale.UID != "" && scale.UID != parent.GetUID() {
			subresource := k.GroupResource()
			subresource.Resource += "/scale"
			return apierrors.NewConflict(subresource, parent.GetName(),
				fmt.Errorf("Precondition failed: UID in precondition: %v, UID in object meta: %v", scale.UID, parent.GetUID())) //nolint:staticcheck // The real server's text.
		}
		wanted, _, _ := replicasOf(parent)
		*wanted = scale.Spec.Replicas
		return nil
	}
	serve(k.AddChild("scale", verbs.ScaleKind, resource.UpdateVerbs), storage)
}

func readScale(parent store.Object, scale *autoscaling.Scale, _ bool) error {
	wanted, present, labelSelector := replicasOf(parent)
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	scale.Spec.Replicas, scale.Status = *wanted, autoscaling.ScaleStatus{Replicas: present, Selector: selector.String()}
	return nil
}

func replicasOf(parent store.Object) (wanted *int32, present int32, selector *metav1.LabelSelector) {
	switch p := parent.(type) {
	case *apps.Deployment:
		return &p.Spec.Replicas, p.Status.Replicas, p.Spec.Selector
	case *apps.ReplicaSet:
		return &p.Spec.Replicas, p.Status.Replicas, p.Spec.Selector
	case *apps.StatefulSet:
		return &p.Spec.Replicas, p.Status.Replicas, p.Spec.Selector
	default:
		controller := parent.(*api.ReplicationController)
		return controller.Spec.Replicas, controller.Status.Replicas, &metav1.LabelSelector{MatchLabels: controller.Spec.Selector}
	}
}
