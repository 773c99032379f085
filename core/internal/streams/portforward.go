//go:build !js

package streams

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"

	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/kubepen/kubepen/core/internal/store"
)

// PortForward carries connections to a Pod's ports. Only a WebSocket with channels names them beforehand.
func PortForward(pod *corev1.Pod, ports []int32, responder rest.Responder) http.Handler {
	serve := func(w http.ResponseWriter, r *http.Request) {
		portforward.ServePortForward(w, r, forwarder{r.Context(), pod}, pod.Name, string(pod.UID), &portforward.V4Options{Ports: ports},
			idleTimeout, remotecommand.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
	}
	return upgraded(responder, func(w http.ResponseWriter, r *http.Request) {
		isTunnel := wsstream.IsWebSocketRequestWithTunnelingProtocol(r)
		hasChannels := wsstream.IsWebSocketRequest(r) && !isTunnel
		bad := slices.IndexFunc(ports, func(port int32) bool { return port < 1 || port > math.MaxUint16 })
		switch {
		case hasChannels && len(ports) == 0:
			refuse(w, http.StatusBadRequest, `query parameter "port" is required`)
		case hasChannels && bad >= 0:
			refuse(w, http.StatusBadRequest, fmt.Sprintf(`port "%d" must be > 0 and < 65536`, ports[bad]))
		case !hasSandbox(pod):
			refuse(w, http.StatusInternalServerError, sandboxGone(pod).Error())
		case isTunnel:
			tunnel(w, r, serve)
		default:
			serve(w, r)
		}
	})
}

func hasSandbox(pod *corev1.Pod) bool { return pod.Status.PodIP != "" && !podutil.IsPodTerminal(pod) }

func sandboxGone(pod *corev1.Pod) error {
	return fmt.Errorf(`pod not found ("%s_%s")`, pod.Name, pod.Namespace)
}

// forwarder keeps the request's context, which upstream does not pass on.
type forwarder struct {
	ctx context.Context
	pod *corev1.Pod
}

func (f forwarder) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	// A write waits until the client has been told that its stream stands. A refusal that came first would be lost.
	if _, err := stream.Write(nil); err != nil {
		return err
	}
	pod := store.Get[*corev1.Pod](store.ViewOf(f.ctx), pods, f.pod.Namespace, f.pod.Name)
	if pod == nil || pod.UID != f.pod.UID || !hasSandbox(pod) {
		return sandboxGone(f.pod)
	}
	handler, err := listenerOf(f.ctx, pod, "127.0.0.1", port)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	conn := dial(ctx, handler, pod.Status.PodIP, port)
	// Either end may hang up, and neither is an error of the forwarding.
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, stream) // What nobody takes would hold up the other streams.
	}()
	_, _ = io.Copy(stream, conn)
	return nil
}

// tunnel serves SPDY inside a WebSocket's binary messages. Upstream's handler for this needs a second server to dial.
func tunnel(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
	websocket.Server{
		Handshake: func(config *websocket.Config, _ *http.Request) error {
			if !slices.Contains(config.Protocol, portforward.WebsocketsSPDYTunnelingPortForwardV1) {
				return websocket.ErrBadWebSocketProtocol
			}
			config.Protocol = []string{portforward.WebsocketsSPDYTunnelingPortForwardV1}
			return nil
		},
		Handler: func(conn *websocket.Conn) {
			conn.PayloadType = websocket.BinaryFrame
			inner := r.WithContext(r.Context())
			inner.Header = http.Header{}
			inner.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
			inner.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
			inner.Header.Set(httpstream.HeaderProtocolVersion, portforward.ProtocolV1Name)
			serve(tunnelled{conn}, inner)
		},
	}.ServeHTTP(w, r)
}

// tunnelled drops the answer to SPDY's upgrade, for which the WebSocket's stands.
type tunnelled struct{ conn net.Conn }

func (tunnelled) Header() http.Header            { return http.Header{} }
func (tunnelled) WriteHeader(int)                {}
func (tunnelled) Write(data []byte) (int, error) { return len(data), nil }

func (t tunnelled) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return quietConn{t.conn}, bufio.NewReadWriter(bufio.NewReader(t.conn), bufio.NewWriter(t.conn)), nil
}
