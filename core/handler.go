package core

import (
	"net/http"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/controllers"
	"github.com/kubepen/kubepen/core/internal/discovery"
	"github.com/kubepen/kubepen/core/internal/explanations"
	"github.com/kubepen/kubepen/core/internal/faults"
	"github.com/kubepen/kubepen/core/internal/history"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/importexport"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/metrics"
	"github.com/kubepen/kubepen/core/internal/openapi"
	"github.com/kubepen/kubepen/core/internal/overfetch"
	"github.com/kubepen/kubepen/core/internal/requestlog"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/samples"
	"github.com/kubepen/kubepen/core/internal/snapshot"
	"github.com/kubepen/kubepen/core/internal/store"
)

// newHandler returns the stages that a client's request passes through, and the routes at their end.
func newHandler(options Options, state *store.Store, manager *controllers.Manager) http.Handler {
	injector, requests, counts := &faults.Injector{}, requestlog.New(state.Clock.Now), &metrics.Requests{}
	keeper := &explanations.Keeper{}

	others := http.NewServeMux()
	discovery.AddServerRoutes(others)
	openapi.AddRoutes(others, options.Assets)
	identity.AddIssuerRoutes(others)
	keeper.AddRoutes(others)
	others.Handle("GET /metrics", counts)
	others.HandleFunc("/_kubepen/", control.NotFound)
	others.Handle("/_kubepen/manifests", importexport.Handler)
	others.Handle("/_kubepen/snapshot", snapshot.Handler)
	others.Handle("/_kubepen/reset", snapshot.Reset)
	history.AddRoutes(others)
	others.Handle("/_kubepen/clock", api.Transact(control.BodyLimit, http.HandlerFunc(control.Clock)))
	others.HandleFunc("/_kubepen/controllers", manager.ServeMode)
	others.Handle("/_kubepen/faults", injector)
	others.HandleFunc("/_kubepen/logs", containers.ServeAppend)
	others.Handle("/_kubepen/requests", requests)
	others.HandleFunc("/_kubepen/samples", samples.Serve)
	others.HandleFunc("/_kubepen/settled", manager.ServeSettled)

	route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if api.IsAPIPath(r.URL.Path) {
			api.Resources.ServeHTTP(w, r)
		} else {
			others.ServeHTTP(w, r)
		}
	})
	// The request log is the first to decode a body, so the limits come before it.
	measured := limits.CheckBodies(resource.BodyLimit, api.Fail, requests.Wrap(identity.Authorize(counts.Wrap(injector.Wrap(history.Attribute(route))))))
	return overfetch.Wrap(api.SetHeadersAndRecover(api.Prepare(keeper.Wrap(identity.Authenticate(measured)))))
}
