// Package samples owns /_kubepen/samples, which gives a valid object of a kind to start from.
package samples

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

// files holds the built-in kinds' samples. Each starts with its apiVersion and kind. All can be in one cluster
// at once, and none makes it refuse another. $NAMESPACE is the namespace that was asked for.
//
//go:embed *.yaml
var files embed.FS

// Serve answers GET /_kubepen/samples?apiVersion=V&kind=K[&namespace=N].
func Serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet))
		return
	}
	query := r.URL.Query()
	sample, err := sampleOf(r.Context(), query.Get("apiVersion"), query.Get("kind"), query.Get("namespace"))
	control.Answer(w, sample, err)
}

func sampleOf(ctx context.Context, apiVersion, kind, namespace string) (map[string]any, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" || kind == "" {
		return nil, apierrors.NewBadRequest("a sample needs the parameters apiVersion and kind, as in ?apiVersion=apps/v1&kind=Deployment")
	}
	if faults := validation.IsDNS1123Label(namespace); namespace != "" && len(faults) > 0 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%q is not a namespace's name: %s", namespace, faults[0]))
	}
	var sample map[string]any
	served := catalog.FindKind(store.ViewOf(ctx), version.WithKind(kind))
	if served != nil && served.Custom {
		sample, err = custom(ctx, served)
	} else {
		sample, err = builtIn(apiVersion, kind, cmp.Or(namespace, metav1.NamespaceDefault))
	}
	if err != nil {
		return nil, err
	}
	// A kind that is no resource is the body of a subresource, and all of those are in a namespace.
	if served == nil || served.Namespaced {
		(&unstructured.Unstructured{Object: sample}).SetNamespace(namespace)
	}
	return sample, nil
}

func builtIn(apiVersion, kind, namespace string) (sample map[string]any, _ error) {
	names, err := fs.Glob(files, "*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			if strings.HasPrefix(document, "apiVersion: "+apiVersion+"\nkind: "+kind+"\n") {
				err := yaml.Unmarshal([]byte(strings.ReplaceAll(document+"\n", "$NAMESPACE", strconv.Quote(namespace))), &sample)
				return sample, err
			}
		}
	}
	return nil, control.Failure(http.StatusNotFound, metav1.StatusReasonNotFound, "this cluster has no kind %q in %q that can be created", kind, apiVersion)
}
