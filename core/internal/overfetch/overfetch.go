// Package overfetch lets a client that has only Fetch send what any HTTP client can: every header, and an upgrade.
// It gives no rights. The request that comes out of it is authenticated and authorized as any other.
package overfetch

import (
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/control"
)

// headersHeader holds, as a URL's query does, the headers that Fetch would drop, join or spoil.
const headersHeader = "Kubepen-Headers"

// Wrap gives next each request as its client meant it.
func Wrap(next http.Handler) http.Handler {
	open := &tunnels{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if carried := r.Header.Get(headersHeader); carried != "" {
			headers, err := url.ParseQuery(carried)
			if err != nil {
				control.Answer(w, nil, apierrors.NewBadRequest("the header "+headersHeader+" cannot be read: "+err.Error()))
				return
			}
			r = r.Clone(r.Context())
			r.Header.Del(headersHeader)
			for name, values := range headers {
				r.Header[http.CanonicalHeaderKey(name)] = values
			}
		}
		switch id := r.Header.Get(tunnelHeader); id {
		case "":
			next.ServeHTTP(w, r)
		case "open":
			open.serve(w, r, next)
		default:
			open.receive(w, r, id)
		}
	})
}
