package cloud

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

const (
	cleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"
	// All Ingresses share one address, as behind one proxy.
	ingressAddress = "198.18.0.1"
)

// firstAddresses are in the ranges that are set aside for benchmarks. The smaller has more than a cluster has objects.
var firstAddresses = map[corev1.IPFamily]string{corev1.IPv4Protocol: "198.18.0.2", corev1.IPv6Protocol: "2001:2::2"}

// wantsBalancer is false for a Service that names a class, which is left to that class's controller.
func wantsBalancer(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil && service.DeletionTimestamp == nil
}

// holders has the Services under each of their addresses.
type holders loop.Index[netip.Addr]

func loadBalancers() loop.Controller {
	held := loop.Index[netip.Addr]{}
	return loop.For("service-controller", func(r *loop.Run, service *corev1.Service) error {
		switch {
		case wantsBalancer(service):
			return holders(held).ensure(r, service)
		case service.Spec.LoadBalancerClass == nil:
			return dismantle(r, service)
		}
		return nil
	}, loop.Track(held, addressesOf))
}

func addressesOf(service *corev1.Service) (addresses []netip.Addr) {
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if address, err := netip.ParseAddr(ingress.IP); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (h holders) ensure(r *loop.Run, old *corev1.Service) error {
	status, err := h.statusFor(old)
	isProtected := slices.Contains(old.Finalizers, cleanupFinalizer)
	if err == nil && isProtected && equality.Semantic.DeepEqual(status, old.Status.LoadBalancer) {
		return nil
	}
	r.Normal(old, "EnsuringLoadBalancer", "Ensuring load balancer")
	if err == nil && !isProtected {
		err = r.SetMetadata(old, "finalizers", append(slices.Clone(old.Finalizers), cleanupFinalizer))
	}
	if err == nil {
		err = setStatus(r, old, status)
	}
	if err != nil {
		r.Warn(old, "SyncLoadBalancerFailed", "Error syncing load balancer: failed to ensure load balancer: %v", err)
		return err
	}
	r.Normal(old, "EnsuredLoadBalancer", "Ensured load balancer")
	return nil
}

// statusFor gives a Service an address of each of its families: the one that it asks for, or has, or else the lowest free one.
func (h holders) statusFor(service *corev1.Service) (status corev1.LoadBalancerStatus, _ error) {
	candidates := addressesOf(service)
	if text := service.Spec.LoadBalancerIP; text != "" {
		asked, err := netip.ParseAddr(text)
		switch {
		case err != nil || asked.Zone() != "" || asked.Is4In6() || !slices.Contains(service.Spec.IPFamilies, familyOf(asked)):
			return status, fmt.Errorf("loadBalancerIP %q is not an address of the Service's families", text)
		case !slices.Contains(candidates, asked) && (len(h[asked]) > 0 || text == ingressAddress):
			return status, fmt.Errorf("loadBalancerIP %s is in use", text)
		}
		candidates = slices.Insert(candidates, 0, asked)
	}
	for _, family := range service.Spec.IPFamilies {
		address := netip.MustParseAddr(firstAddresses[family])
		if i := slices.IndexFunc(candidates, func(candidate netip.Addr) bool { return familyOf(candidate) == family }); i >= 0 {
			address = candidates[i]
		} else {
			for len(h[address]) > 0 {
				address = address.Next()
			}
		}
		status.Ingress = append(status.Ingress, corev1.LoadBalancerIngress{IP: address.String(), IPMode: new(corev1.LoadBalancerIPModeVIP)})
	}
	return status, nil
}

func familyOf(address netip.Addr) corev1.IPFamily {
	if address.Is4() {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

// setStatus writes to the Service as it is now.
func setStatus(r *loop.Run, service *corev1.Service, status corev1.LoadBalancerStatus) error {
	old := loop.Get[*corev1.Service](r, service.Namespace, service.Name)
	if old == nil {
		return nil
	}
	changed := old.DeepCopy()
	changed.Status.LoadBalancer = status
	return loop.UpdateStatus(r, old, changed)
}

// dismantle lets go of a Service that is being deleted, or is of another type now.
func dismantle(r *loop.Run, service *corev1.Service) error {
	if !slices.Contains(service.Finalizers, cleanupFinalizer) {
		return nil
	}
	r.Normal(service, "DeletingLoadBalancer", "Deleting load balancer")
	if err := r.RemoveFinalizer(service, cleanupFinalizer); err != nil {
		r.Warn(service, "SyncLoadBalancerFailed", "Error syncing load balancer: failed to remove load balancer cleanup finalizer: %v", err)
		return err
	}
	r.Normal(service, "DeletedLoadBalancer", "Deleted load balancer")
	return setStatus(r, service, corev1.LoadBalancerStatus{})
}

// ingresses stands in for the controller of every IngressClass, since one that a chart installs does not run.
func ingresses() loop.Controller {
	ours := []networkingv1.IngressLoadBalancerIngress{{IP: ingressAddress}}
	return loop.For(provider, func(r *loop.Run, old *networkingv1.Ingress) error {
		ingress := old.DeepCopy()
		switch addresses := &ingress.Status.LoadBalancer.Ingress; {
		case len(*addresses) == 0 && hasClass(r, old):
			*addresses = ours
			r.Normal(old, "Sync", "Given the simulated address %s, which carries no traffic", ingressAddress)
		case equality.Semantic.DeepEqual(*addresses, ours) && !hasClass(r, old):
			*addresses = nil
		}
		return r.Retract(loop.UpdateStatus(r, old, ingress))
	}, loop.On(func(q loop.Queue, _ *networkingv1.IngressClass) { loop.AddAll[*networkingv1.Ingress](q, "") }))
}

func hasClass(r *loop.Run, ingress *networkingv1.Ingress) bool {
	name := ingress.Annotations["kubernetes.io/ingress.class"]
	if ingress.Spec.IngressClassName != nil {
		name = *ingress.Spec.IngressClassName
	}
	if name == "" {
		return hasDefault[*networkingv1.IngressClass](r, networkingv1.AnnotationIsDefaultIngressClass)
	}
	return loop.Get[*networkingv1.IngressClass](r, "", name) != nil
}
