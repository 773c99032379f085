package volumes

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// reclaimer makes a volume available, and reclaims it once its claim is gone. A binding is its claim's business.
func reclaimer(stock Stock) loop.Controller {
	return loop.For(binderName, syncVolume, stock.Track(), loop.On(func(q loop.Queue, claim *corev1.PersistentVolumeClaim) {
		for _, volume := range stock.of(claim) {
			q.Add(volume.Key)
		}
	}))
}

func setPhase(r *loop.Run, old *corev1.PersistentVolume, phase corev1.PersistentVolumePhase, message string) error {
	if old.Status.Phase == phase {
		return nil
	}
	volume := old.DeepCopy()
	volume.Status.Phase, volume.Status.Message = phase, message
	return loop.UpdateStatus(r, old, volume)
}

func syncVolume(r *loop.Run, volume *corev1.PersistentVolume) error {
	wanted := volume.Spec.ClaimRef
	if wanted == nil || wanted.UID == "" {
		return setPhase(r, volume, corev1.VolumeAvailable, "")
	}
	switch claim := loop.Get[*corev1.PersistentVolumeClaim](r, wanted.Namespace, wanted.Name); {
	case claim == nil || claim.UID != wanted.UID:
		return reclaim(r, volume)
	case claim.Spec.VolumeName == volume.Name:
		return setPhase(r, volume, corev1.VolumeBound, "")
	case claim.Spec.VolumeName == "":
		if !ptr.Equal(volume.Spec.VolumeMode, claim.Spec.VolumeMode) {
			r.Warn(volume, "VolumeMismatch", "Cannot bind PersistentVolume to requested PersistentVolumeClaim %q due to incompatible volumeMode.", claim.Name)
			r.Warn(claim, "VolumeMismatch", "Cannot bind PersistentVolume %q to requested PersistentVolumeClaim due to incompatible volumeMode.", volume.Name)
		}
		return nil
	case hasAnnotation(volume, provisionedBy) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return reclaim(r, volume)
	default:
		return unbind(r, volume)
	}
}

// unbind frees a volume. If it was its author who reserved it, it stays reserved for a claim of that name.
func unbind(r *loop.Run, old *corev1.PersistentVolume) error {
	volume := old.DeepCopy()
	if volume.Spec.ClaimRef.UID = ""; hasAnnotation(volume, boundByController) {
		volume.Spec.ClaimRef = nil
		delete(volume.Annotations, boundByController)
	}
	_, err := loop.Update(r, old, volume)
	return err
}

func reclaim(r *loop.Run, volume *corev1.PersistentVolume) error {
	fail := func(reason, message string) error {
		if volume.Status.Phase != corev1.VolumeFailed {
			r.Warn(volume, reason, "%s", message)
		}
		return setPhase(r, volume, corev1.VolumeFailed, message)
	}
	policy, isProvisioned := volume.Spec.PersistentVolumeReclaimPolicy, volume.Annotations[provisionedBy] != ""
	switch {
	case volume.Status.Phase != corev1.VolumeReleased && volume.Status.Phase != corev1.VolumeFailed:
		return setPhase(r, volume, corev1.VolumeReleased, "")
	case volume.DeletionTimestamp != nil || policy == corev1.PersistentVolumeReclaimRetain:
		return nil
	case policy == corev1.PersistentVolumeReclaimRecycle && volume.Spec.HostPath == nil && volume.Spec.NFS == nil:
		return fail("VolumeFailedRecycle", "No recycler plugin found for the volume!")
	case policy == corev1.PersistentVolumeReclaimRecycle:
		r.Normal(volume, "VolumeRecycled", "Volume recycled")
		return r.Retract(unbind(r, volume))
	case !isProvisioned && volume.Spec.CSI != nil:
		// A driver deletes only what it has made.
		return nil
	case !isProvisioned && whyUndeletable(volume) != "":
		return fail("VolumeFailedDelete", whyUndeletable(volume))
	default:
		return r.Delete(volume)
	}
}

var temporary = regexp.MustCompile("/tmp/.+")

// whyUndeletable is empty for the one kind of volume that the controller manager deletes by itself.
func whyUndeletable(volume *corev1.PersistentVolume) string {
	const noDeleter = "error getting deleter volume plugin for volume %q: %s"
	switch source := volume.Spec.PersistentVolumeSource; {
	case source.NFS != nil:
		return fmt.Sprintf(noDeleter, volume.Name, "no deletable volume plugin matched")
	case source.HostPath == nil:
		return fmt.Sprintf(noDeleter, volume.Name, "no volume plugin matched")
	case !temporary.MatchString(source.HostPath.Path):
		return fmt.Sprintf("host_path deleter only supports %s but received provided %s", temporary, source.HostPath.Path)
	default:
		return ""
	}
}
