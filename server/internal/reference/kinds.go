package reference

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/server/internal/example"
)

// kind is one version of one kind, and so one page.
type kind struct {
	metav1.APIResource
	// definition is the author's CRD, or nil for a kind that every cluster has.
	definition *definition
	// own are the author's objects of the kind. The examples use the first valid one in place of a sample.
	own []unstructured.Unstructured
}

func (k kind) APIVersion() string { return path.Join(k.Group, k.Version) }

// GroupVersion calls the group with no name "core", as the Kubernetes reference does.
func (k kind) GroupVersion() string { return cmp.Or(k.Group, "core") + "/" + k.Version }

// Page is the page's path from the root of the site.
func (k kind) Page() string { return k.GroupVersion() + "/" + strings.ToLower(k.Kind) + ".html" }

func (k kind) prefix() string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.APIVersion()
}

// answersTo says whether --kind means this kind: by any name that kubectl takes, or by its group and version.
func (k kind) answersTo(given string) bool {
	names := []string{k.APIVersion(), k.GroupVersion()}
	for _, name := range append([]string{k.Kind, k.Name}, k.ShortNames...) {
		names = append(names, name, name+"."+cmp.Or(k.Group, "core"), k.APIVersion()+"/"+name, k.GroupVersion()+"/"+name)
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, given) })
}

func getJSON(ctx context.Context, session *example.Session, target string, into any) error {
	exchange, err := session.Get(ctx, target)
	if err != nil {
		return err
	}
	if exchange.Code() != http.StatusOK {
		return fmt.Errorf("GET %s: %s", target, exchange.Message())
	}
	return json.Unmarshal(exchange.Body(), into)
}

// servedKinds reads a cluster's discovery.
func servedKinds(ctx context.Context, session *example.Session) ([]kind, error) {
	var groups metav1.APIGroupList
	if err := getJSON(ctx, session, "/apis", &groups); err != nil {
		return nil, err
	}
	groups.Groups = append(groups.Groups, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}})
	var kinds []kind
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			var list metav1.APIResourceList
			prefix := kind{APIResource: metav1.APIResource{Group: group.Name, Version: version.Version}}.prefix()
			if err := getJSON(ctx, session, prefix, &list); err != nil {
				return nil, err
			}
			for _, resource := range list.APIResources {
				if !strings.Contains(resource.Name, "/") {
					resource.Group, resource.Version = group.Name, version.Version
					kinds = append(kinds, kind{APIResource: resource})
				}
			}
		}
	}
	return kinds, nil
}

// errDefinition marks the refusal of one of the author's definitions.
var errDefinition = errors.New("a definition is refused")

// withDefinitions adds the kinds that the author's objects define, and gives each kind its objects.
func withDefinitions(kinds []kind, objects []unstructured.Unstructured) ([]kind, error) {
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		d, err := readDefinition(object)
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", errDefinition, placeOf(object), err)
		}
		kinds = slices.DeleteFunc(kinds, func(k kind) bool { return k.Group == d.Spec.Group && k.Name == d.Spec.Names.Plural })
		kinds = append(kinds, d.kinds()...)
	}
	for i := range kinds {
		for _, object := range objects {
			if kinds[i].has(object) {
				kinds[i].own = append(kinds[i].own, object)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds, nil
}

func (k kind) has(object unstructured.Unstructured) bool {
	return object.GetKind() == k.Kind && object.GetAPIVersion() == k.APIVersion()
}

// choose gives the kinds that are named, or with no names those that the author defines.
func choose(served []kind, names []string) ([]kind, error) {
	for _, name := range names {
		if !slices.ContainsFunc(served, func(k kind) bool { return k.answersTo(name) }) {
			return nil, fmt.Errorf("no kind is called %q: name one like Pod, deployments.apps or core/v1, or give its CRD with -f", name)
		}
	}
	var chosen []kind
	for _, k := range served {
		if len(names) == 0 && k.definition != nil || slices.ContainsFunc(names, k.answersTo) {
			chosen = append(chosen, k)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the files hold no CustomResourceDefinition with a served version: add one, or name kinds with --kind")
	}
	return chosen, nil
}

const placeField = "kubepenPlace"

func placeOf(object unstructured.Unstructured) string { return fmt.Sprint(object.Object[placeField]) }

// portable gives an object for any cluster: with a name, and without its namespace and what a server sets.
func portable(object unstructured.Unstructured) map[string]any {
	copied := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	maps.DeleteFunc(copied.Object, func(name string, value any) bool { return value == nil || name == "status" || name == placeField })
	metadata, _ := object.Object["metadata"].(map[string]any)
	kept := map[string]any{"name": cmp.Or(object.GetName(), object.GetGenerateName()+"example")}
	for _, name := range []string{"labels", "annotations"} {
		if metadata[name] != nil {
			kept[name] = metadata[name]
		}
	}
	copied.Object["metadata"] = kept
	copied = copied.DeepCopy()
	unstructured.RemoveNestedField(copied.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return copied.Object
}
