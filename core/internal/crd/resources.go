package crd

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// In the order in which the real server lists them.
var (
	customVerbs      = []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"}
	terminatingVerbs = []string{"delete", "deletecollection", "get", "list", "watch"}
)

// Resources returns what a stored definition serves: one resource for each served version, or none while
// it is not established.
func Resources(definition *store.Entry) []*resource.Resource {
	return typeOf(definition).resources
}

// customType is one revision of a definition. All that is costly in it is built on first use.
type customType struct {
	definition *Definition
	versions   map[string]*version
	stored     *version
	resources  []*resource.Resource
	types      func() (managedfields.TypeConverter, error)
	// request is what a conversion webhook is called for. It is set only by boundTo.
	request context.Context
}

// version is one version of a custom type.
type version struct {
	*v1.CustomResourceDefinitionVersion
	of      *customType
	kind    schema.GroupVersionKind
	schema  func() (*versionSchema, error)
	storage func() (*verbs.Storage, error)
}

func typeOf(entry *store.Entry) *customType {
	custom, _ := store.Remember(&entry.Derived, nil, func() (*customType, error) { return newType(entry.Object.(*Definition)), nil })
	return custom
}

func newType(definition *Definition) *customType {
	custom := &customType{definition: definition, versions: map[string]*version{}}
	custom.types = sync.OnceValues(custom.newTypeConverter)
	for i := range definition.Spec.Versions {
		v := &version{CustomResourceDefinitionVersion: &definition.Spec.Versions[i], of: custom}
		v.kind = schema.GroupVersionKind{Group: definition.Spec.Group, Version: v.Name, Kind: definition.Status.AcceptedNames.Kind}
		v.schema, v.storage = sync.OnceValues(v.newSchema), sync.OnceValues(v.newStorage)
		custom.versions[v.Name] = v
		if v.Storage {
			custom.stored = v
		}
	}
	for _, declared := range definition.Spec.Versions {
		if declared.Served && apihelpers.IsCRDConditionTrue(definition, v1.Established) {
			custom.resources = append(custom.resources, custom.versions[declared.Name].describe())
		}
	}
	return custom
}

// storedAs keeps a definition in a built-in group, which the built-in resources hide, away from their objects.
func storedAs(definition *Definition) schema.GroupResource {
	stored := schema.GroupResource{Group: definition.Spec.Group, Resource: definition.Spec.Names.Plural}
	if scheme.Scheme.IsGroupRegistered(stored.Group) {
		stored.Group += ".custom"
	}
	return stored
}

func (v *version) subresources() v1.CustomResourceSubresources {
	if v.Subresources == nil {
		return v1.CustomResourceSubresources{}
	}
	return *v.Subresources
}

func (v *version) isNamespaced() bool {
	return v.of.definition.Spec.Scope == v1.NamespaceScoped
}

func (v *version) describe() *resource.Resource {
	definition := v.of.definition
	names := definition.Status.AcceptedNames
	main := &resource.Resource{
		GroupVersionResource: v.kind.GroupVersion().WithResource(names.Plural),
		Kind:                 v.kind, Namespaced: v.isNamespaced(), Verbs: customVerbs, Custom: true, Warning: v.deprecation(),
		Singular: names.Singular, ShortNames: names.ShortNames, Categories: names.Categories,
		StoredAs: storedAs(definition), StorageKind: v.of.stored.kind,
	}
	if apihelpers.IsCRDConditionTrue(definition, v1.Terminating) {
		main.Verbs = terminatingVerbs
	}
	v.serve(main, (*version).endpoint)
	if v.subresources().Status != nil {
		v.serve(main.AddChild("status", v.kind, resource.UpdateVerbs), (*version).statusEndpoint)
	}
	if v.subresources().Scale != nil {
		v.serve(main.AddChild("scale", verbs.ScaleKind, resource.UpdateVerbs), (*version).scaleEndpoint)
	}
	return main
}

func (v *version) serve(r *resource.Resource, newEndpoint func(*version, *resource.Resource, *verbs.Storage) (*resource.Endpoint, error)) {
	open := func(v *version) (*resource.Endpoint, error) {
		storage, err := v.storage()
		if err != nil {
			return nil, err
		}
		return newEndpoint(v, r, storage)
	}
	r.Open = sync.OnceValues(func() (*resource.Endpoint, error) {
		endpoint, err := open(v)
		if err == nil && v.of.hasWebhook() {
			endpoint.For = func(ctx context.Context) (*resource.Endpoint, error) { return open(v.of.boundTo(ctx).versions[v.Name]) }
		}
		return endpoint, err
	})
}

func (v *version) deprecation() string {
	if !v.Deprecated {
		return ""
	}
	if v.DeprecationWarning != nil {
		return *v.DeprecationWarning
	}
	best := v
	for _, other := range v.of.versions {
		if other.Served && !other.Deprecated && kubeversion.CompareKubeAwareVersionStrings(other.Name, best.Name) > 0 {
			best = other
		}
	}
	warning := fmt.Sprintf("%s %s is deprecated", v.kind.GroupVersion(), v.kind.Kind)
	if best != v {
		warning += fmt.Sprintf("; use %s %s", best.kind.GroupVersion(), v.kind.Kind)
	}
	return warning
}

func (v *version) newStorage() (*verbs.Storage, error) {
	compiled, err := v.schema()
	if err != nil {
		return nil, err
	}
	definition := v.of.definition
	return &verbs.Storage{
		Form:           v,
		LoadVaries:     v.of.hasWebhook(),
		TableConvertor: newTable(v.AdditionalPrinterColumns),
		Resource:       schema.GroupResource{Group: v.kind.Group, Resource: definition.Spec.Names.Plural},
		StoredAs:       storedAs(definition),
		EtcdPath:       v.kind.Group + "/" + definition.Spec.Names.Plural,
		Strategy:       newStrategy(v, compiled),
		Hooks: verbs.Hooks{
			Fields: v.selectableFields,
			Begin:  v.refuseCreateWhileTerminating,
			Stored: func(ctx context.Context, change store.Change) error {
				if change.After != nil || definition.DeletionTimestamp == nil {
					return nil
				}
				return settle(ctx, definition)
			},
			// As on the real server, clients must watch again to see objects through a changed definition.
			Outdated: func(change store.Change) bool {
				return change.Latest().Key == store.Key{Resource: Definitions.GroupResource(), Name: definition.Name} &&
					(change.After == nil || change.After.Object.GetGeneration() != definition.Generation)
			},
		},
	}, nil
}
