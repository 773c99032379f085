package endpoints

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

const sliceController, mirrorController = "endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"

// group is endpoints that can share a slice.
type group struct {
	family    discoveryv1.AddressType
	ports     []discoveryv1.EndpointPort
	endpoints []discoveryv1.Endpoint
}

func (g group) fits(family discoveryv1.AddressType, ports []discoveryv1.EndpointPort) bool {
	return g.family == family && equality.Semantic.DeepEqual(g.ports, ports)
}

type groups []group

func (all *groups) add(family discoveryv1.AddressType, offered []corev1.EndpointPort, endpoints ...discoveryv1.Endpoint) {
	var ports []discoveryv1.EndpointPort
	for _, port := range offered {
		ports = append(ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol})
	}
	i := slices.IndexFunc(*all, func(g group) bool { return g.fits(family, ports) })
	if i < 0 {
		i, *all = len(*all), append(*all, group{family: family, ports: ports})
	}
	(*all)[i].endpoints = append((*all)[i].endpoints, endpoints...)
}

func (b backends) endpointSlices() loop.Controller {
	onSlice := loop.On(func(q loop.Queue, slice *discoveryv1.EndpointSlice) { loop.AddController[*corev1.Service](q, slice) })
	onNode := loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if before == nil || after == nil || before.Labels[corev1.LabelTopologyZone] != after.Labels[corev1.LabelTopologyZone] {
			loop.AddAll[*corev1.Service](q, "")
		}
	})
	return loop.For("endpoint-slice-controller", func(r *loop.Run, service *corev1.Service) error {
		if !hasSelector(service) {
			return nil
		}
		var wanted groups
		for _, family := range service.Spec.IPFamilies {
			found := slices.DeleteFunc(b.of(service, family), func(e backend) bool {
				return !service.Spec.PublishNotReadyAddresses && loop.Get[*corev1.Node](r, "", e.pod.Spec.NodeName) == nil
			})
			if len(found) == 0 {
				// An empty slice tells readers that the Service has been seen.
				wanted.add(discoveryv1.AddressType(family), nil)
			}
			for _, e := range found {
				wanted.add(discoveryv1.AddressType(family), e.ports, endpointOf(r, e))
			}
		}
		return publish(r, service, sliceController, labelsFor(service, nil), wanted)
	}, loop.On(addServices), onSlice, onNode)
}

func endpointOf(r *loop.Run, e backend) discoveryv1.Endpoint {
	node := ptr.Deref(loop.Get[*corev1.Node](r, "", e.pod.Spec.NodeName), corev1.Node{})
	return discoveryv1.Endpoint{
		Addresses: []string{e.address}, TargetRef: e.reference(),
		Conditions: discoveryv1.EndpointConditions{Ready: &e.isReady, Serving: new(podapi.IsPodReady(e.pod)), Terminating: new(e.pod.DeletionTimestamp != nil)},
		Hostname:   optional(e.hostname), NodeName: optional(e.pod.Spec.NodeName), Zone: optional(node.Labels[corev1.LabelTopologyZone]),
	}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// mirrors copies the Endpoints that users write for a Service without a selector into slices.
func mirrors() loop.Controller {
	onSlice := loop.On(func(q loop.Queue, slice *discoveryv1.EndpointSlice) { loop.AddController[*legacy](q, slice) })
	onService := loop.On(func(q loop.Queue, service *corev1.Service) { q.Add(loop.Key[*legacy](service.Namespace, service.Name)) })
	return loop.For("endpoint-slice-mirroring-controller", func(r *loop.Run, endpoints *legacy) error {
		var wanted groups
		service := loop.Get[*corev1.Service](r, endpoints.Namespace, endpoints.Name)
		if service != nil && len(service.Spec.Selector) == 0 && endpoints.Labels[discoveryv1.LabelSkipMirror] != "true" {
			for _, subset := range endpoints.Subsets {
				for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
					family := discoveryv1.AddressTypeIPv4
					if netutils.IsIPv6String(address.IP) {
						family = discoveryv1.AddressTypeIPv6
					}
					wanted.add(family, subset.Ports, discoveryv1.Endpoint{
						Addresses: []string{address.IP}, Conditions: discoveryv1.EndpointConditions{Ready: new(i < len(subset.Addresses))},
						Hostname: optional(address.Hostname), NodeName: address.NodeName, TargetRef: address.TargetRef,
					})
				}
			}
		}
		return publish(r, endpoints, mirrorController, endpoints.Labels, wanted)
	}, onSlice, onService)
}

