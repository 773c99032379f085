package workloads

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// limits returns how many Nodes may have a second Pod during an update, and how many may lack an available one.
func (d *daemons) limits(nodes int) (surge, unavailable int) {
	strategy := d.set.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType || strategy.RollingUpdate == nil {
		return 0, 0
	}
	return share(strategy.RollingUpdate.MaxSurge, nodes, true), max(1, share(strategy.RollingUpdate.MaxUnavailable, nodes, true))
}

// generations returns a Node's Pod of the latest template and of an older one. Either may be nil.
func (d *daemons) generations(at post) (updated, older *corev1.Pod) {
	for _, pod := range slices.Backward(at.pods) {
		switch {
		case pod.DeletionTimestamp != nil:
		case d.isUpdated(pod):
			updated = pod
		default:
			older = pod
		}
	}
	return updated, older
}

// planUpdate takes one step of a rolling update.
func (d *daemons) planUpdate(posts []post) plan {
	switch surge, unavailable := d.limits(int(d.set.Status.DesiredNumberScheduled)); {
	case surge > 0:
		return d.planSurge(posts, surge)
	case unavailable > 0:
		return d.planReplacement(posts, unavailable)
	default:
		return plan{}
	}
}

// planReplacement deletes older Pods: all that are down, and then as many others as the budget has left.
func (d *daemons) planReplacement(posts []post, budget int) (p plan) {
	var candidates []*corev1.Pod
	for _, at := range posts {
		switch updated, older := d.generations(at); {
		case updated != nil && older == nil && d.isServing(updated):
		case updated != nil || older == nil:
			budget--
		case d.isServing(older):
			candidates = append(candidates, older)
		default:
			p.unwanted, budget = append(p.unwanted, older), budget-1
		}
	}
	p.unwanted = append(p.unwanted, upTo(budget, candidates)...)
	return p
}

// planSurge starts new Pods beside older ones, and deletes each older one once its successor is available.
func (d *daemons) planSurge(posts []post, budget int) (p plan) {
	var candidates []string
	var misplaced []*corev1.Pod
	excess := -int(d.set.Status.DesiredNumberScheduled)
	for _, at := range posts {
		updated, older := d.generations(at)
		if d.isServing(older) || older == nil && d.isServing(updated) {
			excess++
		}
		switch {
		case older == nil:
		case d.isServing(updated), updated == nil && !at.starts && !d.isServing(older):
			p.unwanted = append(p.unwanted, older)
		case updated != nil:
			budget--
		case !at.starts:
			misplaced = append(misplaced, older)
		case d.isServing(older):
			candidates = append(candidates, at.node)
		default:
			p.empty = append(p.empty, at.node)
		}
	}
	p.unwanted, p.empty = append(p.unwanted, upTo(excess, misplaced)...), append(p.empty, upTo(budget, candidates)...)
	return p
}
