package streams

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	pods           = corev1.Resource("pods")
	services       = corev1.Resource("services")
	endpointSlices = discoveryv1.Resource("endpointslices")
)

// Target is a port of a Pod.
type Target struct {
	pod  *corev1.Pod
	ip   string
	port int32
}

// PodTarget finds the port that "SCHEME:NAME:PORT" means. Without one it is the first that the Pod declares.
func PodTarget(pod *corev1.Pod, scheme, port string) (Target, error) {
	if ip, err := netip.ParseAddr(pod.Status.PodIP); err != nil || !ip.IsGlobalUnicast() {
		return Target{}, apierrors.NewBadRequest("address not allowed")
	}
	for _, container := range pod.Spec.Containers {
		if port == "" && len(container.Ports) > 0 {
			port = strconv.Itoa(int(container.Ports[0].ContainerPort))
		}
	}
	if scheme == "https" {
		port = cmp.Or(port, "443")
	}
	number, err := strconv.ParseUint(cmp.Or(port, "80"), 10, 16)
	if err != nil {
		return Target{}, unreachable(fmt.Errorf("dial tcp: address %s: invalid port", port))
	}
	return Target{pod, pod.Status.PodIP, int32(number)}, nil
}

// ServiceTarget finds a ready Pod behind a Service's port, which is given by its name or number.
// It takes the first, where the real server draws lots, so that a seeded cluster repeats its answers.
func ServiceTarget(ctx context.Context, namespace, name, port string) (Target, error) {
	view := store.ViewOf(ctx)
	if number, err := strconv.ParseInt(port, 10, 64); err == nil {
		service := store.Get[*corev1.Service](view, services, namespace, name)
		if service == nil {
			return Target{}, apierrors.NewNotFound(services, name)
		}
		i := slices.IndexFunc(service.Spec.Ports, func(offered corev1.ServicePort) bool { return int64(offered.Port) == number })
		if i < 0 {
			return Target{}, apierrors.NewServiceUnavailable(fmt.Sprintf("no service port %d found for service %q", number, name))
		}
		port = service.Spec.Ports[i].Name
	}
	for slice := range store.List[*discoveryv1.EndpointSlice](view, endpointSlices, namespace) {
		i := slices.IndexFunc(slice.Ports, func(offered discoveryv1.EndpointPort) bool {
			return offered.Name != nil && *offered.Name == port && offered.Port != nil
		})
		if slice.Labels[discoveryv1.LabelServiceName] != name || i < 0 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if !ptr.Deref(endpoint.Conditions.Ready, true) || endpoint.TargetRef == nil || endpoint.TargetRef.Namespace != namespace || len(endpoint.Addresses) == 0 {
				continue
			}
			pod := store.Get[*corev1.Pod](view, pods, namespace, endpoint.TargetRef.Name)
			if pod != nil && slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: endpoint.Addresses[0]}) {
				return Target{pod, endpoint.Addresses[0], *slice.Ports[i].Port}, nil
			}
		}
	}
	return Target{}, apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q", name))
}

// Proxy passes a request on to a path of the target, without the credentials that were meant for the API.
func (t Target) Proxy(path string, responder rest.Responder) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := limits.Held(r); len(body) > resource.BodyLimit {
			responder.Error(apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", resource.BodyLimit)))
			return
		}
		r = r.Clone(r.Context())
		for name := range r.Header {
			if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
				delete(r.Header, name)
			}
		}
		serveUntilClosed(w, r, func(w http.ResponseWriter, r *http.Request) { t.relay(w, r, path, responder) })
	})
}

func unreachable(cause error) error {
	return apierrors.NewServiceUnavailable("error trying to reach service: " + cause.Error())
}
