package endpoints

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func (b backends) endpointSlices() loop.Controller {
	const capacity = 100
	p, onSlice := newPublisher[*corev1.Service]("endpointslice-controller.k8s.io", capacity)
	onNode := loop.OnChange(func(q loop.Queue, before, after *corev1.Node) {
		if before == nil || after == nil || zoneOf(before) != zoneOf(after) || weightOf(before) != weightOf(after) {
			loop.AddAll[*corev1.Service](q, "")
		}
	})
	// These are the Services whose last change took the annotation for automatic hints away.
	optedOut := sets.New[types.UID]()
	onService := loop.OnChange(func(_ loop.Queue, before, after *corev1.Service) {
		if before == nil {
			return
		}
		if optedOut.Delete(before.UID); after != nil && isAutomatic(before) && !isAutomatic(after) {
			optedOut.Insert(before.UID)
		}
	})
	return loop.For("endpoint-slice-controller", func(r *loop.Run, service *corev1.Service) error {
		if !hasSelector(service) {
			return nil
		}
		existing := p.slicesOf(loop.Key[*corev1.Service](service.Namespace, service.Name))
		wanted, found, skipped := b.group(r, service)
		for _, family := range familiesOf(service) {
			hinting{r, service, discoveryv1.AddressType(family), optedOut.Has(service.UID)}.hint(wanted, existing)
		}
		trigger := sync.OnceValue(func() time.Time { return sliceTriggerTime(service, existing, found) })
		err := publication{
			Run: r, publisher: p, owner: service, existing: existing,
			dress: func(slice *metav1.ObjectMeta) { slice.Labels = labelsFor(service, nil) },
			stamp: func(slice *metav1.ObjectMeta) { stamp(slice, trigger()) },
		}.publish(wanted)
		// A skipped Pod needs no retry, since its Node's arrival is noticed.
		if all := utilerrors.NewAggregate(append(skipped, err)); all != nil {
			r.Warn(service, "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices for Service %s/%s: %v", service.Namespace, service.Name, all)
		}
		return err
	}, loop.On(addServices), onSlice, onNode, onService)
}

func (b backends) group(r *loop.Run, service *corev1.Service) (wanted groups, found []backend, skipped []error) {
	for _, family := range familiesOf(service) {
		before := len(found)
		for _, e := range b.of(service, family) {
			node := loop.Get[*corev1.Node](r, "", e.pod.Spec.NodeName)
			if node == nil && !service.Spec.PublishNotReadyAddresses {
				skipped = append(skipped, fmt.Errorf("skipping Pod %s for Service %s/%s: Node %s Not Found", e.pod.Name, service.Namespace, service.Name, e.pod.Spec.NodeName))
				continue
			}
			found = append(found, e)
			wanted.add(discoveryv1.AddressType(family), e.ports, discoveryv1.Endpoint{
				Addresses: []string{e.address}, TargetRef: e.reference(),
				Conditions: discoveryv1.EndpointConditions{Ready: &e.isReady, Serving: new(podapi.IsPodReady(e.pod)), Terminating: new(e.pod.DeletionTimestamp != nil)},
				Hostname:   optional(e.hostname), NodeName: optional(e.pod.Spec.NodeName), Zone: optional(zoneOf(node)),
			})
		}
		if len(found) == before {
			// An empty slice tells readers that the Service has been seen.
			wanted.add(discoveryv1.AddressType(family), nil)
		}
	}
	return wanted, found, skipped
}

func sliceTriggerTime(service *corev1.Service, existing []*discoveryv1.EndpointSlice, found []backend) time.Time {
	wasServing := map[types.UID]bool{}
	for _, slice := range existing {
		for _, endpoint := range slice.Endpoints {
			wasServing[ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).UID] = ptr.Deref(endpoint.Conditions.Serving, false)
		}
	}
	isFirst := !slices.ContainsFunc(existing, func(slice *discoveryv1.EndpointSlice) bool { return metav1.IsControlledBy(slice, service) })
	return triggerTime(service, isFirst, found, func(e backend) bool {
		isServing, isKnown := wasServing[e.pod.UID]
		return !isKnown || isServing != podapi.IsPodReady(e.pod)
	})
}
