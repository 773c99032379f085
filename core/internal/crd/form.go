package crd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"

	"github.com/kubepen/kubepen/core/internal/store"
)

// This file holds what happens to a custom object between its forms: pruning, defaults and conversion.

func (v *version) New() runtime.Object {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v.kind)
	return object
}

func (v *version) NewList() runtime.Object {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v.kind.GroupVersion().WithKind(v.of.definition.Status.AcceptedNames.ListKind))
	return list
}

// Load reads a stored object through the definition as it is now, which may have other fields and defaults.
func (v *version) Load(stored store.Object) (store.Object, error) {
	object := stored.(*unstructured.Unstructured).DeepCopy()
	if _, err := v.of.prune(object, true); err != nil {
		return nil, err
	}
	v.of.Default(object)
	if object.GetAPIVersion() == v.kind.GroupVersion().String() {
		return object, nil
	}
	converted, err := v.convertAndPrune(object)
	if err != nil {
		key := path.Join("/", v.kind.Group, v.of.definition.Spec.Names.Plural, stored.GetNamespace(), stored.GetName())
		cause := fmt.Errorf("object not decodable revision=%s: %w", stored.GetResourceVersion(), err)
		return nil, apierrors.NewInternalError(storage.NewCorruptObjError(key, cause))
	}
	return converted, nil
}

func (v *version) Save(working store.Object) (store.Object, error) {
	return v.of.stored.convertAndPrune(working)
}

func (v *version) convertAndPrune(object runtime.Object) (store.Object, error) {
	converted, err := v.of.ConvertToVersion(object, v.kind.GroupVersion())
	if err != nil {
		return nil, err
	}
	result := converted.(*unstructured.Unstructured)
	_, err = v.of.prune(result, false)
	return result, err
}

// structureOf returns the schema of an object of this type, and nil for any other object.
func (t *customType) structureOf(object runtime.Object) (*structural.Structural, error) {
	kind := object.GetObjectKind().GroupVersionKind()
	v := t.versions[kind.Version]
	if v == nil || v.kind != kind {
		return nil, nil
	}
	compiled, err := v.schema()
	if err != nil {
		return nil, err
	}
	return compiled.structure, nil
}

// prune drops what the schema and ObjectMeta do not name, and returns the paths of it. Malformed metadata is
// an error in a request, and is dropped from a stored object so that it can still be read.
func (t *customType) prune(object *unstructured.Unstructured, isStored bool) (unknown []string, err error) {
	for _, name := range []string{"kind", "apiVersion"} {
		if _, _, err := unstructured.NestedString(object.Object, name); err != nil {
			return nil, err
		}
	}
	metadata, hasMetadata, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object,
		objectmeta.ObjectMetaOptions{DropMalformedFields: isStored, ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	structure, err := t.structureOf(object)
	if err != nil {
		return nil, err
	}
	if object.GroupVersionKind().GroupKind() == t.stored.kind.GroupKind() {
		pruned := pruning.PruneWithOptions(object.Object, structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structure)
		fault, coerced := objectmeta.CoerceWithOptions(nil, object.Object, structure, false,
			objectmeta.CoerceOptions{DropInvalidFields: isStored, ReturnUnknownFieldPaths: true})
		if fault != nil {
			return nil, fault
		}
		unknown = slices.Concat(unknown, pruned, coerced)
	}
	if hasMetadata {
		err = objectmeta.SetObjectMeta(object.Object, metadata)
	}
	return unknown, err
}

// Default implements runtime.ObjectDefaulter. A schema that does not compile has already failed the request.
func (t *customType) Default(object runtime.Object) {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		if structure, _ := t.structureOf(object); structure != nil {
			defaulting.Default(custom.Object, structure)
		}
	}
}

// New implements runtime.ObjectCreater.
func (t *customType) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object, nil
}

// ConvertToVersion returns a copy of an object or a list under another version. Without a webhook, the
// versions of a kind differ in nothing else.
func (t *customType) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	from := in.GetObjectKind().GroupVersionKind()
	to, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{from})
	switch {
	case !ok:
		return nil, fmt.Errorf("%v is unstructured and is not suitable for converting to %q", from, target)
	case !t.has(to):
		return nil, fmt.Errorf("request to convert CR to an invalid group/version: %s", to.GroupVersion())
	case !t.has(from):
		return nil, fmt.Errorf("request to convert CR from an invalid group/version: %s", from.GroupVersion())
	}
	// An object with nothing but its kind is the field manager's, and no webhook sees it.
	if object, isOne := in.(*unstructured.Unstructured); isOne && from != to && t.hasWebhook() && len(object.Object) > 2 {
		return t.convertByWebhook(object, to.GroupVersion())
	}
	out := in.DeepCopyObject()
	out.GetObjectKind().SetGroupVersionKind(to)
	return out, nil
}

func (t *customType) has(kind schema.GroupVersionKind) bool {
	return kind.Group == t.definition.Spec.Group && t.versions[kind.Version] != nil
}

// Convert completes runtime.ObjectConvertor.
func (t *customType) Convert(in, out, _ any) error {
	source, isCustom := in.(*unstructured.Unstructured)
	target, isCustomTarget := out.(*unstructured.Unstructured)
	if !isCustom || !isCustomTarget {
		return fmt.Errorf("cannot convert %T to %T", in, out)
	}
	converted, err := t.ConvertToVersion(source, target.GroupVersionKind().GroupVersion())
	if err == nil {
		*target = *converted.(*unstructured.Unstructured)
	}
	return err
}

// ConvertFieldLabel refuses a field selector on a field that is not selectable.
func (t *customType) ConvertFieldLabel(kind schema.GroupVersionKind, label, value string) (string, string, error) {
	v := t.versions[kind.Version]
	if label == "metadata.name" || label == "metadata.namespace" && v.isNamespaced() ||
		slices.Contains(v.SelectableFields, v1.SelectableField{JSONPath: "." + label}) {
		return label, value, nil
	}
	return "", "", fmt.Errorf("field label not supported: %s", label)
}

func (v *version) selectableFields(stored store.Object) fields.Set {
	values := fields.Set{}
	if len(v.SelectableFields) == 0 {
		return values
	}
	object, err := v.Load(stored)
	if err != nil {
		return values // The object matches as if the fields were unset, and reading it reports the error.
	}
	for _, field := range v.SelectableFields {
		if value, _, _ := unstructured.NestedFieldNoCopy(object.(*unstructured.Unstructured).Object, segments(field.JSONPath)...); value != nil {
			values[field.JSONPath[1:]] = fmt.Sprint(value)
		}
	}
	return values
}

// segments splits a path such as ".spec.replicas".
func segments(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}
