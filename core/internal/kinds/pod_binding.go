package kinds

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// bindings serves the older form of pods/binding, which takes the Pod's name from the body.
func bindings(k *kind) {
	k.Namespaced, k.Verbs = true, createOnly
	pods := row{kind: "Pod", strategy: podStrategy.Build()}.build("v1")
	serve(k.Resource, unnamedBinder{binder{pods.storage}})
}

type unnamedBinder struct{ binder }

func (b unnamedBinder) Create(ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	return b.binder.Create(ctx, object.(*api.Binding).Name, object, admit, options)
}

// binder gives a Pod its node, once.
type binder struct{ pods *verbs.Storage }

func (binder) New() runtime.Object { return &api.Binding{} }
func (binder) Destroy()            {}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the Binding's uid, which is a precondition.
func (binder) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

func (b binder) Create(ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	binding := object.(*api.Binding)
	if binding.Name != name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Binding object")
	}
	if faults := validation.ValidatePodBinding(binding); len(faults) > 0 {
		return nil, faults.ToAggregate()
	}
	if err := admit(ctx, binding); err != nil {
		return nil, err
	}
	var preconditions metav1.Preconditions
	if binding.UID != "" {
		preconditions.UID = &binding.UID
	}
	if binding.ResourceVersion != "" {
		preconditions.ResourceVersion = &binding.ResourceVersion
	}
	_, err := b.pods.Rewrite(ctx, name, dryrun.IsDryRun(options.DryRun), func(key store.Key, object store.Object) error {
		if err := b.pods.CheckPreconditions(key, object, &preconditions); err != nil {
			return err
		}
		pod := object.(*api.Pod)
		if err := checkBindable(pod); err != nil {
			return apierrors.NewConflict(api.Resource("pods/binding"), name, err)
		}
		pod.Spec.NodeName, pod.Status.NominatedNodeName = binding.Target.Name, ""
		pod.Labels, pod.Annotations = labels.Merge(pod.Labels, binding.Labels), labels.Merge(pod.Annotations, binding.Annotations)
		podapi.DropInitContainerAnnotations(pod.Annotations)
		setPodCondition(ctx, pod, api.PodCondition{Type: api.PodScheduled, Status: api.ConditionTrue})
		return nil
	})
	return &metav1.Status{Status: metav1.StatusSuccess}, err
}

func checkBindable(pod *api.Pod) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		return fmt.Errorf("pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Errorf("pod %s has non-empty .spec.schedulingGates", pod.Name)
	}
	return nil
}
