package apiserverflags

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/native/endpoint"
)

var webhooks endpoint.Webhooks

// callWebhook finds a webhook's Service among the cluster's, as the real server does. With no nodes, only an
// ExternalName leads anywhere. A cluster IP is not dialled, since on this machine's network it is somebody else's.
func callWebhook(call core.WebhookCall) (*http.Response, error) {
	if call.Service == "" {
		return webhooks.Call(call, nil)
	}
	namespace, name, _ := strings.Cut(call.Service, "/")
	entry := store.Of(call.Request.Context()).View().Get(store.Key{Resource: corev1.Resource("services"), Namespace: namespace, Name: name})
	if entry == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("service"), name)
	}
	spec, port := entry.Object.(*corev1.Service).Spec, call.Request.URL.Port()
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return webhooks.Call(call, &url.URL{Scheme: "https", Host: net.JoinHostPort(spec.ExternalName, port)})
	case spec.ClusterIP == corev1.ClusterIPNone:
		return nil, errors.New(`cannot route to service with ClusterIP "None"`)
	case !slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port }):
		return nil, fmt.Errorf("no service port %s found for service %q", port, name)
	}
	return nil, fmt.Errorf("dial tcp %s: connect: connection refused", net.JoinHostPort(spec.ClusterIP, port))
}
