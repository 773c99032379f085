// Package api owns the way from a request to the verb that answers it: what the path means, the warnings on
// the answer, and the transaction around a write.
package api

import (
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/admission"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/discovery"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// A watch that names no timeout ends after between one and two of these, as on the real server.
const watchTimeout = 30 * time.Minute

var verbOfMethod = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// IsAPIPath reports whether Route is the one to answer for a path.
func IsAPIPath(path string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return root == "api" || root == "apis"
}

// Route answers a request below /api or /apis that has passed through Prepare and, if it writes, Transact.
func Route(w http.ResponseWriter, r *http.Request) {
	info, _ := request.RequestInfoFrom(r.Context())
	if !info.IsResourceRequest {
		routeDiscovery(w, r)
		return
	}
	name := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	switch served := catalog.Find(store.ViewOf(r.Context()), name); {
	case served == nil:
		notFound(w, r, name.Group)
	case served.Custom:
		routeCustom(w, r, info, served)
	default:
		routeBuiltIn(w, r, info, served)
	}
}

func routeDiscovery(w http.ResponseWriter, r *http.Request) {
	segments := append(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), "", "")
	isCore := segments[0] == "api"
	name := schema.GroupVersion{Group: segments[1], Version: segments[2]}
	if isCore {
		name = schema.GroupVersion{Version: segments[1]}
	}
	if r.Method != http.MethodGet && catalog.IsBuiltInGroup(name.Group) {
		refuse(w, r, http.StatusMethodNotAllowed)
	} else if !discovery.Serve(w, r, isCore, name) {
		notFound(w, r, name.Group)
	}
}

// routeBuiltIn is strict about the shape of a path, and routeCustom is not: the real server has a fixed
// route for each built-in path, and one handler for all custom ones.
func routeBuiltIn(w http.ResponseWriter, r *http.Request, info *request.RequestInfo, served *resource.Resource) {
	isWatchPath := strings.HasPrefix(info.Path, "/"+info.APIPrefix+"/"+served.GroupVersion().String()+"/watch/")
	// A Namespace is its own namespace, as far as the path tells.
	inNamespace := info.Namespace != "" && served.GroupResource() != schema.GroupResource{Resource: "namespaces"}
	acrossNamespaces, isCollection := served.Namespaced && !inNamespace, len(info.Parts) == 1
	if info.Subresource != "" {
		served = served.Child(info.Subresource)
	}
	if served == nil || inNamespace && !served.Namespaced || acrossNamespaces && (!isCollection || !served.Allows("list")) ||
		len(info.Parts) > 3 && info.Subresource != "proxy" || isWatchPath && !served.Allows("watch") || !isCollection && !hasItems(served) {
		refuse(w, r, http.StatusNotFound)
		return
	}
	verb := verbOfMethod[r.Method]
	if info.Subresource == "proxy" && (r.Method == http.MethodHead || r.Method == http.MethodOptions) && modes.Simulates(store.ViewOf(r.Context())) {
		verb = "get"
	}
	if isCollection {
		verb = map[string]string{"get": "list", "create": "create", "delete": "deletecollection"}[verb]
	}
	onlyReads := isWatchPath || acrossNamespaces
	if !served.Allows(verb) || onlyReads && r.Method != http.MethodGet || verb == "create" && len(info.Parts) == 2 {
		refuse(w, r, http.StatusMethodNotAllowed)
		return
	}
	if isWatchPath {
		verb = "watch"
	}
	if err := checkMediaTypes(r, served, verb); err != nil {
		Fail(w, r, err)
		return
	}
	serve(w, r, served, verb)
}

// hasItems is false for a resource, such as a review, that has no path with a name.
func hasItems(served *resource.Resource) bool {
	return served.Subresource != "" || served.Allows("get")
}

