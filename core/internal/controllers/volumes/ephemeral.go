package volumes

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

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
				if err != nil {
					err = fmt.Errorf("create PVC %s: %w", name, err)
				}
			}
			if err != nil {
				r.Warn(pod, "FailedBinding", "ephemeral volume %s: %v", volume.Name, err)
				return err
			}
		}
		return nil
	}, onClaim)
}
