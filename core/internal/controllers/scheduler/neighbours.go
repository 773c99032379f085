package scheduler

import (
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
}

// neighbours is the rules that follow from topology spread constraints and from required affinities between Pods.
type neighbours []rule

func (n neighbours) check(node *corev1.Node) verdict {
	for _, rule := range n {
		switch value, isLabelled := node.Labels[rule.label]; {
		case !isLabelled && rule.faultIfUnlabelled != "":
			return unfit(true, rule.faultIfUnlabelled)
		case (isLabelled && rule.values[value] > 0) == rule.isRefusal:
			return verdict{[]string{rule.fault}, rule.isRefusal}
		}
	}
	return verdict{}
}

func affinityOf(pod *corev1.Pod) corev1.PodAffinity {
	return ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAffinity, corev1.PodAffinity{})
}

func antiAffinityOf(pod *corev1.Pod) corev1.PodAntiAffinity {
	return ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAntiAffinity, corev1.PodAntiAffinity{})
}

func attractions(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return affinityOf(pod).RequiredDuringSchedulingIgnoredDuringExecution
}

func repulsions(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return antiAffinityOf(pod).RequiredDuringSchedulingIgnoredDuringExecution
}

// preferencesOf returns a Pod's preferred terms. Those against other Pods weigh less than nothing.
func preferencesOf(pod *corev1.Pod) []corev1.WeightedPodAffinityTerm {
	terms := slices.Clone(affinityOf(pod).PreferredDuringSchedulingIgnoredDuringExecution)
	for _, term := range antiAffinityOf(pod).PreferredDuringSchedulingIgnoredDuringExecution {
		term.Weight = -term.Weight
		terms = append(terms, term)
	}
	return terms
}

// leaningsOf returns the terms by which a placed Pod draws a new one to it, or puts it off.
func leaningsOf(pod *corev1.Pod) []corev1.WeightedPodAffinityTerm {
	terms := preferencesOf(pod)
	for _, term := range attractions(pod) {
		terms = append(terms, corev1.WeightedPodAffinityTerm{Weight: 1, PodAffinityTerm: term})
	}
	return terms
}

// matcher returns a test for the Pods that all these terms of a Pod mean.
func (f *fit) matcher(of *corev1.Pod, terms ...corev1.PodAffinityTerm) func(*corev1.Pod) bool {
	var tests []func(*corev1.Pod) bool
	for _, term := range terms {
		pods, namespaces := loop.Selector(term.LabelSelector), loop.Selector(term.NamespaceSelector)
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			term.Namespaces = []string{of.Namespace}
		}
		tests = append(tests, func(pod *corev1.Pod) bool {
			if isSelected := pods.Matches(labels.Set(pod.Labels)); !isSelected || slices.Contains(term.Namespaces, pod.Namespace) {
				return isSelected
			}
			namespace := loop.Get[*corev1.Namespace](f.run, "", pod.Namespace)
			return namespace != nil && namespaces.Matches(labels.Set(namespace.Labels))
		})
	}
	return func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(tests, func(matches func(*corev1.Pod) bool) bool { return !matches(pod) })
	}
}

// eachOther visits one Pod of each likeness with their number, and takes each that is absent off again with -1.
func (f *fit) eachOther(groups loop.Index[likeness], visit func(pod *corev1.Pod, times int)) {
	for _, group := range groups {
		visit(group[0].Object.(*corev1.Pod), len(group))
	}
	for _, pod := range f.absent {
		if nodeOf(pod) != "" {
			visit(pod, -1)
		}
	}
}

// counter returns a count of a Node's other Pods that match.
func (f *fit) counter(matches func(*corev1.Pod) bool) func(*corev1.Node) int {
	counts := map[string]int{}
	f.eachOther(f.alike, func(pod *corev1.Pod, times int) {
		if matches(pod) {
			counts[nodeOf(pod)] += times
		}
	})
	return func(node *corev1.Node) int { return counts[node.Name] }
}

// census adds up the counts for each value that these Nodes have for a label.
func census(nodes []*corev1.Node, label string, count func(*corev1.Node) int) (counts map[string]int, total int) {
	counts = map[string]int{}
	for _, node := range nodes {
		if value, isLabelled := node.Labels[label]; isLabelled {
			here := count(node)
			counts[value], total = counts[value]+here, total+here
		}
	}
	return counts, total
}

// domainOf returns the value that the Node of a placed Pod has for a term's label, if the term means the new Pod.
func (f *fit) domainOf(other *corev1.Pod, term corev1.PodAffinityTerm) (value string, applies bool) {
	if node := loop.Get[*corev1.Node](f.run, "", nodeOf(other)); node != nil {
		value, applies = node.Labels[term.TopologyKey]
	}
	return value, applies && f.matcher(other, term)(f.pod)
}

func (f *fit) surveyNeighbours() neighbours {
	rules := append(f.spreadRules(), f.attractionRules()...)
	for _, term := range repulsions(f.pod) {
		counts, _ := census(f.nodes, term.TopologyKey, f.counter(f.matcher(f.pod, term)))
		rules = append(rules, rule{label: term.TopologyKey, values: counts, isRefusal: true, fault: "node(s) didn't match pod anti-affinity rules"})
	}
	closed := map[string]map[string]int{}
	f.eachOther(f.opinionated, func(other *corev1.Pod, times int) {
		for _, term := range repulsions(other) {
			if value, applies := f.domainOf(other, term); applies {
				if closed[term.TopologyKey] == nil {
					closed[term.TopologyKey] = map[string]int{}
				}
				closed[term.TopologyKey][value] += times
			}
		}
	})
	for label, values := range closed {
		rules = append(rules, rule{label: label, values: values, isRefusal: true, fault: "node(s) didn't satisfy existing pods anti-affinity rules"})
	}
	return rules
}

// attractionRules counts only the Pods that meet all the terms at once.
func (f *fit) attractionRules() (rules neighbours) {
	const fault = "node(s) didn't match pod affinity rules"
	matches, isFirst := f.matcher(f.pod, attractions(f.pod)...), true
	for _, term := range attractions(f.pod) {
		counts, total := census(f.nodes, term.TopologyKey, f.counter(matches))
		rules, isFirst = append(rules, rule{label: term.TopologyKey, values: counts, fault: fault, faultIfUnlabelled: fault}), isFirst && total == 0
	}
	// The first Pod of a group that wants to be together may go to any Node that has the labels.
	for i := range rules {
		rules[i].isRefusal = isFirst && matches(f.pod)
	}
	return rules
}
