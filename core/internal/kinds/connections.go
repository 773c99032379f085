package kinds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/streams"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var (
	streamVerbs = []string{"create", "get"}
	proxyVerbs  = []string{"create", "delete", "get", "patch", "update"}
)

// connection is a subresource that reaches into a container or a node. It is authorized and admitted as on a real
// cluster. Then it reaches a simulated container, or says why it cannot be used.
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

func (c connection) Connect(ctx context.Context, id string, options runtime.Object, responder rest.Responder) (http.Handler, error) {
	scheme, name, port := "", id, ""
	if c.isProxy() {
		var isValid bool
		if scheme, name, port, isValid = utilnet.SplitSchemeNamePort(id); !isValid {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("invalid %s request %q", strings.TrimSuffix(c.parent.Resource.Resource, "s"), id))
		}
	} else if err := c.authorizeStream(ctx, name); err != nil {
		return nil, err
	}
	view, namespace := store.ViewOf(ctx), request.NamespaceValue(ctx)
	if options, ok := options.(*api.ServiceProxyOptions); ok && modes.Simulates(view) {
		target, err := streams.ServiceTarget(ctx, namespace, name, port)
		return target.Proxy(options.Path, responder), err
	}
	found, err := c.parent.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, isPod := found.(*api.Pod); !isPod || !modes.Simulates(view) {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s/%s needs a real container or node, and Kubepen runs none", c.parent.Resource.Resource, c.Subresource))
	}
	pod, err := containers.FindPod(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	switch options := options.(type) {
	case *api.PodExecOptions:
		container, err := containers.Choose(pod, options.Container)
		return streams.Exec(pod, container, options, responder), cmp.Or(err, checkHost(ctx, pod))
	case *api.PodAttachOptions:
		container, err := containers.Choose(pod, options.Container)
		return streams.Attach(pod, container, options, responder), cmp.Or(err, checkHost(ctx, pod))
	case *api.PodPortForwardOptions:
		return streams.PortForward(pod, options.Ports, responder), checkHost(ctx, pod)
	default:
		target, err := streams.PodTarget(pod, scheme, port)
		return target.Proxy(options.(*api.PodProxyOptions).Path, responder), err
	}
}

// checkHost refuses a Pod that has no kubelet to ask.
func checkHost(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.NodeName == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("pod %s does not have a host assigned", pod.Name))
	}
	if store.ViewOf(ctx).Get(store.Key{Resource: api.Resource("nodes"), Name: pod.Spec.NodeName}) == nil {
		// The real server names the resource of the request here, though it is the node that is missing.
		return apierrors.NewNotFound(api.Resource("pods"), pod.Spec.NodeName)
	}
	return nil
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
