// Package core is a Kubernetes API server that is an [http.Handler] and needs no file or socket.
package core

import (
	"cmp"
	"context"
	"net/http"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/controllers"
	"github.com/kubepen/kubepen/core/internal/discovery"
	"github.com/kubepen/kubepen/core/internal/faults"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/manifests"
	"github.com/kubepen/kubepen/core/internal/openapi"
	"github.com/kubepen/kubepen/core/internal/requestlog"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/samples"
	"github.com/kubepen/kubepen/core/internal/snapshot"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Cluster is one Kubernetes API with its own objects. It is safe for concurrent use.
type Cluster struct {
	options     Options
	store       *store.Store
	controllers *controllers.Manager
	handler     http.Handler
}

// resources answers for the API's resources in whichever cluster the request is bound to.
var resources = api.Transact(resource.BodyLimit, http.HandlerFunc(api.Route))

// inside is the way in for the cluster's own requests.
var inside = api.Prepare(resources)

// New starts a cluster: the one in the journal if there is one, or else a new one.
// It fails, and leaves the journal as it is, if the journal cannot be read or comes from a newer release.
func New(options Options) (*Cluster, error) {
	mode := string(cmp.Or(options.Controllers, ModeLifecycle))
	if err := controllers.CheckMode(mode); err != nil {
		return nil, err
	}
	ctx := context.Background()
	state, err := store.Open(ctx, store.Config{Journal: options.Journal, Clock: options.Clock, Seed: options.Seed, ObjectLimit: options.ObjectLimit})
	if err != nil {
		return nil, err
	}
	if state.View().Revision == 0 {
		err := state.Write(bind(ctx, state), func(ctx context.Context) error {
			store.TxOf(ctx).SetSetting(controllers.ModeSetting, mode)
			return bootstrap.Install(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	return start(options, state), nil
}

func bind(ctx context.Context, state *store.Store) context.Context {
	return loopback.Bind(state.Bind(ctx), inside)
}

func start(options Options, state *store.Store) *Cluster {
	manager := controllers.Start(bind(context.Background(), state), options.ObjectLimit)

	injector, requests := &faults.Injector{}, requestlog.New(state.Clock.Now)

	others := http.NewServeMux()
	discovery.AddServerRoutes(others)
	openapi.AddRoutes(others, options.Assets)
	others.HandleFunc("/_kubepen/", control.NotFound)
	others.Handle("/_kubepen/manifests", manifests.Handler)
	others.Handle("/_kubepen/snapshot", snapshot.Handler)
	others.Handle("/_kubepen/reset", snapshot.Reset)
	others.HandleFunc("/_kubepen/clock", control.Clock)
	others.HandleFunc("/_kubepen/controllers", manager.ServeMode)
	others.Handle("/_kubepen/faults", injector)
	others.Handle("/_kubepen/requests", requests)
	others.HandleFunc("/_kubepen/samples", samples.Serve)
	others.HandleFunc("/_kubepen/settled", manager.ServeSettled)

	route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if api.IsAPIPath(r.URL.Path) {
			resources.ServeHTTP(w, r)
		} else {
			others.ServeHTTP(w, r)
		}
	})
	// The request log is the first to decode a body, so the limits come before it.
	measured := limits.Guard(resource.BodyLimit, api.Fail, requests.Wrap(identity.Authorize(injector.Wrap(route))))
	handler := api.Guard(api.Prepare(identity.Authenticate(options.Token, measured)))
	return &Cluster{options, state, manager, handler}
}

// ServeHTTP answers as kube-apiserver would. A watch needs w to be an [http.Flusher], and ends with r's context.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.handler.ServeHTTP(w, r.WithContext(bind(r.Context(), c.store)))
}

// Fork returns an independent cluster in memory that starts with this one's objects, clock, seed, mode and token.
func (c *Cluster) Fork() *Cluster {
	return start(c.options, c.store.Fork())
}

// Close stops the cluster's controllers, and ends its watches once they have sent what was written.
func (c *Cluster) Close() {
	c.controllers.Stop()
	c.store.Close()
}
