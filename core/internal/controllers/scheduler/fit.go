package scheduler

import (
	"cmp"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
)

// fit judges Nodes for one Pod.
type fit struct {
	*scheduler
	run      *loop.Run
	pod      *corev1.Pod
	nodes    []*corev1.Node
	requests corev1.ResourceList
	affinity nodeaffinity.RequiredNodeAffinity
	// neighbours is made on first use: a Pod that no Node has room for needs none.
	neighbours func() neighbours
}

func (s *scheduler) newFit(r *loop.Run, pod *corev1.Pod, nodes []*corev1.Node) *fit {
	f := &fit{scheduler: s, run: r, pod: pod, nodes: nodes, requests: requestsOf(pod), affinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
	f.neighbours = sync.OnceValue(f.surveyNeighbours)
	return f
}

// faults returns what the first of the real scheduler's filters to refuse a Node would say, and whether
// it is only the Node's other Pods that are in the way.
func (f *fit) faults(node *corev1.Node) (faults []string, isCrowded bool) {
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	switch {
	case node.Spec.Unschedulable && !scheduling.TolerationsTolerateTaint(logr.Discard(), f.pod.Spec.Tolerations, cordon, false):
		return []string{"node(s) were unschedulable"}, false
	case !f.tolerates(node, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute):
		return []string{"node(s) had untolerated taint(s)"}, false
	case !f.selects(node):
		return []string{"node(s) didn't match Pod's node affinity/selector"}, false
	case f.hasPortConflict(node):
		return []string{"node(s) didn't have free ports for the requested pod ports"}, true
	}
	if faults, isCrowded = f.shortages(node); len(faults) > 0 {
		return faults, isCrowded
	}
	if fault := volumes.Conflict(f.run, f.pod, node); fault != "" {
		return []string{fault}, false
	}
	return f.neighbours().faults(node)
}

func (f *fit) selects(node *corev1.Node) bool {
	matches, _ := f.affinity.Match(node)
	return matches
}

func (f *fit) tolerates(node *corev1.Node, effects ...corev1.TaintEffect) bool {
	_, refused := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, f.pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, false)
	return !refused
}

func (f *fit) shortages(node *corev1.Node) (faults []string, isCrowded bool) {
	isTooSmall := false
	if int64(len(f.placed[node.Name])) >= node.Status.Allocatable.Pods().Value() {
		faults = append(faults, "Too many pods")
	}
	for name, wanted := range f.requests {
		free := node.Status.Allocatable[name].DeepCopy()
		isTooSmall = isTooSmall || wanted.Cmp(free) > 0
		if free.Sub(f.requested[node.Name][name]); !wanted.IsZero() && wanted.Cmp(free) > 0 {
			faults = append(faults, "Insufficient "+string(name))
		}
	}
	return faults, !isTooSmall
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (f *fit) hasPortConflict(node *corev1.Node) bool {
	const anyAddress = "0.0.0.0"
	for _, wanted := range hostPorts(f.pod) {
		for _, other := range loop.Only[*corev1.Pod](f.placed[node.Name]) {
			for _, taken := range hostPorts(other) {
				a, b := cmp.Or(wanted.HostIP, anyAddress), cmp.Or(taken.HostIP, anyAddress)
				if wanted.HostPort == taken.HostPort && wanted.Protocol == taken.Protocol && (a == b || a == anyAddress || b == anyAddress) {
					return true
				}
			}
		}
	}
	return false
}

// score ranks a Node by the taints that the Pod would rather avoid, then the Pod's preferences, then fewest Pods.
func (f *fit) score(node *corev1.Node) []int64 {
	var welcome, preference int64
	if f.tolerates(node, corev1.TaintEffectPreferNoSchedule) {
		welcome = 1
	}
	if affinity := ptr.Deref(f.pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity; affinity != nil {
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			preference = terms.Score(node)
		}
	}
	return []int64{welcome, preference, -int64(len(f.placed[node.Name]))}
}
