package api

import (
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/resource"
)

var (
	customPatchTypes  = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	builtInPatchTypes = slices.Insert(slices.Clone(customPatchTypes), 2, string(types.StrategicMergePatchType))

	objectTypes = []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf}
	listTypes   = append(slices.Clone(objectTypes), runtime.ContentTypeJSON+";stream=watch", runtime.ContentTypeProtobuf+";stream=watch")
	logTypes    = append([]string{"text/plain"}, objectTypes...)
)

// checkMediaTypes gives the refusals of the real server's router, which looks at a request for a built-in
// resource before content negotiation does, and words its answers differently.
func checkMediaTypes(r *http.Request, served *resource.Resource, verb string) error {
	offered := objectTypes
	switch {
	case strings.HasSuffix(served.Kind.Kind, "Options"):
		return nil // A connection takes anything.
	case verb == "patch" && !namesAny(r.Header.Get("Content-Type"), builtInPatchTypes):
		return routerError(http.StatusUnsupportedMediaType, "415: Unsupported Media Type")
	case verb == "list" || verb == "watch":
		offered = listTypes
	case served.Subresource == "log":
		offered = logTypes
	}
	if accept := r.Header.Get("Accept"); accept != "" && !namesAny(accept, offered) && !namesAny(accept, []string{"*/*"}) {
		return routerError(http.StatusNotAcceptable, "406: Not Acceptable\n\nAvailable representations: "+strings.Join(offered, ", "))
	}
	return nil
}

// namesAny compares a header's media types without their parameters.
func namesAny(header string, mediaTypes []string) bool {
	for item := range strings.SplitSeq(header, ",") {
		if mediaType, _, _ := strings.Cut(item, ";"); slices.Contains(mediaTypes, strings.TrimSpace(mediaType)) {
			return true
		}
	}
	return false
}

func routerError(code int, message string) error {
	return apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", message, 0, false)
}
