// Package devices owns the ResourceClaims that Pods ask for by template, and what the scheduler needs to know of
// a Pod's claims. No device is allocated.
package devices

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// Controller makes each Pod's claims from their templates, and deletes them once the Pod has ended.
func Controller() loop.Controller {
	controller := loop.For("resource_claim", sync,
		loop.On(func(q loop.Queue, claim *resourcev1.ResourceClaim) { loop.AddController[*corev1.Pod](q, claim) }),
		loop.On(func(q loop.Queue, template *resourcev1.ResourceClaimTemplate) {
			loop.AddAll[*corev1.Pod](q, template.Namespace)
		}),
	)
	controller.Manager = "ResourceClaimController"
	return controller.As("resource-claim-controller")
}

func sync(r *loop.Run, old *corev1.Pod) error {
	switch {
	case len(old.Spec.ResourceClaims) == 0:
		return nil
	case podapi.IsPodTerminal(old) || old.DeletionTimestamp != nil && old.Spec.NodeName == "":
		return release(r, old)
	case old.DeletionTimestamp != nil:
		return nil
	}
	pod := old.DeepCopy()
	for _, wanted := range old.Spec.ResourceClaims {
		if claim, isNeeded := claimOf(r, old, wanted); claim != nil || !isNeeded || wanted.ResourceClaimTemplateName == nil {
			continue
		}
		claim, err := provide(r, old, wanted)
		if err != nil {
			r.Warn(old, "FailedResourceClaimCreation", "PodResourceClaim %s: %v", wanted.Name, err)
			return err
		}
		statuses := slices.DeleteFunc(pod.Status.ResourceClaimStatuses, func(status corev1.PodResourceClaimStatus) bool { return status.Name == wanted.Name })
		pod.Status.ResourceClaimStatuses = append(statuses, corev1.PodResourceClaimStatus{Name: wanted.Name, ResourceClaimName: new(claim.Name)})
		slices.SortFunc(pod.Status.ResourceClaimStatuses, func(a, b corev1.PodResourceClaimStatus) int { return cmp.Compare(a.Name, b.Name) })
	}
	return loop.UpdateStatus(r, old, pod)
}

func ownClaims(r *loop.Run, pod *corev1.Pod) (claims []*resourcev1.ResourceClaim) {
	for _, entry := range r.Dependents(pod.UID) {
		if claim, isClaim := entry.Object.(*resourcev1.ResourceClaim); isClaim && metav1.IsControlledBy(claim, pod) {
			claims = append(claims, claim)
		}
	}
	return claims
}

func release(r *loop.Run, pod *corev1.Pod) error {
	for _, claim := range ownClaims(r, pod) {
		if len(claim.Status.ReservedFor) > 0 || claim.DeletionTimestamp != nil {
			continue
		}
		if err := r.Delete(claim); err != nil {
			return err
		}
	}
	return nil
}

// provide first looks for a claim that an earlier sync made and could not note in the Pod's status.
func provide(r *loop.Run, pod *corev1.Pod, wanted corev1.PodResourceClaim) (*resourcev1.ResourceClaim, error) {
	for _, claim := range ownClaims(r, pod) {
		if claim.Annotations[resourcev1.PodResourceClaimAnnotation] == wanted.Name {
			return claim, nil
		}
	}
	template := loop.Get[*resourcev1.ResourceClaimTemplate](r, pod.Namespace, *wanted.ResourceClaimTemplateName).DeepCopy()
	if template == nil {
		return nil, fmt.Errorf("resource claim template %q: resourceclaimtemplate.resource.k8s.io %[1]q not found", *wanted.ResourceClaimTemplateName)
	}
	const longest = 57
	prefix := pod.Name + "-" + wanted.Name + "-"
	if full := len(prefix); full > longest {
		// Each name gives up its share.
		prefix = pod.Name[:len(pod.Name)*longest/full] + "-" + wanted.Name[:len(wanted.Name)*longest/full]
	}
	claim, err := loop.Create(r, &resourcev1.ResourceClaim{Spec: template.Spec.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, GenerateName: prefix, Labels: template.Spec.Labels,
		Annotations:     labels.Merge(template.Spec.Annotations, labels.Set{resourcev1.PodResourceClaimAnnotation: wanted.Name}),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}},
	}})
	if err != nil {
		return nil, fmt.Errorf("create ResourceClaim : %w", err)
	}
	return claim, nil
}

// claimOf is nil for a claim that does not exist yet. A Pod's status can say that one from a template is not needed.
func claimOf(r *loop.Run, pod *corev1.Pod, wanted corev1.PodResourceClaim) (claim *resourcev1.ResourceClaim, isNeeded bool) {
	if wanted.ResourceClaimName != nil {
		return loop.Get[*resourcev1.ResourceClaim](r, pod.Namespace, *wanted.ResourceClaimName), true
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.Name != wanted.Name {
			continue
		}
		if status.ResourceClaimName == nil {
			return nil, false
		}
		if claim = loop.Get[*resourcev1.ResourceClaim](r, pod.Namespace, *status.ResourceClaimName); claim != nil && metav1.IsControlledBy(claim, pod) {
			return claim, true
		}
	}
	return nil, true
}

// AreClaimed reports whether all of a Pod's claims are there. Until then the scheduler says nothing of the Pod.
func AreClaimed(r *loop.Run, pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ResourceClaims, func(wanted corev1.PodResourceClaim) bool {
		claim, isNeeded := claimOf(r, pod, wanted)
		return isNeeded && (claim == nil || claim.DeletionTimestamp != nil)
	})
}

// Obstacle says why a Pod's claims keep it off every Node, or is empty.
func Obstacle(r *loop.Run, pod *corev1.Pod) string {
	const fault = "request %s: device class %s does not exist"
	isMissing := func(class string) bool { return loop.Get[*resourcev1.DeviceClass](r, "", class) == nil }
	for _, wanted := range pod.Spec.ResourceClaims {
		claim, _ := claimOf(r, pod, wanted)
		if claim == nil || claim.Status.Allocation != nil {
			continue
		}
		for _, request := range claim.Spec.Devices.Requests {
			if request.Exactly != nil && isMissing(request.Exactly.DeviceClassName) {
				return fmt.Sprintf(fault, request.Name, request.Exactly.DeviceClassName)
			}
			for _, choice := range request.FirstAvailable {
				if isMissing(choice.DeviceClassName) {
					return fmt.Sprintf(fault, request.Name+"/"+choice.Name, choice.DeviceClassName)
				}
			}
		}
	}
	return ""
}
