package tables

import (
	"cmp"
	"fmt"

	"k8s.io/kubernetes/pkg/apis/autoscaling"
	api "k8s.io/kubernetes/pkg/apis/core"
)

func autoscaler(r *row, a *autoscaling.HorizontalPodAutoscaler) {
	var targets []string
	for i, metric := range a.Spec.Metrics {
		var current *autoscaling.MetricValueStatus
		if i < len(a.Status.CurrentMetrics) {
			current = readingOf(a.Status.CurrentMetrics[i], metric.Type)
		}
		targets = append(targets, progressOf(metric, current))
	}
	r.name()
	r.text("Reference", "The object that it scales.", a.Spec.ScaleTargetRef.Kind+"/"+a.Spec.ScaleTargetRef.Name)
	r.text("Targets", "Each metric's value and its target.", cmp.Or(abridge(targets, 2, ", "), none))
	r.text("MinPods", "The fewest replicas that it sets.", optional(a.Spec.MinReplicas, unset))
	r.numberAsText("MaxPods", "The most replicas that it sets.", int64(a.Spec.MaxReplicas))
	r.numberAsText("Replicas", "How many replicas it last saw.", int64(a.Status.CurrentReplicas))
	r.age()
}

// readingOf returns nil if the status has no value from this source.
func readingOf(status autoscaling.MetricStatus, source autoscaling.MetricSourceType) *autoscaling.MetricValueStatus {
	switch {
	case source == autoscaling.ExternalMetricSourceType && status.External != nil:
		return &status.External.Current
	case source == autoscaling.ObjectMetricSourceType && status.Object != nil:
		return &status.Object.Current
	case source == autoscaling.PodsMetricSourceType && status.Pods != nil:
		return &status.Pods.Current
	case source == autoscaling.ResourceMetricSourceType && status.Resource != nil:
		return &status.Resource.Current
	case source == autoscaling.ContainerResourceMetricSourceType && status.ContainerResource != nil:
		return &status.ContainerResource.Current
	}
	return nil
}

func progressOf(metric autoscaling.MetricSpec, current *autoscaling.MetricValueStatus) string {
	switch metric.Type {
	case autoscaling.ExternalMetricSourceType:
		return valueProgress(metric.External.Target, current)
	case autoscaling.ObjectMetricSourceType:
		return valueProgress(metric.Object.Target, current)
	case autoscaling.PodsMetricSourceType:
		return averageProgress(metric.Pods.Target, current)
	case autoscaling.ResourceMetricSourceType:
		return resourceProgress(metric.Resource.Name, metric.Resource.Target, current)
	case autoscaling.ContainerResourceMetricSourceType:
		return resourceProgress(metric.ContainerResource.Name, metric.ContainerResource.Target, current)
	}
	return "<unknown type>"
}

func averageProgress(target autoscaling.MetricTarget, current *autoscaling.MetricValueStatus) string {
	if current == nil {
		return unknown + "/" + target.AverageValue.String()
	}
	return current.AverageValue.String() + "/" + target.AverageValue.String()
}

func valueProgress(target autoscaling.MetricTarget, current *autoscaling.MetricValueStatus) string {
	switch {
	case target.AverageValue != nil:
		if current != nil && current.AverageValue == nil {
			current = nil
		}
		return averageProgress(target, current) + " (avg)"
	case current == nil:
		return unknown + "/" + target.Value.String()
	}
	return current.Value.String() + "/" + target.Value.String()
}

func resourceProgress(name api.ResourceName, target autoscaling.MetricTarget, current *autoscaling.MetricValueStatus) string {
	if target.AverageValue != nil {
		return string(name) + ": " + averageProgress(target, current)
	}
	used, wanted := unknown, "<auto>"
	if current != nil && current.AverageUtilization != nil {
		used = fmt.Sprint(*current.AverageUtilization, "%")
	}
	if target.AverageUtilization != nil {
		wanted = fmt.Sprint(*target.AverageUtilization, "%")
	}
	return string(name) + ": " + used + "/" + wanted
}
