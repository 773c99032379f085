package importexport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

type options struct {
	namespace, manager string
	dryRun             bool
}

// application is one run of a request's write. It leaves the manifests as they are, since the store may run it again.
type application struct {
	options
	dump     dump
	results  map[*manifest]*result
	byKey    map[store.Key]*manifest
	warnings []string
}

func newApplication(manifests []*manifest, options options) *application {
	return &application{options: options, dump: newDump(manifests), results: map[*manifest]*result{}, byKey: map[store.Key]*manifest{}}
}

func (a *application) client() loopback.Client { return loopback.Client{Manager: a.manager} }

func (a *application) warn(at *manifest, format string, args ...any) {
	a.warnings = append(a.warnings, at.String()+": "+fmt.Sprintf(format, args...))
}

// result is what became of one manifest. Its key has no resource if the kind is not stored, as a review is not.
type result struct {
	served *resource.Resource
	target loopback.Target
	key    store.Key
	object *unstructured.Unstructured
	isNew  bool
}

var errDryRun = errors.New("a dry run is taken back")

// apply stores all of the manifests or none, and returns the stored objects in the same order. A dry run
// stores them too, so that each finds what it needs of the others, and then takes all of it back.
func apply(ctx context.Context, manifests []*manifest, options options) (objects []map[string]any, _ error) {
	var warnings []string
	err := store.Of(ctx).Write(ctx, func(ctx context.Context) (err error) {
		a := newApplication(manifests, options)
		objects, err = a.run(ctx, manifests)
		warnings = a.warnings
		if err == nil && a.dryRun {
			return errDryRun
		}
		return err
	})
	explain.Of(ctx).Applied(len(objects), errors.Is(err, errDryRun), unlessDryRun(err))
	for _, text := range warnings {
		warning.AddWarning(ctx, "", text)
	}
	return objects, unlessDryRun(err)
}

func unlessDryRun(err error) error {
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

func (a *application) run(ctx context.Context, manifests []*manifest) ([]map[string]any, error) {
	before, ordered, objects := store.ViewOf(ctx), a.dump.inOrder(manifests), []map[string]any{}
	for _, manifest := range ordered {
		if err := a.applyOne(ctx, manifest); err != nil {
			return nil, manifest.blame(err)
		}
	}
	a.resume(ctx, ordered)
	for _, manifest := range manifests {
		result := a.results[manifest]
		if result == nil {
			continue
		}
		if err := a.refresh(ctx, result); err != nil {
			return nil, manifest.wrap(err)
		}
		if a.dryRun {
			result.object.SetResourceVersion(versionIn(before, result.key))
		}
		objects = append(objects, result.object.Object)
	}
	return objects, nil
}

func versionIn(view store.View, key store.Key) string {
	if entry := view.Get(key); entry != nil {
		return strconv.FormatInt(entry.Revision, 10)
	}
	return ""
}

// refresh reads an object again if it has changed since its own write, as a definition does when it is established.
func (a *application) refresh(ctx context.Context, r *result) error {
	if version := versionIn(store.ViewOf(ctx), r.key); version == "" || version == r.object.GetResourceVersion() {
		return nil
	}
	answer, err := a.client().Do(ctx, http.MethodGet, r.target.Path(), nil, nil)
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
	object := manifest.DeepCopy()
	target, err := a.address(object, served)
	if err != nil {
		return err
	}
	// Only a server gives an object a uid.
	if manifest.GetUID() != "" {
		for _, owner := range a.dump.move(store.ViewOf(ctx), object) {
			a.warn(manifest, "its owner, %s %q, is not in this cluster, so the reference was left out", owner.Kind, owner.Name)
		}
	}
	dropServerFields(object, served)
	if err := alignWithCreate(store.ViewOf(ctx), object, served); err != nil {
		return err
	}

	answer, err := a.send(ctx, manifest.place, object, served, target)
	// A dumped Service's address may be taken here, or outside this cluster's range.
	if err == nil && answer.Code == http.StatusUnprocessableEntity && a.dump.isLive && served.StoredAs == corev1.Resource("services") {
		dropAllocated(object)
		explain.Of(ctx).Excuse()
		answer, err = a.send(ctx, manifest.place, object, served, target)
	}
	if err != nil {
		return err
	}
	warnings, _ := utilnet.ParseWarningHeaders(answer.Header().Values("Warning"))
	for _, warning := range warnings {
		a.warn(manifest, "%s", warning.Text)
	}
	result := &result{served: served, target: target, isNew: answer.Code == http.StatusCreated}
	if err := result.take(answer); err != nil {
		return explainValue(object, served, err)
	}
	result.target.Name = result.object.GetName()
	result.key = store.Key{Resource: served.StoredAs, Namespace: target.Namespace, Name: result.target.Name}
	if earlier := a.byKey[result.key]; earlier != nil && !served.StoredAs.Empty() {
		a.warn(manifest, "%s %q replaces the one of %s", served.Kind.Kind, result.key.Name, earlier.place)
	}
	a.dump.arrived(manifest, result.object)
	a.results[manifest], a.byKey[result.key] = result, manifest
	return nil
}

// address settles an object's namespace, and returns where it goes.
func (a *application) address(object *unstructured.Unstructured, served *resource.Resource) (loopback.Target, error) {
	target := loopback.Target{Resource: served.GroupVersionResource, Name: object.GetName()}
	if served.Namespaced {
		target.Namespace = cmp.Or(object.GetNamespace(), a.namespace)
	}
	object.SetNamespace(target.Namespace)
	for _, name := range []string{target.Namespace, target.Name} {
		if faults := content.IsPathSegmentName(name); len(faults) > 0 {
			return target, apierrors.NewBadRequest(fmt.Sprintf("the name %q %s", name, strings.Join(faults, " and ")))
		}
	}
	return target, nil
}

// send applies a manifest, or creates it where that is impossible: without a name, or for a kind such as a review.
func (a *application) send(ctx context.Context, at place, object *unstructured.Unstructured, served *resource.Resource, target loopback.Target) (*loopback.Answer, error) {
	body, err := toJSON(object.Object)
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
	trace := explain.Of(ctx)
	if trace != nil {
		trace.Expect(object.GetKind(), cmp.Or(object.GetName(), object.GetGenerateName()), at.String())
	}
	answer, err := a.client().Do(ctx, method, target.Path()+"?"+query.Encode(), http.Header{"Content-Type": {contentType}}, body)
	if trace != nil && err == nil {
		trace.Leave(answer.Code, answer.Err())
	}
	return answer, err
}
