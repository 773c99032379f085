package usage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/store"
)

var pods, nodes = corev1.Resource("pods"), corev1.Resource("nodes")

// idle is what a container uses that no annotation speaks of, in thousandths.
var idle = map[corev1.ResourceName]int64{corev1.ResourceCPU: 1, corev1.ResourceMemory: 8 << 20 * 1000}

// Meter tells what Pods use at one revision.
type Meter struct {
	view store.View
	// loads holds the load that each owner has or inherits, or nil.
	loads map[types.UID]*load
}

// load is what a workload's annotation gives its ready Pods to share.
type load struct {
	figures
	sharers int64
}

// NewMeter returns a meter for the Pods of a namespace, or of all if it is empty.
func NewMeter(view store.View, namespace string) *Meter {
	m := &Meter{view, map[types.UID]*load{}}
	for pod := range store.List[*corev1.Pod](view, pods, namespace) {
		if shared := m.loadOn(pod); shared != nil {
			shared.sharers++
		}
	}
	return m
}

// loadOn returns nil for a Pod that a Service would send nothing to.
func (m *Meter) loadOn(pod *corev1.Pod) *load {
	if pod.DeletionTimestamp != nil || !podapi.IsPodReady(pod) {
		return nil
	}
	return m.loadAbove(pod)
}

// loadAbove returns the load of the nearest of an object's controllers that has one.
func (m *Meter) loadAbove(object store.Object) *load {
	reference := metav1.GetControllerOfNoCopy(object)
	if reference == nil {
		return nil
	}
	if known, isKnown := m.loads[reference.UID]; isKnown {
		return known
	}
	m.loads[reference.UID] = nil // Owners can form a cycle.
	owner := m.find(object.GetNamespace(), reference)
	if owner == nil {
		return nil
	}
	if given := figuresOf(owner.GetAnnotations()[Load]); given != nil && !IsCopied(owner) {
		m.loads[reference.UID] = &load{figures: given}
	} else {
		m.loads[reference.UID] = m.loadAbove(owner)
	}
	return m.loads[reference.UID]
}

// IsCopied reports whether an object has its annotations from a Deployment, which never takes one back.
func IsCopied(object store.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == "Deployment" && owner.APIVersion == "apps/v1"
}

// find cannot ask the catalog, which lists this package's resources.
func (m *Meter) find(namespace string, reference *metav1.OwnerReference) store.Object {
	kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	name, _ := meta.UnsafeGuessKindToResource(kind)
	for definition := range store.List[*crd.Definition](m.view, crd.Definitions.GroupResource(), "") {
		if definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind {
			name.Resource = definition.Spec.Names.Plural
		}
	}
	if entry := m.view.Get(store.Key{Resource: name.GroupResource(), Namespace: namespace, Name: reference.Name}); entry != nil {
		return entry.Object
	}
	return nil
}

// Containers returns what each running container of a Pod uses. A Node that is not ready reports none.
func (m *Meter) Containers(pod *corev1.Pod) (running []metrics.ContainerMetrics) {
	if pod.Status.Phase != corev1.PodRunning || !isReady(store.Get[*corev1.Node](m.view, nodes, "", pod.Spec.NodeName)) {
		return nil
	}
	own, shared := figuresOf(pod.Annotations[Own]), m.loadOn(pod)
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if status.State.Running == nil {
			continue
		}
		used := corev1.ResourceList{}
		for name, amount := range idle {
			if given, isGiven := own.of(pod, status.Name, name); isGiven {
				amount = given
			} else if shared != nil {
				if total, isGiven := shared.of(pod, status.Name, name); isGiven {
					amount = total / shared.sharers
				}
			}
			used[name] = Quantity(name, whole(name, amount))
		}
		running = append(running, metrics.ContainerMetrics{Name: status.Name, Usage: used})
	}
	return running
}

// whole rounds memory down to the kibibytes in which a kubelet's is reported.
func whole(name corev1.ResourceName, thousandths int64) int64 {
	if name == corev1.ResourceMemory {
		return thousandths - thousandths%(1024*1000)
	}
	return thousandths
}

// byNode returns what each ready Node uses: its Pods' sum, and what its own annotation adds.
func byNode(view store.View) map[string]corev1.ResourceList {
	totals, meter := map[string]corev1.ResourceList{}, NewMeter(view, "")
	for node := range store.List[*corev1.Node](view, nodes, "") {
		if isReady(node) {
			own := figuresOf(node.Annotations[Own])
			totals[node.Name] = corev1.ResourceList{}
			for name := range idle {
				totals[node.Name][name] = Quantity(name, whole(name, own[figure{"", name}]))
			}
		}
	}
	for pod := range store.List[*corev1.Pod](view, pods, "") {
		for _, container := range meter.Containers(pod) {
			for name, amount := range container.Usage {
				amount.Add(totals[pod.Spec.NodeName][name])
				totals[pod.Spec.NodeName][name] = amount
			}
		}
	}
	return totals
}

func isReady(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
