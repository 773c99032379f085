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

// BuiltInEndpoint serves a resource whose bodies are a built-in kind.
func (r *Resource) BuiltInEndpoint(storage rest.Storage, ignored IgnoredFields) (_ *Endpoint, err error) {
	scope := r.BaseScope(storage)
	scope.FieldManager, err = managedfields.NewDefaultFieldManager(builtInTypes,
		scope.UnsafeConvertor, scope.Defaulter, scope.Creater, scope.Kind, scope.HubGroupVersion, scope.Subresource,
		fieldpath.NewExcludeFilterSetMap(ignored))
	return &Endpoint{Storage: storage, Scope: scope}, err
}

var builtInTypes = &lazyTypes{TypeConverter: managedfields.NewDeducedTypeConverter()}

// lazyTypes reads the structure of each built-in kind when it is first written, which spares a cluster's
// start the cost of all of them. The embedded converter supplies TypedToObject, which needs no schema.
type lazyTypes struct {
	managedfields.TypeConverter
	byKind sync.Map
}

func (l *lazyTypes) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	kind := object.GetObjectKind().GroupVersionKind()
	converter, known := l.byKind.Load(kind)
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
		converter, _ = l.byKind.LoadOrStore(kind, converter)
	}
	return converter.(managedfields.TypeConverter).ObjectToTyped(object, options...)
}
