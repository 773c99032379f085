package workloads

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

func claimName(template *corev1.PersistentVolumeClaim, pod *corev1.Pod) string {
	return template.Name + "-" + pod.Name
}

// claimsOf returns those of a member's claims that exist.
func (s *stateful) claimsOf(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim) {
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		if claim := loop.Get[*corev1.PersistentVolumeClaim](s, s.set.Namespace, claimName(&template, pod)); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (s *stateful) mountsClaims(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(s.set.Spec.VolumeClaimTemplates, func(template corev1.PersistentVolumeClaim) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.Name == template.Name && volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claimName(&template, pod)
		})
	})
}

func (s *stateful) mountClaims(pod *corev1.Pod) {
	var volumes []corev1.Volume
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(&template, pod)},
		}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == template.Name })
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
}

// createClaims makes those of a member's claims that are missing.
func (s *stateful) createClaims(pod *corev1.Pod) error {
	var failures []error
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		name := claimName(&template, pod)
		if claim := loop.Get[*corev1.PersistentVolumeClaim](s, s.set.Namespace, name); claim == nil {
			failures = append(failures, s.createClaim(template.DeepCopy(), name, pod))
		} else if claim.DeletionTimestamp != nil {
			failures = append(failures, fmt.Errorf("pvc %s is being deleted", name))
		}
	}
	return utilerrors.NewAggregate(failures)
}

func (s *stateful) createClaim(claim *corev1.PersistentVolumeClaim, name string, pod *corev1.Pod) error {
	claim.Namespace, claim.Name, claim.Labels = s.set.Namespace, name, labels.Merge(claim.Labels, s.set.Spec.Selector.MatchLabels)
	if _, err := loop.Create(s.Run, claim); err != nil {
		s.Warn(s.set, "FailedCreate", "Create Claim %s for Pod %s in StatefulSet %s failed error: %v", name, pod.Name, s.set.Name, err)
		return fmt.Errorf("failed to create PVC %s: %w", name, err)
	}
	s.Normal(s.set, "SuccessfulCreate", "Create Claim %s Pod %s in StatefulSet %s success", name, pod.Name, s.set.Name)
	return nil
}

// deletesClaims reports whether the retention policy deletes claims with the set, and with a Pod that is scaled away.
func (s *stateful) deletesClaims() (withSet, withPod bool) {
	const deleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := ptr.Deref(s.set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	return policy.WhenDeleted == deleted, policy.WhenScaled == deleted
}

func isNamedAs(reference metav1.OwnerReference, owner store.Object) bool {
	kind := loop.KindOf(owner)
	return reference.Name == owner.GetName() && reference.Kind == kind.Kind && reference.APIVersion == kind.GroupVersion().String()
}

// hasStaleOwner reports whether a claim belongs to an earlier object of an owner's name, and so is about to be collected.
func hasStaleOwner(claim *corev1.PersistentVolumeClaim, owner store.Object) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(reference metav1.OwnerReference) bool {
		return isNamedAs(reference, owner) && reference.UID != owner.GetUID()
	})
}

// ownersFor turns the retention policy into owner references, which the garbage collector acts on.
// It gives way to anything else that controls the claim.
func (s *stateful) ownersFor(claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) (owners []metav1.OwnerReference, isChange, isConflict bool) {
	withSet, withPod := s.deletesClaims()
	if hasStaleOwner(claim, s.set) || hasStaleOwner(claim, pod) {
		return nil, false, withSet || withPod
	}
	isOurs := func(owner metav1.OwnerReference) bool { return isNamedAs(owner, s.set) || isNamedAs(owner, pod) }
	isController := func(owner metav1.OwnerReference) bool { return ptr.Deref(owner.Controller, false) }
	others := slices.DeleteFunc(slices.Clone(claim.OwnerReferences), isOurs)
	var wanted []metav1.OwnerReference
	switch {
	case slices.ContainsFunc(others, isController):
		isConflict = withSet || withPod
	case withPod && !s.isWanted(s.ordinalOf(pod)):
		wanted = append(wanted, *metav1.NewControllerRef(pod, loop.KindOf(pod)))
	case withSet:
		wanted = append(wanted, s.reference())
	}
	isSame := slices.EqualFunc(filter(claim.OwnerReferences, isOurs), wanted, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID && isController(a) })
	return append(others, wanted...), !isSame, isConflict
}

func (s *stateful) followsPolicy(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(s.claimsOf(pod), func(claim *corev1.PersistentVolumeClaim) bool {
		_, isChange, _ := s.ownersFor(claim, pod)
		return isChange
	})
}

func (s *stateful) applyPolicy(pod *corev1.Pod) error {
	for _, claim := range s.claimsOf(pod) {
		owners, isChange, isConflict := s.ownersFor(claim, pod)
		if isConflict {
			// The misspelling is upstream's.
			s.Warn(s.set, "ConflictingController",
				"PersistentVolumeClaim %s has a conflicting OwnerReference that acts as a manging controller, the retention policy is ignored for this claim", claim.Name)
		}
		if !isChange {
			continue
		}
		if err := s.SetOwners(claim, owners); err != nil {
			return fmt.Errorf("could not update claim %s for delete policy ownerRefs: %w", claim.Name, err)
		}
	}
	return nil
}
