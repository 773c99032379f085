package bootstrap

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubepen/kubepen/core/internal/store"
)

// moveToRanges replaces the three seeds that name the range of Services: the range's own object, and the API's
// Service and its IPAddress, which are the first in it.
func moveToRanges(seeds []Seed, ranges []netip.Prefix) {
	address, family := ranges[0].Addr().Next().String(), corev1.IPv4Protocol
	if ranges[0].Addr().Is6() {
		family = corev1.IPv6Protocol
	}
	for i, seed := range seeds {
		var moved store.Object
		switch object := seed.Object.(type) {
		case *networkingv1.ServiceCIDR:
			object = object.DeepCopy()
			object.Spec.CIDRs, moved = nil, object
			for _, network := range ranges {
				object.Spec.CIDRs = append(object.Spec.CIDRs, network.String())
			}
		case *networkingv1.IPAddress:
			object = object.DeepCopy()
			object.Name, object.Labels[networkingv1.LabelIPAddressFamily], moved = address, string(family), object
		case *corev1.Service:
			object = object.DeepCopy()
			object.Spec.ClusterIP, object.Spec.ClusterIPs, object.Spec.IPFamilies = address, []string{address}, []corev1.IPFamily{family}
			moved = object
		default:
			continue
		}
		seeds[i].Object, seeds[i].Key.Name = moved, moved.GetName()
	}
}
