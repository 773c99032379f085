package kinds

import (
	"context"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/host"
)

var otherFamily = map[api.IPFamily]api.IPFamily{api.IPv4Protocol: api.IPv6Protocol, api.IPv6Protocol: api.IPv4Protocol}

func familyOf(address netip.Addr) api.IPFamily {
	if address.Is4() {
		return api.IPv4Protocol
	}
	return api.IPv6Protocol
}

// chooseFamilies fills in ipFamilyPolicy and ipFamilies, and refuses a family that the cluster has no range for.
func chooseFamilies(ctx context.Context, service, old *api.Service) error {
	if keepsPreference(service, old) {
		return nil
	}
	var configured []api.IPFamily
	for _, network := range host.Of(ctx).ServiceRanges() {
		configured = append(configured, familyOf(network.Addr()))
	}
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
	faults := followPolicy(spec, ptr.Deref(old, api.Service{}).Spec)
	if faults = append(faults, followAddresses(spec, configured)...); len(faults) == 0 && !isManual {
		faults = checkConfigured(spec, configured)
	}
	if len(faults) > 0 {
		return invalidService(service, faults...)
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []api.IPFamily{configured[0]}
	}
	if len(spec.IPFamilies) == 1 && *spec.IPFamilyPolicy != api.IPFamilyPolicySingleStack && (isManual || len(configured) == 2) {
		spec.IPFamilies = append(spec.IPFamilies, otherFamily[spec.IPFamilies[0]])
	}
	return nil
}

// keepsPreference holds for an update that leaves PreferDualStack and what it gave. Such a Service does not
// change when its cluster gains or loses a family.
func keepsPreference(service, old *api.Service) bool {
	const prefer = api.IPFamilyPolicyPreferDualStack
	return old != nil && old.Spec.Type == service.Spec.Type &&
		ptr.Deref(service.Spec.IPFamilyPolicy, "") == prefer && ptr.Deref(old.Spec.IPFamilyPolicy, prefer) == prefer &&
		slices.Equal(service.Spec.ClusterIPs, old.Spec.ClusterIPs) && slices.Equal(service.Spec.IPFamilies, old.Spec.IPFamilies)
}

// followPolicy drops the second address and family that an update to SingleStack has left as they were.
func followPolicy(spec *api.ServiceSpec, was api.ServiceSpec) (faults field.ErrorList) {
	refuseIf := func(isWrong bool, detail string) {
		if isWrong {
			faults = append(faults, policyFault(spec, detail))
		}
	}
	if *spec.IPFamilyPolicy != api.IPFamilyPolicySingleStack {
		refuseIf(len(spec.ClusterIPs) == 1 && len(was.ClusterIPs) == 2, "must be 'SingleStack' to release the secondary cluster IP")
		refuseIf(len(spec.IPFamilies) == 1 && len(was.IPFamilies) == 2, "must be 'SingleStack' to release the secondary IP family")
		return faults
	}
	if len(spec.ClusterIPs) > 1 && slices.Equal(spec.ClusterIPs, was.ClusterIPs) {
		spec.ClusterIPs = spec.ClusterIPs[:1]
	}
	if len(spec.IPFamilies) > 1 && slices.Equal(spec.IPFamilies, was.IPFamilies) {
		spec.IPFamilies = spec.IPFamilies[:1]
	}
	const needsDualStack = "must be 'RequireDualStack' or 'PreferDualStack' when multiple "
	refuseIf(len(spec.ClusterIPs) == 2, needsDualStack+"cluster IPs are specified")
	refuseIf(len(spec.IPFamilies) == 2, needsDualStack+"IP families are specified")
	return faults
}

// followAddresses names the family of each address that was asked for without one.
func followAddresses(spec *api.ServiceSpec, configured []api.IPFamily) (faults field.ErrorList) {
	for i, address := range spec.ClusterIPs {
		family := api.IPv6Protocol
		if netutils.IsIPv4String(address) {
			family = api.IPv4Protocol
		}
		switch {
		case i < len(spec.IPFamilies) || address == api.ClusterIPNone:
		case slices.Contains(configured, family):
			spec.IPFamilies = append(spec.IPFamilies, family)
		default:
			faults = append(faults, field.Invalid(field.NewPath("spec", "clusterIPs").Index(i), spec.ClusterIPs, string(family)+" is not configured on this cluster"))
		}
	}
	return faults
}

func checkConfigured(spec *api.ServiceSpec, configured []api.IPFamily) (faults field.ErrorList) {
	if *spec.IPFamilyPolicy == api.IPFamilyPolicyRequireDualStack && len(configured) < 2 {
		faults = append(faults, policyFault(spec, "this cluster is not configured for dual-stack services"))
	}
	for i, family := range spec.IPFamilies {
		if !slices.Contains(configured, family) {
			faults = append(faults, field.Invalid(field.NewPath("spec", "ipFamilies").Index(i), family, "not configured on this cluster"))
		}
	}
	return faults
}

func policyFault(spec *api.ServiceSpec, detail string) *field.Error {
	return field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), spec.IPFamilyPolicy, detail)
}
