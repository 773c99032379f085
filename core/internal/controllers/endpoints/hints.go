package endpoints

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/endpointslice/topologycache"
	"k8s.io/endpointslice/trafficdist"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// isAutomatic reports whether a Service asks for its endpoints to be shared among the zones by their CPUs.
func isAutomatic(service *corev1.Service) bool {
	mode, isSet := service.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	if !isSet {
		mode = service.Annotations[corev1.AnnotationTopologyMode]
	}
	return mode == "Auto" || mode == "auto"
}

func zoneOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.Labels[corev1.LabelTopologyZone]
}

// weightOf returns a Node's CPUs in thousandths, or -1 if it takes no part in the sharing.
func weightOf(node *corev1.Node) int64 {
	isReady := slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
	if !isReady || metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") || metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/master") {
		return -1
	}
	return node.Status.Allocatable.Cpu().MilliValue()
}

// hinting is one sync of the hints of a Service's endpoints of one family.
type hinting struct {
	*loop.Run
	service     *corev1.Service
	family      discoveryv1.AddressType
	hasOptedOut bool
}

func (h hinting) hint(wanted groups, existing []*discoveryv1.EndpointSlice) {
	const disabled = "TopologyAwareHintsDisabled"
	hadHints := slices.ContainsFunc(existing, func(slice *discoveryv1.EndpointSlice) bool {
		return slice.AddressType == h.family && slices.ContainsFunc(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool { return endpoint.Hints != nil })
	})
	var views []*discoveryv1.EndpointSlice
	for _, g := range wanted {
		if g.family == h.family {
			views = append(views, &discoveryv1.EndpointSlice{Endpoints: g.endpoints})
		}
	}
	if !isAutomatic(h.service) {
		if trafficdist.ReconcileHints(h.service.Spec.TrafficDistribution, views, nil, nil); h.hasOptedOut && hadHints {
			h.Warn(h.service, disabled, "%s", topologycache.FormatWithAddressType(topologycache.TopologyAwareHintsDisabled, h.family))
		}
		return
	}
	var ready []*discoveryv1.Endpoint
	for _, view := range views {
		for i, endpoint := range view.Endpoints {
			if topologycache.EndpointReady(endpoint) {
				ready = append(ready, &view.Endpoints[i])
			}
		}
	}
	if surplus, obstacle := h.surplusByZone(ready); obstacle != "" {
		h.Warn(h.service, disabled, "%s", topologycache.FormatWithAddressType(obstacle, h.family))
	} else if share(ready, surplus); !hadHints {
		h.Normal(h.service, "TopologyAwareHintsEnabled", "%s", topologycache.FormatWithAddressType(topologycache.TopologyAwareHintsEnabled, h.family))
	}
}

// surplusByZone returns how many more endpoints each zone has than its CPUs call for, or why there can be no hints.
func (h hinting) surplusByZone(ready []*discoveryv1.Endpoint) (surplus map[string]float64, obstacle string) {
	const mostLoad = 1.2
	weights, total := map[string]int64{}, int64(0)
	for node := range loop.List[*corev1.Node](h, "") {
		switch weight := weightOf(node); {
		case weight < 0:
		case weight == 0 || zoneOf(node) == "":
			return nil, topologycache.InsufficientNodeInfo
		default:
			weights[zoneOf(node)], total = weights[zoneOf(node)]+weight, total+weight
		}
	}
	surplus, needed := map[string]float64{}, 0.0
	for zone, weight := range weights {
		fair := float64(weight) / float64(total) * float64(len(ready))
		fewest := math.Ceil(fair * (1 / mostLoad))
		surplus[zone], needed = -max(fair, fewest), needed+fewest
	}
	switch counts := fmt.Sprintf(" (%d endpoints, %d zones)", len(ready), len(weights)); {
	case len(weights) < 2:
		return nil, topologycache.InsufficientNodeInfo
	case len(weights) > len(ready):
		return nil, topologycache.InsufficientNumberOfEndpoints + counts
	case int(needed) > len(ready):
		return nil, topologycache.MinAllocationExceedsOverloadThreshold + counts
	}
	for _, endpoint := range ready {
		if endpoint.Zone == nil {
			return nil, topologycache.NoZoneSpecified
		}
		if _, takesPart := surplus[*endpoint.Zone]; takesPart {
			surplus[*endpoint.Zone]++
		}
	}
	return surplus, ""
}

// share hints each endpoint for its own zone, and then lends some to the zones that have too few. Upstream's cache
// does so in the order of a map, which a seed could not repeat.
func share(ready []*discoveryv1.Endpoint, surplus map[string]float64) {
	unlent := map[string][]*discoveryv1.Endpoint{}
	for _, endpoint := range ready {
		endpoint.Hints = &discoveryv1.EndpointHints{ForZones: []discoveryv1.ForZone{{Name: *endpoint.Zone}}}
		unlent[*endpoint.Zone] = append(unlent[*endpoint.Zone], endpoint)
	}
	zones := slices.Sorted(maps.Keys(surplus))
	bySurplus := func(a, b string) int { return cmp.Compare(surplus[a], surplus[b]) }
	for {
		giver, taker := slices.MaxFunc(zones, bySurplus), slices.MinFunc(zones, bySurplus)
		if over, under := surplus[giver], -surplus[taker]; max(over, under) < 1 || min(over, under) < 0.5 {
			return
		}
		unlent[giver][0].Hints.ForZones[0].Name, unlent[giver] = taker, unlent[giver][1:]
		surplus[giver], surplus[taker] = surplus[giver]-1, surplus[taker]+1
	}
}
