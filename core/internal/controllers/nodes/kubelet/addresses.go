package kubelet

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

// PodRange holds the Nodes' podCIDRs. A Pod whose Node has none, or a full one, takes any free address in it.
var PodRange = netip.MustParsePrefix("10.244.0.0/14")

// addresses hands out each Node's Pod addresses in turn, so that one is not reused at once.
type addresses struct {
	taken loop.Index[string]
	last  map[string]netip.Addr
}

func newAddresses() addresses { return addresses{loop.Index[string]{}, map[string]netip.Addr{}} }

// addressesOf is empty for a Pod that has ended, which shows its address and no longer holds it.
func addressesOf(pod *corev1.Pod) []string {
	return placement.KeyIf(pod.Status.PodIP != "" && !podapi.IsPodTerminal(pod), pod.Status.PodIP)
}

func (a addresses) notice(_ loop.Queue, before, after *corev1.Pod) {
	if after == nil || after.Spec.HostNetwork || before != nil && before.Status.PodIP != "" {
		return
	}
	if address, err := netip.ParseAddr(after.Status.PodIP); err == nil {
		a.last[after.Spec.NodeName] = address
	}
}

func (a addresses) free(node *corev1.Node) (string, error) {
	own, _ := netip.ParsePrefix(node.Spec.PodCIDR)
	for _, prefix := range []netip.Prefix{own.Masked(), PodRange} {
		if !prefix.Addr().Is4() {
			continue
		}
		address := a.last[node.Name]
		for range int64(1) << (32 - prefix.Bits()) {
			if address = address.Next(); !prefix.Contains(address) {
				address = prefix.Addr()
			}
			if host := address.As4()[3]; host > 1 && host < 255 && len(a.taken[address.String()]) == 0 {
				return address.String(), nil
			}
		}
	}
	return "", fmt.Errorf("no address is left in %s", PodRange)
}

// connect gives the Pod its address, as the making of its sandbox does.
func (w worker) connect() (err error) {
	if status := &w.pod.Status; status.PodIP == "" {
		status.PodIP, err = w.addresses.free(w.node)
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	return err
}
