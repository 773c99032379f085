package kinds

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/apis/discovery"
	discoveryvalidation "k8s.io/kubernetes/pkg/apis/discovery/validation"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var endpointsStrategy = verbs.StrategyFuncs[*api.Endpoints]{
	CreateOnUpdate: true,
	Check:          check(validation.ValidateEndpointsCreate),
	CheckUpdate:    checkUpdate(validation.ValidateEndpointsUpdate),
	Warn: func(_ context.Context, endpoints, _ *api.Endpoints) (warnings []string) {
		if endpoints.Labels["endpoints.kubernetes.io/managed-by"] == "endpoint-controller" {
			return nil
		}
		warn := func(path *field.Path, addresses []api.EndpointAddress) {
			for i, address := range addresses {
				warnings = append(warnings, utilvalidation.GetWarningsForIP(path.Index(i).Child("ip"), address.IP)...)
			}
		}
		for i, subset := range endpoints.Subsets {
			path := field.NewPath("subsets").Index(i)
			warn(path.Child("addresses"), subset.Addresses)
			warn(path.Child("notReadyAddresses"), subset.NotReadyAddresses)
		}
		return warnings
	},
}

var endpointSliceStrategy = verbs.StrategyFuncs[*discovery.EndpointSlice]{
	OnCreate: func(_ context.Context, slice *discovery.EndpointSlice) {
		slice.Generation = 1
		dropTopology(slice)
	},
	OnUpdate: func(_ context.Context, slice, old *discovery.EndpointSlice) {
		counted := func(s *discovery.EndpointSlice) []any { return []any{s.Labels, s.AddressType, s.Endpoints, s.Ports} }
		countChange(slice, counted(slice), counted(old))
		dropTopology(slice)
	},
	Check:       check(discoveryvalidation.ValidateEndpointSliceCreate),
	CheckUpdate: checkUpdate(discoveryvalidation.ValidateEndpointSliceUpdate),
	Warn: func(_ context.Context, slice, old *discovery.EndpointSlice) (warnings []string) {
		if old == nil && slice.AddressType == discovery.AddressTypeFQDN {
			warnings = append(warnings, "spec.addressType: FQDN endpoints are deprecated")
		}
		switch slice.Labels[discoveryv1.LabelManagedBy] {
		case "endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io":
			return warnings
		}
		for i, endpoint := range slice.Endpoints {
			path := field.NewPath("endpoints").Index(i).Child("addresses")
			for j, address := range endpoint.Addresses {
				warnings = append(warnings, utilvalidation.GetWarningsForIP(path.Index(j), address)...)
			}
		}
		return warnings
	},
}

// dropTopology drops a field that only v1beta1 could write.
func dropTopology(slice *discovery.EndpointSlice) {
	for i := range slice.Endpoints {
		slice.Endpoints[i].DeprecatedTopology = nil
	}
}
