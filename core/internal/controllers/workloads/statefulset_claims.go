package workloads

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// mountClaims gives a new Pod its volumes and creates the claims that are missing. It reports whether the Pod may
// be created: not while a claim is on its way out with the last Pod of that name.
func (s *stateful) mountClaims(pod *corev1.Pod) (bool, error) {
	var volumes []corev1.Volume
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		name := template.Name + "-" + pod.Name
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == template.Name })
		claim := loop.Get[*corev1.PersistentVolumeClaim](s, s.set.Namespace, name)
		if claim == nil {
			if err := s.createClaim(template.DeepCopy(), name, pod); err != nil {
				return false, err
			}
		} else if owner := metav1.GetControllerOfNoCopy(claim); claim.DeletionTimestamp != nil || owner != nil && owner.Kind == "Pod" && owner.Name == pod.Name {
			return false, nil
		}
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
	return true, nil
}

func (s *stateful) createClaim(claim *corev1.PersistentVolumeClaim, name string, pod *corev1.Pod) error {
	claim.Namespace, claim.Name, claim.Labels = s.set.Namespace, name, labels.Merge(claim.Labels, s.set.Spec.Selector.MatchLabels)
	_, err := loop.Create(s.Run, claim)
	if err != nil {
		s.Warn(s.set, "FailedCreate", "Create Claim %s for Pod %s in StatefulSet %s failed error: %v", name, pod.Name, s.set.Name, err)
	} else {
		s.Normal(s.set, "SuccessfulCreate", "Create Claim %s Pod %s in StatefulSet %s success", name, pod.Name, s.set.Name)
	}
	return err
}

// maintainClaims turns the retention policy into owner references, which the garbage collector acts on.
func (s *stateful) maintainClaims() (done bool, err error) {
	const deleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := ptr.Deref(s.set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		for _, ordinal := range slices.Sorted(maps.Keys(s.pods)) {
			pod := s.pods[ordinal]
			claim := loop.Get[*corev1.PersistentVolumeClaim](s, pod.Namespace, template.Name+"-"+pod.Name)
			if claim == nil || claim.DeletionTimestamp != nil {
				continue
			}
			owners := filter(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID != s.set.UID && owner.UID != pod.UID })
			switch {
			case slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return ptr.Deref(owner.Controller, false) }):
			case policy.WhenScaled == deleted && !s.isWanted(ordinal):
				owners = append(owners, *metav1.NewControllerRef(pod, loop.KindOf(pod)))
			case policy.WhenDeleted == deleted:
				owners = append(owners, s.reference())
			}
			if len(owners)+len(claim.OwnerReferences) == 0 || equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
				continue
			}
			if err := s.SetOwners(claim, owners); err != nil || s.Spent(len(s.pods)) {
				return false, err
			}
		}
	}
	return true, nil
}
