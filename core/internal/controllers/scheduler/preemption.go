package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

// clearing is a Node that would hold a Pod once some of a lower priority are gone.
type clearing struct {
	node    string
	victims []*corev1.Pod
	// breaches is how many of them a disruption budget would protect.
	breaches int
}

// planPreemption picks one of the Nodes that only other Pods keep the Pod from, and says what it has found.
func (f *fit) planPreemption(full []*corev1.Node) (plan clearing, explanation string) {
	nominated := f.pod.Status.NominatedNodeName
	if ptr.Deref(f.pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return clearing{node: nominated}, "not eligible due to preemptionPolicy=Never."
	}
	if slices.ContainsFunc(full, func(node *corev1.Node) bool { return node.Name == nominated }) && slices.ContainsFunc(f.lesser(nominated), isPreempted) {
		return clearing{node: nominated}, "not eligible due to a terminating pod on the nominated node."
	}
	var plans []clearing
	faults := slices.Repeat([]string{"Preemption is not helpful for scheduling"}, len(f.nodes)-len(full))
	for _, node := range full {
		if plan, obstacles := f.clear(node); len(obstacles) == 0 {
			plans = append(plans, plan)
		} else {
			faults = append(faults, obstacles...)
		}
	}
	if len(plans) == 0 {
		return clearing{}, f.tally(faults)
	}
	plan = slices.MinFunc(plans, func(a, b clearing) int { return slices.Compare(f.harm(a), f.harm(b)) })
	return plan, fmt.Sprintf("found a potential placement for pod on node %s, preempting %d victims", plan.node, len(plan.victims))
}

func isPreempted(pod *corev1.Pod) bool {
	condition := placement.PodCondition(pod, corev1.DisruptionTarget)
	return pod.DeletionTimestamp != nil && condition != nil && condition.Reason == corev1.PodReasonPreemptionByScheduler
}

// lesser returns a Node's Pods of a lower priority, the most important first.
func (f *fit) lesser(node string) []*corev1.Pod {
	own, lowest := scheduling.PodPriority(f.pod), int32(math.MaxInt32)
	for priority := range f.byPriority {
		lowest = min(lowest, priority)
	}
	// Most clusters have one priority, and a Pod that is refused there need not look at the others.
	if lowest >= own {
		return nil
	}
	pods := slices.DeleteFunc(loop.Only[*corev1.Pod](f.placed[node]), func(pod *corev1.Pod) bool { return scheduling.PodPriority(pod) >= own })
	slices.SortStableFunc(pods, f.byImportance)
	return pods
}

func (f *fit) startOf(pod *corev1.Pod) int64 { return cmp.Or(pod.Status.StartTime, &f.run.Now).Unix() }

func (f *fit) byImportance(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a)), cmp.Compare(f.startOf(a), f.startOf(b)))
}

// clear takes all lesser Pods off a Node, and puts back each that still leaves room: first those that a budget protects.
func (f *fit) clear(node *corev1.Node) (plan clearing, obstacles []string) {
	lesser := f.lesser(node.Name)
	if len(lesser) == 0 {
		return plan, []string{"No preemption victims found for incoming pod"}
	}
	for _, pod := range lesser {
		f.suppose(pod, true)
	}
	plan = clearing{node: node.Name, victims: lesser}
	if obstacles = f.judge(node).faults; len(obstacles) == 0 {
		isSpared := func(pod *corev1.Pod) bool {
			f.suppose(pod, false)
			fits := len(f.judge(node).faults) == 0
			if !fits {
				f.suppose(pod, true)
			}
			return fits
		}
		protected, others := f.splitByBudget(lesser)
		protected = slices.DeleteFunc(protected, isSpared)
		plan.victims, plan.breaches = append(protected, slices.DeleteFunc(others, isSpared)...), len(protected)
	}
	for _, pod := range plan.victims {
		f.suppose(pod, false)
	}
	return plan, obstacles
}

// splitByBudget sets apart the Pods that would overdraw a disruption budget if all of these went, in their order.
func (f *fit) splitByBudget(pods []*corev1.Pod) (protected, others []*corev1.Pod) {
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	overdraws := func(pod *corev1.Pod) bool {
		for budget := range loop.List[*policyv1.PodDisruptionBudget](f.run, pod.Namespace) {
			selector := loop.Selector(budget.Spec.Selector)
			if _, isCounted := budget.Status.DisruptedPods[pod.Name]; isCounted || selector.Empty() || !selector.Matches(labels.Set(pod.Labels)) {
				continue
			}
			if spent[budget]++; spent[budget] > budget.Status.DisruptionsAllowed {
				return true
			}
		}
		return false
	}
	for _, pod := range pods {
		if len(pod.Labels) > 0 && overdraws(pod) {
			protected = append(protected, pod)
		} else {
			others = append(others, pod)
		}
	}
	return protected, others
}

// harm ranks a clearing by its breaches, its highest priority, the sum of its priorities, its size, and the age
// of its most important victim.
func (f *fit) harm(plan clearing) []int64 {
	var sum int64
	for _, pod := range plan.victims {
		sum += int64(scheduling.PodPriority(pod)) - math.MinInt32
	}
	first := slices.MinFunc(plan.victims, f.byImportance)
	return []int64{int64(plan.breaches), int64(scheduling.PodPriority(first)), sum, int64(len(plan.victims)), -f.startOf(first)}
}

// carryOut deletes the victims for a Pod, which is as it was before this nomination.
func (c clearing) carryOut(r *loop.Run, pod *corev1.Pod) error {
	for _, victim := range c.victims {
		var err error
		switch {
		case victim.DeletionTimestamp != nil:
		case victim.Spec.NodeName == "":
			err = nominate(r, victim, "")
		case pod.Status.NominatedNodeName != "" && metav1.GetControllerOfNoCopy(victim) != nil && !r.Reached(victim.CreationTimestamp.Add(placement.Quarantine)):
			// An owner that names the Node itself fills the room again each time, and the cluster would never settle.
		default:
			const why = corev1.DefaultSchedulerName + ": preempting to accommodate a higher priority pod"
			if err = placement.Evict(r, victim, corev1.PodReasonPreemptionByScheduler, why); err == nil {
				event := r.Normal(victim, "Preempted", "Preempted by pod %s on node %s", pod.UID, c.node)
				event.Related = new(loop.Reference(pod))
				modernize(event, "Preempting")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
