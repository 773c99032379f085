package crd

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubepen/kubepen/schemas"
)

// versionSchema is a version's schema in the forms that upstream's pruning, defaulting and validation take.
type versionSchema struct {
	structure      *structural.Structural
	values, status validation.SchemaValidator
	// rules is nil if there are none. Only a write needs them, and they are slow to compile.
	rules func() *cel.Validator
}

func internalSchema(declared *v1.CustomResourceDefinitionVersion) (*apiextensions.JSONSchemaProps, error) {
	if declared.Schema == nil || declared.Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("the definition has no schema for " + declared.Name)
	}
	internal := &apiextensions.JSONSchemaProps{}
	return internal, v1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(declared.Schema.OpenAPIV3Schema, internal, nil)
}

// Structure returns a new copy of a version's schema.
func Structure(declared *v1.CustomResourceDefinitionVersion) (*structural.Structural, error) {
	internal, err := internalSchema(declared)
	if err != nil {
		return nil, err
	}
	structure, err := structural.NewStructural(internal)
	return structure.DeepCopy(), err
}

func (v *version) newSchema() (_ *versionSchema, err error) {
	compiled := &versionSchema{}
	if compiled.structure, err = Structure(v.CustomResourceDefinitionVersion); err != nil {
		return nil, err
	}
	if err := defaulting.PruneDefaults(compiled.structure); err != nil {
		return nil, err
	}
	internal, err := internalSchema(v.CustomResourceDefinitionVersion)
	if err != nil {
		return nil, err
	}
	if compiled.values, _, err = validation.NewSchemaValidator(internal); err != nil {
		return nil, err
	}
	if status, declared := internal.Properties["status"]; declared {
		if compiled.status, _, err = validation.NewSchemaValidator(&status); err != nil {
			return nil, err
		}
	}
	compiled.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(compiled.structure, true, celconfig.PerCallLimit) })
	return compiled, nil
}

var objectMetaModel = metav1.ObjectMeta{}.OpenAPIModelName()

// newTypeConverter tells server-side apply how each version's lists and maps merge.
func (t *customType) newTypeConverter() (managedfields.TypeConverter, error) {
	models, err := schemas.Models(objectMetaModel)
	if err != nil {
		return nil, err
	}
	for _, v := range t.versions {
		structure, err := Structure(v.CustomResourceDefinitionVersion)
		if err != nil {
			return nil, err
		}
		models[ModelName(v.kind)] = Model(structure.Unfold(), v.kind, "#/components/schemas/")
	}
	return managedfields.NewTypeConverter(models, false)
}

// ModelName is a custom kind's name in OpenAPI, such as "com.example.v1.Widget".
func ModelName(kind schema.GroupVersionKind) string {
	return util.ToRESTFriendlyName(kind.Group + "/" + kind.Version + "." + kind.Kind)
}

// Model returns a custom kind's OpenAPI schema, with the fields that every object has filled in. refPrefix
// starts its references to ObjectMeta.
func Model(structure *structural.Structural, kind schema.GroupVersionKind, refPrefix string) *spec.Schema {
	model := structure.ToKubeOpenAPI()
	addObjectFields(model, refPrefix, true)
	model.AddExtension("x-kubernetes-group-version-kind", []any{map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}})
	return model
}

func addObjectFields(model *spec.Schema, refPrefix string, isRoot bool) {
	if model == nil {
		return
	}
	for name, property := range model.Properties {
		addObjectFields(&property, refPrefix, false)
		model.Properties[name] = property
	}
	if model.Items != nil {
		addObjectFields(model.Items.Schema, refPrefix, false)
	}
	if model.AdditionalProperties != nil {
		addObjectFields(model.AdditionalProperties.Schema, refPrefix, false)
	}
	isEmbedded, _ := model.Extensions.GetBool("x-kubernetes-embedded-resource")
	if !isRoot && !isEmbedded {
		return
	}
	typeDocs, objectDocs := metav1.TypeMeta{}.SwaggerDoc(), metav1.PartialObjectMetadata{}.SwaggerDoc()
	model.SetProperty("metadata", *spec.RefSchema(refPrefix + objectMetaModel).WithDescription(objectDocs["metadata"]))
	for _, name := range []string{"kind", "apiVersion"} {
		model.SetProperty(name, *spec.StringProperty().WithDescription(typeDocs[name]))
		if isEmbedded && !slices.Contains(model.Required, name) {
			model.Required = append(model.Required, name)
		}
	}
}
