// Package endpoints owns the Endpoints and EndpointSlices that say which Pods are behind each Service.
package endpoints

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	netutils "k8s.io/utils/net"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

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
	return []loop.Controller{
		{Notices: []loop.Notice{track}},
		b.legacyEndpoints().As("endpoint-controller"),
		b.endpointSlices().As("endpointslice-controller"),
		mirrors().As("endpointslicemirroring-controller"),
		apiServer(),
	}
}

func isBackend(pod *corev1.Pod) bool { return pod.Status.PodIP != "" && !podapi.IsPodTerminal(pod) }

func hasSelector(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// familiesOf never returns none, though a Service from a snapshot may name none.
func familiesOf(service *corev1.Service) []corev1.IPFamily {
	switch {
	case len(service.Spec.IPFamilies) > 0:
		return service.Spec.IPFamilies
	case netutils.IsIPv6String(service.Spec.ClusterIP):
		return []corev1.IPFamily{corev1.IPv6Protocol}
	default:
		return []corev1.IPFamily{corev1.IPv4Protocol}
	}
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
		e := backend{pod: pod, address: canonical(pod.Status.PodIPs[i].IP)}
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

func canonical(address string) string { return netutils.ParseIPSloppy(address).String() }

// targetPort returns zero if the Pod has no port of the name.
func targetPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for i, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if i >= len(pod.Spec.Containers) && !podapi.IsRestartableInitContainer(&container) {
			continue
		}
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

// triggerTime returns when the change happened that is about to be published, or zero if no object tells. That is
// the Service's creation at first, and later the earliest change of readiness among Pods that are news.
func triggerTime(service *corev1.Service, isFirst bool, found []backend, isNews func(backend) bool) (earliest time.Time) {
	if isFirst {
		return service.CreationTimestamp.Time
	}
	for _, e := range found {
		if ready := podapi.GetPodReadyCondition(e.pod.Status); ready != nil && isNews(e) && (earliest.IsZero() || ready.LastTransitionTime.Time.Before(earliest)) {
			earliest = ready.LastTransitionTime.Time
		}
	}
	return earliest
}

func stamp(object *metav1.ObjectMeta, trigger time.Time) {
	if delete(object.Annotations, corev1.EndpointsLastChangeTriggerTime); !trigger.IsZero() {
		metav1.SetMetaDataAnnotation(object, corev1.EndpointsLastChangeTriggerTime, trigger.UTC().Format(time.RFC3339))
	}
}
