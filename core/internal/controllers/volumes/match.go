package volumes

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

func className(claim *corev1.PersistentVolumeClaim) string {
	return cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(claim.Spec.StorageClassName, ""))
}

// ClassOf returns a claim's StorageClass, or nil.
func ClassOf(r *loop.Run, claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return loop.Get[*storagev1.StorageClass](r, "", className(claim))
}

// defaultClass returns the newest class that is marked as the default, or nil.
func defaultClass(r *loop.Run) (newest *storagev1.StorageClass) {
	for class := range loop.List[*storagev1.StorageClass](r, "") {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest
}

func waitsForPod(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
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

// reaches goes by a Node's labels alone, as the real scheduler does.
func reaches(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	if volume.Spec.NodeAffinity == nil {
		return true
	}
	matches, _ := scheduling.MatchNodeSelectorTerms(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}}, volume.Spec.NodeAffinity.Required)
	return matches
}

// Stock holds the volumes by the claim that each is reserved for, and the free ones under the zero key.
type Stock loop.Index[store.Key]

// Track returns the Notice that keeps the stock up to date.
func (s Stock) Track() loop.Notice {
	return loop.Track(loop.Index[store.Key](s), func(volume *corev1.PersistentVolume) []store.Key {
		if volume.Spec.ClaimRef == nil {
			return []store.Key{{}}
		}
		return []store.Key{claimKeyOf(volume)}
	})
}

func (s Stock) of(claim *corev1.PersistentVolumeClaim) []*store.Entry {
	return s[loop.Key[*corev1.PersistentVolumeClaim](claim.Namespace, claim.Name)]
}

// candidates returns the volumes that could serve a claim: first those that are reserved for it, then the
// free ones from the smallest up.
func (s Stock) candidates(claim *corev1.PersistentVolumeClaim) []*corev1.PersistentVolume {
	selector := labels.Everything()
	if claim.Spec.Selector != nil {
		selector = loop.Selector(claim.Spec.Selector)
	}
	var reserved, free []*corev1.PersistentVolume
	for _, volume := range loop.Only[*corev1.PersistentVolume](slices.Concat(s.of(claim), s[store.Key{}])) {
		switch isReserved := isReservedFor(volume, claim); {
		case volume.Spec.ClaimRef != nil && !isReserved || mismatch(volume, claim) != "":
		case isReserved:
			reserved = append(reserved, volume)
		case selector.Matches(labels.Set(volume.Labels)):
			free = append(free, volume)
		}
	}
	slices.SortStableFunc(free, func(a, b *corev1.PersistentVolume) int {
		return a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage())
	})
	return append(reserved, free...)
}
