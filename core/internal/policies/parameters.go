package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// parameters is the resource of a policy's paramKind. It is nil if the policy has none.
type parameters struct{ *resource.Resource }

func findParameters(ctx context.Context, paramKind *registration.ParamKind) (*parameters, error) {
	if paramKind == nil {
		return nil, nil
	}
	kind := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind)
	served := catalog.FindKind(store.ViewOf(ctx), kind)
	if served == nil {
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", kind)
	}
	return &parameters{served}, nil
}

// collect returns the parameters with which a binding's policy is evaluated: a single nil if it takes none.
func (p *parameters) collect(ctx context.Context, ref *registration.ParamRef, requestNamespace string) ([]runtime.Object, error) {
	if p == nil || ref == nil {
		return []runtime.Object{nil}, nil
	}
	entries, err := p.find(store.ViewOf(ctx), ref, requestNamespace)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && *ref.ParameterNotFoundAction == registration.DenyAction {
		return nil, errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	params := make([]runtime.Object, len(entries))
	for i, entry := range entries {
		explain.Of(ctx).Shows(p.GroupResource(), entry.Namespace, entry.Name)
		if params[i], err = p.read(ctx, entry); err != nil {
			return nil, err
		}
	}
	return params, nil
}

func (p *parameters) find(view store.View, ref *registration.ParamRef, requestNamespace string) (entries []*store.Entry, err error) {
	namespace := ref.Namespace
	if p.Namespaced {
		if namespace = cmp.Or(namespace, requestNamespace); namespace == "" {
			return nil, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		}
	} else if namespace != "" {
		return nil, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	}
	if ref.Name != "" {
		if entry := view.Get(store.Key{Resource: p.StoredAs, Namespace: namespace, Name: ref.Name}); entry != nil {
			entries = append(entries, entry)
		}
		return entries, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	if err != nil {
		return nil, err
	}
	for entry := range view.List(p.StoredAs, namespace) {
		if selector.Matches(labels.Set(entry.Object.GetLabels())) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// read gives a parameter as a client would see it, which for a custom one depends on its definition of today.
func (p *parameters) read(ctx context.Context, entry *store.Entry) (runtime.Object, error) {
	if !p.Custom && p.Kind == p.StorageKind {
		return entry.Object, nil
	}
	target := loopback.Target{Resource: p.GroupVersionResource, Namespace: entry.Namespace, Name: entry.Name}
	answer, err := loopback.Server.Do(ctx, http.MethodGet, target.Path(), nil, nil)
	if err != nil {
		return nil, err
	}
	if err := answer.Err(); err != nil {
		return nil, err
	}
	return runtime.Decode(unstructured.UnstructuredJSONScheme, answer.Body.Bytes())
}
