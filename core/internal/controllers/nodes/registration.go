package nodes

import (
	"maps"
	"net/netip"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-helpers/nodedeclaredfeatures"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/kubelet"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

const firstNode, osImage = "node-1", "Kubepen (simulated)"

// registration gives a cluster without a Node its first, and a kubelet to each Node that reports no readiness of its own.
func registration() loop.Controller {
	notice := func(q loop.Queue, change store.Change) {
		switch object := change.Latest().Object.(type) {
		case *corev1.Node:
			q.Add(change.Latest().Key)
		case *coordinationv1.Lease:
			if object.Namespace == corev1.NamespaceNodeLease && change.After == nil {
				q.Add(loop.Key[*corev1.Node]("", object.Name))
			}
		case *corev1.Namespace:
			// The default namespace is there for the first notice of a cluster without Nodes.
			if object.Name == corev1.NamespaceDefault {
				q.Add(loop.Key[*corev1.Node]("", firstNode))
			}
		}
	}
	return loop.Controller{Component: kubelet.Name, Manager: kubelet.Name, User: kubelet.User(firstNode), Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		if node := loop.Get[*corev1.Node](r, "", key.Name); node != nil {
			r.Client.User = kubelet.User(node.Name)
			return report(r, node)
		}
		for range loop.List[*corev1.Node](r, "") {
			return nil
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: firstNode}}
		label(node)
		_, err := loop.Create(r, node)
		return err
	}}
}

// cordons has a kubelet say when its Node is cordoned or uncordoned.
func cordons() loop.Controller {
	notice := loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if before != nil && after != nil && isSimulated(after) && before.Spec.Unschedulable != after.Spec.Unschedulable {
			q.Add(loop.Key[*corev1.Node]("", after.Name))
		}
	})
	return loop.Controller{Component: kubelet.Name, Manager: kubelet.Name, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		r.Client.User = kubelet.User(key.Name)
		switch node := loop.Get[*corev1.Node](r, "", key.Name); {
		case !placement.IsReady(node):
		case node.Spec.Unschedulable:
			announce(r, node, "NodeNotSchedulable")
		default:
			announce(r, node, "NodeSchedulable")
		}
		return nil
	}}
}

// announce records one of the kubelet's Events about a change of its Node.
func announce(r *loop.Run, node *corev1.Node, reason string) {
	kubelet.Sign(aboutNode(r.Normal(node, reason, "Node %s status is now: %s", node.Name, reason)), node.Name)
}

// isSimulated is false for a Node whose author keeps its status.
func isSimulated(node *corev1.Node) bool { return node.Status.NodeInfo.OSImage == osImage }

// report fills in what a kubelet would say of its Node, and keeps what the Node's author has said.
func report(r *loop.Run, old *corev1.Node) error {
	isNew := placement.NodeCondition(old, corev1.NodeReady) == ""
	if !isNew && !isSimulated(old) {
		return nil
	}
	node := old.DeepCopy()
	if label(node); isNew {
		start(r, node)
	}
	if status := &node.Status; len(status.DeclaredFeatures) == 0 {
		status.DeclaredFeatures = nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&nodedeclaredfeatures.NodeConfiguration{FeatureGates: defaultGates{}})
		status.Features = &corev1.NodeFeatures{SupplementalGroupsPolicy: new(true)}
		status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Features: &corev1.NodeRuntimeHandlerFeatures{RecursiveReadOnlyMounts: new(true), UserNamespaces: new(true)}}}
		status.DaemonEndpoints.KubeletEndpoint.Port = 10250
	}
	if err := r.Retract(loop.UpdateStatus(r, old, node)); err != nil {
		return err
	}
	return holdLease(r, node)
}

type defaultGates struct{}

func (defaultGates) Enabled(name string) bool {
	return feature.DefaultFeatureGate.Enabled(featuregate.Feature(name))
}

func label(node *corev1.Node) {
	machine := labels.Set{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if len(validation.IsValidLabelValue(node.Name)) == 0 {
		machine[corev1.LabelHostname] = node.Name
	}
	node.Labels = labels.Merge(machine, node.Labels)
	node.Annotations = labels.Merge(labels.Set{"volumes.kubernetes.io/controller-managed-attach-detach": "true"}, node.Annotations)
	copyBetaLabels(node)
}

func start(r *loop.Run, node *corev1.Node) {
	status := &node.Status
	status.Capacity = overlay(corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("128"), corev1.ResourceMemory: resource.MustParse("512Gi"), corev1.ResourceEphemeralStorage: resource.MustParse("4Ti"),
		// 1000 would be written "1k", which clients that take it for an integer cannot read. A Node's range has room for these.
		corev1.ResourcePods: resource.MustParse("1020"),
	}, status.Capacity)
	status.Allocatable = overlay(status.Capacity.DeepCopy(), status.Allocatable)
	if len(status.Addresses) == 0 {
		status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: freeNodeAddress(r)}, {Type: corev1.NodeHostName, Address: node.Name}}
	}
	status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion: scheme.GitVersion, OSImage: osImage, ContainerRuntimeVersion: "simulated://0",
		OperatingSystem: node.Labels[corev1.LabelOSStable], Architecture: node.Labels[corev1.LabelArchStable],
	}
	kubelet.Sign(aboutNode(r.Normal(node, "Starting", "Starting kubelet.")), node.Name)
	add := func(kind corev1.NodeConditionType, holds corev1.ConditionStatus, reason, message, event string) {
		if placement.NodeCondition(node, kind) == "" {
			status.Conditions = append(status.Conditions, corev1.NodeCondition{
				Type: kind, Status: holds, Reason: reason, Message: message, LastHeartbeatTime: r.Now, LastTransitionTime: r.Now,
			})
			announce(r, node, event)
		}
	}
	add(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", "kubelet has sufficient memory available", "NodeHasSufficientMemory")
	add(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure", "NodeHasNoDiskPressure")
	add(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available", "NodeHasSufficientPID")
	add(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status", "NodeReady")
}

func overlay(base, over corev1.ResourceList) corev1.ResourceList {
	maps.Copy(base, over)
	return base
}

func freeNodeAddress(r *loop.Run) string {
	taken := sets.New[string]()
	for node := range loop.List[*corev1.Node](r, "") {
		taken.Insert(placement.Address(node))
	}
	address := netip.MustParseAddr("172.18.0.2")
	for taken.Has(address.String()) {
		address = address.Next()
	}
	return address.String()
}

// holdLease makes a Node's Lease. It is never renewed, so that an idle cluster writes nothing.
func holdLease(r *loop.Run, node *corev1.Node) error {
	home := loop.Get[*corev1.Namespace](r, "", corev1.NamespaceNodeLease)
	if home == nil || home.DeletionTimestamp != nil || node.DeletionTimestamp != nil || loop.Get[*coordinationv1.Lease](r, home.Name, node.Name) != nil {
		return nil
	}
	_, err := loop.Create(r, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: home.Name, Name: node.Name, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
		}},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(r.Now.Time))},
	})
	return err
}