// publish makes an owner's slices hold the wanted endpoints. An endpoint stays in the slice that it is in.
func publish(r *loop.Run, owner store.Object, manager string, inherited labels.Set, wanted groups) error {
	if owner.GetDeletionTimestamp() != nil {
		return nil
	}
	spare := slices.DeleteFunc(loop.Only[*discoveryv1.EndpointSlice](r.Dependents(owner.GetUID())), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] != manager || slice.DeletionTimestamp != nil || slice.Namespace != owner.GetNamespace()
	})
	// A slice of another group is reused only if no group wants it.
	take := func(matches func(*discoveryv1.EndpointSlice) bool) (taken []*discoveryv1.EndpointSlice) {
		spare = slices.DeleteFunc(spare, func(slice *discoveryv1.EndpointSlice) bool {
			if !matches(slice) {
				return false
			}
			taken = append(taken, slice)
			return true
		})
		return taken
	}
	own := make([][]*discoveryv1.EndpointSlice, len(wanted))
	for i, g := range wanted {
		own[i] = take(func(slice *discoveryv1.EndpointSlice) bool { return g.fits(slice.AddressType, slice.Ports) })
	}
	for i, g := range wanted {
		existing := append(own[i], take(func(slice *discoveryv1.EndpointSlice) bool { return slice.AddressType == g.family })...)
		for j, endpoints := range g.distribute(existing) {
			var old *discoveryv1.EndpointSlice
			slice := &discoveryv1.EndpointSlice{AddressType: g.family, ObjectMeta: metav1.ObjectMeta{
				Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-",
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, loop.KindOf(owner))},
			}}
			if j < len(existing) {
				old, slice = existing[j], existing[j].DeepCopy()
			}
			if len(endpoints) == 0 && (j > 0 || len(g.endpoints) > 0) {
				spare = append(spare, old)
				continue
			}
			slice.Labels = labels.Merge(inherited, labels.Set{discoveryv1.LabelServiceName: owner.GetName(), discoveryv1.LabelManagedBy: manager})
			slice.Ports, slice.Endpoints = g.ports, endpoints
			if err := save(r, old != nil, old, slice); err != nil {
				return err
			}
		}
	}
	for _, slice := range spare {
		if err := r.Delete(slice); err != nil {
			return err
		}
	}
	return nil
}

// distribute returns the endpoints of each existing slice, and then of the new ones that are needed.
func (g group) distribute(existing []*discoveryv1.EndpointSlice) [][]discoveryv1.Endpoint {
	const capacity = 100
	identity := func(endpoint discoveryv1.Endpoint) string {
		return cmp.Or(endpoint.Addresses...) + ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).Name
	}
	homeless := map[string]discoveryv1.Endpoint{}
	for _, endpoint := range g.endpoints {
		homeless[identity(endpoint)] = endpoint
	}
	shares := make([][]discoveryv1.Endpoint, max(1, len(existing)))
	house := func(i int, id string) {
		if endpoint, waits := homeless[id]; waits {
			shares[i] = append(shares[i], endpoint)
			delete(homeless, id)
		}
	}
	for i, slice := range existing {
		for _, endpoint := range slice.Endpoints {
			house(i, identity(endpoint))
		}
	}
	i := 0
	for _, endpoint := range g.endpoints {
		if _, waits := homeless[identity(endpoint)]; !waits {
			continue
		}
		for len(shares[i]) >= capacity {
			if i++; i == len(shares) {
				shares = append(shares, nil)
			}
		}
		house(i, identity(endpoint))
	}
	return shares
}
