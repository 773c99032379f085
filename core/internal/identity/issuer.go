package identity

import (
	"cmp"
	"context"
	"crypto"
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/scheme"
)

const (
	defaultIssuer = "https://kubernetes.default.svc"
	keysPath      = "/openid/v1/jwks"
)

// issuers returns those whose tokens are accepted. The first is the cluster's own.
func issuers(ctx context.Context) []string {
	if named := host.Of(ctx).Accounts.Issuers; len(named) > 0 {
		return named
	}
	return []string{defaultIssuer}
}

// Audiences returns whom a token must be meant for, to be taken by the API itself.
func Audiences(ctx context.Context) authenticator.Audiences {
	if named := host.Of(ctx).Accounts.Audiences; len(named) > 0 {
		return named
	}
	return issuers(ctx)
}

// AddIssuerRoutes adds the OpenID documents with which others can check a service account's token.
func AddIssuerRoutes(mux *http.ServeMux) {
	configuration := serveIssuer("application/json", func(r *http.Request, keys []jwk) any {
		algorithms := sets.New[string]()
		for _, key := range keys {
			algorithms.Insert(key.Algorithm)
		}
		// Only a request that came over TLS shows an https address at which the cluster can be reached.
		address := defaultIssuer
		if r.TLS != nil {
			address = "https://" + r.Host
		}
		return map[string]any{
			"issuer":                                issuers(r.Context())[0],
			"jwks_uri":                              cmp.Or(host.Of(r.Context()).Accounts.KeysURL, address+keysPath),
			"response_types_supported":              []string{"id_token"},
			"subject_types_supported":               []string{"public"},
			"id_token_signing_alg_values_supported": sets.List(algorithms),
		}
	})
	keySet := serveIssuer("application/jwk-set+json", func(_ *http.Request, keys []jwk) any { return map[string]any{"keys": keys} })
	for _, end := range []string{"", "/{$}"} {
		mux.Handle("GET /.well-known/openid-configuration"+end, configuration)
		mux.Handle("GET "+keysPath+end, keySet)
	}
}

func serveIssuer(contentType string, document func(*http.Request, []jwk) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if issuer := issuers(r.Context())[0]; !strings.HasPrefix(issuer, "https://") || strings.ContainsAny(issuer, "?#") {
			http.NotFound(w, r) // OpenID has no such issuer, and the real server then leaves discovery out.
			return
		}
		keys, err := publishedKeys(r.Context())
		if err != nil {
			responsewriters.RespondWithError(w, r, err, scheme.Codecs)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", "public, max-age=3600")
		_ = json.NewEncoder(w).Encode(document(r, keys)) // A client that has left cannot be told.
	}
}

func publishedKeys(ctx context.Context) (keys []jwk, err error) {
	public := host.Of(ctx).Accounts.PublicKeys
	if len(public) == 0 {
		private, err := signingKey(ctx)
		if err != nil {
			return nil, err
		}
		public = []crypto.PublicKey{private.Public()}
	}
	for _, key := range public {
		keys = append(keys, describe(key))
	}
	return keys, nil
}
