package nodes

import (
	"encoding/binary"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/kubelet"
)

// rangeBits leaves a Node an address for each Pod that it has room for.
const rangeBits = 22

// podRanges gives each simulated Node the first free podCIDR. Once none is left, a Node goes without.
func podRanges() loop.Controller {
	return loop.For("", func(r *loop.Run, old *corev1.Node) error {
		if !isSimulated(old) || old.Spec.PodCIDR != "" {
			return nil
		}
		var taken []netip.Prefix
		for node := range loop.List[*corev1.Node](r, "") {
			for _, text := range node.Spec.PodCIDRs {
				if prefix, err := netip.ParsePrefix(text); err == nil {
					taken = append(taken, prefix)
				}
			}
		}
		for first := kubelet.PodRange.Addr().As4(); kubelet.PodRange.Contains(netip.AddrFrom4(first)); {
			if free := netip.PrefixFrom(netip.AddrFrom4(first), rangeBits); !slices.ContainsFunc(taken, free.Overlaps) {
				node := old.DeepCopy()
				node.Spec.PodCIDR, node.Spec.PodCIDRs = free.String(), []string{free.String()}
				return update(r, old, node)
			}
			binary.BigEndian.PutUint32(first[:], binary.BigEndian.Uint32(first[:])+1<<(32-rangeBits))
		}
		return nil
	})
}
