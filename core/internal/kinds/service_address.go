package kinds

import (
	"context"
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
	"k8s.io/kubernetes/pkg/apis/core/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// The cluster is IPv4 only. As on the real server, an address is taken by creating an IPAddress of that name.
var (
	// ServiceRange is the range from which addresses are chosen.
	ServiceRange = netip.MustParsePrefix("10.96.0.0/16")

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

// chooseFamilies fills in ipFamilyPolicy and ipFamilies, and refuses what needs IPv6.
func chooseFamilies(service, old *api.Service) error {
	spec := &service.Spec
	// A headless Service with no selector has no address of its own, so it may name either family.
	isManual := spec.ClusterIP == api.ClusterIPNone && len(spec.Selector) == 0
	if spec.IPFamilyPolicy == nil && old != nil {
		spec.IPFamilyPolicy = old.Spec.IPFamilyPolicy
	}
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(api.IPFamilyPolicySingleStack)
		if isManual {
			spec.IPFamilyPolicy = new(api.IPFamilyPolicyRequireDualStack)
		}
	}
	if err := invalidService(service, validation.ValidateServiceClusterIPsRelatedFields(service, old)...); err != nil {
		return err
	}
	if err := invalidService(service, reconcileFamilies(spec, ptr.Deref(old, api.Service{}).Spec)...); err != nil {
		return err
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []api.IPFamily{api.IPv4Protocol}
	}
	if isManual {
		if len(spec.IPFamilies) == 1 && *spec.IPFamilyPolicy != api.IPFamilyPolicySingleStack {
			other := map[api.IPFamily]api.IPFamily{api.IPv4Protocol: api.IPv6Protocol, api.IPv6Protocol: api.IPv4Protocol}
			spec.IPFamilies = append(spec.IPFamilies, other[spec.IPFamilies[0]])
		}
		return nil
	}
	var faults field.ErrorList
	if *spec.IPFamilyPolicy == api.IPFamilyPolicyRequireDualStack {
		faults = append(faults, policyFault(spec, "this cluster is not configured for dual-stack services"))
	}
	if i := slices.Index(spec.IPFamilies, api.IPv6Protocol); i >= 0 {
		faults = append(faults, field.Invalid(field.NewPath("spec", "ipFamilies").Index(i), api.IPv6Protocol, "not configured on this cluster"))
	}
	return invalidService(service, faults...)
}

// reconcileFamilies makes the families agree with the policy and with the addresses that were asked for.
func reconcileFamilies(spec *api.ServiceSpec, was api.ServiceSpec) (faults field.ErrorList) {
	if *spec.IPFamilyPolicy == api.IPFamilyPolicySingleStack {
		if len(spec.IPFamilies) > 1 && slices.Equal(spec.IPFamilies, was.IPFamilies) {
			spec.IPFamilies = spec.IPFamilies[:1]
		}
		const needsDualStack = "must be 'RequireDualStack' or 'PreferDualStack' when multiple "
		if len(spec.ClusterIPs) == 2 {
			faults = append(faults, policyFault(spec, needsDualStack+"cluster IPs are specified"))
		}
		if len(spec.IPFamilies) == 2 {
			faults = append(faults, policyFault(spec, needsDualStack+"IP families are specified"))
		}
	} else if len(spec.IPFamilies) == 1 && len(was.IPFamilies) == 2 {
		faults = append(faults, policyFault(spec, "must be 'SingleStack' to release the secondary IP family"))
	}
	for i, address := range spec.ClusterIPs {
		switch {
		case i < len(spec.IPFamilies) || address == api.ClusterIPNone:
		case netutils.IsIPv4String(address):
			spec.IPFamilies = append(spec.IPFamilies, api.IPv4Protocol)
		default:
			faults = append(faults, field.Invalid(field.NewPath("spec", "clusterIPs").Index(i), spec.ClusterIPs, "IPv6 is not configured on this cluster"))
		}
	}
	return faults
}

func policyFault(spec *api.ServiceSpec, detail string) *field.Error {
	return field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), spec.IPFamilyPolicy, detail)
}

