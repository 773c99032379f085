package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/node/topology"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/store"
)

const nodeController = "node-controller"

func update(r *loop.Run, old, node *corev1.Node) error {
	placement.NoteTaints(old, node)
	_, err := loop.Update(r, old, node)
	return err
}

func nodeLifecycle() loop.Controller {
	// Whether a Node that is down loses its Pods depends on how the others are.
	down := loop.Index[bool]{}
	track := loop.Track(down, func(node *corev1.Node) []bool { return placement.KeyIf(!placement.IsReady(node), true) })
	return loop.For(nodeController, reflectConditions, track, loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if before != nil && after != nil && placement.IsReady(before) == placement.IsReady(after) && counts(before) == counts(after) &&
			topology.GetZoneKey(before) == topology.GetZoneKey(after) {
			return
		}
		for _, node := range down[true] {
			if placement.NodeCondition(node.Object.(*corev1.Node), corev1.NodeReady) != "" {
				q.Add(node.Key)
			}
		}
	}))
}

func copyBetaLabels(node *corev1.Node) {
	for _, key := range []string{corev1.LabelOSStable, corev1.LabelArchStable} {
		if value, has := node.Labels[key]; has {
			node.Labels["beta."+key] = value
		}
	}
}

func hasTaint(node *corev1.Node, effect corev1.TaintEffect, keys ...string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == effect && slices.Contains(keys, taint.Key) })
}

// reflectConditions keeps the taints that stand for a Node's conditions and its cordon. That the taint for
// readiness is still to be added is also what shows a change, for which there is an Event.
func reflectConditions(r *loop.Run, old *corev1.Node) error {
	const noSchedule, noExecute = corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute
	node, ready := old.DeepCopy(), placement.NodeCondition(old, corev1.NodeReady)
	if ready == "" {
		return nil
	}
	copyBetaLabels(node)
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		if !wanted {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key && taint.Effect == effect })
		} else if !hasTaint(node, effect, key) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect, TimeAdded: &r.Now})
		}
	}
	setReadiness := func(effect corev1.TaintEffect, applies bool) {
		set(corev1.TaintNodeNotReady, effect, applies && ready == corev1.ConditionFalse)
		set(corev1.TaintNodeUnreachable, effect, applies && ready == corev1.ConditionUnknown)
	}
	setReadiness(noSchedule, true)
	setReadiness(noExecute, ready != corev1.ConditionTrue && losesPods(r, old))
	set(corev1.TaintNodeUnschedulable, noSchedule, node.Spec.Unschedulable)
	set(corev1.TaintNodeMemoryPressure, noSchedule, placement.NodeCondition(node, corev1.NodeMemoryPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodeDiskPressure, noSchedule, placement.NodeCondition(node, corev1.NodeDiskPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodePIDPressure, noSchedule, placement.NodeCondition(node, corev1.NodePIDPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodeNetworkUnavailable, noSchedule, placement.NodeCondition(node, corev1.NodeNetworkUnavailable) == corev1.ConditionTrue)
	if err := update(r, old, node); err != nil {
		return err
	}
	if ready != corev1.ConditionTrue && !hasTaint(old, noSchedule, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable) {
		aboutNode(r.Normal(node, "NodeNotReady", "Node %s status is now: NodeNotReady", node.Name))
	}
	return nil
}

// counts reports whether a Node has a say in how the cluster is.
func counts(node *corev1.Node) bool {
	_, isExcluded := node.Labels["node.kubernetes.io/exclude-disruption"]
	return !isExcluded
}

// losesPods reports whether a Node that is down gets a NoExecute taint. When all Nodes are down, or most of
// a small zone, the fault is taken to lie with the network.
func losesPods(r *loop.Run, node *corev1.Node) bool {
	const largestSmallZone, unhealthyPercent = 50, 55
	var all, allDown, inZone, downInZone int
	for other := range loop.List[*corev1.Node](r, "") {
		if !counts(other) {
			continue
		}
		down := 1
		if placement.IsReady(other) {
			down = 0
		}
		if all, allDown = all+1, allDown+down; topology.GetZoneKey(other) == topology.GetZoneKey(node) {
			inZone, downInZone = inZone+1, downInZone+down
		}
	}
	if all > 0 && all == allDown {
		return false
	}
	isHeldBack := inZone <= largestSmallZone && downInZone > 2 && downInZone < inZone && 100*downInZone >= unhealthyPercent*inZone
	return !isHeldBack || hasTaint(node, corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
}

func markUnready(r *loop.Run, old *corev1.Pod) error {
	node, ready := loop.Get[*corev1.Node](r, "", old.Spec.NodeName), placement.PodCondition(old, corev1.PodReady)
	if node == nil || ready == nil || ready.Status == corev1.ConditionFalse || placement.IsReady(node) ||
		placement.NodeCondition(node, corev1.NodeReady) == "" {
		return nil
	}
	pod := old.DeepCopy()
	ready = placement.PodCondition(pod, corev1.PodReady)
	ready.Status, ready.LastTransitionTime = corev1.ConditionFalse, r.Now
	r.Warn(pod, "NodeNotReady", "Node is not ready")
	return r.Retract(loop.UpdateStatus(r, old, pod))
}

// cacheLifetimes tells a kubelet for how long it may cache objects. The lack of that also shows that a Node is new.
func cacheLifetimes() loop.Controller {
	return loop.For(nodeController, func(r *loop.Run, node *corev1.Node) error {
		if metav1.HasAnnotation(node.ObjectMeta, corev1.ObjectTTLAnnotationKey) {
			return nil
		}
		err := r.SetMetadata(node, "annotations", map[string]string{corev1.ObjectTTLAnnotationKey: "0"})
		if err == nil {
			r.Client.User = loop.Account(nodeController)
			aboutNode(r.Normal(node, "RegisteredNode", "Node %s event: Registered Node %[1]s in Controller", node.Name))
		}
		return err
	}).As("ttl-controller")
}

// removals records that a Node is gone. Its uid is carried in the key, in the place of a namespace.
func removals() loop.Controller {
	notice := loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if after == nil {
			q.Add(loop.Key[*corev1.Node](string(before.UID), before.Name))
		}
	})
	return loop.Controller{Component: nodeController, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		gone := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: key.Name, UID: types.UID(key.Namespace)}}
		r.Normal(gone, "RemovingNode", "Node %s event: Removing Node %[1]s from Controller", key.Name)
		return nil
	}}
}
