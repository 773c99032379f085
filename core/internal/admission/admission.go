// Package admission owns kube-apiserver's admission plugins and their order. Most of upstream's own need a
// clientset and informers; these read the cluster from the request's context, so they are never stale.
package admission

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	api "k8s.io/kubernetes/pkg/apis/core"
	apiv1 "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// Chain runs the plugins that are on. Their mutating halves run before an object is validated, and their validating
// halves after.
var Chain admission.Interface = chain{}

type chain struct{}

func (chain) Handles(admission.Operation) bool { return true }

// Admit runs a second round if a webhook or policy has changed the object, so that the others see the change.
func (chain) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	mutate := func(p *plugin) step { return p.mutate }
	rounds := a.GetReinvocationContext()
	explain.Of(ctx).Admitting(a.GetObject())
	if err := run(ctx, a, o, mutate, true); err != nil || !rounds.ShouldReinvoke() {
		return err
	}
	rounds.SetIsReinvoke()
	return run(ctx, a, o, mutate, true)
}

func (chain) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return run(ctx, a, o, func(p *plugin) step { return p.validate }, false)
}

func run(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces, halfOf func(*plugin) step, mutates bool) error {
	chosen, trace := host.Of(ctx).Plugins, explain.Of(ctx)
	o = objects{o, store.ViewOf(ctx), a.GetKind()}
	for i := range plugins {
		p := &plugins[i]
		if half := halfOf(p); half != nil && p.isOn(ctx, chosen) {
			err := half(ctx, a, o)
			if trace != nil {
				p.tell(trace, a, mutates, err)
			}
			if _, isUnconcerned := errors.AsType[unconcerned](err); err != nil && !isUnconcerned {
				return err
			}
		}
	}
	return nil
}

// objects adds to a request's scope, which clusters share, what one cluster's webhooks and policies need.
type objects struct {
	admission.ObjectInterfaces
	view store.View
	kind schema.GroupVersionKind
}

func (o objects) GetEquivalentResourceMapper() runtime.EquivalentResourceMapper {
	return catalog.Equivalents{View: o.view}
}

// GetObjectCreater makes a Scale in its Go type, which a custom resource's scope does not.
func (o objects) GetObjectCreater() runtime.ObjectCreater {
	if o.kind == verbs.ScaleKind {
		return scheme.Scheme
	}
	return o.ObjectInterfaces.GetObjectCreater()
}

// step is one plugin's part in one half of the chain.
type step func(context.Context, admission.Attributes, admission.ObjectInterfaces) error

// rule is a part of a step that converts no object. An error that is no Status is answered as Forbidden.
type rule func(context.Context, admission.Attributes) error

// unconcerned is what a step or a rule returns in place of nil for a request that is not of the sort that it is for.
// It names that sort.
type unconcerned string

func (u unconcerned) Error() string { return string(u) }

func each(rules ...rule) step {
	return func(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
		var sorts error
		hasRun := false
		for _, rule := range rules {
			switch err := rule(ctx, a); err.(type) { //nolint:errorlint // No rule wraps these.
			case nil:
				hasRun = true
			case unconcerned:
				sorts = withSort(ctx, sorts, err)
			case apierrors.APIStatus:
				return err
			default:
				return admission.NewForbidden(a, err)
			}
		}
		if hasRun {
			return nil
		}
		return sorts
	}
}

// occasion is a kind of write.
type occasion struct {
	operation   admission.Operation
	subresource string
}

var (
	create = occasion{admission.Create, ""}
	update = occasion{admission.Update, ""}
	bind   = occasion{admission.Create, "binding"}
	resize = occasion{admission.Update, "resize"}
	debug  = occasion{admission.Update, "ephemeralcontainers"}
)

func occasionOf(a admission.Attributes) occasion {
	return occasion{a.GetOperation(), a.GetSubresource()}
}

// write is a request whose objects have a known internal type. old is nil on a create.
type write[T runtime.Object] struct {
	admission.Attributes
	object, old T
}

// on makes a rule for the objects of one type on some occasions.
func on[T runtime.Object](apply func(context.Context, write[T]) error, occasions ...occasion) rule {
	var object T
	notOurs := unconcernedBut(object, occasions)
	return func(ctx context.Context, a admission.Attributes) error {
		object, isOurs := a.GetObject().(T)
		if !isOurs || !slices.Contains(occasions, occasionOf(a)) {
			return notOurs
		}
		old, _ := a.GetOldObject().(T)
		return apply(ctx, write[T]{a, object, old})
	}
}

// refuse is Forbidden with a cause that clients can test for.
func refuse(a admission.Attributes, err error, cause metav1.StatusCause) error {
	refusal := admission.NewForbidden(a, err)
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok {
		status.ErrStatus.Details.Causes = append(status.ErrStatus.Details.Causes, cause)
	}
	return refusal
}

// external returns a Pod as the type that upstream's helpers take. The two share memory.
func external(pod *api.Pod) (*corev1.Pod, error) {
	converted := &corev1.Pod{}
	return converted, apiv1.Convert_core_Pod_To_v1_Pod(pod, converted, nil)
}
