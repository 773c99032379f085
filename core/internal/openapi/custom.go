package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	downgrade "k8s.io/apiextensions-apiserver/pkg/controller/openapi/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/schemamutation"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// customKind is one served version of a definition.
type customKind struct {
	*resource.Resource
	definition *crd.Definition
}

func customKinds(view store.View) map[string][]customKind {
	groups := map[string][]customKind{}
	for entry := range view.List(crd.Definitions.GroupResource(), "") {
		for _, r := range crd.Resources(entry) {
			if group := prefixOf(r.GroupVersion()); catalog.Find(view, r.GroupVersionResource) == r {
				groups[group] = append(groups[group], customKind{r, entry.Object.(*crd.Definition)})
			}
		}
	}
	for _, r := range catalog.OfMode(view) {
		group := prefixOf(r.GroupVersion())
		groups[group] = append(groups[group], usageKind(r))
	}
	return groups
}

func hashOfCustom(lenderHash string, kinds []customKind) (string, error) {
	inputs := []any{lenderHash}
	for _, k := range kinds {
		declared, err := k.definition.Spec.Marshal()
		if err != nil {
			return "", err
		}
		inputs = append(inputs, string(declared), k.operations())
	}
	return hashOf(inputs...), nil
}

func (k customKind) listKind() schema.GroupVersionKind {
	return k.GroupVersion().WithKind(k.definition.Status.AcceptedNames.ListKind)
}

func (k customKind) operations() []operation {
	// A definition that is being deleted takes fewer verbs, but its document stays as it was.
	whole := *k.Resource
	if k.Custom {
		whole.Verbs = resource.AllVerbs
	}
	s := subject{&whole, k.Kind.Kind, model(crd.ModelName(k.Kind)), model(crd.ModelName(k.listKind())), statusModel}
	operations := s.operations()
	for _, child := range k.Subresources {
		part := subject{Resource: child, owner: s.owner, object: s.object}
		if child.Subresource == "scale" {
			part.object = scaleModel
		}
		operations = append(operations, part.operations()...)
	}
	return operations
}

// objectSchema returns the kind's schema. In OpenAPI v2 it lacks what that cannot express.
func (k customKind) objectSchema(declared *apiextensionsv1.CustomResourceDefinitionVersion, prefix string) (*spec.Schema, error) {
	structure, err := crd.Structure(declared)
	if err != nil {
		return nil, err
	}
	if structure = structure.Unfold(); prefix == v3Models {
		return crd.Model(structure, k.Kind, prefix), nil
	}
	object := crd.Model(downgrade.ToStructuralOpenAPIV2(structure), k.Kind, prefix)
	if structure.XPreserveUnknownFields {
		open := new(spec.Schema).Typed("object", "")
		open.AddExtension(kindExtension, object.Extensions[kindExtension])
		return open, nil
	}
	walker := schemamutation.Walker{SchemaCallback: leaveOpen, RefCallback: schemamutation.RefCallbackNoop}
	return walker.WalkSchema(object), nil
}

// leaveOpen takes the object fields off an embedded resource that may hold anything. Given some properties,
// a client of OpenAPI v2 would refuse all others.
func leaveOpen(node *spec.Schema) *spec.Schema {
	if isOpen, _ := node.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); !isOpen || node.Properties == nil {
		return node
	}
	open := *node
	open.Properties = nil
	open.Required = slices.DeleteFunc(slices.Clone(node.Required), func(name string) bool { return name == "kind" || name == "apiVersion" })
	return &open
}

func (k customKind) addModels(models map[string]common.OpenAPIDefinition, prefix string) error {
	declared := &k.definition.Spec.Versions[slices.IndexFunc(k.definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Name == k.Version
	})]
	object, err := k.objectSchema(declared, prefix)
	if err != nil {
		return fmt.Errorf("%s: %w", k.definition.Name, err)
	}
	name, listKind := crd.ModelName(k.Kind), k.listKind()
	// A list has the same apiVersion, kind and metadata as any other.
	lent := models[lentListModel].Schema.Properties
	list := new(spec.Schema).Typed("object", "").WithRequired("items").WithDescription(listKind.Kind+" is a list of "+k.Kind.Kind).
		SetProperty("apiVersion", lent["apiVersion"]).SetProperty("kind", lent["kind"]).
		SetProperty("metadata", *spec.RefSchema(prefix + metaModels + "ListMeta").WithDescription(lent["metadata"].Description)).
		SetProperty("items", *spec.ArrayProperty(spec.RefSchema(prefix + name)).WithDescription("List of " + k.Resource.Resource + "."))
	list.AddExtension(kindExtension, []any{map[string]any{"group": k.Group, "version": k.Version, "kind": listKind.Kind}})

	var selectable []any
	for _, field := range declared.SelectableFields {
		selectable = append(selectable, map[string]any{"fieldPath": strings.TrimPrefix(field.JSONPath, ".")})
	}
	if selectable != nil {
		object.AddExtension("x-kubernetes-selectable-fields", selectable)
		list.AddExtension("x-kubernetes-selectable-fields", selectable)
	}
	models[name] = common.OpenAPIDefinition{Schema: *object, Dependencies: []string{metaModels + "ObjectMeta"}}
	models[crd.ModelName(listKind)] = common.OpenAPIDefinition{Schema: *list}
	return nil
}

func (a Assets) customDraft(ctx context.Context, kinds []customKind, prefix string) (draft, error) {
	lent, err := a.borrow(ctx)
	if err != nil {
		return draft{}, err
	}
	d := draft{info: spec.InfoProps{Title: "Kubernetes CRD Swagger", Version: "v0.1.0"}, query: lent.query, models: maps.Clone(lent.models)}
	for _, k := range kinds {
		d.operations = append(d.operations, k.operations()...)
		if err := k.addModels(d.models, prefix); err != nil {
			return draft{}, err
		}
	}
	return d, nil
}

func (a Assets) customV3(ctx context.Context, kinds []customKind) ([]byte, error) {
	d, err := a.customDraft(ctx, kinds, v3Models)
	if err != nil {
		return nil, err
	}
	document, err := d.v3(nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(document)
}
