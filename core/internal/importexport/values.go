package importexport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file holds where server-side apply treats a manifest's values worse than a create does.

// alignWithCreate takes out of a custom object the empty fields that a create would prune and an apply refuses, such
// as the "spec:" of a scaffolded sample. It refuses a number that a create would refuse and an apply cuts to 32 bits.
func alignWithCreate(view store.View, object *unstructured.Unstructured, served *resource.Resource) error {
	hasNull, hasLong := false, false
	eachScalar(object.Object, func(value any) any {
		number, _ := value.(int64)
		hasNull, hasLong = hasNull || value == nil, hasLong || number < math.MinInt32 || number > math.MaxInt32
		return value
	})
	if hasLong && !served.Custom {
		return checkValues(object, served)
	}
	if !hasNull || !served.Custom {
		return nil
	}
	definition := store.Get[*crd.Definition](view, crd.Definitions.GroupResource(), "", served.GroupResource().String())
	for i, version := range definition.Spec.Versions {
		if version.Name == served.Version {
			structure, err := crd.Structure(&definition.Spec.Versions[i])
			defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structure)
			return err
		}
	}
	return nil
}

// eachScalar puts in the place of each scalar what replace returns for it.
func eachScalar(value any, replace func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			value[name] = eachScalar(child, replace)
		}
	case []any:
		for i, item := range value {
			value[i] = eachScalar(item, replace)
		}
	default:
		return replace(value)
	}
	return value
}

// explainValue makes a 400 that names the field of a refusal for a value that cannot be decoded, for which
// server-side apply answers 500. Any other refusal stays as it is.
func explainValue(object *unstructured.Unstructured, served *resource.Resource, err error) error {
	status := responsewriters.ErrorToAPIStatus(err)
	switch {
	case status.Code != http.StatusInternalServerError && status.Code != http.StatusBadRequest:
		return err
	case strings.HasPrefix(status.Message, "failed to create typed patch object"):
		return apierrors.NewBadRequest(known().goValue.ReplaceAllString(status.Message, "$1"))
	case strings.HasSuffix(status.Message, "request is too large"):
		return apierrors.NewRequestEntityTooLargeError("the object is larger than a cluster stores: " + status.Message)
	}
	return cmp.Or(checkValues(object, served), err)
}

// checkValues refuses an object that its Go type cannot hold.
func checkValues(object *unstructured.Unstructured, served *resource.Resource) error {
	decode := func(value any) error {
		// Of a custom object, only the metadata has a Go type.
		var into runtime.Object = &metav1.PartialObjectMetadata{}
		if typed, err := scheme.Scheme.New(served.Kind); err == nil && !served.Custom {
			into = typed
		}
		text, _ := json.Marshal(value) // It came from JSON.
		return utiljson.Unmarshal(text, into)
	}
	path, fault := undecodable(object.Object, decode)
	if fault == nil {
		return nil
	}
	why := fault.Error()
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](fault); ok {
		why = fmt.Sprintf("expected %s, got %s", mismatch.Type, mismatch.Value)
	}
	path = strings.TrimPrefix(path, ".")
	refusal := apierrors.NewBadRequest(fmt.Sprintf("%s %q has a bad value: %s: %.300s", served.Kind.Kind, object.GetName(), path, why))
	refusal.ErrStatus.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeFieldValueInvalid, Field: path, Message: why}}}
	return refusal
}

// undecodable finds the field that a decoder stops at by giving it one field at a time, since the errors of a
// quantity, a time or base64 name none.
func undecodable(value any, decode func(any) error) (path string, fault error) {
	if fault = decode(value); fault == nil {
		return "", nil
	}
	switch value := value.(type) {
	case map[string]any:
		if decode(map[string]any{}) != nil {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if rest, err := undecodable(value[name], func(child any) error { return decode(map[string]any{name: child}) }); err != nil {
				return "." + name + rest, err
			}
		}
	case []any:
		if decode([]any{}) != nil {
			break
		}
		for i, item := range value {
			if rest, err := undecodable(item, func(child any) error { return decode([]any{child}) }); err != nil {
				return fmt.Sprintf("[%d]%s", i, rest), err
			}
		}
	}
	return "", fault
}
