// Package host owns what a cluster's host has chosen for it, which no request can change.
package host

import (
	"context"
	"errors"
	"net/http"
	"strings"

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

// HandlerOf returns the handler of an image, or nil. It tries the image as it is written, then without its digest, and then without its tag too.
func (s *Settings) HandlerOf(image string) http.Handler {
	tagged, _, _ := strings.Cut(image, "@")
	bare := tagged
	if colon := strings.LastIndex(tagged, ":"); colon > strings.LastIndex(tagged, "/") {
		bare = tagged[:colon]
	}
	for _, name := range []string{image, tagged, bare} {
		if handler := s.ImageHandlers[name]; handler != nil {
			return handler
		}
	}
	return nil
}
