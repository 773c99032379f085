package tables

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/discovery"
	"k8s.io/kubernetes/pkg/apis/networking"
	networkingutil "k8s.io/kubernetes/pkg/apis/networking/util"
)

// listLimit is how many addresses, ports or hosts a cell shows.
const listLimit = 3

func distinct(names []string) []string { return sets.List(sets.New(names...).Delete("")) }

func service(r *row, s *api.Service) {
	address := none
	if len(s.Spec.ClusterIPs) > 0 {
		address = s.Spec.ClusterIPs[0]
	}
	r.name()
	r.text("Type", "How the Service is exposed.", string(s.Spec.Type))
	r.text("Cluster-IP", "Its first address inside the cluster.", address)
	r.text("External-IP", "Where it is reached from outside.", externalAddress(s))
	r.text("Port(s)", "Each port, its node port and its protocol.", commasOrNone(each(s.Spec.Ports, func(p api.ServicePort) string {
		if p.NodePort > 0 {
			return fmt.Sprintf("%d:%d/%s", p.Port, p.NodePort, p.Protocol)
		}
		return fmt.Sprintf("%d/%s", p.Port, p.Protocol)
	})))
	r.age()
	r.wide("Selector", "The labels of the Pods behind it.", labels.FormatLabels(s.Spec.Selector))
}

func externalAddress(s *api.Service) string {
	addresses, otherwise := s.Spec.ExternalIPs, none //nolint:staticcheck // Deprecated, but still shown.
	switch s.Spec.Type {
	case api.ServiceTypeClusterIP, api.ServiceTypeNodePort:
	case api.ServiceTypeLoadBalancer:
		balancers := each(s.Status.LoadBalancer.Ingress, func(i api.LoadBalancerIngress) string { return cmp.Or(i.IP, i.Hostname) })
		addresses, otherwise = slices.Concat(distinct(balancers), addresses), "<pending>"
	case api.ServiceTypeExternalName:
		return s.Spec.ExternalName
	default:
		return unknown
	}
	if len(addresses) == 0 {
		return otherwise
	}
	return commas(addresses)
}

func endpoints(r *row, e *api.Endpoints) {
	var targets []string
	for _, subset := range e.Subsets {
		if len(subset.Ports) == 0 {
			targets = append(targets, each(subset.Addresses, func(a api.EndpointAddress) string { return a.IP })...)
		}
		for _, port := range subset.Ports {
			targets = append(targets, each(subset.Addresses, func(a api.EndpointAddress) string { return net.JoinHostPort(a.IP, fmt.Sprint(port.Port)) })...)
		}
	}
	shown := none
	if len(e.Subsets) > 0 {
		shown = abridge(targets, listLimit, ",")
	}
	r.name()
	r.text("Endpoints", "The ready addresses, with their ports.", shown)
	r.age()
}

func endpointSlice(r *row, s *discovery.EndpointSlice) {
	ports := each(s.Ports, func(p discovery.EndpointPort) string { return optional(p.Port, optional(p.Name, "*")) })
	var addresses []string
	for _, endpoint := range s.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	r.name()
	r.text("AddressType", "The family of its addresses.", string(s.AddressType))
	r.text("Ports", "The ports that each endpoint serves.", cmp.Or(abridge(ports, listLimit, ","), unset))
	r.text("Endpoints", "The addresses, ready or not.", cmp.Or(abridge(addresses, listLimit, ","), unset))
	r.age()
}

func ingress(r *row, i *networking.Ingress) {
	ports := "80"
	if len(i.Spec.TLS) > 0 {
		ports = "80, 443"
	}
	balancers := each(i.Status.LoadBalancer.Ingress, func(i networking.IngressLoadBalancerIngress) string { return cmp.Or(i.IP, i.Hostname) })
	r.name()
	r.text("Class", "The IngressClass that serves it.", optional(i.Spec.IngressClassName, none))
	r.text("Hosts", "The hosts that its rules name.", hostsOf(i.Spec.Rules))
	r.text("Address", "Where it is reached from outside.", commas(distinct(balancers)))
	r.text("Ports", "The ports that it listens on.", ports)
	r.age()
}

// hostsOf counts among the rest the rules that name no host, as the real server does.
func hostsOf(rules []networking.IngressRule) string {
	var hosts []string
	for _, rule := range rules {
		if len(hosts) == listLimit {
			return andMore(commas(hosts), len(rules)-listLimit)
		}
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return cmp.Or(commas(hosts), "*")
}

func ingressClass(r *row, c *networking.IngressClass) {
	parameters := none
	if p := c.Spec.Parameters; p != nil {
		if parameters = p.Kind; p.APIGroup != nil {
			parameters += "." + *p.APIGroup
		}
		parameters += "/" + p.Name
	}
	r.markedName(networkingutil.HasDefaultAnnotation(c.ObjectMeta))
	r.text("Controller", "What serves Ingresses of this class.", c.Spec.Controller)
	r.text("Parameters", "The object that configures the controller.", parameters)
	r.age()
}

func networkPolicy(r *row, p *networking.NetworkPolicy) {
	r.name()
	r.text("Pod-Selector", "The labels of the Pods that it applies to.", metav1.FormatLabelSelector(&p.Spec.PodSelector))
	r.age()
}

func serviceCIDR(r *row, c *networking.ServiceCIDR) {
	r.name()
	r.text("CIDRs", "The ranges from which Services get addresses.", commas(c.Spec.CIDRs))
	r.age()
}

func ipAddress(r *row, a *networking.IPAddress) {
	parent := none
	if p := a.Spec.ParentRef; p != nil {
		if parent = strings.ToLower(schema.GroupResource{Group: p.Group, Resource: p.Resource}.String()); p.Namespace != "" {
			parent += "/" + p.Namespace
		}
		parent += "/" + p.Name
	}
	r.name()
	r.text("ParentRef", "The object that has the address.", parent)
	// The real server sends the age, and declares no column for it.
	r.cells = append(r.cells, r.since(a.CreationTimestamp.Time))
}
