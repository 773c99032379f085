package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// rule is a demand that other Pods make of a Node: that it has one of some values for a label, or none of them.
type rule struct {
	label     string
	values    map[string]int
	isRefusal bool
	fault     string
	// faultIfUnlabelled is for a Node that lacks the label, if that is another.
	faultIfUnlabelled string
	isCrowding        bool
}

// neighbours is the rules that follow from topology spread constraints and from required affinities between Pods.
type neighbours []rule

func (n neighbours) faults(node *corev1.Node) (faults []string, isCrowded bool) {
	for _, rule := range n {
		switch value, isLabelled := node.Labels[rule.label]; {
		case !isLabelled && rule.faultIfUnlabelled != "":
			return []string{rule.faultIfUnlabelled}, false
		case (isLabelled && rule.values[value] > 0) == rule.isRefusal:
			return []string{rule.fault}, rule.isCrowding
		}
	}
	return nil, false
}

func attractions(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
}

func repulsions(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
}

// matcher returns a test for the Pods that a term of a Pod means.
func (f *fit) matcher(of *corev1.Pod, term corev1.PodAffinityTerm) func(*corev1.Pod) bool {
	pods, namespaces := loop.Selector(term.LabelSelector), loop.Selector(term.NamespaceSelector)
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		term.Namespaces = []string{of.Namespace}
	}
	return func(pod *corev1.Pod) bool {
		if !pods.Matches(labels.Set(pod.Labels)) {
			return false
		}
		namespace := loop.Get[*corev1.Namespace](f.run, "", pod.Namespace)
		return slices.Contains(term.Namespaces, pod.Namespace) || namespace != nil && namespaces.Matches(labels.Set(namespace.Labels))
	}
}

// census counts the matching Pods for each value that these Nodes have for a label.
func (f *fit) census(nodes []*corev1.Node, label string, matches func(*corev1.Pod) bool) (counts map[string]int, total int) {
	counts = map[string]int{}
	for _, node := range nodes {
		if value, isLabelled := node.Labels[label]; isLabelled {
			here := len(slices.DeleteFunc(loop.Only[*corev1.Pod](f.placed[node.Name]), func(pod *corev1.Pod) bool { return !matches(pod) }))
			counts[value], total = counts[value]+here, total+here
		}
	}
	return counts, total
}

func (f *fit) surveyNeighbours() (rules neighbours) {
	for _, constraint := range f.pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules = append(rules, f.spread(constraint))
		}
	}
	for _, term := range attractions(f.pod) {
		const fault = "node(s) didn't match pod affinity rules"
		matches := f.matcher(f.pod, term)
		// The first Pod of a group that wants to be together may go anywhere.
		counts, total := f.census(f.nodes, term.TopologyKey, matches)
		rules = append(rules, rule{label: term.TopologyKey, values: counts, isRefusal: total == 0 && matches(f.pod), fault: fault, faultIfUnlabelled: fault})
	}
	for _, term := range repulsions(f.pod) {
		counts, _ := f.census(f.nodes, term.TopologyKey, f.matcher(f.pod, term))
		rules = append(rules, rule{label: term.TopologyKey, values: counts, isRefusal: true, isCrowding: true, fault: "node(s) didn't match pod anti-affinity rules"})
	}
	for _, other := range loop.Only[*corev1.Pod](f.repellent[""]) {
		node := ptr.Deref(loop.Get[*corev1.Node](f.run, "", other.Spec.NodeName), corev1.Node{})
		for _, term := range repulsions(other) {
			if value, isLabelled := node.Labels[term.TopologyKey]; isLabelled && f.matcher(other, term)(f.pod) {
				rules = append(rules, rule{
					label: term.TopologyKey, values: map[string]int{value: 1}, isRefusal: true, isCrowding: true,
					fault: "node(s) didn't satisfy existing pods anti-affinity rules",
				})
			}
		}
	}
	return rules
}

func (f *fit) spread(constraint corev1.TopologySpreadConstraint) rule {
	const honour, fault = corev1.NodeInclusionPolicyHonor, "node(s) didn't match pod topology spread constraints"
	eligible := slices.DeleteFunc(slices.Clone(f.nodes), func(node *corev1.Node) bool {
		return ptr.Deref(constraint.NodeAffinityPolicy, honour) == honour && !f.selects(node) ||
			ptr.Deref(constraint.NodeTaintsPolicy, "") == honour && !f.tolerates(node, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	})
	matches := f.matcher(f.pod, corev1.PodAffinityTerm{LabelSelector: constraint.LabelSelector})
	counts, _ := f.census(eligible, constraint.TopologyKey, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && matches(pod) })
	limit := int(constraint.MaxSkew)
	if len(counts) >= int(ptr.Deref(constraint.MinDomains, 1)) {
		limit += slices.Min(slices.Collect(maps.Values(counts)))
	}
	if matches(f.pod) {
		limit--
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count <= limit })
	return rule{label: constraint.TopologyKey, values: counts, isRefusal: true, isCrowding: true, fault: fault, faultIfUnlabelled: fault + " (missing required label)"}
}
