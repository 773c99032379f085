package quota

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresources "k8s.io/component-helpers/resource"

	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	deviceClaims  = resourcev1.Resource("resourceclaims")
	deviceClasses = resourcev1.Resource("deviceclasses")
)

// countsDevices reports whether a name that Pods use up stands for a DeviceClass too, so that claims also do.
func countsDevices(view store.View, name corev1.ResourceName) bool {
	requested, isRequest := strings.CutPrefix(string(name), requestsPrefix)
	if !isRequest || !strings.Contains(requested, "/") {
		return false
	}
	for class := range store.List[*resourcev1.DeviceClass](view, deviceClasses, "") {
		if extended := class.Spec.ExtendedResourceName; extended != nil && (requested == *extended || requested == deviceClassPrefix+class.Name) {
			return true
		}
	}
	return false
}

// devicesOf returns the most devices of each class that a claim can get.
func devicesOf(claim *resourcev1.ResourceClaim) map[string]int {
	most := func(mode resourcev1.DeviceAllocationMode, count int64) int {
		if mode == resourcev1.DeviceAllocationModeAll {
			return resourcev1.AllocationResultsMaxSize
		}
		return int(count)
	}
	devices := map[string]int{}
	for _, request := range claim.Spec.Devices.Requests {
		// Only one of a request's alternatives is granted.
		largest := map[string]int{}
		for _, choice := range request.FirstAvailable {
			largest[choice.DeviceClassName] = max(largest[choice.DeviceClassName], most(choice.AllocationMode, choice.Count))
		}
		if exactly := request.Exactly; exactly != nil {
			largest[exactly.DeviceClassName] = most(exactly.AllocationMode, exactly.Count)
		}
		for class, n := range largest {
			devices[class] += n
		}
	}
	return devices
}

func addDeviceUsage(view store.View, usage corev1.ResourceList, claim *resourcev1.ResourceClaim) {
	paid := paidByPod(view, claim)
	for name, n := range devicesOf(claim) {
		usage[corev1.ResourceName(name+corev1.ResourceClaimsPerClass)] = count(n)
		class := store.Get[*resourcev1.DeviceClass](view, deviceClasses, "", name)
		if class == nil || class.Spec.ExtendedResourceName == nil {
			continue
		}
		for _, extended := range []string{deviceClassPrefix + name, *class.Spec.ExtendedResourceName} {
			rest := count(n)
			if rest.Sub(paid[corev1.ResourceName(extended)]); rest.Sign() > 0 {
				usage[corev1.ResourceName(requestsPrefix+extended)] = rest
			}
		}
	}
}

// paidByPod returns the requests of the Pod for whose extended resources a scheduler made a claim, if one did.
func paidByPod(view store.View, claim *resourcev1.ResourceClaim) corev1.ResourceList {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil || claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return nil
	}
	pod := store.Get[*corev1.Pod](view, pods, claim.Namespace, owner.Name)
	if pod == nil || pod.UID != owner.UID {
		return nil
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil && status.ResourceClaimName != claim.Name {
		return nil
	}
	return podresources.PodRequests(pod, podresources.PodResourcesOptions{})
}
