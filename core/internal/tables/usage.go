package tables

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// usageLayouts is apart from the other layouts, since its resources have the names of two of the core group's.
var usageLayouts = map[string]layout{"nodes": layoutOf(nodeUsage), "pods": layoutOf(podUsage)}

func nodeUsage(r *row, n *metrics.NodeMetrics) { usage(r, n.Usage, n.Window) }

func podUsage(r *row, p *metrics.PodMetrics) {
	total := corev1.ResourceList{}
	for _, container := range p.Containers {
		for name, amount := range container.Usage {
			sum := total[name]
			sum.Add(amount)
			total[name] = sum
		}
	}
	usage(r, total, p.Window)
}

func usage(r *row, used corev1.ResourceList, window metav1.Duration) {
	r.name()
	r.text("cpu", "The simulated use of CPU.", used.Cpu().String()).Format = "quantity"
	r.text("memory", "The simulated use of memory.", used.Memory().String()).Format = "quantity"
	r.text("Window", "The time that the figures stand for.", window.Duration.String()).Format = "duration"
}