// allocateAddress takes the address that the Service asks for, or a free one.
func allocateAddress(ctx context.Context, service *api.Service, dryRun bool) error {
	spec := &service.Spec
	if spec.ClusterIP == api.ClusterIPNone {
		return nil
	}
	if spec.ClusterIP == "" {
		address, err := chooseAddress(ctx, dryRun)
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP for Service %q: %w", service.Name, err))
		}
		if err := takeAddress(ctx, service, address, dryRun); err != nil {
			return addressFault(service, []string{""}, "failed to allocate IP: %v", err)
		}
		spec.ClusterIP, spec.ClusterIPs = address, []string{address}
		return nil
	}
	err := checkInRange(ctx, spec.ClusterIP, dryRun)
	if err == nil {
		err = takeAddress(ctx, service, spec.ClusterIP, dryRun)
	}
	if err != nil {
		return addressFault(service, spec.ClusterIPs, "failed to allocate IP %v: %v", spec.ClusterIP, err)
	}
	return nil
}

func addressFault(service *api.Service, value []string, format string, args ...any) error {
	return invalidService(service, field.Invalid(field.NewPath("spec", "clusterIPs"), value, fmt.Sprintf(format, args...)))
}

// chooseAddress leaves the first 256 addresses, which people ask for by name, until the others are gone.
func chooseAddress(ctx context.Context, dryRun bool) (string, error) {
	if dryRun {
		return ServiceRange.Addr().String(), nil
	}
	name := func(offset int) string {
		octets := ServiceRange.Addr().As4()
		return netip.AddrFrom4([4]byte{octets[0], octets[1], byte(offset >> 8), byte(offset)}).String()
	}
	view := store.ViewOf(ctx)
	offset, found := chooseFree(ctx, 1, 257, 1<<16-1, func(offset int) bool {
		return view.Get(store.Key{Resource: ipAddresses.GroupResource(), Name: name(offset)}) == nil
	})
	if !found {
		return "", errors.New("range is full")
	}
	return name(offset), nil
}

// chooseFree picks a free number at random in [preferred, end), or failing that in [first, preferred).
func chooseFree(ctx context.Context, first, preferred, end int, isFree func(int) bool) (int, bool) {
	for _, band := range [][2]int{{preferred, end}, {first, preferred}} {
		size := band[1] - band[0]
		start := store.TxOf(ctx).Random().IntN(size)
		for step := range size {
			if candidate := band[0] + (start+step)%size; isFree(candidate) {
				return candidate, true
			}
		}
	}
	return 0, false
}

// checkInRange accepts an address of any ServiceCIDR. A dry run knows only the cluster's first range.
func checkInRange(ctx context.Context, text string, dryRun bool) error {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return err
	}
	isHostOf := func(network netip.Prefix) bool {
		return network.Contains(address.Prev()) && network.Contains(address.Next())
	}
	if isHostOf(ServiceRange) {
		return nil
	}
	if dryRun {
		return fmt.Errorf("the provided IP (%v) is not in the valid range. The range of valid IPs is %s", address, ServiceRange)
	}
	for ranges := range store.List[*networkingv1.ServiceCIDR](store.ViewOf(ctx), serviceCIDRs, "") {
		for _, cidr := range ranges.Spec.CIDRs {
			if network, err := netip.ParsePrefix(cidr); err == nil && isHostOf(network) && ranges.DeletionTimestamp == nil {
				return nil
			}
		}
	}
	return errors.New("the provided network does not match the current range")
}

func takeAddress(ctx context.Context, service *api.Service, address string, dryRun bool) error {
	if dryRun {
		return nil
	}
	_, err := loopback.Server.Create(ctx, ipAddresses, &networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: address, Labels: map[string]string{
			networkingv1.LabelIPAddressFamily: string(api.IPv4Protocol), networkingv1.LabelManagedBy: addressManager,
		}},
		Spec: networkingv1.IPAddressSpec{ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: service.Namespace, Name: service.Name}},
	})
	if apierrors.IsAlreadyExists(err) {
		return errors.New("provided IP is already allocated")
	}
	return err
}

// releaseAddress frees the address of a Service that is gone or has become an ExternalName.
func releaseAddress(ctx context.Context, change store.Change) error {
	addressOf := func(entry *store.Entry) string {
		if entry == nil {
			return ""
		}
		return entry.Object.(*corev1.Service).Spec.ClusterIP
	}
	if address := addressOf(change.Before); address != addressOf(change.After) {
		store.TxOf(ctx).Delete(store.Key{Resource: ipAddresses.GroupResource(), Name: address})
	}
	return nil
}
