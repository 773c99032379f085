package scheduler

import (
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

const topScore = 100

// scorers each give every Node from 0 to topScore, and have the real scheduler's weights.
var scorers = []struct {
	weight int64
	score  func(*fit, []*corev1.Node) []int64
}{
	{3, (*fit).scoreTaints}, {2, (*fit).scoreNodeAffinity}, {2, (*fit).scoreSpread}, {2, (*fit).scorePodAffinity},
	{1, (*fit).scoreRoom}, {1, (*fit).scoreBalance},
	{1, func(f *fit, nodes []*corev1.Node) []int64 { return each(nodes, f.storage.Spare) }},
}

// best returns the Node with the highest score. The real scheduler draws lots among equals, and this one takes
// the Node with the fewest Pods, then the first.
func (f *fit) best(nodes []*corev1.Node) *corev1.Node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	totals := make([]int64, len(nodes))
	for _, scorer := range scorers {
		for i, score := range scorer.score(f, nodes) {
			totals[i] += scorer.weight * score
		}
	}
	best := 0
	for i, node := range nodes {
		if totals[i] > totals[best] || totals[i] == totals[best] && len(f.placed[node.Name]) < len(f.placed[nodes[best].Name]) {
			best = i
		}
	}
	return nodes[best]
}

func each(nodes []*corev1.Node, score func(*corev1.Node) int64) []int64 {
	scores := make([]int64, len(nodes))
	for i, node := range nodes {
		scores[i] = score(node)
	}
	return scores
}

// stretch scales scores so that floor becomes 0 and the highest topScore.
func stretch(scores []int64, floor int64) []int64 {
	span := max(slices.Max(scores)-floor, 1)
	for i := range scores {
		scores[i] = topScore * (scores[i] - floor) / span
	}
	return scores
}

func (f *fit) scoreTaints(nodes []*corev1.Node) []int64 {
	scores := stretch(each(nodes, func(node *corev1.Node) (unwanted int64) {
		for _, taint := range node.Spec.Taints {
			if taint.Effect == corev1.TaintEffectPreferNoSchedule && !scheduling.TolerationsTolerateTaint(logr.Discard(), f.pod.Spec.Tolerations, &taint, false) {
				unwanted++
			}
		}
		return unwanted
	}), 0)
	for i := range scores {
		scores[i] = topScore - scores[i]
	}
	return scores
}

func (f *fit) scoreNodeAffinity(nodes []*corev1.Node) []int64 {
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(nodeAffinityOf(f.pod).PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return nil
	}
	return stretch(each(nodes, terms.Score), 0)
}

// scorePodAffinity weighs what the Pod prefers of the others, and what they prefer of it.
func (f *fit) scorePodAffinity(nodes []*corev1.Node) []int64 {
	type domain struct{ label, value string }
	pull := map[domain]int64{}
	for _, term := range preferencesOf(f.pod) {
		label := term.PodAffinityTerm.TopologyKey
		counts, _ := census(f.nodes, label, f.counter(f.matcher(f.pod, term.PodAffinityTerm)))
		for value, count := range counts {
			pull[domain{label, value}] += int64(count) * int64(term.Weight)
		}
	}
	f.eachOther(f.opinionated, func(other *corev1.Pod, times int) {
		for _, term := range leaningsOf(other) {
			if value, applies := f.domainOf(other, term.PodAffinityTerm); applies {
				pull[domain{term.PodAffinityTerm.TopologyKey, value}] += int64(times) * int64(term.Weight)
			}
		}
	})
	scores := each(nodes, func(node *corev1.Node) (sum int64) {
		for label, value := range node.Labels {
			sum += pull[domain{label, value}]
		}
		return sum
	})
	return stretch(scores, slices.Min(scores))
}

// load returns the fractions of a Node's CPU and memory that these shares take, for those of the two that it has.
func load(node *corev1.Node, used, added placement.Amounts) (fractions []float64) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if capacity := placement.Capacity(node, name); capacity > 0 {
			fractions = append(fractions, min(float64(used[name]+added[name])/float64(capacity), 1))
		}
	}
	return fractions
}

func (f *fit) scoreRoom(nodes []*corev1.Node) []int64 {
	weight := weightOf(f.pod)
	return each(nodes, func(node *corev1.Node) (sum int64) {
		fractions := load(node, f.weighed[node.Name], weight)
		for _, fraction := range fractions {
			sum += int64(topScore - topScore*fraction)
		}
		return sum / int64(max(len(fractions), 1))
	})
}

// scoreBalance favours a Node whose use of CPU and of memory the Pod would bring closer together.
func (f *fit) scoreBalance(nodes []*corev1.Node) []int64 {
	return each(nodes, func(node *corev1.Node) int64 {
		balance := func(added placement.Amounts) int64 {
			if fractions := load(node, f.requested[node.Name], added); len(fractions) == 2 {
				return int64((1 - math.Abs(fractions[0]-fractions[1])/2) * topScore)
			}
			return topScore
		}
		return topScore/2 + (topScore/2+balance(f.share)-balance(nil))/2
	})
}
