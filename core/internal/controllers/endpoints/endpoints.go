// Package endpoints owns the Endpoints and EndpointSlices that say which Pods are behind each Service.
package endpoints

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	endpointsapi "k8s.io/kubernetes/pkg/api/v1/endpoints"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	netutils "k8s.io/utils/net"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Endpoints is deprecated, but still served and still written by real clusters.
type (
	legacy       = corev1.Endpoints      //nolint:staticcheck // As above.
	legacySubset = corev1.EndpointSubset //nolint:staticcheck // As above.
)

const legacyController, managedByLabel = "endpoint-controller", "endpoints.kubernetes.io/managed-by"

// backends holds the Pods that have an address and have not ended, by namespace.
type backends loop.Index[string]

// Controllers returns the controllers of Endpoints and EndpointSlices.
func Controllers() []loop.Controller {
	b := backends{}
	track := loop.Track(loop.Index[string](b), func(pod *corev1.Pod) []string {
		if !isBackend(pod) {
			return nil
		}
		return []string{pod.Namespace}
	})
	return []loop.Controller{{Notices: []loop.Notice{track}}, b.legacyEndpoints(), b.endpointSlices(), mirrors()}
}

func isBackend(pod *corev1.Pod) bool { return pod.Status.PodIP != "" && !podapi.IsPodTerminal(pod) }

func hasSelector(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

func selects(service *corev1.Service, pod *corev1.Pod) bool {
	return hasSelector(service) && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func addServices(q loop.Queue, pod *corev1.Pod) {
	if !isBackend(pod) {
		return
	}
	for service := range loop.List[*corev1.Service](q, pod.Namespace) {
		if selects(service, pod) {
			q.Add(loop.Key[*corev1.Service](service.Namespace, service.Name))
		}
	}
}

// backend is a Pod as one Service sees it.
type backend struct {
	pod               *corev1.Pod
	address, hostname string
	ports             []corev1.EndpointPort
	isReady           bool
}

func (e backend) reference() *corev1.ObjectReference {
	return &corev1.ObjectReference{Kind: "Pod", Namespace: e.pod.Namespace, Name: e.pod.Name, UID: e.pod.UID}
}

func (b backends) of(service *corev1.Service, family corev1.IPFamily) (found []backend) {
	for _, pod := range loop.Only[*corev1.Pod](b[service.Namespace]) {
		i := slices.IndexFunc(pod.Status.PodIPs, func(address corev1.PodIP) bool {
			return netutils.IsIPv6String(address.IP) == (family == corev1.IPv6Protocol)
		})
		if i < 0 || !selects(service, pod) {
			continue
		}
		e := backend{pod: pod, address: pod.Status.PodIPs[i].IP}
		e.isReady = service.Spec.PublishNotReadyAddresses || podapi.IsPodReady(pod) && pod.DeletionTimestamp == nil
		if pod.Spec.Subdomain == service.Name {
			e.hostname = pod.Spec.Hostname
		}
		for _, port := range service.Spec.Ports {
			if number := targetPort(pod, port); number > 0 {
				e.ports = append(e.ports, corev1.EndpointPort{Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol})
			}
		}
		found = append(found, e)
	}
	return found
}

// targetPort returns zero if the Pod has no port of the name.
func targetPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, offered := range container.Ports {
			if offered.Name == port.TargetPort.StrVal && offered.Protocol == port.Protocol {
				return offered.ContainerPort
			}
		}
	}
	return 0
}

func labelsFor(service *corev1.Service, own labels.Set) labels.Set {
	all := labels.Merge(service.Labels, own)
	if delete(all, corev1.IsHeadlessService); service.Spec.ClusterIP == corev1.ClusterIPNone {
		all[corev1.IsHeadlessService] = ""
	}
	return all
}

// save creates an object if there is no old one, and otherwise updates it if it differs. Either is stamped with the time.
func save[T store.Object](r *loop.Run, exists bool, old, object T) (err error) {
	if exists && equality.Semantic.DeepEqual(old, object) {
		return nil
	}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{corev1.EndpointsLastChangeTriggerTime: r.Now.UTC().Format(time.RFC3339)}))
	if exists {
		_, err = loop.Update(r, old, object)
	} else {
		_, err = loop.Create(r, object)
	}
	return err
}

func (b backends) legacyEndpoints() loop.Controller {
	// A deleted Service takes its Endpoints along, whoever wrote them.
	deleted := sets.New[store.Key]()
	notice := func(q loop.Queue, change store.Change) {
		switch entry := change.Latest(); entry.Object.(type) {
		case *corev1.Service:
			if q.Add(entry.Key); change.After == nil {
				deleted.Insert(entry.Key)
			}
		case *legacy:
			q.Add(loop.Key[*corev1.Service](entry.Namespace, entry.Name))
		}
	}
	return loop.Controller{Component: legacyController, Notices: []loop.Notice{notice, loop.On(addServices)}, Sync: func(r *loop.Run, key store.Key) error {
		defer deleted.Delete(key)
		service, old := loop.Get[*corev1.Service](r, key.Namespace, key.Name), loop.Get[*legacy](r, key.Namespace, key.Name)
		switch {
		case service == nil && old != nil && (deleted.Has(key) || old.Labels[managedByLabel] == legacyController):
			return r.Delete(old)
		case service == nil || !hasSelector(service):
			return nil
		}
		endpoints := &legacy{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if old != nil {
			endpoints = old.DeepCopy()
		}
		endpoints.Labels = labelsFor(service, labels.Set{managedByLabel: legacyController})
		b.fill(endpoints, service)
		return save(r, old != nil, old, endpoints)
	}}
}

func (b backends) fill(endpoints *legacy, service *corev1.Service) {
	const capacity = 1000
	var ready, unready []legacySubset
	for _, e := range b.of(service, service.Spec.IPFamilies[0]) {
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
