// Package core is a Kubernetes API server that is an [http.Handler] and needs no file or socket.
package core

import (
	"cmp"
	"context"
	"net/http"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/controllers"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Cluster is one Kubernetes API with its own objects. It is safe for concurrent use.
type Cluster struct {
	options     Options
	store       *store.Store
	controllers *controllers.Manager
	handler     http.Handler
}

// New starts a cluster: the one in the journal if there is one, or else a new one.
// It fails, and leaves the journal as it is, if the journal cannot be read or comes from a newer release.
func New(options Options) (*Cluster, error) {
	mode := string(cmp.Or(options.Controllers, ModeLifecycle))
	if err := modes.Check(mode); err != nil {
		return nil, err
	}
	ctx := context.Background()
	state, err := store.Open(ctx, store.Config{
		Journal: options.Journal, Clock: options.Clock, Seed: options.Seed, ObjectLimit: options.ObjectLimit, Host: options.settings(),
	})
	if err != nil {
		return nil, err
	}
	if state.View().Revision == 0 {
		err := state.Write(state.Bind(ctx), func(ctx context.Context) error {
			store.TxOf(ctx).SetSetting(modes.Setting, mode)
			return bootstrap.Install(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	if err := bootstrap.Upgrade(state.Bind(ctx)); err != nil {
		return nil, err
	}
	return start(options, state), nil
}

func start(options Options, state *store.Store) *Cluster {
	manager := controllers.Start(state.Bind(context.Background()), options.ObjectLimit)
	return &Cluster{options, state, manager, newHandler(options, state, manager)}
}

// ServeHTTP answers as kube-apiserver would. A watch needs w to be an [http.Flusher], and ends with r's context.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.handler.ServeHTTP(w, r.WithContext(c.controllers.Containers.Bind(c.store.Bind(r.Context()))))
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
