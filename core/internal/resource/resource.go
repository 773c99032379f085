// Package resource describes what a cluster serves under one URL, for built-in and custom kinds alike.
// Routing, discovery and OpenAPI are all derived from these descriptions.
package resource

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/rest"
)

// BodyLimit is the largest request body that the API takes, as on the real server.
const BodyLimit = 3 << 20

// The verbs of an ordinary resource and of an ordinary subresource.
var (
	AllVerbs    = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
	UpdateVerbs = []string{"get", "patch", "update"}
)

// Resource is a resource or a subresource in one version. It is shared, and must not be changed.
type Resource struct {
	// GroupVersionResource is the parent's for a subresource.
	schema.GroupVersionResource
	Subresource string

	// Kind is the kind of its bodies. A subresource's may be of another group, as Scale is.
	Kind       schema.GroupVersionKind
	Namespaced bool
	Verbs      []string
	// Custom is true for the resources of a CustomResourceDefinition.
	Custom bool
	// Warning is sent with every answer, if it is not empty.
	Warning string

	// The rest describes a resource, and is empty for a subresource.
	Singular               string
	ShortNames, Categories []string
	Subresources           []*Resource
	// StoredAs is the resource under which the store holds the objects, and StorageKind their kind there.
	// Both are empty if nothing is stored, as for a review.
	StoredAs    schema.GroupResource
	StorageKind schema.GroupVersionKind
	// Strategy holds the rules of a built-in kind that is stored.
	Strategy rest.RESTCreateUpdateStrategy

	// Open returns what serves it, which is built on first use.
	Open func() (*Endpoint, error)
}

// Endpoint is what upstream's handlers need to serve a resource.
type Endpoint struct {
	Storage rest.Storage
	Scope   *handlers.RequestScope
	// Types and NewFieldManager are what the scope's field manager was made from. They are set if it has one.
	Types           managedfields.TypeConverter
	NewFieldManager func(runtime.ObjectDefaulter) (*managedfields.FieldManager, error)
	// For, if it is set, makes the endpoint for one request. Upstream's converters take no context, and one that
	// calls a webhook needs it.
	For func(ctx context.Context) (*Endpoint, error)
}

// OpenFor returns what serves one request.
func (r *Resource) OpenFor(ctx context.Context) (*Endpoint, error) {
	endpoint, err := r.Open()
	if err != nil || endpoint.For == nil {
		return endpoint, err
	}
	return endpoint.For(ctx)
}

// Allows reports whether discovery lists this verb.
func (r *Resource) Allows(verb string) bool {
	return slices.Contains(r.Verbs, verb)
}

// Child returns the subresource with this name, or nil.
func (r *Resource) Child(name string) *Resource {
	for _, child := range r.Subresources {
		if child.Subresource == name {
			return child
		}
	}
	return nil
}

// AddChild adds and returns a subresource, whose Open is still to be set.
func (r *Resource) AddChild(name string, kind schema.GroupVersionKind, verbs []string) *Resource {
	child := &Resource{
		GroupVersionResource: r.GroupVersionResource, Subresource: name,
		Kind: kind, Namespaced: r.Namespaced, Verbs: verbs, Custom: r.Custom, Warning: r.Warning,
	}
	r.Subresources = append(r.Subresources, child)
	return child
}
