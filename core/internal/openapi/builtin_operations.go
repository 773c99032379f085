//go:build !js

package openapi

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

const watchEventModel = metaModels + "WatchEvent"

// builtInOperations returns the operations of each document in /openapi/v3.
var builtInOperations = sync.OnceValues(func() (map[string][]operation, error) {
	groups := map[string][]operation{}
	discover := func(group, id, description string, result model, mediaTypes ...string) {
		if groups[group] == nil {
			groups[group] = []operation{{
				method: http.MethodGet, path: "/" + group + "/", id: id, description: description,
				result: result, codes: []int{http.StatusOK}, consumes: mediaTypes, produces: mediaTypes,
			}}
		}
	}
	discover("version", "getCodeVersion", "get the version information for this server", "io.k8s.apimachinery.pkg.version.Info", runtime.ContentTypeJSON)
	discover("api", "getAPIVersions", "get available API versions", metaModels+"APIVersions", builtInMediaTypes...)
	discover("apis", "getAPIVersions", "get available API versions", metaModels+"APIGroupList", builtInMediaTypes...)
	for _, parent := range kinds.All() {
		if parent.Group != "" {
			discover("apis/"+parent.Group, "getAPIGroup", "get information of a group", metaModels+"APIGroup", builtInMediaTypes...)
		}
		group := prefixOf(parent.GroupVersion())
		discover(group, "getAPIResources", "get available resources", metaModels+"APIResourceList", builtInMediaTypes...)
		for _, r := range append([]*resource.Resource{parent}, parent.Subresources...) {
			operations, err := operationsOf(r, parent.Kind.Kind)
			if err != nil {
				return nil, err
			}
			groups[group] = append(groups[group], operations...)
		}
	}
	return groups, nil
})

func operationsOf(r *resource.Resource, owner string) ([]operation, error) {
	name, err := scheme.Scheme.ToOpenAPIDefinitionName(r.Kind)
	if err != nil {
		return nil, err
	}
	endpoint, err := r.Open()
	if err != nil {
		return nil, err
	}
	s := subject{Resource: r, owner: owner, object: model(name), list: model(name + "List"), deleted: statusModel}
	// Deleting a Namespace answers with it too, but the real document does not say so.
	if storage, ok := endpoint.Storage.(*verbs.Storage); ok && storage.ReturnsDeleted && owner != "Namespace" {
		s.deleted = s.object
	}
	// The kind of a connection, such as exec, is that of its options.
	if strings.HasSuffix(r.Kind.Kind, "Options") {
		return s.connections(), nil
	}
	operations := s.operations()
	if r.Subresource == "log" {
		log := &operations[0]
		log.options, log.result, log.produces = "PodLogOptions", "string", slices.Concat([]string{"text/plain"}, log.produces)
	}
	if r.Allows("watch") {
		operations = append(operations, s.watchPaths()...)
	}
	return operations, nil
}

// watchPaths returns the old form of watch, which has paths of its own.
func (s subject) watchPaths() []operation {
	watch := func(path, action, description string) operation {
		prefix := prefixOf(s.GroupVersion())
		o := s.start(http.MethodGet, strings.Replace(path, prefix, prefix+"/watch", 1), action, "watch", description+". deprecated: list with 'watch=true'.")
		o.options, o.result, o.produces = "ListOptions", watchEventModel, watchMediaTypes
		return o
	}
	collection, item := s.paths()
	one := watch(item, "watch", "watch changes to an object of kind "+s.owner)
	many := watch(collection, "watchlist", "watch individual changes to a list of "+s.owner)
	many.id += "List"
	if s.Namespaced {
		return []operation{one, many, many.acrossNamespaces()}
	}
	return []operation{one, many}
}

func (s subject) connections() (all []operation) {
	_, item := s.paths()
	methods, isProxy := []string{http.MethodGet, http.MethodPost}, s.Subresource == "proxy"
	if isProxy {
		methods = append(methods, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions)
	}
	for _, method := range methods {
		o := s.start(method, item, "connect", "connect"+title(strings.ToLower(method)), "connect "+method+" requests to "+s.Subresource+" of "+s.owner)
		o.options, o.result, o.produces = s.Kind.Kind, "string", anyMediaType
		if all = append(all, o); isProxy {
			o.path, o.id = o.path+"/{path}", o.id+"WithPath"
			all = append(all, o)
		}
	}
	return all
}
