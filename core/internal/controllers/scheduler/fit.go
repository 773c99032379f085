package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/devices"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
	"github.com/kubepen/kubepen/core/internal/scheme"
)

// fit judges Nodes for one Pod.
type fit struct {
	*scheduler
	run      *loop.Run
	pod      *corev1.Pod
	nodes    []*corev1.Node
	share    placement.Amounts
	affinity nodeaffinity.RequiredNodeAffinity
	// named holds the only Nodes that the Pod's affinity allows by name, and is nil if it does not go by names.
	named   sets.Set[string]
	storage *volumes.Needs
	// neighbours is made on first use: a Pod that no Node has room for needs none.
	neighbours func() neighbours
	// absent holds the placed Pods that are judged as if they were gone, and freed their shares by Node.
	absent map[types.UID]*corev1.Pod
	freed  placement.Usage
}

// verdict is what a filter has against a Node.
type verdict struct {
	faults []string
	// isCrowded is whether only the other Pods are in the way.
	isCrowded bool
}

func unfit(isSo bool, fault string) verdict { return verdict{faults: placement.KeyIf(isSo, fault)} }

func crowded(isSo bool, fault string) verdict { return verdict{placement.KeyIf(isSo, fault), true} }

// filters are in the real scheduler's order. A Node is refused in the words of the first that objects.
var filters = []func(*fit, *corev1.Node) verdict{
	func(f *fit, node *corev1.Node) verdict {
		return unfit(f.named != nil && !f.named.Has(node.Name), "node(s) didn't satisfy plugin(s) [NodeAffinity]")
	},
	func(f *fit, node *corev1.Node) verdict {
		cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
		return unfit(node.Spec.Unschedulable && !scheduling.TolerationsTolerateTaint(logr.Discard(), f.pod.Spec.Tolerations, cordon, false), "node(s) were unschedulable")
	},
	func(f *fit, node *corev1.Node) verdict {
		return unfit(!f.tolerates(node), "node(s) had untolerated taint(s)")
	},
	func(f *fit, node *corev1.Node) verdict { return unfit(!f.selects(node), placement.NotSelected) },
	func(f *fit, node *corev1.Node) verdict {
		return crowded(placement.HasPortConflict(f.pod, func() []*corev1.Pod { return f.others(node) }), placement.PortsTaken)
	},
	(*fit).checkRoom, (*fit).checkDisks, (*fit).checkSoleUse, (*fit).checkAttachments,
	func(f *fit, node *corev1.Node) verdict { return verdict{faults: f.storage.Conflicts(node)} },
	(*fit).checkZones,
	func(f *fit, node *corev1.Node) verdict { return f.neighbours().check(node) },
	(*fit).checkFeatures,
}

func (s *scheduler) newFit(r *loop.Run, pod *corev1.Pod) *fit {
	f := &fit{
		scheduler: s, run: r, pod: pod, nodes: slices.Collect(loop.List[*corev1.Node](r, "")), share: shareOf(pod),
		affinity: nodeaffinity.GetRequiredNodeAffinity(pod), named: namedNodes(pod), storage: s.stock.NeedsOf(r, pod),
		absent: map[types.UID]*corev1.Pod{}, freed: placement.Usage{},
	}
	// A Pod that is nominated for a Node counts there, but is not in its own way.
	f.suppose(pod, true)
	return f
}

// suppose has the filters take a placed Pod to be gone, or to be back.
func (f *fit) suppose(pod *corev1.Pod, isAbsent bool) {
	if f.neighbours = sync.OnceValue(f.surveyNeighbours); isAbsent {
		f.absent[pod.UID] = pod
		f.freed.Add(nodeOf(pod), shareOf(pod), 1)
	} else {
		delete(f.absent, pod.UID)
		f.freed.Add(nodeOf(pod), shareOf(pod), -1)
	}
}

// outcome is the Node for a Pod, or else why there is none.
type outcome struct {
	node    *corev1.Node
	refusal string
	// clearing is the Node that a refused Pod waits for, if there is one.
	clearing clearing
}

