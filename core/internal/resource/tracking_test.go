package resource

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// scalarTypes write their own JSON, which is always a number, a text or null.
var scalarTypes = []reflect.Type{
	reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[metav1.Duration](),
	reflect.TypeFor[apiresource.Quantity](), reflect.TypeFor[intstr.IntOrString](),
}

// Each kind is checked twice, with an item in every list. With empty scalars, each key that can be left out is.
// With scalars that are set, each field is seen by the structure.
func TestOnlyLooseTypesCanMisfit(t *testing.T) {
	checked := 0
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		_, hasMetadata := reflect.New(goType).Interface().(metav1.ObjectMetaAccessor)
		structure, err := BuiltInTypes(kind)
		if !hasMetadata || err != nil {
			continue
		}
		checked++
		for _, setsScalars := range []bool{false, true} {
			filled := reflect.New(goType)
			fill(t, filled.Elem(), setsScalars)
			object := filled.Interface().(runtime.Object)
			object.GetObjectKind().SetGroupVersionKind(kind)
			if _, err := structure.ObjectToTyped(object, typed.AllowDuplicates); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
		}
	}
	if checked < 60 {
		t.Errorf("only %d kinds were checked", checked)
	}
}

// fill leaves out the loose types.
func fill(t *testing.T, v reflect.Value, setsScalars bool) {
	t.Helper()
	switch kind := v.Kind(); {
	case slices.Contains(looseTypes, v.Type()) || slices.Contains(scalarTypes, v.Type()):
	case kind != reflect.Pointer && reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[json.Marshaler]()):
		t.Errorf("%s writes its own JSON, and is neither a loose type nor a scalar", v.Type())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field, setsScalars)
		}
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		fillHolder(t, v, setsScalars)
	case !setsScalars:
	case kind == reflect.String:
		v.SetString("a")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func fillHolder(t *testing.T, v reflect.Value, setsScalars bool) {
	t.Helper()
	item := reflect.New(v.Type().Elem()).Elem()
	if slices.Contains(looseTypes, item.Type()) {
		return
	}
	fill(t, item, setsScalars)
	switch {
	case v.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, item))
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("a").Convert(v.Type().Key()), item)
	case setsScalars || item.Kind() == reflect.Struct:
		v.Set(item.Addr())
	}
}
