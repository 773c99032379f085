package autoscaler

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/usage"
)

// gauge compares what Pods use of one resource with a target.
type gauge struct {
	resource corev1.ResourceName
	// container is empty for whole Pods.
	container string
	target    autoscalingv2.MetricTarget
}

// tally sums over some Pods, in thousandths. The sums of many large Pods would overflow an integer.
type tally struct{ pods, used, requested float64 }

func (t tally) plus(other tally) tally {
	return tally{t.pods + other.pods, t.used + other.used, t.requested + other.requested}
}

// samples divides Pods into those whose usage counts, those that are still starting, and those that report none.
type samples struct{ measured, starting, silent tally }

// isRelative is true for a target that is a percentage of the requests.
func (g gauge) isRelative() bool { return g.target.AverageValue == nil }

func (g gauge) sample(meter *usage.Meter, pods []*corev1.Pod, now time.Time) (s samples, _ error) {
	var isAnyRunning bool
	var unrequested error
	for _, pod := range pods {
		one, isKnown := tally{pods: 1}, false
		for _, container := range meter.Containers(pod) {
			isAnyRunning = true
			if amount, has := container.Usage[g.resource]; has && (g.container == "" || g.container == container.Name) {
				one.used, isKnown = one.used+float64(amount.MilliValue()), true
			}
		}
		if g.isRelative() && unrequested == nil {
			one.requested, unrequested = g.request(pod)
		}
		switch {
		case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed:
		case pod.Status.Phase == corev1.PodPending || isKnown && g.resource == corev1.ResourceCPU && isStarting(pod, now):
			one.used = 0
			s.starting = s.starting.plus(one)
		case !isKnown:
			s.silent = s.silent.plus(one)
		default:
			s.measured = s.measured.plus(one)
		}
	}
	switch {
	case !isAnyRunning:
		return s, fmt.Errorf("unable to get metrics for resource %s: no metrics returned from resource metrics API", g.resource)
	case s.measured.pods == 0:
		return s, errors.New("did not receive metrics for targeted pods (pods might be unready)")
	case unrequested == nil && g.isRelative() && s.measured.requested == 0:
		return s, errors.New("no metrics returned matched known pods")
	}
	return s, unrequested
}

// isStarting is true of an unready Pod that is young, or has never been ready. Its use of CPU says nothing of the load.
func isStarting(pod *corev1.Pod, now time.Time) bool {
	const youth, firstReadiness = 5 * time.Minute, 30 * time.Second
	ready, started := podapi.GetPodReadyCondition(pod.Status), pod.Status.StartTime
	return ready == nil || started == nil ||
		ready.Status == corev1.ConditionFalse && (now.Sub(started.Time) < youth || ready.LastTransitionTime.Sub(started.Time) < firstReadiness)
}

func (g gauge) request(pod *corev1.Pod) (sum float64, _ error) {
	if g.container == "" && resourcehelpers.IsPodLevelRequestsSet(pod) {
		amount, has := resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})[g.resource]
		if !has {
			return 0, fmt.Errorf("missing pod-level request for %s in Pod %s", g.resource, pod.Name)
		}
		return float64(amount.MilliValue()), nil
	}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !podapi.IsRestartableInitContainer(&c) })
	counted := slices.DeleteFunc(slices.Concat(pod.Spec.Containers, sidecars), func(c corev1.Container) bool { return g.container != "" && c.Name != g.container })
	if len(counted) == 0 {
		return 0, fmt.Errorf("container %s not found in Pod %s", g.container, pod.Name)
	}
	for _, container := range counted {
		amount, has := container.Resources.Requests[g.resource]
		if !has {
			return 0, fmt.Errorf("missing request for %s in container %s of Pod %s", g.resource, container.Name, pod.Name)
		}
		sum += float64(amount.MilliValue())
	}
	return sum, nil
}

// level returns usage and its target in the target's unit. Usage is rounded down, as the status shows it.
func (g gauge) level(t tally) (used, wanted float64) {
	if g.isRelative() {
		return math.Floor(100 * t.used / t.requested), float64(max(ptr.Deref(g.target.AverageUtilization, 0), 1))
	}
	return math.Floor(t.used / t.pods), float64(max(g.target.AverageValue.MilliValue(), 1))
}

func (g gauge) status(t tally) autoscalingv2.MetricValueStatus {
	status := autoscalingv2.MetricValueStatus{AverageValue: new(usage.Quantity(g.resource, int64(min(t.used/t.pods, 1<<62))))}
	if percent, _ := g.level(t); g.isRelative() {
		status.AverageUtilization = new(int32(min(percent, math.MaxInt32)))
	}
	return status
}

// replicas returns the size at which usage would meet the target. What is not known is assumed to speak against a change.
func (g gauge) replicas(s samples, current int32, tolerance func(isUp bool) float64) int32 {
	used, wanted := g.level(s.measured)
	isUp, counted := used > wanted, s.measured.plus(s.silent)
	switch {
	case used == wanted:
		return current
	case isUp:
		counted = counted.plus(s.starting)
	case g.isRelative():
		counted.used += s.silent.requested * max(wanted, 100) / 100
	default:
		counted.used += s.silent.pods * wanted
	}
	used, _ = g.level(counted)
	ratio := used / wanted
	size := int32(min(math.Ceil(ratio*counted.pods), math.MaxInt32))
	// A rollout's surplus or lack of Pods must not turn the change around.
	switch {
	case isUp && ratio > 1+tolerance(true):
		return max(size, current)
	case !isUp && ratio < 1-tolerance(false):
		return min(size, current)
	default:
		return current
	}
}
