// Package discovery owns the routes that tell a client what the server is and what it serves.
package discovery

import (
	"cmp"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Serve answers for /api and /apis, or for a group or a version below them. It reports whether there is such a thing.
func Serve(w http.ResponseWriter, r *http.Request, isCore bool, name schema.GroupVersion) bool {
	groups := catalog.Groups(store.ViewOf(r.Context()))
	if isCore {
		groups = groups[:1]
	} else {
		groups = groups[1:]
	}
	if name.Empty() {
		serveRoot(w, r, isCore, groups)
		return true
	}
	for _, group := range groups {
		if group.Name == name.Group && name.Version == "" {
			discovery.NewAPIGroupHandler(scheme.Codecs, describeGroup(group)).ServeHTTP(w, r)
			return true
		}
		for _, version := range group.Versions {
			if version.GroupVersion == name {
				lister := discovery.APIResourceListerFunc(func() []metav1.APIResource { return describeVersion(version) })
				discovery.NewAPIVersionHandler(scheme.Codecs, name, lister).ServeHTTP(w, r)
				return true
			}
		}
	}
	return false
}

func serveRoot(w http.ResponseWriter, r *http.Request, isCore bool, groups []catalog.Group) {
	switch {
	case wantsAggregated(r):
		serveAggregated(w, r, groups)
	case isCore:
		discovery.NewLegacyRootAPIHandler(discovery.DefaultAddresses{DefaultAddress: r.Host}, scheme.Codecs, "/api").ServeHTTP(w, r)
	default:
		list := &metav1.APIGroupList{}
		for _, group := range groups {
			list.Groups = append(list.Groups, describeGroup(group))
		}
		responsewriters.WriteObjectNegotiated(scheme.Codecs, negotiation.DefaultEndpointRestrictions, schema.GroupVersion{}, w, r, http.StatusOK, list, false)
	}
}

func describeGroup(group catalog.Group) metav1.APIGroup {
	described := metav1.APIGroup{Name: group.Name}
	for _, version := range group.Versions {
		described.Versions = append(described.Versions, metav1.GroupVersionForDiscovery{GroupVersion: version.String(), Version: version.Version})
	}
	described.PreferredVersion = described.Versions[0]
	return described
}

func describeVersion(version catalog.Version) (list []metav1.APIResource) {
	for _, r := range version.Resources {
		described := metav1.APIResource{
			Name: r.Resource, SingularName: r.Singular, Namespaced: r.Namespaced, Kind: r.Kind.Kind, Verbs: r.Verbs,
			ShortNames: r.ShortNames, Categories: r.Categories, StorageVersionHash: storageVersionHash(r),
		}
		list = append(list, described)
		for _, child := range r.Subresources {
			described := metav1.APIResource{Name: r.Resource + "/" + child.Subresource, Namespaced: r.Namespaced, Kind: child.Kind.Kind, Verbs: child.Verbs}
			if child.Kind.GroupVersion() != version.GroupVersion {
				described.Group, described.Version = child.Kind.Group, child.Kind.Version
			}
			list = append(list, described)
		}
	}
	return list
}

// storedAsBeta has the resources that the real server keeps in an older version.
var storedAsBeta = map[string]string{
	"clustertrustbundles": "v1beta1", "customresourcedefinitions": "v1beta1", "devicetaintrules": "v1beta2",
	"podcertificaterequests": "v1beta1", "storageversionmigrations": "v1beta1",
}

func storageVersionHash(r *resource.Resource) string {
	kind := r.StorageKind
	if kind.Empty() {
		return ""
	}
	if !r.Custom {
		kind.Version = cmp.Or(storedAsBeta[r.Resource], kind.Version)
	}
	return discovery.StorageVersionHash(kind.Group, kind.Version, kind.Kind)
}
