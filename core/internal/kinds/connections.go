package kinds

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var (
	streamVerbs = []string{"create", "get"}
	proxyVerbs  = []string{"create", "delete", "get", "patch", "update"}
)

// connection is a subresource that reaches into a container or a node on a real cluster. Here it is authorized
// and admitted as it is there, and then says why it cannot be used.
type connection struct {
	*resource.Resource
	parent *verbs.Storage
}

func (k *kind) addConnection(name, optionsKind string, verbs []string) {
	c := connection{k.AddChild(name, k.GroupVersion().WithKind(optionsKind), verbs), k.storage}
	c.Open = sync.OnceValues(func() (*resource.Endpoint, error) {
		return &resource.Endpoint{Storage: c, Scope: c.BaseScope(c)}, nil
	})
}

func (c connection) isProxy() bool { return c.Subresource == "proxy" }

func (c connection) New() runtime.Object {
	return mustNew(api.SchemeGroupVersion.WithKind(c.Kind.Kind))
}

func (connection) Destroy() {}

// ConnectMethods is for upstream's router. Ours goes by the resource's verbs.
func (connection) ConnectMethods() []string { return nil }

func (c connection) NewConnectOptions() (runtime.Object, bool, string) {
	return c.New(), c.isProxy(), "path"
}

func (c connection) Connect(ctx context.Context, name string, _ runtime.Object, _ rest.Responder) (http.Handler, error) {
	if c.isProxy() {
		_, bare, _, isValid := utilnet.SplitSchemeNamePort(name)
		if !isValid {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("invalid %s request %q", strings.TrimSuffix(c.parent.Resource.Resource, "s"), name))
		}
		name = bare
	} else if err := c.authorizeStream(ctx, name); err != nil {
		return nil, err
	}
	if _, err := c.parent.Find(ctx, name); err != nil {
		return nil, err
	}
	return nil, apierrors.NewBadRequest(fmt.Sprintf("%s/%s needs a real container or node, and Kubepen runs none", c.parent.Resource.Resource, c.Subresource))
}

// authorizeStream asks for the right to create, also when the stream is opened with a GET, as a WebSocket is.
func (c connection) authorizeStream(ctx context.Context, name string) error {
	who, _ := request.UserFrom(ctx)
	asked := identity.AttributesOf(ctx, who)
	if asked.Verb == "create" {
		return nil
	}
	asked.Verb = "create"
	decision, reason, err := identity.Authorizer.Authorize(ctx, asked)
	if err == nil && decision != authorizer.DecisionAllow {
		err = apierrors.NewForbidden(c.GroupResource(), name, errors.New(reason))
	}
	return err
}
