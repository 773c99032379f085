package discovery

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/resource"
)

var aggregatedCodecs = sync.OnceValue(func() serializer.CodecFactory {
	types := runtime.NewScheme()
	utilruntime.Must(discoveryv2.AddToScheme(types))
	return serializer.NewCodecFactory(types)
})

func wantsAggregated(r *http.Request) bool {
	mediaType, _ := negotiation.NegotiateMediaTypeOptions(r.Header.Get("Accept"), aggregatedCodecs().SupportedMediaTypes(), aggregated.DiscoveryEndpointRestrictions)
	return aggregated.IsAggregatedDiscoveryGVK(mediaType.Convert)
}

func serveAggregated(w http.ResponseWriter, r *http.Request, groups []catalog.Group) {
	list := &discoveryv2.APIGroupDiscoveryList{}
	for _, group := range groups {
		item := discoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: group.Name}}
		for _, version := range group.Versions {
			described := discoveryv2.APIVersionDiscovery{Version: version.Version, Freshness: discoveryv2.DiscoveryFreshnessCurrent}
			for _, served := range version.Resources {
				described.Resources = append(described.Resources, aggregate(served))
			}
			item.Versions = append(item.Versions, described)
		}
		list.Items = append(list.Items, item)
	}
	encoded, err := list.Marshal()
	if err != nil {
		responsewriters.InternalError(w, r, err)
		return
	}
	aggregated.ServeHTTPWithETag(list, fmt.Sprintf("%X", sha256.Sum256(encoded)), discoveryv2.SchemeGroupVersion, aggregatedCodecs(), w, r)
}

func aggregate(r *resource.Resource) discoveryv2.APIResourceDiscovery {
	described := discoveryv2.APIResourceDiscovery{
		Resource: r.Resource, SingularResource: r.Singular, ResponseKind: responseKind(r), Scope: discoveryv2.ScopeCluster,
		Verbs: r.Verbs, ShortNames: r.ShortNames, Categories: r.Categories,
	}
	if r.Namespaced {
		described.Scope = discoveryv2.ScopeNamespace
	}
	for _, child := range r.Subresources {
		described.Subresources = append(described.Subresources,
			discoveryv2.APISubresourceDiscovery{Subresource: child.Subresource, ResponseKind: responseKind(child), Verbs: child.Verbs})
	}
	return described
}

// responseKind names the group and version of a built-in kind only where they differ from the resource's.
func responseKind(r *resource.Resource) *metav1.GroupVersionKind {
	if !r.Custom && r.Kind.GroupVersion() == r.GroupVersion() {
		return &metav1.GroupVersionKind{Kind: r.Kind.Kind}
	}
	return new(metav1.GroupVersionKind(r.Kind))
}
