package kinds

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/tables"
)

// componentNames are the parts of a control plane. Here all are in one process, so all are healthy.
var componentNames = []string{"controller-manager", "etcd-0", "scheduler"}

func componentStatuses(k *kind) {
	k.Verbs = []string{"get", "list"}
	serve(k.Resource, components{tables.For(k.GroupResource())})
}

type components struct{ rest.TableConvertor }

func (components) New() runtime.Object     { return &api.ComponentStatus{} }
func (components) NewList() runtime.Object { return &api.ComponentStatusList{} }
func (components) Destroy()                {}

func (components) Get(_ context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	if !slices.Contains(componentNames, name) {
		return nil, apierrors.NewNotFound(api.Resource("componentstatus"), name)
	}
	return new(healthy(name)), nil
}

func (components) List(_ context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	list := &api.ComponentStatusList{}
	for _, name := range componentNames {
		if (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set{})) &&
			(options.FieldSelector == nil || options.FieldSelector.Matches(fields.Set{"metadata.name": name})) {
			list.Items = append(list.Items, healthy(name))
		}
	}
	return list, nil
}

func healthy(name string) api.ComponentStatus {
	return api.ComponentStatus{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Conditions: []api.ComponentCondition{{Type: api.ComponentHealthy, Status: api.ConditionTrue, Message: "ok"}},
	}
}
