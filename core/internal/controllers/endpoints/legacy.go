package endpoints

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	endpointsapi "k8s.io/kubernetes/pkg/api/v1/endpoints"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Endpoints is deprecated, but still served and still written by real clusters.
type (
	legacy       = corev1.Endpoints      //nolint:staticcheck // As above.
	legacySubset = corev1.EndpointSubset //nolint:staticcheck // As above.
)

const legacyController, managedByLabel = "endpoint-controller", "endpoints.kubernetes.io/managed-by"

func (b backends) legacyEndpoints() loop.Controller {
	// A deleted Service takes its Endpoints along, whoever wrote them.
	abandoned := sets.New[store.Key]()
	notice := func(q loop.Queue, change store.Change) {
		switch entry := change.Latest(); entry.Object.(type) {
		case *corev1.Service:
			q.Add(entry.Key)
			if abandoned.Delete(entry.Key); change.After == nil && loop.Get[*legacy](q, entry.Namespace, entry.Name) != nil {
				abandoned.Insert(entry.Key)
			}
		case *legacy:
			// As upstream, an edit stays until the Service or one of its Pods changes.
			if service := loop.Key[*corev1.Service](entry.Namespace, entry.Name); change.Before == nil || change.After == nil {
				abandoned.Delete(service)
				q.Add(service)
			}
		}
	}
	return loop.Controller{Component: legacyController, Notices: []loop.Notice{notice, loop.On(addServices)}, Sync: func(r *loop.Run, key store.Key) error {
		switch service, old := loop.Get[*corev1.Service](r, key.Namespace, key.Name), loop.Get[*legacy](r, key.Namespace, key.Name); {
		case service == nil && old != nil && (abandoned.Has(key) || old.Labels[managedByLabel] == legacyController):
			return r.Delete(old)
		case service == nil || !hasSelector(service):
			return nil
		default:
			return b.syncLegacy(r, service, old)
		}
	}}
}

// syncLegacy takes nil for Endpoints that do not exist yet.
func (b backends) syncLegacy(r *loop.Run, service *corev1.Service, old *legacy) (err error) {
	endpoints := &legacy{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}}
	if old != nil {
		endpoints = old.DeepCopy()
	}
	found, wasReady := b.of(service, familiesOf(service)[0]), readiness(endpoints)
	endpoints.Labels = labelsFor(service, labels.Set{managedByLabel: legacyController})
	if fill(endpoints, service, found); equality.Semantic.DeepEqual(old, endpoints) {
		return nil
	}
	stamp(&endpoints.ObjectMeta, triggerTime(service, old == nil, found, func(e backend) bool {
		isReady, isKnown := wasReady[e.pod.UID]
		return e.pod.DeletionTimestamp == nil && (!isKnown || isReady != e.isReady)
	}))
	if old != nil {
		if _, err = loop.Update(r, old, endpoints); err != nil {
			r.Warn(old, "FailedToUpdateEndpoint", "Failed to update endpoint %s/%s: %v", service.Namespace, service.Name, err)
		}
	} else if _, err = loop.Create(r, endpoints); unlessEnding(err) != nil {
		// Upstream's object has no namespace yet, so its Event goes to default.
		endpoints.Namespace = ""
		r.Warn(endpoints, "FailedToCreateEndpoint", "Failed to create endpoint for service %s/%s: %v", service.Namespace, service.Name, err)
	}
	return unlessEnding(err)
}

func readiness(endpoints *legacy) map[types.UID]bool {
	byPod := map[types.UID]bool{}
	for _, subset := range endpoints.Subsets {
		for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			byPod[ptr.Deref(address.TargetRef, corev1.ObjectReference{}).UID] = i < len(subset.Addresses)
		}
	}
	return byPod
}

func fill(endpoints *legacy, service *corev1.Service, found []backend) {
	const capacity = 1000
	var ready, unready []legacySubset
	for _, e := range found {
		addresses := []corev1.EndpointAddress{{IP: e.address, Hostname: e.hostname, NodeName: &e.pod.Spec.NodeName, TargetRef: e.reference()}}
		switch {
		case len(e.ports) == 0 && len(service.Spec.Ports) > 0:
		case e.isReady:
			ready = append(ready, legacySubset{Addresses: addresses, Ports: e.ports})
		case e.pod.DeletionTimestamp == nil:
			unready = append(unready, legacySubset{NotReadyAddresses: addresses, Ports: e.ports})
		}
	}
	subsets := slices.Concat(ready, unready)
	if delete(endpoints.Annotations, corev1.EndpointsOverCapacity); len(subsets) > capacity {
		subsets = subsets[:capacity]
		metav1.SetMetaDataAnnotation(&endpoints.ObjectMeta, corev1.EndpointsOverCapacity, "truncated")
	}
	endpoints.Subsets = endpointsapi.RepackSubsets(subsets)
}
