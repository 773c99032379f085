package autoscaler

import (
	"errors"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/usage"
)

// proposal is the size that a metric calls for.
type proposal struct {
	replicas int32
	metric   string
}

// propose returns the largest size that any metric calls for. While one is unknown, it proposes no shrinking.
func (p *pass) propose(selector string) (largest proposal, _ error) {
	pods, err := p.selectPods(selector)
	if err != nil {
		return largest, err
	}
	specs, meter := p.autoscaler.Spec.Metrics, usage.NewMeter(p.View(), p.autoscaler.Namespace)
	p.autoscaler.Status.CurrentMetrics = make([]autoscalingv2.MetricStatus, len(specs))
	var failures []autoscalingv2.MetricSpec
	var first error
	for i, spec := range specs {
		proposed, err := p.measure(spec, meter, pods, &p.autoscaler.Status.CurrentMetrics[i])
		if err != nil {
			if p.warn(failureOf(spec), err); first == nil {
				first = err
			}
			failures = append(failures, spec)
		} else if largest.metric == "" || proposed.replicas > largest.replicas {
			largest = proposed
		}
	}
	if first != nil && largest.replicas < p.current {
		p.set(autoscalingv2.ScalingActive, false, failureOf(failures[0]), "the HPA was unable to compute the replica count: "+first.Error())
		return largest, fmt.Errorf("invalid metrics (%d invalid out of %d), first error is: failed to get %s metric value: %w", len(failures), len(specs), titleOf(failures[0]), first)
	}
	p.set(autoscalingv2.ScalingActive, true, "ValidMetricFound", "the HPA was able to successfully calculate a replica count from "+largest.metric)
	return largest, nil
}

func failureOf(spec autoscalingv2.MetricSpec) string {
	return "FailedGet" + string(spec.Type) + "Metric"
}

func titleOf(spec autoscalingv2.MetricSpec) string {
	switch {
	case spec.Resource != nil:
		return string(spec.Resource.Name) + " resource"
	case spec.ContainerResource != nil:
		return spec.ContainerResource.Container + " container"
	case spec.External != nil:
		return spec.External.Metric.Name + " external"
	case spec.Pods != nil:
		return "pods"
	default:
		return "object"
	}
}

// selectPods refuses Pods that another autoscaler has too, since the two would fight.
func (p *pass) selectPods(text string) (pods []*corev1.Pod, _ error) {
	refuse := func(reason string, err error) error {
		p.warn(reason, err)
		p.set(autoscalingv2.ScalingActive, false, reason, err.Error())
		return err
	}
	if p.memory.Selector = text; text == "" {
		err := errors.New("selector is required")
		p.warn("SelectorRequired", err)
		p.set(autoscalingv2.ScalingActive, false, "InvalidSelector", "the HPA target's scale is missing a selector")
		return nil, err
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, refuse("InvalidSelector", fmt.Errorf("couldn't convert selector into a corresponding internal selector object: %w", err))
	}
	for pod := range loop.List[*corev1.Pod](p, p.autoscaler.Namespace) {
		if selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	for other := range loop.List[*autoscaler](p, p.autoscaler.Namespace) {
		theirs, err := labels.Parse(p.others.of(other).Selector)
		if other.Name != p.autoscaler.Name && err == nil && !theirs.Empty() &&
			slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return theirs.Matches(labels.Set(pod.Labels)) }) {
			both := []string{idOf(other.Namespace, p.autoscaler.Name), idOf(other.Namespace, other.Name)}
			return nil, refuse("AmbiguousSelector", fmt.Errorf("pods by selector %s are controlled by more than one HPA (e.g. %v)", text, both))
		}
	}
	return pods, nil
}

// measure fills in a metric's status. Those of the custom and external APIs fail as on a cluster that has no adapter.
func (p *pass) measure(spec autoscalingv2.MetricSpec, meter *usage.Meter, pods []*corev1.Pod, status *autoscalingv2.MetricStatus) (proposal, error) {
	const noCustom = "unable to fetch metrics from custom metrics API: no custom metrics API (custom.metrics.k8s.io) registered"
	var g gauge
	switch namespace := p.autoscaler.Namespace; {
	case spec.Resource != nil:
		g = gauge{spec.Resource.Name, "", spec.Resource.Target}
	case spec.ContainerResource != nil:
		g = gauge{spec.ContainerResource.Name, spec.ContainerResource.Container, spec.ContainerResource.Target}
	case spec.Pods != nil:
		return proposal{}, fmt.Errorf("unable to get metric %s: %s", spec.Pods.Metric.Name, noCustom)
	case spec.Object != nil:
		described := spec.Object.DescribedObject
		return proposal{}, fmt.Errorf("unable to get metric %s on %s %s/%s: %s", spec.Object.Metric.Name, described.Kind, namespace, described.Name, noCustom)
	case spec.External != nil:
		metric := spec.External.Metric
		return proposal{}, fmt.Errorf("unable to get external metric %s/%s/%+v: unable to fetch metrics from external metrics API: "+
			"the server could not find the requested resource (get %[2]s.external.metrics.k8s.io)", namespace, metric.Name, metric.Selector)
	default:
		return proposal{}, fmt.Errorf("unknown metric source type %q", spec.Type)
	}
	measured, title := "usage", string(g.resource)+" resource"
	if g.isRelative() {
		measured, title = "utilization", titleOfShare(g)
	}
	samples, err := g.sample(meter, pods, p.Now.Time)
	if err != nil {
		return proposal{}, fmt.Errorf("failed to get %s %s: %w", g.resource, measured, err)
	}
	if status.Type = spec.Type; spec.Resource != nil {
		status.Resource = &autoscalingv2.ResourceMetricStatus{Name: g.resource, Current: g.status(samples.measured)}
	} else {
		status.ContainerResource = &autoscalingv2.ContainerResourceMetricStatus{Name: g.resource, Container: g.container, Current: g.status(samples.measured)}
	}
	return proposal{g.replicas(samples, p.current, p.tolerance), title}, nil
}

func titleOfShare(g gauge) string {
	if g.container != "" {
		return string(g.resource) + " container resource utilization (percentage of request)"
	}
	return string(g.resource) + " resource utilization (percentage of request)"
}

// tolerance is the part by which usage may miss its target with no change of size.
func (p *pass) tolerance(isUp bool) float64 {
	if rules := p.rules(isUp); rules != nil && rules.Tolerance != nil {
		return rules.Tolerance.AsApproximateFloat64()
	}
	return 0.1
}
