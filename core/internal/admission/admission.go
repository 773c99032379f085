// Package admission owns the admission plugins that a default kube-apiserver runs. Upstream's own need a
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
	"k8s.io/apiserver/pkg/admission"
	api "k8s.io/kubernetes/pkg/apis/core"
	apiv1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
)

// Chain is the plugins in the real server's order. The mutating half runs before an object is validated,
// and the validating half after.
var Chain admission.Interface = chain{
	mutating: []rule{
		keepNamespaceLifecycle,
		on(setDefaultResources, create, resize),
		on(setServiceAccount, create),
		taintNewNode,
		on(setPriority, create),
		on(keepPriority, update),
		on(setDefaultTolerations, create, update),
		on(setDefaultStorageClass, create),
		protectStorage,
		on(applyRuntimeClass, create),
		on(setDefaultIngressClass, create),
		on(labelPodWithTopology, create),
		on(labelBindingWithTopology, bind),
	},
	validating: []rule{
		on(checkPodLimits, create, resize),
		on(checkClaimLimits, create, update),
		on(checkEphemeralSecrets, debug),
		on(checkSecurityLabels, create, update),
		on(checkPodSecurity, create, update, debug),
		warnOfTemplateSecurity,
		on(checkOneDefaultPriority, create, update),
		on(checkClaimExpansion, update),
		on(checkOverhead, create),
		on(checkNodeFeatures, update, resize),
		on(checkResizeFitsNode, resize),
		chargeQuotas,
	},
}

// rule is one plugin's part in one half of the chain. An error that is no Status is answered as Forbidden.
type rule func(context.Context, admission.Attributes) error

type chain struct{ mutating, validating []rule }

func (chain) Handles(operation admission.Operation) bool { return operation != admission.Connect }

func (c chain) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return run(ctx, a, c.mutating)
}

func (c chain) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return run(ctx, a, c.validating)
}

func run(ctx context.Context, a admission.Attributes, rules []rule) error {
	for _, rule := range rules {
		if err := rule(ctx, a); err != nil {
			if _, isStatus := err.(apierrors.APIStatus); isStatus {
				return err
			}
			return admission.NewForbidden(a, err)
		}
	}
	return nil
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
	return func(ctx context.Context, a admission.Attributes) error {
		object, isOurs := a.GetObject().(T)
		if !isOurs || !slices.Contains(occasions, occasionOf(a)) {
			return nil
		}
		old, _ := a.GetOldObject().(T)
		return apply(ctx, write[T]{a, object, old})
	}
}

var nodeTaint = nodetaint.NewPlugin()

func taintNewNode(ctx context.Context, a admission.Attributes) error {
	if !nodeTaint.Handles(a.GetOperation()) {
		return nil
	}
	return nodeTaint.Admit(ctx, a, nil)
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
