// Package volumes owns the binding of claims to volumes, the simulated provisioning of volumes, and what
// the scheduler needs to know of both.
package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	bindCompleted     = "pv.kubernetes.io/bind-completed"
	boundByController = "pv.kubernetes.io/bound-by-controller"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
	selectedNode      = "volume.kubernetes.io/selected-node"

	binder = "persistentvolume-controller"
)

// Controllers returns the controllers of claims and volumes.
func Controllers() []loop.Controller {
	// byVolume holds the claims that are not bound under the empty name.
	byVolume := loop.Index[string]{}
	track := loop.Track(byVolume, func(claim *corev1.PersistentVolumeClaim) []string { return []string{claim.Spec.VolumeName} })
	addClaims := func(q loop.Queue, volume string) {
		for _, claim := range byVolume[volume] {
			q.Add(claim.Key)
		}
	}
	onVolume := loop.On(func(q loop.Queue, volume *corev1.PersistentVolume) {
		if addClaims(q, volume.Name); volume.Spec.ClaimRef == nil || volume.Status.Phase != corev1.VolumeBound && !hasAnnotation(volume, provisionedBy) {
			addClaims(q, "")
		}
	})
	onClass := loop.On(func(q loop.Queue, _ *storagev1.StorageClass) { addClaims(q, "") })
	onClaim := loop.On(func(q loop.Queue, claim *corev1.PersistentVolumeClaim) {
		q.Add(loop.Key[*corev1.PersistentVolume]("", claim.Spec.VolumeName))
	})
	return []loop.Controller{
		loop.For(binder, syncVolume, onClaim), loop.For(binder, syncClaim, track, onVolume, onClass), ephemeralClaims(),
	}
}

func hasAnnotation(object store.Object, name string) bool {
	_, has := object.GetAnnotations()[name]
	return has
}

func isReservedFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	wanted := volume.Spec.ClaimRef
	return wanted != nil && wanted.Namespace == claim.Namespace && wanted.Name == claim.Name && (wanted.UID == "" || wanted.UID == claim.UID)
}

func syncClaim(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	volume := loop.Get[*corev1.PersistentVolume](r, "", claim.Spec.VolumeName)
	wasBound := hasAnnotation(claim, bindCompleted)
	switch {
	case claim.Spec.VolumeName == "" && !wasBound:
		return findVolume(r, claim)
	case volume != nil && isReservedFor(volume, claim):
		return bind(r, claim, volume)
	case volume != nil && volume.Spec.ClaimRef == nil:
		if fault := mismatch(volume, claim); fault != "" && !wasBound {
			r.Warn(claim, "VolumeMismatch", "Cannot bind to requested volume %q: %s", volume.Name, fault)
			return nil
		}
		return bind(r, claim, volume)
	case !wasBound && volume != nil:
		r.Warn(claim, "FailedBinding", "volume %q already bound to a different claim.", volume.Name)
		return nil
	case !wasBound || claim.Status.Phase == corev1.ClaimLost:
		return nil
	case volume == nil:
		r.Warn(claim, "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!")
	default:
		r.Warn(claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly")
	}
	lost := claim.DeepCopy()
	lost.Status.Phase, lost.Status.AccessModes, lost.Status.Capacity = corev1.ClaimLost, nil, nil
	return loop.UpdateStatus(r, claim, lost)
}

func findVolume(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	class, node := classOf(r, claim), loop.Get[*corev1.Node](r, "", claim.Annotations[selectedNode])
	waits := waitsForPod(class) && node == nil
	if volume := bestMatch(r, claim, node); volume != nil && (!waits || volume.Spec.ClaimRef != nil) {
		return bind(r, claim, volume)
	}
	switch name := className(claim); {
	case name == "" && claim.Spec.StorageClassName == nil && defaultClass(r) != nil:
		classed := claim.DeepCopy()
		classed.Spec.StorageClassName = &defaultClass(r).Name
		_, err := loop.Update(r, claim, classed)
		return err
	case name == "":
		r.Normal(claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
	case class == nil:
		r.Warn(claim, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", name)
	case waits:
		r.Normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case !provisions(class):
		r.Warn(claim, "ProvisioningFailed", "no volume plugin matched name: %s", class.Provisioner)
	default:
		return provision(r, claim, class)
	}
	return nil
}

// bind does whatever is still missing of a binding.
func bind(r *loop.Run, oldClaim *corev1.PersistentVolumeClaim, oldVolume *corev1.PersistentVolume) error {
	volume, claim := oldVolume.DeepCopy(), oldClaim.DeepCopy()
	if volume.Spec.ClaimRef == nil {
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, boundByController, "yes")
	}
	if volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == "" {
		volume.Spec.ClaimRef = new(loop.Reference(claim))
	}
	volume, err := loop.Update(r, oldVolume, volume)
	if err == nil {
		err = setPhase(r, volume, corev1.VolumeBound)
	}
	if err != nil {
		return err
	}
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = volume.Name
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, boundByController, "yes")
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, bindCompleted, "yes")
	if oldClaim, err = loop.Update(r, oldClaim, claim); err != nil || oldClaim.Status.Phase == corev1.ClaimBound {
		return err
	}
	claim = oldClaim.DeepCopy()
	claim.Status.Phase, claim.Status.AccessModes, claim.Status.Capacity = corev1.ClaimBound, volume.Spec.AccessModes, volume.Spec.Capacity
	claim.Status.CurrentVolumeAttributesClassName = volume.Spec.VolumeAttributesClassName
	return loop.UpdateStatus(r, oldClaim, claim)
}

