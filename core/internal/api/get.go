package api

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

// getPlainly answers a get that has no parameters and succeeds, with the steps of upstream's handler less its tracing,
// which is half of such a request's cost. For any other it does nothing and reports false.
func getPlainly(w http.ResponseWriter, r *http.Request, storage *verbs.Storage, scope *handlers.RequestScope) bool {
	if r.URL.RawQuery != "" || storage.LoadVaries {
		return false
	}
	media, format, err := negotiation.NegotiateOutputMediaType(r, scope.Serializer, scope)
	if err != nil || media.Convert != nil {
		return false
	}
	namespace, name, err := scope.Namer.Name(r)
	if err != nil {
		return false
	}
	object, err := storage.Get(request.WithNamespace(r.Context(), namespace), name, &metav1.GetOptions{})
	if err != nil {
		return false
	}
	body, err := runtime.Encode(scope.Serializer.EncoderForVersion(format.Serializer, scope.Kind.GroupVersion()), object)
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", format.MediaType)
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(body) // A client that has left cannot be told.
	return true
}