func routeCustom(w http.ResponseWriter, r *http.Request, info *request.RequestInfo, served *resource.Resource) {
	if inNamespace := info.Namespace != ""; inNamespace != served.Namespaced && (inNamespace || info.Verb != "list" && info.Verb != "watch") {
		notFound(w, r, served.Group)
		return
	}
	allowed := resource.AllVerbs
	if info.Subresource != "" {
		parent := served
		if served, allowed = parent.Child(info.Subresource), resource.UpdateVerbs; served == nil {
			Fail(w, r, apierrors.NewNotFound(parent.GroupResource(), info.Name))
			return
		}
	}
	if !slices.Contains(allowed, info.Verb) {
		Fail(w, r, apierrors.NewMethodNotSupported(served.GroupResource(), info.Verb))
		return
	}
	serve(w, r, served, info.Verb)
}

func serve(w http.ResponseWriter, r *http.Request, served *resource.Resource, verb string) {
	endpoint, err := served.OpenFor(r.Context())
	if err != nil {
		Fail(w, r, apierrors.NewInternalError(err))
		return
	}
	trace, isPart := explain.Enter(r.Context())
	if isPart {
		r = r.WithContext(warning.WithWarningRecorder(r.Context(), &warnings{header: w.Header(), trace: trace}))
	}
	warning.AddWarning(r.Context(), "", served.Warning)
	storage, scope := endpoint.Storage, endpoint.Scope
	if trace != nil {
		if scope, err = tracedScope(trace, r, endpoint, verb); err != nil {
			Fail(w, r, apierrors.NewInternalError(err))
			return
		}
	} else if verb == "patch" && !served.Custom {
		scope = patchScope(r, scope)
	}
	if generic, ok := storage.(*verbs.Storage); ok && r.Method == http.MethodGet {
		guard := &stallGuard{w: w}
		defer guard.handlerReturned()
		// A Table or metadata alone is asked for with the parameter "as".
		generic = generic.For(verbs.Reader{WantsPlain: !strings.Contains(r.Header.Get("Accept"), "as="), WatchEnded: guard.watchEnded})
		if storage = generic; verb == "get" && trace == nil && getPlainly(w, r, generic, scope) {
			return
		}
	}
	handlerOf(served, storage, scope, verb).ServeHTTP(w, r)
}

func handlerOf(served *resource.Resource, storage rest.Storage, scope *handlers.RequestScope, verb string) http.Handler {
	if connecter, ok := storage.(rest.Connecter); ok {
		return handlers.ConnectResource(connecter, scope, admission.Chain, "", true)
	}
	switch verb {
	case "get":
		if getter, ok := storage.(rest.GetterWithOptions); ok {
			return handlers.GetResourceWithOptions(getter, scope, true)
		}
		return handlers.GetResource(storage.(rest.Getter), scope)
	case "list", "watch":
		watcher, _ := storage.(rest.Watcher)
		return handlers.ListResource(storage.(rest.Lister), watcher, scope, verb == "watch", watchTimeout)
	case "create":
		if creater, ok := storage.(rest.NamedCreater); ok {
			return handlers.CreateNamedResource(creater, scope, admission.Chain)
		}
		return handlers.CreateResource(storage.(rest.Creater), scope, admission.Chain)
	case "update":
		return handlers.UpdateResource(storage.(rest.Updater), scope, admission.Chain)
	case "patch":
		if served.Custom {
			return handlers.PatchResource(storage.(rest.Patcher), scope, admission.Chain, customPatchTypes)
		}
		return handlers.PatchResource(storage.(rest.Patcher), scope, admission.Chain, builtInPatchTypes)
	case "delete":
		return handlers.DeleteResource(storage.(rest.GracefulDeleter), true, scope, admission.Chain)
	default:
		return handlers.DeleteCollection(storage.(rest.CollectionDeleter), true, scope, admission.Chain)
	}
}

// notFound is a Status inside a built-in group and plain text outside, as on the real server.
func notFound(w http.ResponseWriter, r *http.Request, group string) {
	if catalog.IsBuiltInGroup(group) {
		refuse(w, r, http.StatusNotFound)
	} else {
		http.NotFound(w, r)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, code int) {
	Fail(w, r, routerError(code, ""))
}

// Fail answers with an error's Status, in the media type that the client asked for.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, scheme.Codecs, schema.GroupVersion{}, w, r)
}
