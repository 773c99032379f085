package resource

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// For each write the field manager checks the old and the new object against their structure, and compares them. Those
// three walks are the largest cost of a write. This file leaves out the parts of them whose outcome is already known.

// trackedTypes is the converter of a built-in kind's field manager.
type trackedTypes struct {
	managedfields.TypeConverter
	// structures holds an empty *typed.TypedValue for each kind.
	structures *sync.Map
}

func (t trackedTypes) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if !slices.Contains(options, typed.AllowDuplicates) || !FitsByType(object) {
		return t.TypeConverter.ObjectToTyped(object, options...)
	}
	kind, fields := object.GetObjectKind().GroupVersionKind(), reflect.ValueOf(object).Elem()
	known, isKnown := t.structures.Load(kind)
	if !isKnown {
		empty := reflect.New(fields.Type()).Interface().(runtime.Object)
		empty.GetObjectKind().SetGroupVersionKind(kind)
		var err error
		if known, err = t.TypeConverter.ObjectToTyped(empty); err != nil {
			return nil, err
		}
		t.structures.Store(kind, known)
	}
	content, err := value.NewValueReflect(object)
	if err != nil {
		return nil, err
	}
	structure := known.(*typed.TypedValue)
	//nolint:staticcheck // It is deprecated as if validating cost nothing.
	return typed.AsTypedUnvalidated(trackedValue{content, fields}, structure.Schema(), structure.TypeRef()), nil
}

// looseTypes can hold what their structure does not allow: any JSON, or an item of a list without its key.
// TestOnlyLooseTypesCanMisfit finds one that is missing here.
var looseTypes = []reflect.Type{
	reflect.TypeFor[runtime.RawExtension](),
	reflect.TypeFor[metav1.FieldsV1](),
	reflect.TypeFor[apiextensionsv1.JSONSchemaProps](),
	reflect.TypeFor[corev1.ObjectReference](),
	reflect.TypeFor[flowcontrolv1.FlowSchemaCondition](),
	reflect.TypeFor[flowcontrolv1.PriorityLevelConfigurationCondition](),
}

// FitsByType reports whether an object's Go types alone show that it fits its structure, repeated keys aside.
// Such an object holds no JSON of a user's, other than its managed fields.
func FitsByType(object runtime.Object) bool {
	if _, isTyped := object.(metav1.ObjectMetaAccessor); !isTyped {
		return false
	}
	for _, field := range reflect.ValueOf(object).Elem().Fields() {
		// The object's own managed fields have been decoded by the time that they are tracked.
		if field.Type() != reflect.TypeFor[metav1.ObjectMeta]() && holdsLooseType(field) {
			return false
		}
	}
	return true
}

func holdsLooseType(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && holdsLooseType(v.Elem())
	case reflect.Struct:
		if slices.Contains(looseTypes, v.Type()) {
			return true
		}
		for i := range v.NumField() { //nolint:modernize // Fields would also describe each field, which costs more than the walk.
			if field := v.Field(i); field.CanInterface() && holdsLooseType(field) {
				return true
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			if holdsLooseType(v.Index(i)) {
				return true
			}
		}
	case reflect.Map:
		for entries := v.MapRange(); v.Type().Elem().Kind() != reflect.String && entries.Next(); {
			if holdsLooseType(entries.Value()) {
				return true
			}
		}
	}
	return false
}

// trackedValue is an object whose comparison with another passes over a spec or a status that is the same in both.
// The field manager merges it only with an applied configuration, which is never of this type.
type trackedValue struct {
	value.Value
	fields reflect.Value
}

func (v trackedValue) AsMapUsing(allocator value.Allocator) value.Map {
	return trackedMap{v.Value.AsMapUsing(allocator), v.fields}
}

type trackedMap struct {
	value.Map
	fields reflect.Value
}

var goFieldOf = map[string]string{"spec": "Spec", "status": "Status"}

func (m trackedMap) ZipUsing(allocator value.Allocator, other value.Map, order value.MapTraverseOrder, visit func(string, value.Value, value.Value) bool) bool {
	tracked, isTracked := other.(trackedMap)
	if !isTracked {
		return m.Map.ZipUsing(allocator, other, order, visit)
	}
	return m.Map.ZipUsing(allocator, tracked.Map, order, func(key string, left, right value.Value) bool {
		name, isLarge := goFieldOf[key]
		isSame := isLarge && reflect.DeepEqual(m.fields.FieldByName(name).Addr().Interface(), tracked.fields.FieldByName(name).Addr().Interface())
		return isSame || visit(key, left, right)
	})
}
