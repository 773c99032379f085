package discovery

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// AddServerRoutes adds /version, the health checks, and the index of paths at the root.
func AddServerRoutes(mux *http.ServeMux) {
	version := func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, scheme.Version, w)
	}
	mux.HandleFunc("GET /version", version)
	mux.HandleFunc("GET /version/{$}", version)
	mux.HandleFunc("/{$}", serveIndex)

	// The store is in the process, so a cluster that answers at all has its "etcd".
	checks := []healthz.HealthChecker{healthz.PingHealthz, healthz.NamedCheck("etcd", func(*http.Request) error { return nil })}
	healthz.InstallHandler(mux, checks...)
	healthz.InstallLivezHandler(mux, checks...)
	healthz.InstallReadyzHandler(mux, checks...)
}

func serveIndex(w http.ResponseWriter, r *http.Request) {
	paths := []string{
		"/.well-known/openid-configuration", "/api", "/api/v1", "/apis", "/healthz", "/livez", "/metrics",
		"/openapi/v2", "/openapi/v3", "/openid/v1/jwks", "/readyz", "/version",
	}
	for _, group := range catalog.Groups(store.ViewOf(r.Context()))[1:] {
		paths = append(paths, "/apis/"+group.Name)
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.String())
		}
	}
	slices.Sort(paths)
	responsewriters.WriteRawJSON(http.StatusOK, metav1.RootPaths{Paths: paths}, w)
}
