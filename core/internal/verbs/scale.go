package verbs

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/autoscaling"

	"github.com/kubepen/kubepen/core/internal/explain"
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
	// Validating admission is shown the scales of the parent before and after, and not what was sent.
	admitScale := func(ctx context.Context, parent, oldParent runtime.Object) error {
		scale, err := s.scaleOf(parent.(store.Object), false)
		old, oldErr := s.scaleOf(oldParent.(store.Object), true)
		if err := cmp.Or(err, oldErr); err != nil {
			return err
		}
		old.Spec.Replicas = max(old.Spec.Replicas, 0) // A custom resource may have had no count.
		return admit(ctx, scale, old)
	}
	parent, _, err := s.Parent.Update(ctx, name, &rescale{s, update}, rest.ValidateAllObjectFunc, admitScale, false, options)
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
}

func (r *rescale) UpdatedObject(ctx context.Context, current runtime.Object) (runtime.Object, error) {
	parent := current.DeepCopyObject().(store.Object)
	owners := managedfields.NewScaleHandler(parent.GetManagedFields(), r.ParentVersion, r.ReplicasPaths)
	old, err := r.scaleOf(parent, true)
	if err != nil {
		return nil, err
	}
	if old.ManagedFields, err = owners.ToSubresource(); err != nil {
		return nil, err
	}
	explain.Of(ctx).Patching(old)
	updated, err := r.UpdatedObjectInfo.UpdatedObject(ctx, old)
	if err != nil {
		return nil, err
	}
	scale := updated.(*autoscaling.Scale)
	if err := r.Write(ctx, parent, scale, old); err != nil {
		return nil, err
	}
	if scale.ResourceVersion != "" {
		parent.SetResourceVersion(scale.ResourceVersion)
	}
	entries, err := owners.ToParent(scale.ManagedFields)
	parent.SetManagedFields(entries)
	return parent, err
}
