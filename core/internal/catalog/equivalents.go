package catalog

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// Equivalents is a runtime.EquivalentResourceMapper: it knows which resources are versions of the same objects.
type Equivalents struct{ View store.View }

// definitionOf returns nil for a built-in resource.
func definitionOf(view store.View, name schema.GroupVersionResource) *store.Entry {
	if builtIn().versions[name.GroupVersion()] {
		return nil
	}
	return view.Get(store.Key{Resource: crd.Definitions.GroupResource(), Name: name.GroupResource().String()})
}

// EquivalentResourcesFor includes the resource itself and, as on the real server, versions that are not served.
func (e Equivalents) EquivalentResourcesFor(name schema.GroupVersionResource, subresource string) (all []schema.GroupVersionResource) {
	add := func(candidate schema.GroupVersionResource) {
		if !e.KindFor(candidate, subresource).Empty() {
			all = append(all, candidate)
		}
	}
	if definition := definitionOf(e.View, name); definition != nil {
		for _, version := range definition.Object.(*crd.Definition).Spec.Versions {
			add(name.GroupResource().WithVersion(version.Name))
		}
	} else if own := builtIn().resources[name]; own != nil {
		for _, r := range kinds.All() {
			if r == own || !own.StoredAs.Empty() && r.StoredAs == own.StoredAs {
				add(r.GroupVersionResource)
			}
		}
	}
	return all
}

// KindFor returns the kind of a resource's or subresource's bodies, which is empty if there is no such thing.
func (e Equivalents) KindFor(name schema.GroupVersionResource, subresource string) (none schema.GroupVersionKind) {
	entry := definitionOf(e.View, name)
	if entry == nil {
		r := builtIn().resources[name]
		if r != nil && subresource != "" {
			r = r.Child(subresource)
		}
		if r == nil {
			return none
		}
		return r.Kind
	}
	definition := entry.Object.(*crd.Definition)
	for _, version := range definition.Spec.Versions {
		switch has := version.Subresources; {
		case version.Name != name.Version:
		case subresource == "" || subresource == "status" && has != nil && has.Status != nil:
			return name.GroupVersion().WithKind(definition.Status.AcceptedNames.Kind)
		case subresource == "scale" && has != nil && has.Scale != nil:
			return verbs.ScaleKind
		}
	}
	return none
}

// RESTMapper returns upstream's form of what a cluster serves. It is built on first use.
func RESTMapper(view store.View) meta.RESTMapper {
	return meta.NewLazyRESTMapperLoader(func() (meta.RESTMapper, error) {
		var versions []Version
		var names []schema.GroupVersion
		for _, group := range Groups(view) {
			for _, version := range group.Versions {
				versions, names = append(versions, version), append(names, version.GroupVersion)
			}
		}
		mapper := meta.NewDefaultRESTMapper(names)
		for _, version := range versions {
			for _, r := range version.Resources {
				scope := meta.RESTScopeRoot
				if r.Namespaced {
					scope = meta.RESTScopeNamespace
				}
				mapper.AddSpecific(r.Kind, r.GroupVersionResource, version.WithResource(r.Singular), scope)
			}
		}
		return mapper, nil
	})
}
