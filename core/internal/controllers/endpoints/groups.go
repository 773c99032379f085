package endpoints

import (
	"bytes"
	"cmp"
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	hashapi "k8s.io/kubernetes/pkg/util/hash"
	"k8s.io/utils/ptr"
)

// group is endpoints that can share a slice.
type group struct {
	family    discoveryv1.AddressType
	offered   []corev1.EndpointPort
	endpoints []discoveryv1.Endpoint
}

type groups []group

func (all *groups) add(family discoveryv1.AddressType, offered []corev1.EndpointPort, endpoints ...discoveryv1.Endpoint) {
	i := slices.IndexFunc(*all, func(g group) bool { return g.family == family && equality.Semantic.DeepEqual(g.offered, offered) })
	if i < 0 {
		i, *all = len(*all), append(*all, group{family: family, offered: offered})
	}
	(*all)[i].endpoints = append((*all)[i].endpoints, endpoints...)
}

// ports returns the group's ports in the order that a real cluster lists them in, which is that of their hashes.
func (g group) ports() (ports []discoveryv1.EndpointPort) {
	for _, port := range g.offered {
		ports = append(ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol})
	}
	if len(ports) < 2 {
		return ports
	}
	hashes := map[*int32][]byte{}
	for _, port := range ports {
		hasher := fnv.New128a()
		hashapi.DeepHashObject(hasher, port)
		hashes[port.Port] = hasher.Sum(nil)
	}
	slices.SortFunc(ports, func(a, b discoveryv1.EndpointPort) int { return bytes.Compare(hashes[a.Port], hashes[b.Port]) })
	return ports
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// distribute returns the endpoints of each existing slice, and then of the new ones that are needed.
func (g group) distribute(existing []*discoveryv1.EndpointSlice, capacity int) [][]discoveryv1.Endpoint {
	identity := func(endpoint discoveryv1.Endpoint) string {
		return cmp.Or(endpoint.Addresses...) + " " + ptr.Deref(endpoint.Hostname, "") + " " + ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).Name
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
