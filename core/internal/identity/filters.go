package identity

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/websocket"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/scheme"
)

var (
	administrator = &user.DefaultInfo{Name: "admin", UID: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	anonymous     = &user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}
)

var (
	fromCertificate = group.NewAuthenticatedGroupAdder(authenticator.RequestFunc(authenticateCertificate))
	fromHeader      = group.NewAuthenticatedGroupAdder(bearertoken.New(authenticator.TokenFunc(authenticateToken)))
	fromSubprotocol = group.NewAuthenticatedGroupAdder(websocket.NewProtocolAuthenticator(authenticator.TokenFunc(authenticateToken)))
)

func authenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	wanted, isNamed := authenticator.AudiencesFrom(ctx)
	if !isNamed {
		wanted = Audiences(ctx)
	}
	who := staticUser(ctx, token)
	if who == nil {
		return verify(ctx, token, wanted)
	}
	if shared := Audiences(ctx).Intersect(wanted); len(shared) > 0 {
		return &authenticator.Response{User: who, Audiences: shared}, true, nil
	}
	return nil, false, nil
}

// staticUser returns the user to whom the host gave this token, or nil.
func staticUser(ctx context.Context, token string) user.Info {
	if subtle.ConstantTimeCompare([]byte(token), []byte(cmp.Or(host.Of(ctx).AdminToken, "admin"))) == 1 {
		return administrator
	}
	if file := host.Of(ctx).StaticTokens; file != nil {
		if response, isKnown, _ := file.AuthenticateToken(ctx, token); isKnown {
			return response.User
		}
	}
	return nil
}

// Reviewer returns the authenticator for a TokenReview that is made in ctx. Upstream's review hands it a
// request that has the audiences but not the cluster.
func Reviewer(ctx context.Context) authenticator.Request {
	return authenticator.RequestFunc(func(r *http.Request) (*authenticator.Response, bool, error) {
		audiences, _ := authenticator.AudiencesFrom(r.Context())
		response, isKnown, err := fromHeader.AuthenticateRequest(r.WithContext(authenticator.WithAudiences(ctx, audiences)))
		if err != nil {
			// The real server has tried the token as its own loopback token first, and reports that too.
			err = utilerrors.NewAggregate([]error{errors.New("invalid bearer token"), err})
		}
		return response, isKnown, err
	})
}

// Authenticate puts the user that a request acts as into its context. It answers 401 if the sender is unknown,
// and 403 if they may not impersonate whom they name.
func Authenticate(next http.Handler) http.Handler {
	impersonation := newImpersonation()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(r.Context())
		r.Header = r.Header.Clone() // Upstream's authenticators take the token out.
		trace, hasToken := explain.Of(r.Context()), r.Header.Get("Authorization") != ""
		who, err := senderOf(r, hasToken)
		if trace != nil {
			tellSender(trace, r, hasToken, who, err)
		}
		if sender := who; err == nil {
			if who, err = impersonation.resolve(r, sender); trace != nil && err == nil && who != sender {
				tellImpersonation(trace, sender, who)
			}
		}
		if err != nil {
			responsewriters.RespondWithError(w, r, err, scheme.Codecs)
			return
		}
		next.ServeHTTP(w, r.WithContext(request.WithUser(r.Context(), who)))
	})
}

func senderOf(r *http.Request, hasHeader bool) (user.Info, error) {
	isRefused := false
	for _, source := range []authenticator.Request{fromCertificate, fromHeader, fromSubprotocol} {
		response, isKnown, err := source.AuthenticateRequest(r)
		if isKnown {
			return response.User, nil
		}
		isRefused = isRefused || err != nil
	}
	switch settings := host.Of(r.Context()); {
	case isRefused:
	case settings.AdminToken == "" && !hasHeader:
		return administrator, nil
	case settings.Anonymous == host.AnonymousAlways, settings.Anonymous == host.AnonymousIfAllowed && permit(explain.Without(r.Context()), anonymous) == nil:
		return anonymous, nil
	}
	return nil, apierrors.NewUnauthorized("Unauthorized")
}

// AttributesOf returns what the request of ctx asks an authorizer for. It leaves out the request's selectors: RBAC
// reads none, but for the name that RequestInfo takes from one.
func AttributesOf(ctx context.Context, who user.Info) authorizer.AttributesRecord {
	info, _ := request.RequestInfoFrom(ctx)
	return authorizer.AttributesRecord{
		User: who, Verb: info.Verb, Path: info.Path, ResourceRequest: info.IsResourceRequest,
		APIGroup: info.APIGroup, APIVersion: info.APIVersion, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name,
	}
}

// require returns Forbidden unless the action is allowed.
func require(ctx context.Context, action authorizer.AttributesRecord) error {
	if decision, reason, _ := Told.Authorize(ctx, action); decision != authorizer.DecisionAllow {
		return responsewriters.ForbiddenStatusError(action, reason)
	}
	return nil
}

// permit returns Forbidden unless the user may make the request of ctx.
func permit(ctx context.Context, who user.Info) error {
	action := AttributesOf(ctx, who)
	if id, isExplanation := strings.CutPrefix(action.Path, ExplanationsPath); isExplanation && !strings.ContainsAny(id, "./") {
		return nil
	}
	err := require(ctx, action)
	// The control routes read and write any object, so a rule for their paths is not enough.
	if err == nil && strings.HasPrefix(action.Path, "/_kubepen/") &&
		require(explain.Without(ctx), authorizer.AttributesRecord{User: who, ResourceRequest: true, Verb: "*", APIGroup: "*", Resource: "*"}) != nil {
		return responsewriters.ForbiddenStatusError(action, "the control routes are for cluster administrators")
	}
	return err
}

// Authorize answers 403 to a request that its user may not make.
func Authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := request.UserFrom(r.Context())
		if err := permit(r.Context(), who); err != nil {
			responsewriters.RespondWithError(w, r, err, scheme.Codecs)
			return
		}
		next.ServeHTTP(w, r)
	})
}
