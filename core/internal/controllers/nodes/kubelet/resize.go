package kubelet

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourceapi "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

// A Pod's spec has the size that is wanted, allocatedResources the one that its Node has granted, and the
// status's resources the one in force. A resize takes one sync to be granted and one to come into force.

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resourceapi.PodRequests(pod, resourceapi.PodResourcesOptions{})
}

func allocationOf(pod *corev1.Pod) placement.Amounts {
	if pod.Status.Resources == nil {
		return placement.Share(requestsOf(pod))
	}
	return placement.Share(pod.Status.AllocatedResources)
}

// retryResizes offers a Node's room first by priority, then to Guaranteed Pods, then to those that have waited longest.
func (m *machines) retryResizes(q loop.Queue, node string) {
	rank := func(pod *corev1.Pod) []int64 {
		class := int64(1)
		if pod.Status.QOSClass == corev1.PodQOSGuaranteed {
			class = 0
		}
		return []int64{-int64(scheduling.PodPriority(pod)), class, placement.PodCondition(pod, corev1.PodResizePending).LastTransitionTime.Unix()}
	}
	pods := loop.Only[*corev1.Pod](m.deferred[node])
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return slices.Compare(rank(a), rank(b)) })
	for _, pod := range pods {
		q.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
	}
}

func (w worker) resize() {
	all := w.listContainers()
	if granted := placement.PodCondition(w.pod, corev1.PodResizeInProgress); granted != nil && granted.ObservedGeneration == w.pod.Generation {
		w.enforce(all)
		return
	}
	placement.RemovePodConditions(w.pod, corev1.PodResizeInProgress)
	if !w.isResized(all) {
		placement.RemovePodConditions(w.pod, corev1.PodResizePending)
		return
	}
	reason, message := w.objection(w.allocated.Without(w.node.Name, allocationOf(w.pod)))
	if reason != "" {
		w.postpone(reason, message)
		return
	}
	placement.RemovePodConditions(w.pod, corev1.PodResizePending)
	w.set(corev1.PodResizeInProgress, true, "", "").LastProbeTime = w.Now
	w.pod.Status.AllocatedResources = requestsOf(w.pod)
	for _, c := range all {
		if c.Resources != nil {
			c.AllocatedResources = c.spec.Resources.Requests
		}
	}
	w.record(w.Normal(w.pod, "ResizeStarted", "Pod resize started: %s", w.summary("")))
}

func (w worker) isResized(all []container) bool {
	status, differ := &w.pod.Status, func(a, b any) bool { return !equality.Semantic.DeepEqual(a, b) }
	if status.Resources != nil && (differ(status.AllocatedResources, requestsOf(w.pod)) || w.pod.Spec.Resources != nil && differ(status.Resources, resourcesOf(w.pod))) {
		return true
	}
	return slices.ContainsFunc(all, func(c container) bool { return c.Resources != nil && differ(*c.Resources, c.spec.Resources) })
}

func (w worker) postpone(reason, message string) {
	old := ptr.Deref(placement.PodCondition(w.pod, corev1.PodResizePending), corev1.PodCondition{})
	if old.ObservedGeneration != w.pod.Generation {
		w.record(w.Warn(w.pod, "ResizeDeferred", "Pod resize %s: %s", reason, w.summary(message)))
	} else if old.Message == message {
		return
	}
	placement.SetPodCondition(w.Run, w.pod, corev1.PodCondition{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonDeferred, Message: message, LastProbeTime: w.Now,
	})
}

func (w worker) enforce(all []container) {
	for _, c := range all {
		if c.Resources == nil {
			continue
		}
		if c.State.Running != nil && w.needsRestart(c) {
			w.replace(c, "Container %s resize requires restart")
		}
		c.AllocatedResources, c.Resources = c.spec.Resources.Requests, &c.spec.Resources
	}
	placement.RemovePodConditions(w.pod, corev1.PodResizeInProgress)
	w.record(w.Normal(w.pod, "ResizeCompleted", "Pod resize completed: %s", w.summary("")))
}

// needsRestart reports whether a resource changes whose resizePolicy is RestartContainer. A container without
// a limit of its own is held to the Pod's.
func (w worker) needsRestart(c container) bool {
	size := func(own corev1.ResourceRequirements, shared *corev1.ResourceRequirements, name corev1.ResourceName) [2]int64 {
		request, limit := own.Requests[name], own.Limits[name]
		if limit.IsZero() && shared != nil {
			limit = shared.Limits[name]
		}
		return [2]int64{request.MilliValue(), limit.MilliValue()}
	}
	return slices.ContainsFunc(c.spec.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
		return policy.RestartPolicy == corev1.RestartContainer &&
			size(*c.Resources, cmp.Or(w.pod.Status.Resources, w.pod.Spec.Resources), policy.ResourceName) != size(c.spec.Resources, w.pod.Spec.Resources, policy.ResourceName)
	})
}

// summary is the JSON in the Events of a resize.
func (w worker) summary(fault string) []byte {
	type size struct {
		Name      string                      `json:"name"`
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	sizes := func(containers []corev1.Container) (all []size) {
		for _, c := range containers {
			all = append(all, size{c.Name, c.Resources})
		}
		return all
	}
	text, _ := json.Marshal(struct { // Quantities always marshal.
		InitContainers []size `json:"initContainers,omitempty"`
		Containers     []size `json:"containers"`
		Generation     int64  `json:"generation"`
		Error          string `json:"error,omitempty"`
	}{sizes(w.pod.Spec.InitContainers), sizes(w.pod.Spec.Containers), w.pod.Generation, fault})
	return text
}

// reportResources gives the size of the Pod as a whole, which stays as it was while a resize is under way.
func (w worker) reportResources() {
	if placement.PodCondition(w.pod, corev1.PodResizePending) == nil && placement.PodCondition(w.pod, corev1.PodResizeInProgress) == nil {
		w.pod.Status.AllocatedResources, w.pod.Status.Resources = requestsOf(w.pod), resourcesOf(w.pod)
	}
}

// resourcesOf returns the sums of a Pod's spec. A running Pod has what its cgroup would show instead: CPU and
// memory alone, and a limit only if it holds for every container.
func resourcesOf(pod *corev1.Pod) *corev1.ResourceRequirements {
	requests, limits := requestsOf(pod), resourceapi.PodLimits(pod, resourceapi.PodResourcesOptions{})
	if pod.Status.Phase != corev1.PodRunning {
		return &corev1.ResourceRequirements{Requests: requests, Limits: limits}
	}
	shared := ptr.Deref(pod.Spec.Resources, corev1.ResourceRequirements{})
	shown := &corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for name, quantity := range requests {
		if _, isShared := shared.Requests[name]; isShared || name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			shown.Requests[name] = quantity
		}
	}
	for name, quantity := range limits {
		holds := name == corev1.ResourceCPU || name == corev1.ResourceMemory
		for c := range podapi.ContainerIter(&pod.Spec, podapi.InitContainers|podapi.Containers) {
			own := c.Resources.Limits[name]
			holds = holds && !own.IsZero()
		}
		if _, isShared := shared.Limits[name]; isShared || holds {
			shown.Limits[name] = quantity
		}
	}
	return shown
}
