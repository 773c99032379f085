package streams

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/host"
)

// listenerOf returns the handler that listens on a port of a Pod, or the error of a closed port. A running container
// whose image has a handler listens on the TCP ports that it declares, and on all if it declares none.
func listenerOf(ctx context.Context, pod *corev1.Pod, ip string, port int32) (http.Handler, error) {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses)
	var onAll http.Handler
	for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		handler := host.Of(ctx).HandlerOf(container.Image)
		if status, _ := podutil.GetContainerStatus(statuses, container.Name); handler == nil || status.State.Running == nil {
			continue
		}
		if slices.ContainsFunc(container.Ports, func(declared corev1.ContainerPort) bool {
			return declared.ContainerPort == port && declared.Protocol == corev1.ProtocolTCP
		}) {
			return handler, nil
		}
		if len(container.Ports) == 0 && onAll == nil {
			onAll = handler
		}
	}
	if onAll == nil {
		return nil, fmt.Errorf("dial tcp %s: connect: connection refused (containers are simulated, and no image's handler listens on this port)", addressOf(ip, port))
	}
	return onAll, nil
}

func addressOf(ip string, port int32) string {
	if strings.Contains(ip, ":") {
		ip = "[" + ip + "]"
	}
	return fmt.Sprintf("%s:%d", ip, port)
}
