// Package nodes owns the simulated machines: their Node objects, their kubelets, and the removal of Pods that
// a Node can no longer hold. No container is ever run.
package nodes

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

const firstNode, kubeletName = "node-1", "kubelet"

// Controllers returns the controllers of Nodes and of the Pods on them.
func Controllers() []loop.Controller {
	placed := loop.Index[string]{}
	track := loop.Track(placed, func(pod *corev1.Pod) []string {
		if pod.Spec.NodeName == "" {
			return nil
		}
		return []string{pod.Spec.NodeName}
	})
	podsOfNode := loop.On(func(q loop.Queue, node *corev1.Node) {
		for _, pod := range placed[node.Name] {
			q.Add(pod.Key)
		}
	})
	return []loop.Controller{
		{Notices: []loop.Notice{track}},
		registration(), loop.For("", reflectConditions), kubelets(podsOfNode), loop.For("taint-eviction-controller", evict, podsOfNode),
	}
}

// registration gives a cluster without a Node its first, and a kubelet to each Node that reports no readiness of its own.
func registration() loop.Controller {
	// The default namespace is there for the first notice of a cluster without Nodes.
	notice := func(q loop.Queue, change store.Change) {
		switch object := change.Latest().Object.(type) {
		case *corev1.Node:
			q.Add(change.Latest().Key)
		case *corev1.Namespace:
			if object.Name == corev1.NamespaceDefault {
				q.Add(loop.Key[*corev1.Node]("", firstNode))
			}
		}
	}
	return loop.Controller{Component: kubeletName, Manager: kubeletName, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		if node := loop.Get[*corev1.Node](r, "", key.Name); node != nil {
			return adopt(r, node)
		}
		for range loop.List[*corev1.Node](r, "") {
			return nil
		}
		_, err := loop.Create(r, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: firstNode, Labels: machineLabels(firstNode)}})
		return err
	}}
}

func machineLabels(name string) labels.Set {
	machine := labels.Set{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if len(validation.IsValidLabelValue(name)) == 0 {
		machine[corev1.LabelHostname] = name
	}
	return machine
}

func conditionOf(node *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition.Status
		}
	}
	return ""
}

// adopt fills in what a kubelet would report, and keeps what the Node's author has said.
func adopt(r *loop.Run, old *corev1.Node) error {
	if conditionOf(old, corev1.NodeReady) != "" {
		return nil
	}
	node := old.DeepCopy()
	node.Labels = labels.Merge(machineLabels(node.Name), node.Labels)
	status := &node.Status
	status.Capacity = overlay(corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("128"), corev1.ResourceMemory: resource.MustParse("512Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("4Ti"), corev1.ResourcePods: resource.MustParse("1000"),
	}, status.Capacity)
	status.Allocatable = overlay(status.Capacity.DeepCopy(), status.Allocatable)
	if len(status.Addresses) == 0 {
		status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: freeNodeAddress(r)}, {Type: corev1.NodeHostName, Address: node.Name}}
	}
	status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion: scheme.GitVersion, OSImage: "Kubepen (simulated)", ContainerRuntimeVersion: "simulated://0",
		OperatingSystem: node.Labels[corev1.LabelOSStable], Architecture: node.Labels[corev1.LabelArchStable],
	}
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
	} {
		if condition.LastHeartbeatTime, condition.LastTransitionTime = r.Now, r.Now; conditionOf(node, condition.Type) == "" {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	return loop.UpdateStatus(r, old, node)
}

func overlay(base, over corev1.ResourceList) corev1.ResourceList {
	maps.Copy(base, over)
	return base
}

func addressOf(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if _, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

func freeNodeAddress(r *loop.Run) string {
	taken := sets.New[string]()
	for node := range loop.List[*corev1.Node](r, "") {
		taken.Insert(addressOf(node))
	}
	address := netip.MustParseAddr("172.18.0.2")
	for taken.Has(address.String()) {
		address = address.Next()
	}
	return address.String()
}

// reflectConditions keeps the taints that stand for a Node's conditions and its cordon.
func reflectConditions(r *loop.Run, old *corev1.Node) error {
	node, ready := old.DeepCopy(), conditionOf(old, corev1.NodeReady)
	if ready == "" {
		return nil
	}
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		taint := corev1.Taint{Key: key, Effect: effect, TimeAdded: &r.Now}
		isIt := func(other corev1.Taint) bool { return taint.MatchTaint(&other) }
		if !wanted {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isIt)
		} else if !slices.ContainsFunc(node.Spec.Taints, isIt) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		set(corev1.TaintNodeNotReady, effect, ready == corev1.ConditionFalse)
		set(corev1.TaintNodeUnreachable, effect, ready == corev1.ConditionUnknown)
	}
	set(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
	set(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule, conditionOf(node, corev1.NodeMemoryPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule, conditionOf(node, corev1.NodeDiskPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule, conditionOf(node, corev1.NodePIDPressure) == corev1.ConditionTrue)
	set(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule, conditionOf(node, corev1.NodeNetworkUnavailable) == corev1.ConditionTrue)
	_, err := loop.Update(r, old, node)
	return err
}
