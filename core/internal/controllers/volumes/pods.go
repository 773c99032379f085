package volumes

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// Obstacle says why a Pod's claims keep it off every Node, or is empty. The other questions assume that it is.
func Obstacle(r *loop.Run, pod *corev1.Pod) string {
	for _, key := range lifecycle.ClaimsOf(pod) {
		switch claim := loop.Get[*corev1.PersistentVolumeClaim](r, key.Namespace, key.Name); {
		case claim == nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", key.Name)
		case claim.Status.Phase == corev1.ClaimLost:
			return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", key.Name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", key.Name)
		case claim.Status.Phase != corev1.ClaimBound && (claim.Spec.VolumeName != "" || !waitsForPod(classOf(r, claim))):
			return "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	return ""
}

// Conflict says why a Pod's claims keep it off one Node, or is empty.
func Conflict(r *loop.Run, pod *corev1.Pod, node *corev1.Node) string {
	for _, key := range lifecycle.ClaimsOf(pod) {
		claim := loop.Get[*corev1.PersistentVolumeClaim](r, key.Namespace, key.Name)
		switch volume := loop.Get[*corev1.PersistentVolume](r, "", claim.Spec.VolumeName); {
		case volume != nil && !reaches(node, volume):
			return "node(s) didn't match PersistentVolume's node affinity"
		case volume == nil && !provisions(classOf(r, claim)) && bestMatch(r, claim, node) == nil:
			return "node(s) didn't find available persistent volumes to bind"
		}
	}
	return ""
}

// Reserve names a Pod's Node to the claims that wait for it, and reports whether all were bound already.
func Reserve(r *loop.Run, pod *corev1.Pod, node *corev1.Node) (isBound bool, err error) {
	isBound = true
	for _, key := range lifecycle.ClaimsOf(pod) {
		claim := loop.Get[*corev1.PersistentVolumeClaim](r, key.Namespace, key.Name)
		if claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		// The first Pod's choice stands while it can be served. Two Pods could otherwise take turns for ever.
		chosen := loop.Get[*corev1.Node](r, "", claim.Annotations[selectedNode])
		if isBound = false; chosen == nil || !provisions(classOf(r, claim)) && bestMatch(r, claim, chosen) == nil {
			err = errors.Join(err, r.SetMetadata(claim, "annotations", map[string]string{selectedNode: node.Name}))
		}
	}
	return isBound, err
}

// ephemeralClaims makes the claims of Pods' generic ephemeral volumes.
func ephemeralClaims() loop.Controller {
	onClaim := loop.On(func(q loop.Queue, claim *corev1.PersistentVolumeClaim) { loop.AddController[*corev1.Pod](q, claim) })
	return loop.For("ephemeral_volume", func(r *loop.Run, pod *corev1.Pod) error {
		for _, volume := range pod.Spec.Volumes {
			if volume.Ephemeral == nil || pod.DeletionTimestamp != nil {
				continue
			}
			name, template := ephemeral.VolumeClaimName(pod, &volume), volume.Ephemeral.VolumeClaimTemplate.DeepCopy()
			var err error
			if claim := loop.Get[*corev1.PersistentVolumeClaim](r, pod.Namespace, name); claim != nil {
				err = ephemeral.VolumeIsForPod(pod, claim)
			} else {
				_, err = loop.Create(r, &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
					Namespace: pod.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
					OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, loop.KindOf(pod))},
				}})
			}
			if err != nil {
				r.Warn(pod, "FailedBinding", "ephemeral volume %s: %v", volume.Name, err)
				return err
			}
		}
		return nil
	}, onClaim)
}
