package volumes

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func className(claim *corev1.PersistentVolumeClaim) string {
	return cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(claim.Spec.StorageClassName, ""))
}

func classOf(r *loop.Run, claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return loop.Get[*storagev1.StorageClass](r, "", className(claim))
}

// defaultClass returns the newest class that is marked as the default, or nil.
func defaultClass(r *loop.Run) (newest *storagev1.StorageClass) {
	for class := range loop.List[*storagev1.StorageClass](r, "") {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest
}

func waitsForPod(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

func provisions(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != "kubernetes.io/no-provisioner"
}

// mismatch says why a volume cannot serve a claim, or is empty.
func mismatch(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) string {
	lacksMode := func(mode corev1.PersistentVolumeAccessMode) bool {
		return !slices.Contains(volume.Spec.AccessModes, mode)
	}
	switch {
	case volume.DeletionTimestamp != nil:
		return fmt.Sprintf("the volume is marked for deletion %q", volume.Name)
	case volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return "requested PV is too small"
	case !isReservedFor(volume, claim) && cmp.Or(volume.Annotations[corev1.BetaStorageClassAnnotation], volume.Spec.StorageClassName) != className(claim):
		return "storageClassName does not match"
	case ptr.Deref(volume.Spec.VolumeAttributesClassName, "") != ptr.Deref(claim.Spec.VolumeAttributesClassName, ""):
		return "volumeAttributesClassName does not match"
	case !ptr.Equal(volume.Spec.VolumeMode, claim.Spec.VolumeMode):
		return "incompatible volumeMode"
	case slices.ContainsFunc(claim.Spec.AccessModes, lacksMode):
		return "incompatible accessMode"
	default:
		return ""
	}
}

func reaches(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	if node == nil || volume.Spec.NodeAffinity == nil {
		return true
	}
	matches, _ := scheduling.MatchNodeSelectorTerms(node, volume.Spec.NodeAffinity.Required)
	return matches
}

// bestMatch returns the volume that is reserved for a claim, or else the free one with the fewest access modes
// and the least room to spare, or nil. If a Node is given, it must be able to reach the volume.
func bestMatch(r *loop.Run, claim *corev1.PersistentVolumeClaim, node *corev1.Node) (best *corev1.PersistentVolume) {
	selector := labels.Everything()
	if claim.Spec.Selector != nil {
		selector = loop.Selector(claim.Spec.Selector)
	}
	for volume := range loop.List[*corev1.PersistentVolume](r, "") {
		isReserved := isReservedFor(volume, claim)
		switch {
		case volume.Spec.ClaimRef != nil && !isReserved || mismatch(volume, claim) != "" || !reaches(node, volume):
		case isReserved:
			return volume
		case !selector.Matches(labels.Set(volume.Labels)):
		case best == nil || cmp.Or(len(volume.Spec.AccessModes)-len(best.Spec.AccessModes), volume.Spec.Capacity.Storage().Cmp(*best.Spec.Capacity.Storage())) < 0:
			best = volume
		}
	}
	return best
}
