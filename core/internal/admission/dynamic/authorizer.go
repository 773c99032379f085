package dynamic

import (
	"context"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kubepen/kubepen/core/internal/identity"
)

// Authorizer returns what the CEL variable of that name asks. CEL passes an empty context, which names no cluster.
func Authorizer(request context.Context) authorizer.UnconditionalAuthorizer {
	return authorizer.AuthorizerFunc(func(_ context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
		return identity.Authorizer.Authorize(request, attributes)
	})
}
