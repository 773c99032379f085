// Package catalog answers what a cluster serves: the built-in resources, those of its mode, and those of its definitions.
package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/usage"
)

type index struct {
	resources map[schema.GroupVersionResource]*resource.Resource
	kinds     map[schema.GroupVersionKind]*resource.Resource
	versions  map[schema.GroupVersion]bool
	groups    map[string]bool
}

var builtIn = sync.OnceValue(func() index {
	all := index{
		map[schema.GroupVersionResource]*resource.Resource{}, map[schema.GroupVersionKind]*resource.Resource{},
		map[schema.GroupVersion]bool{}, map[string]bool{},
	}
	for _, r := range kinds.All() {
		all.resources[r.GroupVersionResource], all.kinds[r.Kind] = r, r
		all.versions[r.GroupVersion()], all.groups[r.Group] = true, true
	}
	return all
})

// IsBuiltInGroup reports whether the group has built-in resources.
func IsBuiltInGroup(group string) bool {
	return builtIn().groups[group]
}

// OfMode returns the resources that the cluster's mode adds.
func OfMode(view store.View) []*resource.Resource {
	if modes.Of(view) == modes.Cloud {
		return usage.Resources()
	}
	return nil
}

func isOfMode(view store.View, version schema.GroupVersion) bool {
	return version == usage.Version && OfMode(view) != nil
}

// Find returns the resource with this name, or nil. A built-in version hides a definition's.
func Find(view store.View, name schema.GroupVersionResource) *resource.Resource {
	if builtIn().versions[name.GroupVersion()] {
		return builtIn().resources[name]
	}
	if isOfMode(view, name.GroupVersion()) {
		return first(OfMode(view), func(r *resource.Resource) bool { return r.GroupVersionResource == name })
	}
	definition := view.Get(store.Key{Resource: crd.Definitions.GroupResource(), Name: name.GroupResource().String()})
	if definition == nil {
		return nil
	}
	return first(crd.Resources(definition), func(r *resource.Resource) bool { return r.GroupVersionResource == name })
}

// FindKind returns the resource of this kind, or nil.
func FindKind(view store.View, kind schema.GroupVersionKind) *resource.Resource {
	if builtIn().versions[kind.GroupVersion()] {
		return builtIn().kinds[kind]
	}
	if isOfMode(view, kind.GroupVersion()) {
		return first(OfMode(view), func(r *resource.Resource) bool { return r.Kind == kind })
	}
	for definition := range view.List(crd.Definitions.GroupResource(), "") {
		if !strings.HasSuffix(definition.Name, kind.Group) {
			continue
		}
		if r := first(crd.Resources(definition), func(r *resource.Resource) bool { return r.Kind == kind }); r != nil {
			return r
		}
	}
	return nil
}

// FindStored returns a resource that serves a stored object, in the version in which it is stored if that is
// served, or nil.
func FindStored(view store.View, entry *store.Entry) *resource.Resource {
	kind := entry.Object.GetObjectKind().GroupVersionKind()
	if r := Find(view, kind.GroupVersion().WithResource(entry.Resource.Resource)); r != nil {
		return r
	}
	return first(Custom(view), func(r *resource.Resource) bool { return r.StoredAs == entry.Resource })
}

func first(resources []*resource.Resource, matches func(*resource.Resource) bool) *resource.Resource {
	if i := slices.IndexFunc(resources, matches); i >= 0 {
		return resources[i]
	}
	return nil
}

// Custom returns the resources of the cluster's definitions, by group, with the preferred version first.
func Custom(view store.View) (resources []*resource.Resource) {
	for definition := range view.List(crd.Definitions.GroupResource(), "") {
		for _, r := range crd.Resources(definition) {
			if !builtIn().versions[r.GroupVersion()] && !isOfMode(view, r.GroupVersion()) {
				resources = append(resources, r)
			}
		}
	}
	slices.SortStableFunc(resources, func(a, b *resource.Resource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), version.CompareKubeAwareVersionStrings(b.Version, a.Version))
	})
	return resources
}

// Group is an API group. Its preferred version is the first.
type Group struct {
	Name     string
	Versions []Version
}

// Version is the resources of one version of a group.
type Version struct {
	schema.GroupVersion
	Resources []*resource.Resource
}

// Groups returns all that the cluster serves in the order of discovery, which starts with the core group.
func Groups(view store.View) (groups []Group) {
	positions := map[string]int{}
	for _, r := range slices.Concat(kinds.All(), OfMode(view), Custom(view)) {
		i, isListed := positions[r.Group]
		if !isListed {
			i, positions[r.Group], groups = len(groups), len(groups), append(groups, Group{Name: r.Group})
		}
		versions := groups[i].Versions
		if len(versions) == 0 || versions[len(versions)-1].Version != r.Version {
			versions = append(versions, Version{GroupVersion: r.GroupVersion()})
		}
		versions[len(versions)-1].Resources = append(versions[len(versions)-1].Resources, r)
		groups[i].Versions = versions
	}
	return groups
}