func (f *fit) choose() outcome {
	obstacle := f.storage.Obstacle
	if f.named != nil && len(f.named) == 0 {
		obstacle = "pod affinity terms conflict"
	}
	switch {
	case len(f.nodes) == 0:
		return outcome{refusal: "no nodes available to schedule pods"}
	case obstacle != "":
		// The real scheduler ends so when it stops before its plugin for devices has looked at the Pod.
		return outcome{refusal: fmt.Sprintf("0/%d nodes are available: %s. not found", len(f.nodes), obstacle)}
	}
	if obstacle = devices.Obstacle(f.run, f.pod); obstacle != "" {
		_, explanation := f.planPreemption(nil)
		return outcome{refusal: fmt.Sprintf("0/%d nodes are available: %s. preemption: %s", len(f.nodes), obstacle, explanation)}
	}
	var feasible, full []*corev1.Node
	var faults []string
	for _, node := range f.nodes {
		refusal := f.judge(node)
		switch faults = append(faults, refusal.faults...); {
		case len(refusal.faults) == 0 && node.Name == f.pod.Status.NominatedNodeName:
			return outcome{node: node}
		case len(refusal.faults) == 0:
			feasible = append(feasible, node)
		case refusal.isCrowded:
			full = append(full, node)
		}
	}
	if len(feasible) > 0 {
		return outcome{node: f.best(feasible)}
	}
	plan, explanation := f.planPreemption(full)
	return outcome{refusal: f.tally(faults) + " preemption: " + explanation, clearing: plan}
}

func (f *fit) judge(node *corev1.Node) (refusal verdict) {
	for _, filter := range filters {
		if refusal = filter(f, node); len(refusal.faults) > 0 {
			break
		}
	}
	return refusal
}

// tally words the Nodes' faults as the real scheduler does.
func (f *fit) tally(faults []string) string {
	counts := map[string]int{}
	for _, fault := range faults {
		counts[fault]++
	}
	var parts []string
	for fault, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count, fault))
	}
	slices.Sort(parts)
	return fmt.Sprintf("0/%d nodes are available: %s.", len(f.nodes), strings.Join(parts, ", "))
}

func nodeAffinityOf(pod *corev1.Pod) corev1.NodeAffinity {
	return ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
}

func namedNodes(pod *corev1.Pod) (named sets.Set[string]) {
	for _, term := range ptr.Deref(nodeAffinityOf(pod).RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
		var inTerm sets.Set[string]
		for _, field := range term.MatchFields {
			switch {
			case field.Key != metav1.ObjectNameField || field.Operator != corev1.NodeSelectorOpIn:
			case inTerm == nil:
				inTerm = sets.New(field.Values...)
			default:
				inTerm = inTerm.Intersection(sets.New(field.Values...))
			}
		}
		if inTerm == nil {
			return nil
		}
		named = inTerm.Union(named)
	}
	return named
}

func (f *fit) others(node *corev1.Node) []*corev1.Pod {
	return slices.DeleteFunc(loop.Only[*corev1.Pod](f.placed[node.Name]), f.isAbsent)
}

func (f *fit) isAbsent(pod *corev1.Pod) bool { return f.absent[pod.UID] != nil }

func (f *fit) selects(node *corev1.Node) bool {
	matches, _ := f.affinity.Match(node)
	return matches
}

func (f *fit) tolerates(node *corev1.Node) bool {
	return placement.Tolerates(f.pod, node, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
}

func (f *fit) checkRoom(node *corev1.Node) verdict {
	used, refusal := f.requested.Without(node.Name, f.freed[node.Name]), verdict{isCrowded: true}
	for _, lack := range placement.Shortages(node, used, f.share) {
		if lack.Name == corev1.ResourcePods {
			refusal.faults = append(refusal.faults, "Too many pods")
		} else {
			refusal = verdict{append(refusal.faults, "Insufficient "+string(lack.Name)), refusal.isCrowded && lack.Requested <= lack.Capacity}
		}
	}
	return refusal
}

var release = version.MustParse(scheme.GitVersion)

func (f *fit) checkFeatures(node *corev1.Node) verdict {
	framework := nodedeclaredfeatures.DefaultFramework
	needed, err := framework.InferForPodScheduling(&nodedeclaredfeatures.PodInfo{Spec: &f.pod.Spec}, release)
	if err != nil || needed.IsEmpty() {
		return verdict{}
	}
	match, err := framework.MatchNode(needed, node)
	return unfit(err != nil || !match.IsMatch, "node(s) didn't match Pod's required features")
}
