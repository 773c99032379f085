package workloads

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// Sizes are int64 here because the sum of two replica counts need not fit an int32.

func size(set *appsv1.ReplicaSet) int64 { return int64(*set.Spec.Replicas) }

// serving leaves out the Pods that a set has been told to give up, which its status may still count.
func serving(set *appsv1.ReplicaSet) int64 {
	return min(size(set), int64(set.Status.AvailableReplicas))
}

func sum(sets []*appsv1.ReplicaSet, of func(*appsv1.ReplicaSet) int64) (total int64) {
	for _, set := range sets {
		total += of(set)
	}
	return total
}

// share resolves a number or a percentage that validation has passed.
func share(value *intstr.IntOrString, total int, roundUp bool) int {
	resolved, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return resolved
}

func (ro *rollout) desired() int64 { return int64(*ro.d.Spec.Replicas) }

// bounds returns the fewest available Pods, and the most Pods, that the strategy allows.
func (ro *rollout) bounds() (fewest, most int64) {
	strategy := ro.d.Spec.Strategy.RollingUpdate
	if strategy == nil {
		return ro.desired(), ro.desired()
	}
	surge, unavailable := share(strategy.MaxSurge, int(ro.desired()), true), share(strategy.MaxUnavailable, int(ro.desired()), false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return max(0, ro.desired()-int64(unavailable)), ro.desired() + int64(surge)
}

func (ro *rollout) setSize(set *appsv1.ReplicaSet, replicas int64) {
	_, most := ro.bounds()
	set.Spec.Replicas = new(int32(min(replicas, math.MaxInt32)))
	annotate(&set.ObjectMeta, desiredAnnotation, ro.desired())
	annotate(&set.ObjectMeta, maximumAnnotation, most)
}

func (ro *rollout) resize(set *appsv1.ReplicaSet, replicas int64) error {
	from := size(set)
	err := ro.change(set, func(set *appsv1.ReplicaSet) { ro.setSize(set, replicas) })
	if to := size(set); to > from {
		ro.Normal(ro.d, "ScalingReplicaSet", "Scaled up replica set %s from %d to %d", set.Name, from, to)
	} else if to < from {
		ro.Normal(ro.d, "ScalingReplicaSet", "Scaled down replica set %s from %d to %d", set.Name, from, to)
	}
	return err
}

// shrink takes up to budget Pods from the older sets, oldest first, and no more from each than it can spare.
func (ro *rollout) shrink(budget int64, spare func(*appsv1.ReplicaSet) int64) error {
	for _, set := range ro.olderSets() {
		if taken := min(budget, spare(set)); taken > 0 {
			if err := ro.resize(set, size(set)-taken); err != nil {
				return err
			}
			budget -= taken
		}
	}
	return nil
}

// firstSize returns the size with which the set of a new template starts.
func (ro *rollout) firstSize() int64 {
	if ro.d.Spec.Strategy.RollingUpdate == nil {
		return ro.desired()
	}
	_, most := ro.bounds()
	return min(max(0, most-sum(ro.sets, size)), ro.desired())
}

// roll takes one step of a rolling update.
func (ro *rollout) roll() error {
	fewest, most := ro.bounds()
	room := max(0, most-sum(ro.sets, size))
	if ro.latest == nil {
		return ro.createLatest()
	}
	if wanted := min(size(ro.latest)+room, ro.desired()); wanted != size(ro.latest) {
		return ro.resize(ro.latest, wanted)
	}
	budget := sum(ro.olderSets(), size) + serving(ro.latest) - fewest
	if budget <= 0 {
		return nil
	}
	// Old Pods that are not available cost nothing to lose, and would otherwise block the rollout.
	if err := ro.shrink(budget, func(set *appsv1.ReplicaSet) int64 { return size(set) - serving(set) }); err != nil {
		return err
	}
	return ro.shrink(sum(ro.sets, serving)-fewest, size)
}

// recreate starts no new Pod until every old one has ended.
func (ro *rollout) recreate() error {
	if sum(ro.olderSets(), size) > 0 {
		return ro.shrink(math.MaxInt64, size)
	}
	for _, set := range ro.olderSets() {
		hasNotEnded := func(pod *corev1.Pod) bool { return !podapi.IsPodTerminal(pod) }
		if set.Status.Replicas > 0 || slices.ContainsFunc(loop.Only[*corev1.Pod](ro.Dependents(set.UID)), hasNotEnded) {
			return nil
		}
	}
	if err := ro.createLatest(); err != nil || size(ro.latest) == ro.desired() {
		return err
	}
	return ro.resize(ro.latest, ro.desired())
}

// scale follows a change in the number of replicas without taking the rollout any further.
func (ro *rollout) scale() error {
	active := filter(ro.sets, func(set *appsv1.ReplicaSet) bool { return size(set) > 0 })
	switch {
	case len(ro.sets) == 0 || len(active) == 0 && ro.desired() == 0:
		return nil
	case len(active) == 0:
		return ro.resize(cmp.Or(ro.latest, ro.sets[len(ro.sets)-1]), ro.desired())
	case len(active) == 1 && ro.d.Spec.Paused && size(active[0]) == ro.desired():
		return nil
	case len(active) == 1:
		return ro.resize(active[0], ro.desired())
	case ro.isSaturated() || ro.d.Spec.Strategy.RollingUpdate == nil && !ro.d.Spec.Paused:
		return ro.shrink(math.MaxInt64, size)
	case ro.d.Spec.Strategy.RollingUpdate == nil:
		return nil
	default:
		return ro.scaleInProportion(active)
	}
}

func (ro *rollout) isSaturated() bool {
	if ro.latest == nil {
		return false
	}
	desired, _ := annotatedNumber(ro.latest, desiredAnnotation)
	return desired == ro.desired() && size(ro.latest) == desired && serving(ro.latest) == desired
}

func (ro *rollout) scaleInProportion(active []*appsv1.ReplicaSet) error {
	_, most := ro.bounds()
	if ro.desired() == 0 {
		most = 0
	}
	left := most - sum(active, size)
	// The largest set takes what rounding leaves over. Between equals, the newer grows and the older shrinks.
	if left > 0 {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(size(b), size(a)) })
	sizes := make([]int64, len(active))
	for i, set := range active {
		sizes[i] = size(set)
		mostBefore, _ := annotatedNumber(set, maximumAnnotation)
		if mostBefore = cmp.Or(mostBefore, int64(ro.d.Status.Replicas)); left == 0 || mostBefore <= 0 {
			continue
		}
		change := int64(math.Round(float64(size(set))*float64(most)/float64(mostBefore))) - size(set)
		if left > 0 {
			change = min(change, left)
		} else {
			change = max(change, left)
		}
		sizes[i], left = sizes[i]+change, left-change
	}
	sizes[0] = max(0, sizes[0]+left)
	for i, set := range active {
		if err := ro.resize(set, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}
