package manifests

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

type options struct {
	namespace, manager string
	dryRun             bool
}

// application is the applying of one request's manifests.
type application struct {
	options
	results map[*manifest]*result
	byKey   map[store.Key]*manifest
}

// result is what became of one manifest. Its key has no resource if the kind is not stored, as a review is not.
type result struct {
	target loopback.Target
	key    store.Key
	object *unstructured.Unstructured
}

var errDryRun = errors.New("a dry run is taken back")

// apply stores all of the manifests or none, and returns the stored objects in the same order. A dry run
// stores them too, so that each finds what it needs of the others, and then takes all of it back.
func apply(ctx context.Context, manifests []*manifest, options options) ([]map[string]any, error) {
	a := application{options, map[*manifest]*result{}, map[store.Key]*manifest{}}
	before, objects := store.ViewOf(ctx), []map[string]any{}
	err := store.Of(ctx).Write(ctx, func(ctx context.Context) error {
		for _, manifest := range inOrder(manifests) {
			if err := a.applyOne(ctx, manifest); err != nil {
				return manifest.wrap(blameManifest(err))
			}
		}
		for _, manifest := range manifests {
			result := a.results[manifest]
			if err := result.refresh(ctx); err != nil {
				return manifest.wrap(err)
			}
			if a.dryRun {
				result.object.SetResourceVersion(versionIn(before, result.key))
			}
			objects = append(objects, result.object.Object)
		}
		if a.dryRun {
			return errDryRun
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return objects, err
}

func versionIn(view store.View, key store.Key) string {
	if entry := view.Get(key); entry != nil {
		return strconv.FormatInt(entry.Revision, 10)
	}
	return ""
}

// refresh reads an object again if it has changed since its own write, as a definition does when it is established.
func (r *result) refresh(ctx context.Context) error {
	if version := versionIn(store.ViewOf(ctx), r.key); version == "" || version == r.object.GetResourceVersion() {
		return nil
	}
	answer, err := loopback.Server.Do(ctx, http.MethodGet, r.target.Path(), nil, nil)
	if err != nil {
		return err
	}
	return r.take(answer)
}

func (r *result) take(answer *loopback.Answer) error {
	if err := answer.Err(); err != nil {
		return err
	}
	r.object = &unstructured.Unstructured{}
	return r.object.UnmarshalJSON(answer.Body.Bytes())
}

func (a *application) applyOne(ctx context.Context, manifest *manifest) error {
	served := catalog.FindKind(store.ViewOf(ctx), manifest.GroupVersionKind())
	if served == nil {
		return explainUnknownKind(store.ViewOf(ctx), manifest.GetAPIVersion(), manifest.GetKind())
	}
	target, err := a.address(manifest, served)
	if err != nil {
		return err
	}
	// Only a server gives an object a uid.
	if manifest.GetUID() != "" {
		dropAllocated(&manifest.Unstructured)
		adoptOwners(ctx, manifest)
	}
	dropServerFields(&manifest.Unstructured, served)

	result := &result{target: target}
	answer, err := a.send(ctx, manifest, served, target)
	if err != nil {
		return err
	}
	warnings, _ := utilnet.ParseWarningHeaders(answer.Header().Values("Warning"))
	for _, warning := range warnings {
		manifest.warn(ctx, warning.Text)
	}
	if err := result.take(answer); err != nil {
		return err
	}
	result.target.Name = result.object.GetName()
	result.key = store.Key{Resource: served.StoredAs, Namespace: target.Namespace, Name: result.target.Name}
	if earlier := a.byKey[result.key]; earlier != nil && !served.StoredAs.Empty() {
		manifest.warn(ctx, fmt.Sprintf("%s %q replaces the one of %s", served.Kind.Kind, result.key.Name, earlier.place))
	}
	a.results[manifest], a.byKey[result.key] = result, manifest
	return nil
}

// address settles a manifest's namespace, and returns where it goes.
func (a *application) address(manifest *manifest, served *resource.Resource) (loopback.Target, error) {
	target := loopback.Target{Resource: served.GroupVersionResource, Name: manifest.GetName()}
	if served.Namespaced {
		target.Namespace = cmp.Or(manifest.GetNamespace(), a.namespace)
	}
	manifest.SetNamespace(target.Namespace)
	for _, name := range []string{target.Namespace, target.Name} {
		if faults := content.IsPathSegmentName(name); len(faults) > 0 {
			return target, apierrors.NewBadRequest(fmt.Sprintf("the name %q %s", name, strings.Join(faults, " and ")))
		}
	}
	return target, nil
}

// send applies a manifest, or creates it where that is impossible: without a name, or for a kind such as a review.
func (a *application) send(ctx context.Context, manifest *manifest, served *resource.Resource, target loopback.Target) (*loopback.Answer, error) {
	body, err := json.Marshal(manifest.Object)
	if err != nil {
		return nil, err
	}
	if err := limits.JSON(body, limits.Depth); err != nil {
		return nil, err
	}
	method, contentType, query := http.MethodPatch, string(types.ApplyYAMLPatchType), url.Values{"force": {"true"}}
	if target.Name == "" || !served.Allows("patch") {
		method, contentType, query = http.MethodPost, runtime.ContentTypeJSON, url.Values{"fieldValidation": {"Strict"}}
		target.Name = ""
	}
	query.Set("fieldManager", a.manager)
	return loopback.Server.Do(ctx, method, target.Path()+"?"+query.Encode(), http.Header{"Content-Type": {contentType}}, body)
}

// inOrder puts first what others need: their prerequisites by kind, and in a dump their owners.
func inOrder(manifests []*manifest) []*manifest {
	byUID := map[types.UID]*manifest{}
	for _, manifest := range manifests {
		if uid := manifest.GetUID(); uid != "" {
			byUID[uid] = manifest
		}
	}
	// Real chains of owners are short, and a cycle has no order.
	const longestChain = 8
	generation := map[*manifest]int{}
	for pass := 0; pass < longestChain && len(byUID) > 0; pass++ {
		for _, manifest := range manifests {
			for _, reference := range manifest.GetOwnerReferences() {
				if owner := byUID[reference.UID]; owner != nil {
					generation[manifest] = max(generation[manifest], generation[owner]+1)
				}
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(manifests), func(a, b *manifest) int {
		return cmp.Or(
			cmp.Compare(min(rankOf(&a.Unstructured), foundations), min(rankOf(&b.Unstructured), foundations)),
			cmp.Compare(generation[a], generation[b]),
			cmp.Compare(rankOf(&a.Unstructured), rankOf(&b.Unstructured)),
		)
	})
}
