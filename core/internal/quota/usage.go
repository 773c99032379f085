package quota

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	countPrefix       = "count/"
	requestsPrefix    = corev1.DefaultResourceRequestsPrefix
	limitsPrefix      = "limits."
	classInfix        = ".storageclass.storage.k8s.io/"
	deviceClassPrefix = "deviceclass.resource.kubernetes.io/"
)

var (
	pods     = corev1.Resource("pods")
	services = corev1.Resource("services")
	claims   = corev1.Resource("persistentvolumeclaims")

	// These can be counted under their bare names too.
	bareCounts = []string{"configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas", "secrets", "services"}
	uncounted  = []string{"bindings", "events", "events.events.k8s.io", "localsubjectaccessreviews.authorization.k8s.io"}
	compute    = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
)

// resourceOf returns the resource whose objects use up one of a quota's names.
func resourceOf(name corev1.ResourceName) (_ schema.GroupResource, isKnown bool) {
	text := string(name)
	if counted, isCount := strings.CutPrefix(text, countPrefix); isCount {
		return schema.ParseGroupResource(counted), !slices.Contains(uncounted, counted)
	}
	requested, isRequest := strings.CutPrefix(text, requestsPrefix)
	_, ofClass, _ := strings.Cut(text, classInfix)
	switch {
	case slices.Contains(bareCounts, text):
		return corev1.Resource(text), true
	case name == corev1.ResourceServicesNodePorts, name == corev1.ResourceServicesLoadBalancers:
		return services, true
	case strings.HasSuffix(text, corev1.ResourceClaimsPerClass):
		return deviceClaims, true
	case name == corev1.ResourceRequestsStorage, ofClass == string(corev1.ResourceRequestsStorage), ofClass == claims.Resource:
		return claims, true
	}
	isCompute := slices.Contains(compute, corev1.ResourceName(requested)) || slices.Contains(compute, corev1.ResourceName(strings.TrimPrefix(text, limitsPrefix)))
	return pods, isCompute || strings.HasPrefix(requested, corev1.ResourceHugePagesPrefix) ||
		isRequest && (!helper.IsNativeResource(name) || strings.HasPrefix(requested, deviceClassPrefix))
}

// namesOf returns those of a quota's names that a resource's objects use up, in order.
func namesOf(view store.View, hard corev1.ResourceList, resource schema.GroupResource) []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(hard)), func(name corev1.ResourceName) bool {
		user, isKnown := resourceOf(name)
		return (!isKnown || user != resource) && (resource != deviceClaims || !countsDevices(view, name))
	})
}

func count(n int) resource.Quantity {
	return *resource.NewQuantity(int64(n), resource.DecimalSI)
}

func usageOf(view store.View, resource schema.GroupResource, object runtime.Object, now time.Time) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourceName(countPrefix + resource.String()): count(1)}
	if pod, isPod := object.(*corev1.Pod); isPod && hasEnded(pod, now) {
		return usage
	}
	if slices.Contains(bareCounts, resource.String()) {
		usage[corev1.ResourceName(resource.Resource)] = count(1)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		options := podresources.PodResourcesOptions{UseStatusResources: true}
		maps.Copy(usage, computeUsage(podresources.PodRequests(object, options), podresources.PodLimits(object, options)))
	case *corev1.Service:
		addServiceUsage(usage, &object.Spec)
	case *corev1.PersistentVolumeClaim:
		addClaimUsage(usage, object)
	case *resourcev1.ResourceClaim:
		addDeviceUsage(view, usage, object)
	}
	return usage
}

// hasEnded is also true of a Pod that has outstayed its deletion, as on a lost node.
func hasEnded(pod *corev1.Pod, now time.Time) bool {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return true
	}
	deleted, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds
	return deleted != nil && grace != nil && now.After(deleted.Add(time.Duration(*grace)*time.Second))
}

func computeUsage(requests, limits corev1.ResourceList) corev1.ResourceList {
	usage := corev1.ResourceList{}
	for name, quantity := range requests {
		if slices.Contains(compute, name) || helper.IsHugePageResourceName(name) {
			usage[name] = quantity
		}
		usage[requestsPrefix+name] = quantity
	}
	for _, name := range compute {
		if quantity, isSet := limits[name]; isSet {
			usage[limitsPrefix+name] = quantity
		}
	}
	return usage
}

// undeclared lists the containers that leave out a CPU or memory figure that a quota limits.
func undeclared(pod *corev1.Pod, names []corev1.ResourceName) string {
	if podresources.IsPodLevelResourcesSet(pod) {
		return ""
	}
	both := corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}
	mandatory := computeUsage(both, both)
	var faults []string
	for _, name := range names {
		if _, isMandatory := mandatory[name]; !isMandatory {
			continue
		}
		var silent []string
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			if _, isSet := computeUsage(container.Resources.Requests, container.Resources.Limits)[name]; !isSet {
				silent = append(silent, container.Name)
			}
		}
		if slices.Sort(silent); len(silent) > 0 {
			faults = append(faults, string(name)+" for: "+strings.Join(silent, ","))
		}
	}
	return strings.Join(faults, "; ")
}

func addServiceUsage(usage corev1.ResourceList, spec *corev1.ServiceSpec) {
	isBalanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if isBalanced {
		usage[corev1.ResourceServicesLoadBalancers] = count(1)
	} else if spec.Type != corev1.ServiceTypeNodePort {
		return
	}
	onlyGiven, ports := isBalanced && spec.AllocateLoadBalancerNodePorts != nil && !*spec.AllocateLoadBalancerNodePorts, 0
	for _, port := range spec.Ports {
		if !onlyGiven || port.NodePort != 0 {
			ports++
		}
	}
	usage[corev1.ResourceServicesNodePorts] = count(ports)
}

func addClaimUsage(usage corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	// A claim that was shrunk after a failed expansion still holds what it was given.
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	if allocated := claim.Status.AllocatedResources.Storage(); allocated.Cmp(size) > 0 {
		size = allocated.DeepCopy()
	}
	size.RoundUp(0)
	usage[corev1.ResourceRequestsStorage] = size
	class, isAnnotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !isAnnotated && claim.Spec.StorageClassName != nil {
		class = *claim.Spec.StorageClassName
	}
	if class != "" {
		prefix := corev1.ResourceName(class + classInfix)
		usage[prefix+corev1.ResourcePersistentVolumeClaims], usage[prefix+corev1.ResourceRequestsStorage] = count(1), size
	}
}
