package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/handlers"

	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/resource"
)

// metadataPatch spares a strategic merge patch of labels, annotations or the like the rest of the object. Upstream's
// handler converts the object, turns all of it into maps, merges, turns the result back, and applies the defaults.
// So as that handler's converter this gives it the metadata alone, and as its defaulter it puts the rest back.
type metadataPatch struct {
	runtime.ObjectConvertor
	defaulter runtime.ObjectDefaulter
	// whole is the object that is being patched, until its other fields have been put back.
	whole runtime.Object
}

// patchScope returns the scope in which to serve a patch.
func patchScope(r *http.Request, scope *handlers.RequestScope) *handlers.RequestScope {
	body, _ := limits.Held(r)
	if r.Header.Get("Content-Type") != string(types.StrategicMergePatchType) || !patchesOnlyMetadata(body) {
		return scope
	}
	own, patch := *scope, &metadataPatch{ObjectConvertor: scope.UnsafeConvertor, defaulter: scope.Defaulter}
	own.UnsafeConvertor, own.Defaulter = patch, patch
	return &own
}

func patchesOnlyMetadata(body []byte) bool {
	var patch map[string]map[string]json.RawMessage
	if json.Unmarshal(body, &patch) != nil || len(patch) != 1 {
		return false
	}
	for name := range patch["metadata"] {
		if strings.HasSuffix(name, "managedFields") {
			return false
		}
	}
	return patch["metadata"] != nil
}

func (p *metadataPatch) ConvertToVersion(object runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	converted, err := p.ObjectConvertor.ConvertToVersion(object, target)
	// The handler also converts an empty object, for its Go type, and the result back to the internal version.
	// A user's JSON would not come out of the maps as it went in, which a client can see.
	if err != nil || converted.GetObjectKind().GroupVersionKind().Empty() || !resource.FitsByType(converted) || converted.(metav1.Object).GetUID() == "" {
		return converted, err
	}
	p.whole = converted
	// The field manager takes the managed fields of the old object if the new one has none.
	metadata := *converted.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
	metadata.ManagedFields = nil
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata)
	return &unstructured.Unstructured{Object: map[string]any{"metadata": content}}, err
}

func (p *metadataPatch) Default(object runtime.Object) {
	if p.whole != nil {
		patched := reflect.ValueOf(object).Elem()
		whole := reflect.ValueOf(p.whole.DeepCopyObject()).Elem()
		whole.FieldByName("ObjectMeta").Set(patched.FieldByName("ObjectMeta"))
		patched.Set(whole)
		p.whole = nil
	}
	p.defaulter.Default(object)
}
