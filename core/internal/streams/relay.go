//go:build !js

package streams

import (
	"context"
	"net"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/util/proxy"
	"k8s.io/apiserver/pkg/registry/rest"
)

// relay is the real server's proxy, on a connection in memory. A handler has no certificate, so https reaches it too.
func (t Target) relay(w http.ResponseWriter, r *http.Request, path string, responder rest.Responder) {
	transport := &http.Transport{DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		handler, err := listenerOf(r.Context(), t.pod, t.ip, t.port)
		if err != nil {
			return nil, err
		}
		return dial(r.Context(), handler, t.ip, t.port), nil
	}}
	location := &url.URL{Scheme: "http", Host: addressOf(t.ip, t.port), Path: path}
	proxy.NewUpgradeAwareHandler(location, transport, true, false, proxy.NewErrorResponder(responder)).ServeHTTP(w, r)
}
