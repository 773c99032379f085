package endpoints

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	endpointsapi "k8s.io/kubernetes/pkg/api/v1/endpoints"
	netutils "k8s.io/utils/net"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

const mostMirrored = 1000

// mirrors copies the Endpoints that users write for a Service without a selector into slices.
func mirrors() loop.Controller {
	p, onSlice := newPublisher[*legacy]("endpointslicemirroring-controller.k8s.io", mostMirrored)
	onOwner := func(q loop.Queue, change store.Change) {
		switch entry := change.Latest(); entry.Object.(type) {
		case *corev1.Service, *legacy:
			q.Add(loop.Key[*legacy](entry.Namespace, entry.Name))
		}
	}
	return loop.Controller{Component: "endpoint-slice-mirroring-controller", Notices: []loop.Notice{onSlice, onOwner}, Sync: func(r *loop.Run, key store.Key) (err error) {
		endpoints := loop.Get[*legacy](r, key.Namespace, key.Name)
		if !isMirrored(endpoints, loop.Get[*corev1.Service](r, key.Namespace, key.Name)) {
			for _, slice := range p.slicesOf(key) {
				err = errors.Join(err, r.Delete(slice))
			}
			return err
		}
		return publication{Run: r, publisher: p, owner: endpoints, existing: p.slicesOf(key), dress: func(slice *metav1.ObjectMeta) {
			slice.Labels, slice.Annotations = endpoints.Labels, maps.Clone(endpoints.Annotations)
			delete(slice.Annotations, corev1.EndpointsLastChangeTriggerTime)
			delete(slice.Annotations, corev1.LastAppliedConfigAnnotation)
		}}.publish(mirrorImage(r, endpoints))
	}}
}

func isMirrored(endpoints *legacy, service *corev1.Service) bool {
	const leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"
	return endpoints != nil && service != nil && len(service.Spec.Selector) == 0 &&
		endpoints.Labels[discoveryv1.LabelSkipMirror] != "true" && !metav1.HasAnnotation(endpoints.ObjectMeta, leaderAnnotation)
}

func mirrorImage(r *loop.Run, endpoints *legacy) (wanted groups) {
	skipped := 0
	for _, subset := range endpointsapi.RepackSubsets(endpoints.DeepCopy().Subsets) {
		addresses := slices.Concat(subset.Addresses, subset.NotReadyAddresses)
		skipped += max(0, len(addresses)-mostMirrored)
		for i, address := range addresses[:min(len(addresses), mostMirrored)] {
			family := discoveryv1.AddressTypeIPv4
			if netutils.IsIPv6String(address.IP) {
				family = discoveryv1.AddressTypeIPv6
			}
			wanted.add(family, subset.Ports, discoveryv1.Endpoint{
				Addresses: []string{canonical(address.IP)}, Conditions: discoveryv1.EndpointConditions{Ready: new(i < len(subset.Addresses))},
				Hostname: optional(address.Hostname), NodeName: address.NodeName, TargetRef: address.TargetRef,
			})
		}
	}
	if skipped > 0 {
		r.Warn(endpoints, "TooManyAddressesToMirror", "A max of %d addresses can be mirrored to EndpointSlices per Endpoints subset. %d addresses were skipped", mostMirrored, skipped)
	}
	return wanted
}
