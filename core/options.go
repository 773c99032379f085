package core

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/kubepen/kubepen/core/internal/host"
)

// Options is what a host supplies to a cluster. The zero value is an open cluster in memory.
type Options struct {
	// Journal keeps the cluster's objects beyond the life of the process. Nil keeps them in memory only.
	Journal Journal

	// Assets loads a file that the site build wrote, such as "openapi/v3/api/v1.json". Only the
	// WebAssembly build calls it: a native build makes the same content from the Kubernetes modules.
	Assets func(ctx context.Context, name string) ([]byte, error)

	// Clock tells the time that is stamped on objects. Nil is the wall clock.
	Clock func() time.Time

	// Seed makes uids, generated names, addresses and ports repeat from run to run. Nil makes them random.
	Seed *uint64

	// Controllers is the mode of a cluster whose journal names none. The default is ModeLifecycle.
	Controllers Mode

	// Token is the administrator's bearer token, and a request with no credentials then gets 401 unless RBAC
	// allows it to system:anonymous. When it is empty, a request with no Authorization header or with the token
	// "admin" is the administrator's.
	Token string

	// ObjectLimit is the most objects that the cluster holds. The default is 100,000.
	ObjectLimit int

	// CallWebhook sends a review to an admission or conversion webhook, and must return once the request's context
	// has ended. It may use the cluster's API. If it is nil, no webhook is registered.
	CallWebhook func(WebhookCall) (*http.Response, error)

	// ImageHandlers answer portforward and proxy for the running containers of an image. A name with no tag stands for
	// every tag. A container listens on the TCP ports that it declares, or on all if it declares none.
	ImageHandlers map[string]http.Handler

	// Flags is for the hosts in this module, which alone can make one. Its fields may change in any release.
	Flags *host.Flags
}

// WebhookCall is one review for a webhook.
type WebhookCall struct {
	// Request is addressed as kube-apiserver would address it.
	Request *http.Request
	// Service is "NAMESPACE/SERVICE", or empty for a webhook that is given by its url.
	Service string
	// CABundle holds the PEM certificates that the webhook's configuration trusts.
	CABundle []byte
}

// ErrNoWebhook is CallWebhook's answer for a webhook that nobody has registered. An admission webhook is then skipped
// with a warning, and a conversion fails.
var ErrNoWebhook = host.ErrNoWebhook

func (o Options) settings() *host.Settings {
	settings := &host.Settings{AdminToken: o.Token, ImageHandlers: maps.Clone(o.ImageHandlers)}
	if o.Flags != nil {
		settings.Flags = *o.Flags
	}
	if o.CallWebhook != nil {
		settings.CallWebhook = func(call host.WebhookCall) (*http.Response, error) { return o.CallWebhook(WebhookCall(call)) }
	}
	return settings
}

// Mode says which controllers run in a cluster.
type Mode string

const (
	// ModeNone runs no controller: the cluster answers as a bare kube-apiserver does.
	ModeNone Mode = "none"
	// ModeLifecycle runs garbage collection and namespace deletion.
	ModeLifecycle Mode = "lifecycle"
	// ModeAll adds a simulated node and the workload controllers.
	ModeAll Mode = "all"
	// ModeCloud adds what a managed cluster has: default classes, addresses for load balancers, metrics and autoscaling.
	ModeCloud Mode = "cloud"
)

// Journal is durable storage for one cluster: a map whose keys and values the cluster chooses.
// The cluster makes one call at a time.
//
// A journal that keeps room in reserve may also have a method CommitRemoval, with Commit's signature. It is called for
// a write that changes no object, and for one that deletes objects if Commit has refused it, so that a user can recover
// from full storage.
//
// A journal that is slow to read may also have a method LoadHistory, with Load's signature. It returns the records whose
// keys start with "history/", when the history is first asked for, and Load can then leave those out.
type Journal interface {
	// Load returns every record. It is called once, by New.
	Load(ctx context.Context) (map[string][]byte, error)

	// Commit stores all of the records or none of them. A nil value deletes its key. A write is answered
	// and shown to watchers only after Commit returns nil; an error fails the write and changes nothing.
	Commit(ctx context.Context, records map[string][]byte) error
}
