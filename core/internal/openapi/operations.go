package openapi

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/resource"
)

// model is a schema's name.
type model string

// OpenAPIModelName is how upstream's builders ask for it.
func (m model) OpenAPIModelName() string { return string(m) }

const (
	metaModels = "io.k8s.apimachinery.pkg.apis.meta.v1."

	deleteOptionsModel model = metaModels + "DeleteOptions"
	patchModel         model = metaModels + "Patch"
	statusModel        model = metaModels + "Status"
)

// operation is one method on one path. It is plain data, so that it can be hashed.
type operation struct {
	method, path, id, description string
	// action and kind are the extensions by which kubectl finds an operation. Discovery's operations have neither.
	action string
	kind   schema.GroupVersionKind
	// named is the kind that {name} names.
	named string
	// options is the kind whose fields are the query parameters, such as "ListOptions".
	options            string
	body, result       model
	codes              []int
	consumes, produces []string
}

// subject is a resource or a subresource, with what its operations need to know beyond discovery.
type subject struct {
	*resource.Resource
	// owner is the resource's kind, or the parent's for a subresource.
	owner                 string
	object, list, deleted model
}

func prefixOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "api/" + version.Version
	}
	return "apis/" + version.String()
}

func title(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

func withArticle(kind string) string {
	switch {
	case strings.HasSuffix(kind, "s") && !strings.HasSuffix(kind, "ss"):
		return kind
	case strings.ContainsAny(kind[:1], "AEIOUaeiou"):
		return "an " + kind
	}
	return "a " + kind
}

// paths returns where the collection and one object are. A subresource has one path for both.
func (s subject) paths() (collection, item string) {
	collection = "/" + prefixOf(s.GroupVersion()) + "/"
	if s.Namespaced {
		collection += "namespaces/{namespace}/"
	}
	collection += s.Resource.Resource
	if item = collection + "/{name}"; s.Subresource != "" {
		item += "/" + s.Subresource
		return item, item
	}
	return collection, item
}

var (
	customMediaTypes  = []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML}
	builtInMediaTypes = []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf}
	watchMediaTypes   = slices.Concat(builtInMediaTypes, []string{runtime.ContentTypeJSON + ";stream=watch", runtime.ContentTypeProtobuf + ";stream=watch"})
	anyMediaType      = []string{"*/*"}

	customPatchTypes  = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	builtInPatchTypes = slices.Insert(slices.Clone(customPatchTypes), 2, string(types.StrategicMergePatchType))
)

// start returns an operation with all that does not depend on its action.
func (s subject) start(method, path, action, verb, description string) operation {
	o := operation{
		method: method, path: path, action: action, description: description,
		id: verb + s.owner + title(s.Subresource), kind: s.Kind, named: s.Kind.Kind,
		result: s.object, codes: []int{http.StatusOK}, consumes: anyMediaType, produces: builtInMediaTypes,
	}
	if s.Namespaced {
		o.id = verb + "Namespaced" + s.owner + title(s.Subresource)
	}
	if s.Custom {
		o.kind, o.named = s.GroupVersion().WithKind(s.owner), s.owner
		o.consumes, o.produces = customMediaTypes, customMediaTypes
	}
	return o
}

// acrossNamespaces returns a namespaced list or watch in its form for the whole cluster.
func (o operation) acrossNamespaces() operation {
	o.path = strings.Replace(o.path, "namespaces/{namespace}/", "", 1)
	o.id = strings.Replace(o.id, "Namespaced", "", 1) + "ForAllNamespaces"
	return o
}

// operations returns one for each verb but watch. The real server describes custom resources with other code
// than built-in ones, and the small differences between the two are kept.
func (s subject) operations() (all []operation) {
	collection, item := s.paths()
	part := ""
	if s.Subresource != "" {
		part = s.Subresource + " of "
	}
	some, specified := part+withArticle(s.owner), part+"the specified "+s.owner
	for _, verb := range s.Verbs {
		var o operation
		switch verb {
		case "get":
			o = s.start(http.MethodGet, item, "get", "read", "read "+specified)
			if s.Custom {
				o.options = "GetOptions"
			}
		case "list":
			o = s.start(http.MethodGet, collection, "list", "list", "list objects of kind "+s.owner)
			o.options, o.result = "ListOptions", s.list
			if !s.Custom {
				o.produces = watchMediaTypes
			}
			if !s.Custom && s.Allows("watch") {
				o.description = "list or watch objects of kind " + s.owner
			}
			if s.Namespaced {
				all = append(all, o.acrossNamespaces())
			}
		case "create":
			o = s.start(http.MethodPost, collection, "post", "create", "create "+some)
			o.options, o.body, o.codes = "CreateOptions", s.object, append(o.codes, http.StatusCreated, http.StatusAccepted)
		case "update":
			o = s.start(http.MethodPut, item, "put", "replace", "replace "+specified)
			o.options, o.body, o.codes = "UpdateOptions", s.object, append(o.codes, http.StatusCreated)
		case "patch":
			o = s.start(http.MethodPatch, item, "patch", "patch", "partially update "+specified)
			o.options, o.body, o.consumes = "PatchOptions", patchModel, customPatchTypes
			if !s.Custom {
				o.consumes, o.codes = builtInPatchTypes, append(o.codes, http.StatusCreated)
			}
		case "delete":
			o = s.start(http.MethodDelete, item, "delete", "delete", "delete "+some)
			o.options, o.body, o.result, o.codes = "DeleteOptions", deleteOptionsModel, s.deleted, append(o.codes, http.StatusAccepted)
		case "deletecollection":
			o = s.start(http.MethodDelete, collection, verb, verb, "delete collection of "+s.owner)
			o.options, o.result = "ListOptions", statusModel
			if !s.Custom {
				o.options, o.body = deleteCollectionOptions, deleteOptionsModel
			}
		default:
			continue
		}
		all = append(all, o)
	}
	return all
}

// deleteCollectionOptions stands for the options of a delete together with those of a list that is no watch.
const deleteCollectionOptions = "DeleteCollectionOptions"

func (o operation) extensions() map[string]any {
	if o.action == "" {
		return nil
	}
	return map[string]any{"x-kubernetes-action": o.action, kindExtension: metav1.GroupVersionKind(o.kind)}
}

const kindExtension = "x-kubernetes-group-version-kind"
