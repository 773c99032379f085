package identity

import (
	"cmp"
	"crypto/subtle"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

var administrator = &user.DefaultInfo{Name: "admin", UID: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

// Authenticate puts the request's user into its context, or answers 401. See core.Options for adminToken.
func Authenticate(adminToken string, next http.Handler) http.Handler {
	wanted := []byte("Bearer " + cmp.Or(adminToken, "admin"))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		if isOpen := adminToken == "" && given == ""; !isOpen && subtle.ConstantTimeCompare([]byte(given), wanted) != 1 {
			responsewriters.ErrorNegotiated(apierrors.NewUnauthorized("Unauthorized"), scheme.Codecs, schema.GroupVersion{}, w, r)
			return
		}
		next.ServeHTTP(w, r.WithContext(request.WithUser(r.Context(), administrator)))
	})
}

// Authorize answers 403 to a request that its user may not make.
func Authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := request.UserFrom(r.Context())
		info, _ := request.RequestInfoFrom(r.Context())
		attributes := authorizer.AttributesRecord{
			User: who, Verb: info.Verb, Path: info.Path, ResourceRequest: info.IsResourceRequest,
			APIGroup: info.APIGroup, APIVersion: info.APIVersion, Resource: info.Resource, Subresource: info.Subresource,
			Namespace: info.Namespace, Name: info.Name,
		}
		if decision, reason, _ := Authorizer.Authorize(r.Context(), attributes); decision != authorizer.DecisionAllow {
			responsewriters.Forbidden(attributes, w, r, reason, scheme.Codecs)
			return
		}
		next.ServeHTTP(w, r)
	})
}
