// Package host owns what a cluster's host has chosen for it, which no request can change.
package host

import (
	"context"
	"errors"
	"net/http"

	"github.com/kubepen/kubepen/core/internal/store"
)

// ErrNoWebhook is core.ErrNoWebhook.
var ErrNoWebhook = errors.New("no such webhook is registered")

// ErrCABundle starts the error for a caBundle that holds no certificate.
var ErrCABundle = errors.New("unable to load root certificates")

// WebhookCall is core.WebhookCall.
type WebhookCall struct {
	Request  *http.Request
	Service  string
	CABundle []byte
}

// Settings are shared by all of a cluster's requests, and by its forks, and must not be changed.
type Settings struct {
	Flags
	// AdminToken is core.Options.Token.
	AdminToken string
	// CallWebhook is nil if no webhook can be reached.
	CallWebhook func(WebhookCall) (*http.Response, error)
	// ImageHandlers is core.Options.ImageHandlers.
	ImageHandlers map[string]http.Handler
}

// Of returns the settings of ctx's cluster, which are zero if its store was given none.
func Of(ctx context.Context) *Settings {
	if settings, ok := store.Of(ctx).Host().(*Settings); ok {
		return settings
	}
	return &Settings{}
}
