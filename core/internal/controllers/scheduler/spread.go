package scheduler

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// constraint is a topology spread constraint, with the count of the Pods that it means on a Node.
type constraint struct {
	corev1.TopologySpreadConstraint
	count func(*corev1.Node) int
}

func (f *fit) constraints(action corev1.UnsatisfiableConstraintAction) (chosen []constraint) {
	for _, given := range f.pod.Spec.TopologySpreadConstraints {
		if given.WhenUnsatisfiable == action {
			chosen = append(chosen, constraint{given, f.peers(loop.Selector(given.LabelSelector))})
		}
	}
	return chosen
}

// peers counts the Pods that a selector means. For spreading, an empty one means none.
func (f *fit) peers(selector labels.Selector) func(*corev1.Node) int {
	return f.counter(func(pod *corev1.Pod) bool {
		return !selector.Empty() && pod.Namespace == f.pod.Namespace && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels))
	})
}

// defaultConstraints spread the Pods of one replicated workload, or else of the same Services, over hosts and zones.
func (f *fit) defaultConstraints() []constraint {
	var count func(*corev1.Node) int
	if owner := metav1.GetControllerOfNoCopy(f.pod); owner != nil && slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, owner.Kind) {
		// Once it has adopted and released, an owner has the Pods that its selector means, and these are counted already.
		count = func(node *corev1.Node) int { return len(f.byOwner[brood{owner.UID, node.Name}]) }
	} else {
		shared := labels.Set{}
		for service := range loop.List[*corev1.Service](f.run, f.pod.Namespace) {
			if labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(f.pod.Labels)) {
				maps.Copy(shared, service.Spec.Selector)
			}
		}
		if len(shared) == 0 {
			return nil
		}
		count = f.peers(shared.AsSelectorPreValidated())
	}
	return []constraint{
		{corev1.TopologySpreadConstraint{TopologyKey: corev1.LabelHostname, MaxSkew: 3}, count},
		{corev1.TopologySpreadConstraint{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5}, count},
	}
}

func lacksLabels(node *corev1.Node, constraints []constraint) bool {
	return slices.ContainsFunc(constraints, func(c constraint) bool { return !metav1.HasLabel(node.ObjectMeta, c.TopologyKey) })
}

// domains counts a constraint's Pods in each of its domains, on those Nodes that have the labels of all the required.
func (f *fit) domains(c constraint, required []constraint) map[string]int {
	const honour = corev1.NodeInclusionPolicyHonor
	counts, _ := census(slices.DeleteFunc(slices.Clone(f.nodes), func(node *corev1.Node) bool {
		return lacksLabels(node, required) || ptr.Deref(c.NodeAffinityPolicy, honour) == honour && !f.selects(node) ||
			ptr.Deref(c.NodeTaintsPolicy, "") == honour && !f.tolerates(node)
	}), c.TopologyKey, c.count)
	return counts
}

func (f *fit) spreadRules() (rules neighbours) {
	const fault = "node(s) didn't match pod topology spread constraints"
	all := f.constraints(corev1.DoNotSchedule)
	for _, c := range all {
		counts, limit := f.domains(c, all), int(c.MaxSkew)
		if len(counts) >= int(ptr.Deref(c.MinDomains, 1)) {
			limit += slices.Min(slices.Collect(maps.Values(counts)))
		}
		if loop.Selector(c.LabelSelector).Matches(labels.Set(f.pod.Labels)) {
			limit--
		}
		maps.DeleteFunc(counts, func(_ string, count int) bool { return count <= limit })
		rules = append(rules, rule{label: c.TopologyKey, values: counts, isRefusal: true, fault: fault, faultIfUnlabelled: fault + " (missing required label)"})
	}
	return rules
}

// scoreSpread favours the Nodes whose domains hold the fewest of the Pod's peers.
func (f *fit) scoreSpread(nodes []*corev1.Node) []int64 {
	all := f.constraints(corev1.ScheduleAnyway)
	required := all
	if len(f.pod.Spec.TopologySpreadConstraints) == 0 {
		all = f.defaultConstraints()
	}
	rated := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return lacksLabels(node, required) })
	crowding := map[string]float64{}
	for _, c := range all {
		counts, values := f.domains(c, required), map[string]bool{}
		for _, node := range rated {
			values[node.Labels[c.TopologyKey]] = true
		}
		for _, node := range rated {
			if value, isLabelled := node.Labels[c.TopologyKey]; isLabelled {
				crowding[node.Name] += float64(counts[value])*math.Log(float64(len(values)+2)) + float64(c.MaxSkew-1)
			}
		}
	}
	raw := func(node *corev1.Node) int64 { return int64(math.Round(crowding[node.Name])) }
	least, most := int64(math.MaxInt64), int64(0)
	for _, node := range rated {
		least, most = min(least, raw(node)), max(most, raw(node))
	}
	return each(nodes, func(node *corev1.Node) int64 {
		switch {
		case lacksLabels(node, required):
			return 0
		case most == 0:
			return topScore
		default:
			return topScore * (most + least - raw(node)) / most
		}
	})
}