func setPhase(r *loop.Run, old *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) error {
	volume := old.DeepCopy()
	volume.Status.Phase = phase
	return loop.UpdateStatus(r, old, volume)
}

// syncVolume makes a volume available, and reclaims it once its claim is gone. A binding is its claim's business.
func syncVolume(r *loop.Run, volume *corev1.PersistentVolume) error {
	wanted := volume.Spec.ClaimRef
	if wanted == nil || wanted.UID == "" {
		return setPhase(r, volume, corev1.VolumeAvailable)
	}
	claim := loop.Get[*corev1.PersistentVolumeClaim](r, wanted.Namespace, wanted.Name)
	if claim != nil && claim.UID == wanted.UID && slices.Contains([]string{"", volume.Name}, claim.Spec.VolumeName) {
		return nil
	}
	switch policy := volume.Spec.PersistentVolumeReclaimPolicy; {
	case volume.Status.Phase != corev1.VolumeReleased:
		return setPhase(r, volume, corev1.VolumeReleased)
	case volume.DeletionTimestamp != nil || policy == corev1.PersistentVolumeReclaimRetain:
		return nil
	case policy == corev1.PersistentVolumeReclaimDelete:
		return r.Delete(volume)
	default:
		recycled := volume.DeepCopy()
		recycled.Spec.ClaimRef = nil
		delete(recycled.Annotations, boundByController)
		r.Normal(volume, "VolumeRecycled", "Volume recycled")
		_, err := loop.Update(r, volume, recycled)
		return err
	}
}

// provision stands in for whichever provisioner the class names.
func provision(r *loop.Run, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	name := "pvc-" + string(claim.UID)
	volume, err := loop.Create(r, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}, AccessModes: claim.Spec.AccessModes,
			VolumeMode: claim.Spec.VolumeMode, VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName, ClaimRef: new(loop.Reference(claim)),
			StorageClassName: class.Name, MountOptions: class.MountOptions, PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, ""),
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "simulated.kubepen", VolumeHandle: name}},
		},
	})
	if err != nil {
		r.Warn(claim, "ProvisioningFailed", "failed to provision volume with StorageClass %q: %v", class.Name, err)
		return err
	}
	r.Normal(claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", name)
	return bind(r, claim, volume)
}
