//go:build !js

package identity

import (
	"crypto/x509"
	"net/http"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"

	"github.com/kubepen/kubepen/core/internal/authority"
	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

// authenticateCertificate checks what the cluster signed on the cluster's clock, and what its host's
// authorities signed on the wall clock, so that moving the clock locks no test out.
func authenticateCertificate(r *http.Request) (*authenticator.Response, bool, error) {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return nil, false, nil
	}
	ctx, options := r.Context(), x509request.DefaultVerifyOptions()
	if options.Roots = host.Of(ctx).ClientCAs; options.Roots != nil {
		if response, isKnown, err := x509request.New(options, x509request.CommonNameUserConversion).AuthenticateRequest(r); err == nil {
			return response, isKnown, nil
		}
	}
	// Go takes no pool to mean the system's authorities, and an empty one to mean none.
	options.Roots, options.CurrentTime = x509.NewCertPool(), store.Now(ctx)
	if own, err := authority.Parse([]byte(store.ViewOf(ctx).Setting(authoritySetting))); err == nil {
		options.Roots.AddCert(own.Certificate)
	}
	return x509request.New(options, x509request.CommonNameUserConversion).AuthenticateRequest(r)
}
