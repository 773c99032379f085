package admission

import (
	"context"
	"errors"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/networking"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has DefaultStorageClass, DefaultIngressClass, StorageObjectInUseProtection and
// PersistentVolumeClaimResize.

var storageClasses = storagev1.Resource("storageclasses")

// defaultClass returns the name of the newest object that has one of the annotations, or nil.
func defaultClass(ctx context.Context, classes schema.GroupResource, annotations ...string) *string {
	var newest metav1.Object
	for entry := range store.ViewOf(ctx).List(classes, "") {
		class := entry.Object
		isDefault := slices.ContainsFunc(annotations, func(key string) bool { return class.GetAnnotations()[key] == "true" })
		if isDefault && (newest == nil || class.GetCreationTimestamp().After(newest.GetCreationTimestamp().Time)) {
			newest = class
		}
	}
	if newest == nil {
		return nil
	}
	return new(newest.GetName())
}

func setDefaultStorageClass(ctx context.Context, w write[*api.PersistentVolumeClaim]) error {
	if !helper.PersistentVolumeClaimHasClass(w.object) {
		w.object.Spec.StorageClassName = defaultClass(ctx, storageClasses,
			"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
	}
	return nil
}

func setDefaultIngressClass(ctx context.Context, w write[*networking.Ingress]) error {
	if w.object.Spec.IngressClassName == nil && !metav1.HasAnnotation(w.object.ObjectMeta, "kubernetes.io/ingress.class") {
		w.object.Spec.IngressClassName = defaultClass(ctx, networkingv1.Resource("ingressclasses"), networkingv1.AnnotationIsDefaultIngressClass)
	}
	return nil
}

var protections = map[schema.GroupResource]string{
	api.Resource("persistentvolumes"):             "kubernetes.io/pv-protection",
	api.Resource("persistentvolumeclaims"):        "kubernetes.io/pvc-protection",
	storagev1.Resource("volumeattributesclasses"): "kubernetes.io/vac-protection",
}

func protectStorage(_ context.Context, a admission.Attributes) error {
	finalizer, isProtected := protections[a.GetResource().GroupResource()]
	if !isProtected || occasionOf(a) != create {
		return nil
	}
	if object := a.GetObject().(metav1.Object); !slices.Contains(object.GetFinalizers(), finalizer) {
		object.SetFinalizers(append(object.GetFinalizers(), finalizer))
	}
	return nil
}

func checkClaimExpansion(ctx context.Context, w write[*api.PersistentVolumeClaim]) error {
	if w.object.Spec.Resources.Requests.Storage().Cmp(*w.old.Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	if w.old.Status.Phase != api.ClaimBound {
		return errors.New("Only bound persistent volume claims can be expanded") //nolint:staticcheck // The real server's words.
	}
	name := helper.GetPersistentVolumeClaimClass(w.object)
	class := store.Get[*storagev1.StorageClass](store.ViewOf(ctx), storageClasses, "", name)
	if name != helper.GetPersistentVolumeClaimClass(w.old) || class == nil || !ptr.Deref(class.AllowVolumeExpansion, false) {
		return errors.New("only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
	}
	return nil
}
