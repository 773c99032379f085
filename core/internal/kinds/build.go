package kinds

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/tables"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

type version struct {
	apiVersion string
	rows       []row
}

// row is one kind in one version.
type row struct {
	kind     string
	short    string // separated by spaces
	category string

	// strategy is nil for a kind that is not stored. Its hooks then say what serves it.
	strategy rest.RESTCreateUpdateStrategy
	// status, if it is set, gives the kind a status subresource.
	status rest.RESTUpdateStrategy
	// storedIn is the storage version, if that is another one.
	storedIn string
	// etcd is verbs.Storage's EtcdPath, if that is not the plural.
	etcd           string
	returnsDeleted bool

	// hooks may change the kind's storage and add subresources.
	hooks func(*kind)
}

// kind is a row while it is being built.
type kind struct {
	*resource.Resource
	// storage is nil for a kind that is not stored.
	storage *verbs.Storage
}

// All returns the built-in resources in the order of discovery.
var All = sync.OnceValue(func() (resources []*resource.Resource) {
	for _, version := range table {
		for _, row := range version.rows {
			built := row.build(version.apiVersion).Resource
			resources, builtInNames[built.Kind] = append(resources, built), built.GroupVersionResource
		}
	}
	return resources
})

func (r row) build(apiVersion string) *kind {
	gvk := schema.FromAPIVersionAndKind(apiVersion, r.kind)
	plural, singular := meta.UnsafeGuessKindToResource(gvk)
	k := &kind{Resource: &resource.Resource{
		GroupVersionResource: plural, Singular: singular.Resource, Kind: gvk,
		ShortNames: strings.Fields(r.short), Categories: strings.Fields(r.category), Warning: deprecationOf(gvk),
	}}
	if r.strategy != nil {
		k.Namespaced, k.Verbs, k.Strategy = r.strategy.NamespaceScoped(), resource.AllVerbs, r.strategy
		k.StorageKind = schema.FromAPIVersionAndKind(cmp.Or(r.storedIn, apiVersion), r.kind)
		k.StoredAs = schema.GroupResource{Group: k.StorageKind.Group, Resource: plural.Resource}
		k.storage = storageOf(k.Resource)
		k.storage.Strategy, k.storage.ReturnsDeleted, k.storage.EtcdPath = r.strategy, r.returnsDeleted, cmp.Or(r.etcd, plural.Resource)
		serve(k.Resource, k.storage)
	}
	if r.hooks != nil {
		r.hooks(k)
	}
	if r.status != nil {
		k.addUpdates("status", r.status)
	}
	slices.SortFunc(k.Subresources, func(a, b *resource.Resource) int { return cmp.Compare(a.Subresource, b.Subresource) })
	return k
}

func storageOf(r *resource.Resource) *verbs.Storage {
	return &verbs.Storage{
		Form:           form{internal: r.StorageKind.GroupKind().WithVersion(runtime.APIVersionInternal), stored: r.StorageKind.GroupVersion()},
		TableConvertor: tables.For(r.GroupResource()),
		Resource:       r.GroupResource(),
		StoredAs:       r.StoredAs,
	}
}

func deprecationOf(gvk schema.GroupVersionKind) string {
	object := mustNew(gvk)
	object.GetObjectKind().SetGroupVersionKind(gvk)
	if !deprecation.IsDeprecated(object, scheme.Major, scheme.Minor) {
		return ""
	}
	return deprecation.WarningMessage(object)
}

// serve makes storage answer for a resource.
func serve(r *resource.Resource, storage rest.Storage) {
	r.Open = sync.OnceValues(func() (*resource.Endpoint, error) {
		return resource.BuiltInEndpoint(storage, r.BaseScope(storage), ignoredFields(storage, r.GroupVersion()))
	})
}

func ignoredFields(storage rest.Storage, version schema.GroupVersion) resource.IgnoredFields {
	if generic, ok := storage.(*verbs.Storage); ok {
		switch strategy := generic.Updates().(type) {
		case rest.ResetFieldsStrategy:
			return strategy.GetResetFields()
		case interface{ IgnoredFields() *fieldpath.Set }:
			return resource.IgnoredFields{fieldpath.APIVersion(version.String()): strategy.IgnoredFields()}
		}
	}
	return nil
}

// addUpdates adds a subresource through which the whole object is updated under other rules.
func (k *kind) addUpdates(name string, strategy rest.RESTUpdateStrategy) *resource.Resource {
	child := k.AddChild(name, k.Kind, resource.UpdateVerbs)
	serve(child, k.storage.Subresource(strategy))
	return child
}

// form converts between a built-in kind's storage version and its internal type.
type form struct {
	internal schema.GroupVersionKind
	stored   schema.GroupVersion
}

func (f form) New() runtime.Object { return mustNew(f.internal) }

func (f form) NewList() runtime.Object {
	return mustNew(f.internal.GroupVersion().WithKind(f.internal.Kind + "List"))
}

func (f form) Load(stored store.Object) (store.Object, error) {
	return convert(stored, f.internal.GroupVersion())
}

func (f form) Save(working store.Object) (store.Object, error) { return convert(working, f.stored) }

func convert(object store.Object, version schema.GroupVersion) (store.Object, error) {
	converted, err := scheme.Scheme.ConvertToVersion(object, version)
	if err != nil {
		return nil, err
	}
	return converted.(store.Object), nil
}

// mustNew panics only if the table names a kind that the scheme lacks.
func mustNew(gvk schema.GroupVersionKind) runtime.Object {
	object, err := scheme.Scheme.New(gvk)
	if err != nil {
		panic(err)
	}
	return object
}
