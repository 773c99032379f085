package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// protect keeps a finalizer on an object until it is deleted and no longer in use.
func protect(r *loop.Run, object store.Object, finalizer string, isInUse func() bool) error {
	switch isDeleted := object.GetDeletionTimestamp() != nil; {
	case isDeleted && !isInUse():
		return r.RemoveFinalizer(object, finalizer)
	case !isDeleted && !slices.Contains(object.GetFinalizers(), finalizer):
		return r.SetMetadata(object, "finalizers", append(slices.Clone(object.GetFinalizers()), finalizer))
	default:
		return nil
	}
}

// ClaimsOf returns the keys of the claims that a Pod's volumes name.
func ClaimsOf(pod *corev1.Pod) (claims []store.Key) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, loop.Key[*corev1.PersistentVolumeClaim](pod.Namespace, volume.PersistentVolumeClaim.ClaimName))
		} else if volume.Ephemeral != nil {
			claims = append(claims, loop.Key[*corev1.PersistentVolumeClaim](pod.Namespace, ephemeral.VolumeClaimName(pod, &volume)))
		}
	}
	return claims
}

func claimProtection() loop.Controller {
	users := loop.Index[store.Key]{}
	sync := func(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
		pods := loop.Only[*corev1.Pod](users[loop.Key[*corev1.PersistentVolumeClaim](claim.Namespace, claim.Name)])
		if claim.DeletionTimestamp == nil && claim.Status.Phase == corev1.ClaimBound {
			isUsed := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return uses(pod, claim) })
			if err := reportUse(r, claim, isUsed); err != nil {
				return err
			}
		}
		return protect(r, claim, "kubernetes.io/pvc-protection", func() bool {
			return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return holds(pod, claim) })
		})
	}
	return loop.For("", sync, loop.Track(users, ClaimsOf), loop.On(func(q loop.Queue, pod *corev1.Pod) {
		for _, claim := range ClaimsOf(pod) {
			q.Add(claim)
		}
	}))
}

// mountsByName is false of a Pod that names a claim only as an ephemeral volume.
func mountsByName(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
	})
}

// uses reports whether a Pod that names a claim has a container that runs with it, or may yet have one.
func uses(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	mayRun := pod.DeletionTimestamp == nil || slices.ContainsFunc(containers, func(container corev1.ContainerStatus) bool {
		return container.State.Waiting == nil && container.State.Terminated == nil
	})
	return mayRun && !podapi.IsPodTerminal(pod) && (mountsByName(pod, claim) || ephemeral.VolumeIsForPod(pod, claim) == nil)
}

// holds reports whether a Pod that names a claim keeps it from being deleted.
func holds(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	// A Pod that is deleted in the foreground waits for its ephemeral claims, so they must not wait for it.
	isShutDown := pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0
	return pod.Spec.NodeName != "" && (mountsByName(pod, claim) || !isShutDown && ephemeral.VolumeIsForPod(pod, claim) == nil)
}

func reportUse(r *loop.Run, old *corev1.PersistentVolumeClaim, isUsed bool) error {
	condition := corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimUnused, Status: corev1.ConditionTrue, LastTransitionTime: r.Now,
		Reason: "NoPodsUsingPVC", Message: "No pods are currently referencing this PVC",
	}
	if isUsed {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, "PodUsingPVC", "A pod is currently referencing this PVC"
	}
	claim := old.DeepCopy()
	conditions := claim.Status.Conditions
	if i := slices.IndexFunc(conditions, func(other corev1.PersistentVolumeClaimCondition) bool { return other.Type == condition.Type }); i < 0 {
		claim.Status.Conditions = append(conditions, condition)
	} else if conditions[i].Status != condition.Status {
		conditions[i] = condition
	}
	return loop.UpdateStatus(r, old, claim)
}

func volumeProtection() loop.Controller {
	return loop.For("", func(r *loop.Run, volume *corev1.PersistentVolume) error {
		return protect(r, volume, "kubernetes.io/pv-protection", func() bool { return volume.Status.Phase == corev1.VolumeBound })
	})
}

func classProtection() loop.Controller {
	users := loop.Index[string]{}
	notice := func(q loop.Queue, change store.Change) {
		users.Update(change, attributesClasses)
		if change.Before != nil {
			for _, name := range attributesClasses(change.Before) {
				q.Add(loop.Key[*storagev1.VolumeAttributesClass]("", name))
			}
		}
	}
	return loop.For("", func(r *loop.Run, class *storagev1.VolumeAttributesClass) error {
		return protect(r, class, "kubernetes.io/vac-protection", func() bool { return len(users[class.Name]) > 0 })
	}, notice)
}

func attributesClasses(entry *store.Entry) (names []string) {
	switch object := entry.Object.(type) {
	case *corev1.PersistentVolume:
		names = []string{ptr.Deref(object.Spec.VolumeAttributesClassName, "")}
	case *corev1.PersistentVolumeClaim:
		names = []string{
			ptr.Deref(object.Spec.VolumeAttributesClassName, ""), ptr.Deref(object.Status.CurrentVolumeAttributesClassName, ""),
			ptr.Deref(object.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
