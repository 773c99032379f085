package api

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/handlers"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/resource"
)

// tracedScope returns the endpoint's scope, with parts that do the same and tell a trace of it.
func tracedScope(t *explain.Trace, r *http.Request, endpoint *resource.Endpoint, verb string) (_ *handlers.RequestScope, err error) {
	scope := *endpoint.Scope
	if endpoint.NewFieldManager == nil || verb != "create" && verb != "update" && verb != "patch" {
		t.Serves(&scope, nil, nil)
		return &scope, nil
	}
	held, body, err := limits.Hold(r, resource.BodyLimit)
	if err != nil {
		return nil, err
	}
	r.Body = held.Body
	input := explain.Body()
	if verb == "patch" {
		empty, err := scope.Creater.New(scope.Kind)
		if err != nil {
			return nil, err
		}
		empty.GetObjectKind().SetGroupVersionKind(scope.Kind)
		patchType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
		input = explain.PatchOf(types.PatchType(patchType), body, empty, endpoint.Types)
	}
	t.Serves(&scope, input, body)
	scope.Defaulter, scope.Authorizer = t.Defaulter(scope.Defaulter), identity.Told
	scope.Serializer = t.Serializer(scope.Serializer, scope.Defaulter)
	scope.FieldManager, err = endpoint.NewFieldManager(scope.Defaulter)
	return &scope, err
}
