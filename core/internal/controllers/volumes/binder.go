// Package volumes owns the binding of claims to volumes, the simulated provisioning of volumes, and what
// the scheduler needs to know of both.
package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	bindCompleted     = "pv.kubernetes.io/bind-completed"
	boundByController = "pv.kubernetes.io/bound-by-controller"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
	selectedNode      = "volume.kubernetes.io/selected-node"
	// askedProvisioner names on a claim the provisioner that is to make its volume.
	askedProvisioner = "volume.kubernetes.io/storage-provisioner"

	binderName, binderAccount = "persistentvolume-controller", "persistent-volume-binder"
)

// binder knows the claims by their volumes, with those that name none under the empty name, and the Pods that
// the scheduler has refused by their claims.
type binder struct {
	byVolume loop.Index[string]
	refused  loop.Index[store.Key]
	stock    Stock
}

// Controllers returns the controllers of claims and volumes.
func Controllers() []loop.Controller {
	b := binder{loop.Index[string]{}, loop.Index[store.Key]{}, Stock{}}
	onVolume := loop.On(func(q loop.Queue, volume *corev1.PersistentVolume) {
		b.addClaims(q, volume.Name)
		if volume.Spec.ClaimRef == nil {
			b.addClaims(q, "")
		} else {
			q.Add(claimKeyOf(volume))
		}
	})
	onClass := loop.On(func(q loop.Queue, _ *storagev1.StorageClass) { b.addClaims(q, "") })
	onPod := loop.OnChange(func(q loop.Queue, before, after *corev1.Pod) {
		if len(awaitedClaims(before)) == 0 {
			for _, claim := range awaitedClaims(after) {
				q.Add(claim)
			}
		}
	})
	onNode := loop.OnChange(func(q loop.Queue, _, after *corev1.Node) {
		if after == nil {
			b.addClaims(q, "")
		}
	})
	trackClaims := loop.Track(b.byVolume, func(claim *corev1.PersistentVolumeClaim) []string { return []string{claim.Spec.VolumeName} })
	return []loop.Controller{
		reclaimer(b.stock).As(binderAccount),
		loop.For(binderName, b.syncClaim, trackClaims, loop.Track(b.refused, awaitedClaims), onVolume, onClass, onPod).As(binderAccount),
		loop.For("volume_expand", askForExpansion).As("expand-controller"), loop.For(driverName, drive, onClass, onNode).As(driverAccount),
		ephemeralClaims().As("ephemeral-volume-controller"),
	}
}

func (b binder) addClaims(q loop.Queue, volume string) {
	for _, claim := range b.byVolume[volume] {
		q.Add(claim.Key)
	}
}

func awaitedClaims(pod *corev1.Pod) []store.Key {
	if pod == nil || pod.Spec.NodeName != "" || podapi.IsPodTerminal(pod) {
		return nil
	}
	if _, refusal := podapi.GetPodCondition(&pod.Status, corev1.PodScheduled); refusal == nil {
		return nil
	}
	return lifecycle.ClaimsOf(pod)
}

func hasAnnotation(object store.Object, name string) bool {
	_, has := object.GetAnnotations()[name]
	return has
}

func claimKeyOf(volume *corev1.PersistentVolume) store.Key {
	return loop.Key[*corev1.PersistentVolumeClaim](volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name)
}

func isReservedFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	wanted := volume.Spec.ClaimRef
	return wanted != nil && wanted.Namespace == claim.Namespace && wanted.Name == claim.Name && (wanted.UID == "" || wanted.UID == claim.UID)
}

func (b binder) syncClaim(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	volume := loop.Get[*corev1.PersistentVolume](r, "", claim.Spec.VolumeName)
	switch {
	case hasAnnotation(claim, bindCompleted):
		return keepBound(r, claim, volume)
	case claim.Spec.VolumeName == "":
		return b.findVolume(r, claim)
	case volume == nil:
	case volume.Spec.ClaimRef != nil && !isReservedFor(volume, claim):
		r.Warn(claim, "FailedBinding", "volume %q already bound to a different claim.", volume.Name)
	case volume.Spec.ClaimRef == nil && mismatch(volume, claim) != "":
		r.Warn(claim, "VolumeMismatch", "Cannot bind to requested volume %q: %s", volume.Name, mismatch(volume, claim))
	default:
		return bind(r, claim, volume)
	}
	return setUnbound(r, claim, corev1.ClaimPending)
}

