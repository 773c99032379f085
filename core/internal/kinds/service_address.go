package kinds

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// As on the real server, an address is taken by creating an IPAddress of that name.
var (
	ipAddresses  = networkingv1.SchemeGroupVersion.WithResource("ipaddresses")
	serviceCIDRs = networkingv1.Resource("servicecidrs")
)

const addressManager = "ipallocator.k8s.io"

func invalidService(service *api.Service, faults ...*field.Error) error {
	if len(faults) == 0 {
		return nil
	}
	return apierrors.NewInvalid(api.Kind("Service"), service.Name, faults)
}

// allocateAddresses takes an address for each family that has none yet: the one that the Service asks for, or a free one.
func allocateAddresses(ctx context.Context, service, old *api.Service, dryRun bool) error {
	spec, held := &service.Spec, 0
	if old != nil && hasAddress(old) {
		held = len(old.Spec.IPFamilies)
	}
	if spec.ClusterIP == api.ClusterIPNone || held >= len(spec.IPFamilies) || held > 0 && old.Spec.ClusterIP == api.ClusterIPNone {
		return nil
	}
	asked := make([]string, len(spec.IPFamilies))
	copy(asked, spec.ClusterIPs)
	taken := slices.Clone(asked)
	refuse := func(format string, args ...any) error {
		return invalidService(service, field.Invalid(field.NewPath("spec", "clusterIPs"), asked, fmt.Sprintf(format, args...)))
	}
	for i := held; i < len(asked); i++ {
		ranges := rangesOf(ctx, spec.IPFamilies[i], dryRun)
		if asked[i] == "" {
			address, isFound := chooseAddress(ctx, ranges, dryRun)
			if !isFound {
				return apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP for Service %q: range is full", service.Name))
			}
			if err := takeAddress(ctx, service, address, dryRun); err != nil {
				return refuse("failed to allocate IP: %v", err)
			}
			taken[i] = address.String()
			continue
		}
		address, err := parseInRange(asked[i], ranges, dryRun)
		if err == nil {
			err = takeAddress(ctx, service, address, dryRun)
		}
		if err != nil {
			return refuse("failed to allocate IP %v: %v", asked[i], err)
		}
	}
	spec.ClusterIP, spec.ClusterIPs = taken[0], taken
	return nil
}

// rangesOf returns the cluster's own range of a family, and then those of its ServiceCIDRs. A dry run knows only the first.
func rangesOf(ctx context.Context, family api.IPFamily, dryRun bool) []netip.Prefix {
	ranges := slices.Clone(host.Of(ctx).ServiceRanges())
	for object := range store.List[*networkingv1.ServiceCIDR](store.ViewOf(ctx), serviceCIDRs, "") {
		for _, cidr := range object.Spec.CIDRs {
			if network, err := netip.ParsePrefix(cidr); err == nil && object.DeletionTimestamp == nil && !dryRun {
				ranges = append(ranges, network)
			}
		}
	}
	return slices.DeleteFunc(ranges, func(network netip.Prefix) bool { return familyOf(network.Addr()) != family })
}

// chooseAddress leaves the start of a range, which people ask for by name, until the rest is gone.
func chooseAddress(ctx context.Context, ranges []netip.Prefix, dryRun bool) (netip.Addr, bool) {
	view := store.ViewOf(ctx)
	for _, network := range ranges {
		if dryRun {
			return network.Addr(), true
		}
		at := func(offset int) netip.Addr {
			octets := network.Addr().AsSlice()
			low := octets[len(octets)-4:]
			binary.BigEndian.PutUint32(low, binary.BigEndian.Uint32(low)|uint32(offset))
			address, _ := netip.AddrFromSlice(octets)
			return address
		}
		// No cluster holds as many Services as an int can count on any platform.
		size := 1 << min(network.Addr().BitLen()-network.Bits(), 30)
		end := size
		if network.Addr().Is4() {
			end-- // The last is the broadcast address.
		}
		offset, isFound := chooseFree(ctx, 1, 1+reserved(size, 16, 256), end, func(offset int) bool {
			return view.Get(store.Key{Resource: ipAddresses.GroupResource(), Name: at(offset).String()}) == nil
		})
		if isFound {
			return at(offset), true
		}
	}
	return netip.Addr{}, false
}

// reserved returns how many of a range's first numbers are chosen last: one in each step, within bounds.
func reserved(size, step, most int) int {
	const least = 16
	if size <= least {
		return 0
	}
	return min(max(size/step, least), most)
}

// chooseFree picks a free number at random in [preferred, end), or failing that in [first, preferred).
func chooseFree(ctx context.Context, first, preferred, end int, isFree func(int) bool) (int, bool) {
	for _, band := range [][2]int{{preferred, end}, {first, preferred}} {
		size := band[1] - band[0]
		if size <= 0 {
			continue
		}
		start := store.TxOf(ctx).Random().IntN(size)
		for step := range size {
			if candidate := band[0] + (start+step)%size; isFree(candidate) {
				return candidate, true
			}
		}
	}
	return 0, false
}

func parseInRange(text string, ranges []netip.Prefix, dryRun bool) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	switch {
	case err != nil || slices.ContainsFunc(ranges, func(network netip.Prefix) bool {
		return network.Contains(address) && address != network.Addr() && (address.Is6() || network.Contains(address.Next()))
	}):
		return address, err
	case dryRun:
		return address, fmt.Errorf("the provided IP (%v) is not in the valid range. The range of valid IPs is %s", address, ranges[0])
	}
	return address, errors.New("the provided network does not match the current range")
}

func takeAddress(ctx context.Context, service *api.Service, address netip.Addr, dryRun bool) error {
	if dryRun {
		return nil
	}
	_, err := loopback.Server.Create(ctx, ipAddresses, &networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: address.String(), Labels: map[string]string{
			networkingv1.LabelIPAddressFamily: string(familyOf(address)), networkingv1.LabelManagedBy: addressManager,
		}},
		Spec: networkingv1.IPAddressSpec{ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: service.Namespace, Name: service.Name}},
	})
	if apierrors.IsAlreadyExists(err) {
		return errors.New("provided IP is already allocated")
	}
	return err
}

// releaseAddresses frees the addresses of a Service that is gone, has lost a family or has become an ExternalName.
func releaseAddresses(ctx context.Context, change store.Change) error {
	addressesOf := func(entry *store.Entry) []string {
		if entry == nil {
			return nil
		}
		return entry.Object.(*corev1.Service).Spec.ClusterIPs
	}
	for _, text := range addressesOf(change.Before) {
		if address, err := netip.ParseAddr(text); err == nil && !slices.Contains(addressesOf(change.After), text) {
			store.TxOf(ctx).Delete(store.Key{Resource: ipAddresses.GroupResource(), Name: address.String()})
		}
	}
	return nil
}
