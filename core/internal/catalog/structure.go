package catalog

import (
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/schemas"
)

const refPrefix = "#/components/schemas/"

// Structures tells admission policies what the objects of a cluster's kinds are made of.
type Structures struct{ View store.View }

// definitionOf returns nil for a kind that is built in, or not served.
func (s Structures) definitionOf(kind schema.GroupVersionKind) *store.Entry {
	if r := FindKind(s.View, kind); r != nil {
		return definitionOf(s.View, r.GroupVersionResource)
	}
	return nil
}

// Types returns what says how a kind's lists and maps merge. Like the real server's, it does not know a kind that only a
// subresource has, such as Scale.
func (s Structures) Types(kind schema.GroupVersionKind) (managedfields.TypeConverter, error) {
	if FindKind(s.View, kind) == nil {
		return managedfields.NewTypeConverter(nil, false)
	}
	if definition := s.definitionOf(kind); definition != nil {
		return crd.Types(definition)
	}
	return resource.BuiltInTypes(kind)
}

// ResolveSchema returns a kind's schema with its references filled in.
func (s Structures) ResolveSchema(kind schema.GroupVersionKind) (*spec.Schema, error) {
	name, models, err := s.modelsOf(kind)
	if err != nil {
		return nil, err
	}
	return resolver.PopulateRefs(func(reference string) (*spec.Schema, bool) {
		model, isKnown := models[strings.TrimPrefix(reference, refPrefix)]
		return model, isKnown
	}, name)
}

func (s Structures) modelsOf(kind schema.GroupVersionKind) (name string, models map[string]*spec.Schema, err error) {
	if definition := s.definitionOf(kind); definition != nil {
		versions := definition.Object.(*crd.Definition).Spec.Versions
		structure, err := crd.Structure(&versions[slices.IndexFunc(versions, func(v v1.CustomResourceDefinitionVersion) bool { return v.Name == kind.Version })])
		if err != nil {
			return "", nil, err
		}
		if models, err = schemas.Models(metav1.ObjectMeta{}.OpenAPIModelName()); err == nil {
			models[kind.Kind] = crd.Model(structure.Unfold(), kind, refPrefix)
		}
		return kind.Kind, models, err
	}
	if name, err = scheme.Scheme.ToOpenAPIDefinitionName(kind); err == nil {
		models, err = schemas.Models(name)
	}
	return name, models, err
}
