package streams

// The engine has no room for SPDY, an HTTP server or an HTTP client, so this file stands for the files that need them.

import (
	"cmp"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/registry/rest"
)

func serveSPDY(w http.ResponseWriter, _ *http.Request, _ session) {
	refuse(w, http.StatusBadRequest, "Kubepen's WebAssembly engine has no SPDY: use a WebSocket, or a cluster of `kubepen api`")
}

// PortForward is refused.
func PortForward(_ *corev1.Pod, _ []int32, responder rest.Responder) http.Handler {
	return upgraded(responder, func(http.ResponseWriter, *http.Request) {
		responder.Error(apierrors.NewBadRequest("Kubepen's WebAssembly engine forwards no ports: use the Pod's proxy, or a cluster of `kubepen api`"))
	})
}

// relay calls the handler itself, with the Pod's address in the request's URL.
func (t Target) relay(w http.ResponseWriter, r *http.Request, path string, responder rest.Responder) {
	if path == "" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		w.Header().Set("Location", strings.TrimSuffix(r.URL.Path+"/?"+r.URL.RawQuery, "?"))
		w.WriteHeader(http.StatusMovedPermanently)
		return
	}
	handler, err := listenerOf(r.Context(), t.pod, t.ip, t.port)
	if err != nil {
		responder.Error(unreachable(err))
		return
	}
	r.Header.Set("X-Forwarded-Uri", r.URL.EscapedPath())
	prefix := strings.TrimSuffix(r.URL.Path, path)
	r.URL.Scheme, r.URL.Host, r.URL.Path, r.URL.RawPath = "http", addressOf(t.ip, t.port), cmp.Or(path, "/"), ""
	handler.ServeHTTP(redirected{w, prefix}, r)
}

// redirected leads a redirect to one of the Pod's own paths through the proxy again.
type redirected struct {
	http.ResponseWriter
	prefix string
}

func (w redirected) WriteHeader(code int) {
	if to := w.Header().Get("Location"); strings.HasPrefix(to, "/") && !strings.HasPrefix(to, "//") && !strings.HasPrefix(to, w.prefix) {
		w.Header().Set("Location", w.prefix+to)
	}
	w.ResponseWriter.WriteHeader(code)
}
