package kinds

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var podStatus = podStrategy.Subresource(verbs.StrategyFuncs[*api.Pod]{
	Ignores: []string{"spec", "metadata.deletionTimestamp", "metadata.ownerReferences"},
	OnUpdate: func(_ context.Context, pod, old *api.Pod) {
		pod.Spec, pod.OwnerReferences, pod.DeletionTimestamp = old.Spec, old.OwnerReferences, nil
		keepOmittedStatus(&pod.Status, &old.Status)
		podapi.DropDisabledPodFields(pod, old)
	},
	CheckUpdate: checkPodUpdate(validation.ValidatePodStatusUpdate),
	Warn: func(_ context.Context, pod, _ *api.Pod) (warnings []string) {
		for i, address := range pod.Status.PodIPs {
			warnings = append(warnings, utilvalidation.GetWarningsForIP(field.NewPath("status", "podIPs").Index(i).Child("ip"), address.IP)...)
		}
		for i, address := range pod.Status.HostIPs {
			warnings = append(warnings, utilvalidation.GetWarningsForIP(field.NewPath("status", "hostIPs").Index(i).Child("ip"), address.IP)...)
		}
		return warnings
	},
})

// keepOmittedStatus keeps the fields that an older client would clear by not knowing them.
func keepOmittedStatus(status, old *api.PodStatus) {
	status.QOSClass = cmp.Or(status.QOSClass, old.QOSClass)
	status.ObservedGeneration = cmp.Or(status.ObservedGeneration, old.ObservedGeneration)
	status.ExtendedResourceClaimStatus = cmp.Or(status.ExtendedResourceClaimStatus, old.ExtendedResourceClaimStatus)
	if status.ResourceClaimStatuses == nil {
		status.ResourceClaimStatuses = old.ResourceClaimStatuses
	}
	// Conditions of one type are paired in their order.
	unpaired := slices.Clone(old.Conditions)
	for i := range status.Conditions {
		condition := &status.Conditions[i]
		if j := slices.IndexFunc(unpaired, func(c api.PodCondition) bool { return c.Type == condition.Type }); j >= 0 {
			condition.ObservedGeneration = cmp.Or(condition.ObservedGeneration, unpaired[j].ObservedGeneration)
			unpaired = slices.Delete(unpaired, j, j+1)
		}
	}
}

// On the real server a manager comes to own all that it sends to these two, even what they then drop.

var podEphemeralContainers = podStrategy.Subresource(verbs.StrategyFuncs[*api.Pod]{
	OnUpdate: func(_ context.Context, pod, old *api.Pod) {
		spec := old.Spec
		spec.EphemeralContainers = pod.Spec.EphemeralContainers
		pod.Spec = spec
		metav1.ResetObjectMetaForStatus(pod, old)
		finishSpecUpdate(pod, old)
	},
	CheckUpdate: checkPodUpdate(validation.ValidatePodEphemeralContainersUpdate),
})

var podResize = podStrategy.Subresource(verbs.StrategyFuncs[*api.Pod]{
	OnUpdate: func(_ context.Context, pod, old *api.Pod) {
		// With a container more or less, the Pod is left for validation to refuse.
		if len(pod.Spec.Containers) == len(old.Spec.Containers) && len(pod.Spec.InitContainers) == len(old.Spec.InitContainers) {
			spec := old.Spec
			spec.Containers = resized(old.Spec.Containers, pod.Spec.Containers)
			spec.InitContainers = resized(old.Spec.InitContainers, pod.Spec.InitContainers)
			spec.Resources = pod.Spec.Resources
			pod.Spec = spec
			metav1.ResetObjectMetaForStatus(pod, old)
		}
		if pod.Spec.Resources = cmp.Or(pod.Spec.Resources, old.Spec.Resources.DeepCopy()); pod.Spec.Resources != nil {
			podapi.DefaultPodLevelResources(pod)
		}
		finishSpecUpdate(pod, old)
	},
	CheckUpdate: checkPodUpdate(validation.ValidatePodResize),
})

// resized returns the old containers with the wanted sizes, or the wanted ones if their names differ.
func resized(old, wanted []api.Container) []api.Container {
	if !slices.EqualFunc(old, wanted, func(a, b api.Container) bool { return a.Name == b.Name }) {
		return wanted
	}
	containers := slices.Clone(old)
	for i := range containers {
		containers[i].Resources, containers[i].ResizePolicy = wanted[i].Resources, wanted[i].ResizePolicy
	}
	return containers
}