func keepBound(r *loop.Run, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	switch {
	case volume != nil && (volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == claim.UID):
		return bind(r, claim, volume)
	case claim.Status.Phase == corev1.ClaimLost:
		return nil
	case claim.Spec.VolumeName == "":
		r.Warn(claim, "ClaimLost", "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!")
	case volume == nil:
		r.Warn(claim, "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!")
	default:
		r.Warn(claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly")
	}
	return setUnbound(r, claim, corev1.ClaimLost)
}

func setUnbound(r *loop.Run, old *corev1.PersistentVolumeClaim, phase corev1.PersistentVolumeClaimPhase) error {
	claim := old.DeepCopy()
	claim.Status.Phase, claim.Status.AccessModes, claim.Status.Capacity, claim.Status.CurrentVolumeAttributesClassName = phase, nil, nil, nil
	return loop.UpdateStatus(r, old, claim)
}

func (b binder) findVolume(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	class := ClassOf(r, claim)
	// For a claim that waits for a Pod, it is the scheduler that picks among the free volumes.
	found := slices.DeleteFunc(b.stock.candidates(claim), func(volume *corev1.PersistentVolume) bool { return waitsForPod(class) && volume.Spec.ClaimRef == nil })
	if len(found) > 0 {
		return bind(r, claim, slices.MinFunc(found, func(a, b *corev1.PersistentVolume) int { return len(a.Spec.AccessModes) - len(b.Spec.AccessModes) }))
	}
	switch name := className(claim); {
	case claim.Spec.StorageClassName == nil && !hasAnnotation(claim, corev1.BetaStorageClassAnnotation) && defaultClass(r) != nil:
		classed := claim.DeepCopy()
		classed.Spec.StorageClassName = &defaultClass(r).Name
		_, err := loop.Update(r, claim, classed)
		return err
	case name == "":
		r.Normal(claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
	case class == nil:
		r.Warn(claim, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", name)
	case waitsForPod(class) && !hasAnnotation(claim, selectedNode):
		b.explainWait(r, claim)
	case driverOf(class) == "":
		r.Warn(claim, "ProvisioningFailed", "no volume plugin matched name: %s", class.Provisioner)
	case claim.Annotations[askedProvisioner] != driverOf(class):
		r.Normal(claim, "ExternalProvisioning", "Waiting for a volume to be created either by the external provisioner '%s' or manually by the system "+
			"administrator. If volume creation is delayed, please verify that the provisioner is running and correctly registered.", driverOf(class))
		return r.Retract(r.SetMetadata(claim, "annotations", map[string]string{
			askedProvisioner: driverOf(class), "volume.beta.kubernetes.io/storage-provisioner": driverOf(class),
		}))
	}
	return setUnbound(r, claim, corev1.ClaimPending)
}

func (b binder) explainWait(r *loop.Run, claim *corev1.PersistentVolumeClaim) {
	var pods []string
	for _, pod := range b.refused[loop.Key[*corev1.PersistentVolumeClaim](claim.Namespace, claim.Name)] {
		pods = append(pods, pod.Name)
	}
	switch len(pods) {
	case 0:
		r.Normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case 1:
		r.Normal(claim, "WaitForPodScheduled", "waiting for pod %s to be scheduled", pods[0])
	default:
		r.Normal(claim, "WaitForPodScheduled", "waiting for pods %s to be scheduled", strings.Join(pods, ","))
	}
}

// reserve writes the volume's half of a binding.
func reserve(r *loop.Run, old *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	volume := old.DeepCopy()
	if !isReservedFor(old, claim) {
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, boundByController, "yes")
	}
	if !isReservedFor(old, claim) || old.Spec.ClaimRef.UID == "" {
		volume.Spec.ClaimRef = new(loop.Reference(claim))
	}
	return loop.Update(r, old, volume)
}

// bind does whatever is still missing of a binding.
func bind(r *loop.Run, old *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	volume, err := reserve(r, volume, old)
	if err == nil {
		err = setPhase(r, volume, corev1.VolumeBound, "")
	}
	if err != nil {
		return err
	}
	claim := old.DeepCopy()
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = volume.Name
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, boundByController, "yes")
	}
	if !hasAnnotation(claim, bindCompleted) {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, bindCompleted, "yes")
	}
	if old, err = loop.Update(r, old, claim); err != nil {
		return err
	}
	claim = old.DeepCopy()
	claim.Status.Phase, claim.Status.AccessModes = corev1.ClaimBound, volume.Spec.AccessModes
	if old.Status.Phase != corev1.ClaimBound {
		claim.Status.Capacity = volume.Spec.Capacity
		if earlier, err := resource.ParseQuantity(volume.Annotations["volume.alpha.kubernetes.io/pre-resize-capacity"]); err == nil {
			claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: earlier}
		}
	}
	if old.Status.Phase == corev1.ClaimPending {
		claim.Status.CurrentVolumeAttributesClassName = volume.Spec.VolumeAttributesClassName
	}
	return loop.UpdateStatus(r, old, claim)
}
