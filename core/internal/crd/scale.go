package crd

import (
	"context"
	"errors"
	"fmt"
	"math"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/autoscaling"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// unsetReplicas stands in for a missing count during an update, to tell whether the update sets one.
const unsetReplicas = math.MinInt32

var scaleColumns = []v1.CustomResourceColumnDefinition{
	{Name: "Desired", Type: "integer", JSONPath: ".spec.replicas", Description: "How many replicas are wanted."},
	{Name: "Available", Type: "integer", JSONPath: ".status.replicas", Description: "How many replicas there are."},
	ageColumn,
}

func (v *version) scaleEndpoint(r *resource.Resource, parent *verbs.Storage) (*resource.Endpoint, error) {
	paths := managedfields.ResourcePathMappings{}
	for _, other := range v.of.versions {
		paths[string(other.apiVersion())] = nil
		if scale := other.subresources().Scale; scale != nil {
			paths[string(other.apiVersion())] = verbs.FieldPath(scale.SpecReplicasPath)
		}
	}
	storage := &verbs.Scale{
		TableConvertor: scaleTable{newTable(scaleColumns)},
		Parent:         parent, ParentVersion: v.kind.GroupVersion(), ReplicasPaths: paths,
		Read: v.readScale, Write: v.writeScale,
	}
	scope := r.BaseScope(storage)
	scope.Creater, scope.UnsafeConvertor = v.of, scaleConvertor{scope.UnsafeConvertor, v.of}
	return resource.BuiltInEndpoint(storage, scope, nil)
}

// scaleConvertor takes a Scale that is not in its Go type for a custom object, as the real server's does. So
// server-side apply to a custom resource's scale fails here with the same error as there.
type scaleConvertor struct {
	runtime.ObjectConvertor
	of *customType
}

func (c scaleConvertor) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	if _, isCustom := in.(runtime.Unstructured); isCustom {
		return c.of.ConvertToVersion(in, target)
	}
	return c.ObjectConvertor.ConvertToVersion(in, target)
}

func (v *version) readScale(parent store.Object, scale *autoscaling.Scale, forUpdate bool) error {
	paths := v.Subresources.Scale
	wanted, isSet, wantedErr := unstructured.NestedInt64(content(parent), segments(paths.SpecReplicasPath)...)
	present, _, presentErr := unstructured.NestedInt64(content(parent), segments(paths.StatusReplicasPath)...)
	var selectorErr error
	if paths.LabelSelectorPath != nil {
		scale.Status.Selector, _, selectorErr = unstructured.NestedString(content(parent), segments(*paths.LabelSelectorPath)...)
	}
	if err := errors.Join(wantedErr, presentErr, selectorErr); err != nil {
		return err
	}
	if !isSet && !forUpdate {
		return apierrors.NewInternalError(fmt.Errorf("the spec replicas field %q does not exist", paths.SpecReplicasPath))
	} else if !isSet {
		wanted = unsetReplicas
	}
	scale.Spec.Replicas, scale.Status.Replicas = int32(wanted), int32(present)
	return nil
}

func (v *version) writeScale(_ context.Context, parent store.Object, scale, _ *autoscaling.Scale) error {
	path := v.Subresources.Scale.SpecReplicasPath
	if scale.Spec.Replicas == unsetReplicas {
		return apierrors.NewBadRequest(fmt.Sprintf("the spec replicas field %q cannot be empty", path))
	}
	return unstructured.SetNestedField(content(parent), int64(scale.Spec.Replicas), segments(path)...)
}

func (v *version) checkScaleSpec(value map[string]any) field.ErrorList {
	if paths := v.subresources().Scale; paths != nil {
		return checkReplicas(value, paths.SpecReplicasPath)
	}
	return nil
}

func (v *version) checkScaleStatus(value map[string]any) field.ErrorList {
	paths := v.subresources().Scale
	if paths == nil {
		return nil
	}
	faults := checkReplicas(value, paths.StatusReplicasPath)
	if path := paths.LabelSelectorPath; path != nil {
		if selector, _, err := unstructured.NestedString(value, segments(*path)...); err != nil {
			faults = append(faults, field.Invalid(field.NewPath(*path), selector, err.Error()))
		}
	}
	return faults
}

func checkReplicas(value map[string]any, path string) field.ErrorList {
	count, _, err := unstructured.NestedInt64(value, segments(path)...)
	var detail string
	switch {
	case err != nil:
		detail = err.Error()
	case count < 0:
		detail = "should be a non-negative integer"
	case count > math.MaxInt32:
		detail = fmt.Sprintf("should be less than or equal to %d", math.MaxInt32)
	default:
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath(path), count, detail)}
}
