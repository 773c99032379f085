// Package nodes owns the simulated machines: their Node objects, the taints that follow from their conditions,
// and the removal of Pods that a Node can no longer hold.
package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/kubelet"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

// Controllers returns the controllers of Nodes and of the Pods on them.
func Controllers(runtime *containers.Runtime) []loop.Controller {
	placed := loop.Index[string]{}
	track := loop.Track(placed, func(pod *corev1.Pod) []string { return placement.KeyIf(pod.Spec.NodeName != "", pod.Spec.NodeName) })
	podsOfNode := loop.On(func(q loop.Queue, node *corev1.Node) {
		for _, pod := range placed[node.Name] {
			q.Add(pod.Key)
		}
	})
	return []loop.Controller{
		{Notices: []loop.Notice{track}},
		registration(), cordons(), cacheLifetimes(), podRanges().As(nodeController), nodeLifecycle().As(nodeController), removals().As(nodeController),
		loop.For(nodeController, markUnready, podsOfNode).As(nodeController), kubelet.Controller(runtime, podsOfNode),
		loop.For(evictor, evict, podsOfNode).As(nodeController), reprieves(placed).As(nodeController),
		loop.For("", collect, podsOfNode).As("pod-garbage-collector"), kubelet.RulesController(),
	}
}

// aboutNode makes an Event name its Node as the real controllers do, with no version.
func aboutNode(event *corev1.Event) *corev1.Event {
	event.InvolvedObject.ResourceVersion = ""
	return event
}
