package verbs

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/autoscaling"

	"github.com/kubepen/kubepen/core/internal/store"
)

// ScaleKind is the kind of every scale subresource.
var ScaleKind = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}

// Scale is a scale subresource: a view of its parent's replicas. A write to it is an update of the parent.
type Scale struct {
	rest.TableConvertor

	Parent        *Storage
	ParentVersion schema.GroupVersion
	// ReplicasPaths says where each version of the parent keeps its replicas, so that their owner carries over.
	ReplicasPaths managedfields.ResourcePathMappings

	// Read fills in the scale's spec and status. forUpdate is true if a write is about to follow.
	Read func(parent store.Object, scale *autoscaling.Scale, forUpdate bool) error
	// Write checks the new scale and puts it into the parent.
	Write func(ctx context.Context, parent store.Object, scale, old *autoscaling.Scale) error
}

var _ rest.Patcher = (*Scale)(nil)

func (s *Scale) New() runtime.Object { return &autoscaling.Scale{} }

func (s *Scale) Destroy() {}

// GroupVersionKind tells declarative validation which version of Scale to check.
func (s *Scale) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind { return ScaleKind }

func (s *Scale) scaleOf(parent store.Object, forUpdate bool) (*autoscaling.Scale, error) {
	scale := &autoscaling.Scale{ObjectMeta: metav1.ObjectMeta{
		Name: parent.GetName(), Namespace: parent.GetNamespace(), UID: parent.GetUID(),
		ResourceVersion: parent.GetResourceVersion(), CreationTimestamp: parent.GetCreationTimestamp(),
	}}
	return scale, s.Read(parent, scale, forUpdate)
}

// Get answers a read of the scale.
func (s *Scale) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	parent, err := s.Parent.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.scaleOf(parent, false)
}

// Update answers a write of the scale.
func (s *Scale) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	admit rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	rescale := &rescale{Scale: s, UpdatedObjectInfo: update}
	admitScale := func(ctx context.Context, _, _ runtime.Object) error { return admit(ctx, rescale.scale, rescale.old) }
	parent, _, err := s.Parent.Update(ctx, name, rescale, rest.ValidateAllObjectFunc, admitScale, false, options)
	if err != nil {
		return nil, false, err
	}
	scale, err := s.scaleOf(parent.(store.Object), false)
	return scale, false, err
}

// rescale turns an update of a scale into an update of its parent.
type rescale struct {
	*Scale
	rest.UpdatedObjectInfo
	scale, old *autoscaling.Scale
}

func (r *rescale) UpdatedObject(ctx context.Context, current runtime.Object) (_ runtime.Object, err error) {
	parent := current.DeepCopyObject().(store.Object)
	owners := managedfields.NewScaleHandler(parent.GetManagedFields(), r.ParentVersion, r.ReplicasPaths)
	if r.old, err = r.scaleOf(parent, true); err != nil {
		return nil, err
	}
	if r.old.ManagedFields, err = owners.ToSubresource(); err != nil {
		return nil, err
	}
	updated, err := r.UpdatedObjectInfo.UpdatedObject(ctx, r.old)
	if err != nil {
		return nil, err
	}
	r.scale = updated.(*autoscaling.Scale)
	if err := r.Write(ctx, parent, r.scale, r.old); err != nil {
		return nil, err
	}
	if r.scale.ResourceVersion != "" {
		parent.SetResourceVersion(r.scale.ResourceVersion)
	}
	entries, err := owners.ToParent(r.scale.ManagedFields)
	parent.SetManagedFields(entries)
	return parent, err
}
