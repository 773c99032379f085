package resource

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/schemas"
)

var parameterCodec = runtime.NewParameterCodec(scheme.Scheme)

// BaseScope returns the scope of a resource whose bodies are a built-in kind, without a field manager.
func (r *Resource) BaseScope(storage rest.Storage) *handlers.RequestScope {
	table, _ := storage.(rest.TableConvertor)
	versions, _ := storage.(rest.GroupVersionAcceptor)
	return &handlers.RequestScope{
		Namer:                       handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !r.Namespaced},
		Serializer:                  scheme.Codecs,
		ParameterCodec:              parameterCodec,
		Creater:                     scheme.Scheme,
		Convertor:                   scheme.Scheme,
		Defaulter:                   scheme.Scheme,
		Typer:                       scheme.Scheme,
		UnsafeConvertor:             runtime.UnsafeObjectConvertor(scheme.Scheme),
		Authorizer:                  identity.Authorizer,
		TableConvertor:              table,
		AcceptsGroupVersionDelegate: versions,
		Resource:                    r.GroupVersionResource,
		Subresource:                 r.Subresource,
		Kind:                        r.Kind,
		MetaGroupVersion:            metav1.SchemeGroupVersion,
		HubGroupVersion:             schema.GroupVersion{Group: r.Kind.Group, Version: runtime.APIVersionInternal},
		MaxRequestBodyBytes:         BodyLimit,
	}
}

// IgnoredFields lists for each version the fields that a write cannot change, and so no manager comes to own.
type IgnoredFields = map[fieldpath.APIVersion]*fieldpath.Set

// BuiltInEndpoint completes the scope of a resource whose bodies are a built-in kind.
func BuiltInEndpoint(storage rest.Storage, scope *handlers.RequestScope, ignored IgnoredFields) (_ *Endpoint, err error) {
	types := groupTypes{managedfields.NewDeducedTypeConverter(), scope.Kind.Group}
	tracked := trackedTypes{types, &sync.Map{}}
	newManager := func(defaulter runtime.ObjectDefaulter) (*managedfields.FieldManager, error) {
		return managedfields.NewDefaultFieldManager(tracked, scope.UnsafeConvertor, defaulter, scope.Creater, scope.Kind,
			scope.HubGroupVersion, scope.Subresource, fieldpath.NewExcludeFilterSetMap(ignored))
	}
	scope.FieldManager, err = newManager(scope.Defaulter)
	return &Endpoint{Storage: storage, Scope: scope, Types: types, NewFieldManager: newManager}, err
}

// groupTypes knows the structure of one group's kinds. Like the real server's it knows no other, so a write to
// an Event through one of its groups drops the managers that came through the other. The embedded converter
// supplies TypedToObject, which needs no schema.
type groupTypes struct {
	managedfields.TypeConverter
	group string
}

func (g groupTypes) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	kind := object.GetObjectKind().GroupVersionKind()
	if kind.Group != g.group {
		// Only a converter that lacks the kind can give the error that the field manager looks for.
		empty, err := managedfields.NewTypeConverter(nil, false)
		if err != nil {
			return nil, err
		}
		return empty.ObjectToTyped(object)
	}
	converter, err := BuiltInTypes(kind)
	if err != nil {
		return nil, err
	}
	return converter.ObjectToTyped(object, options...)
}

var typesByKind sync.Map

// BuiltInTypes reads a kind's structure when it is first written, which spares a cluster's start the cost of all of them.
func BuiltInTypes(kind schema.GroupVersionKind) (managedfields.TypeConverter, error) {
	converter, known := typesByKind.Load(kind)
	if !known {
		name, err := scheme.Scheme.ToOpenAPIDefinitionName(kind)
		if err != nil {
			return nil, err
		}
		models, err := schemas.Models(name)
		if err != nil {
			return nil, err
		}
		if converter, err = managedfields.NewTypeConverter(models, false); err != nil {
			return nil, err
		}
		// Values that are compared must come from one converter, so the first to be stored wins.
		converter, _ = typesByKind.LoadOrStore(kind, converter)
	}
	return converter.(managedfields.TypeConverter), nil
}
