package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// The scheduler and the kubelet refuse a Node in the same words.
const (
	NotSelected = "node(s) didn't match Pod's node affinity/selector"
	PortsTaken  = "node(s) didn't have free ports for the requested pod ports"
)

// Amounts holds CPU in thousandths, and every other resource in whole units.
type Amounts map[corev1.ResourceName]int64

func amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// Share returns what a Pod with these requests takes of a Node.
func Share(requests corev1.ResourceList) Amounts {
	share := Amounts{corev1.ResourcePods: 1}
	for name, quantity := range requests {
		share[name] = amount(name, quantity)
	}
	return share
}

// Capacity returns how much of a resource a Node offers to Pods.
func Capacity(node *corev1.Node, name corev1.ResourceName) int64 {
	return amount(name, node.Status.Allocatable[name])
}

// Usage holds the sum of the Pods' shares for each Node.
type Usage map[string]Amounts

// Add counts a Pod's share on a Node, or with a sign of -1 takes it off.
func (u Usage) Add(node string, share Amounts, sign int64) {
	if u[node] == nil {
		u[node] = Amounts{}
	}
	for name, value := range share {
		u[node][name] += sign * value
	}
	if u[node][corev1.ResourcePods] == 0 {
		delete(u, node)
	}
}

// Track returns the Notice that keeps the sums. A Pod counts on the Node that nodeOf gives, unless that is empty.
// When a share that counted is changed or gone, changed is told of its Node.
func (u Usage) Track(nodeOf func(*corev1.Pod) string, shareOf func(*corev1.Pod) Amounts, changed func(q loop.Queue, node string)) loop.Notice {
	count := func(pod *corev1.Pod, sign int64) (node string, share Amounts) {
		if pod == nil || nodeOf(pod) == "" {
			return "", nil
		}
		node, share = nodeOf(pod), shareOf(pod)
		u.Add(node, share, sign)
		return node, share
	}
	return loop.OnChange(func(q loop.Queue, before, after *corev1.Pod) {
		to, share := count(after, 1)
		if from, old := count(before, -1); from != "" && (from != to || !maps.Equal(old, share)) {
			changed(q, from)
		}
	})
}

// Without returns what is used of a Node apart from a share that counts there.
func (u Usage) Without(node string, share Amounts) Amounts {
	others := maps.Clone(u[node])
	for name, value := range share {
		others[name] -= value
	}
	return others
}

// Shortage is a resource of which a Node has too little left for a Pod.
type Shortage struct {
	Name                      corev1.ResourceName
	Requested, Used, Capacity int64
}

// Shortages returns what a Node lacks, in the order in which the real scheduler looks.
func Shortages(node *corev1.Node, used, wanted Amounts) (shortages []Shortage) {
	for name, requested := range wanted {
		if capacity := Capacity(node, name); requested > 0 && requested > capacity-used[name] {
			shortages = append(shortages, Shortage{name, requested, used[name], capacity})
		}
	}
	lastToFirst := []corev1.ResourceName{corev1.ResourceEphemeralStorage, corev1.ResourceMemory, corev1.ResourceCPU, corev1.ResourcePods}
	slices.SortFunc(shortages, func(a, b Shortage) int {
		return cmp.Or(slices.Index(lastToFirst, b.Name)-slices.Index(lastToFirst, a.Name), cmp.Compare(a.Name, b.Name))
	})
	return shortages
}

// hostPorts leaves out those of init containers that run to their end.
func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for container, kind := range podapi.ContainerIter(&pod.Spec, podapi.InitContainers|podapi.Containers) {
		for _, port := range container.Ports {
			if port.HostPort > 0 && (kind == podapi.Containers || podapi.IsRestartableInitContainer(container)) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// HasPortConflict reports whether another of a Node's Pods holds a host port that this one needs. Few Pods need
// one, so the others are listed only then.
func HasPortConflict(pod *corev1.Pod, others func() []*corev1.Pod) bool {
	const anyAddress = "0.0.0.0"
	for _, wanted := range hostPorts(pod) {
		for _, other := range others() {
			if other.UID != pod.UID && slices.ContainsFunc(hostPorts(other), func(taken corev1.ContainerPort) bool {
				a, b := cmp.Or(wanted.HostIP, anyAddress), cmp.Or(taken.HostIP, anyAddress)
				return wanted.HostPort == taken.HostPort && wanted.Protocol == taken.Protocol && (a == b || a == anyAddress || b == anyAddress)
			}) {
				return true
			}
		}
	}
	return false
}
