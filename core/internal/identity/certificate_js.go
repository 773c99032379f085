package identity

import (
	"net/http"

	"k8s.io/apiserver/pkg/authentication/authenticator"
)

// authenticateCertificate finds none, since no request reaches the engine over TLS.
func authenticateCertificate(*http.Request) (*authenticator.Response, bool, error) {
	return nil, false, nil
}
