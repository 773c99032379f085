// Package crd owns CustomResourceDefinitions and the resources that they define.
//
// Nothing here is kept beside the store. What a cluster serves is derived from its stored definitions, and
// cached on their entries, so a definition takes effect in the transaction that writes it.
package crd

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// Definitions is the resource of the definitions themselves.
var Definitions = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

type (
	// Definition is a definition as it is stored.
	Definition         = apiextensionsv1.CustomResourceDefinition
	internalDefinition = apiextensions.CustomResourceDefinition
)

// DefinitionStrategy is for writing a definition.
var DefinitionStrategy = verbs.StrategyFuncs[*internalDefinition]{
	ClusterScoped: true,
	NeedsVersion:  true,
	Ignores:       []string{"status"},
	OnCreate: func(_ context.Context, definition *internalDefinition) {
		definition.Generation, definition.Status = 1, apiextensions.CustomResourceDefinitionStatus{}
		recordStorageVersion(definition)
	},
	OnUpdate: func(_ context.Context, definition, old *internalDefinition) {
		definition.Status = old.Status
		if !equality.Semantic.DeepEqual(definition.Spec, old.Spec) {
			definition.Generation++
		}
		recordStorageVersion(definition)
	},
	Check: func(ctx context.Context, definition *internalDefinition) field.ErrorList {
		return append(validation.ValidateCustomResourceDefinition(ctx, definition), limits.Columns(definition)...)
	},
	CheckUpdate: func(ctx context.Context, definition, old *internalDefinition) field.ErrorList {
		return append(validation.ValidateCustomResourceDefinitionUpdate(ctx, definition, old), limits.Columns(definition)...)
	},
	Warn: func(_ context.Context, definition, old *internalDefinition) []string {
		known := schemaWarnings(old)
		return slices.DeleteFunc(schemaWarnings(definition), func(warning string) bool { return slices.Contains(known, warning) })
	},
}

// DefinitionStatusStrategy is for writing a definition's status, which may also change its metadata.
var DefinitionStatusStrategy = DefinitionStrategy.Subresource(verbs.StrategyFuncs[*internalDefinition]{
	Ignores:     []string{"spec"},
	OnUpdate:    func(_ context.Context, definition, old *internalDefinition) { definition.Spec = old.Spec },
	CheckUpdate: validation.ValidateUpdateCustomResourceDefinitionStatus,
})

// Hooks keep a definition's status, and delete its objects before it.
var Hooks = verbs.Hooks{
	Terminate: func(ctx context.Context, object store.Object, _ *metav1.DeleteOptions) {
		definition := object.(*internalDefinition)
		if !apiextensions.CRDHasFinalizer(definition, apiextensions.CustomResourceCleanupFinalizer) {
			definition.Finalizers = append(definition.Finalizers, apiextensions.CustomResourceCleanupFinalizer)
		}
		apiextensions.SetCRDCondition(definition, apiextensions.CustomResourceDefinitionCondition{
			Type: apiextensions.Terminating, Status: apiextensions.ConditionTrue, Reason: deletionPending,
			Message: "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon",
		})
		apiextensions.FindCRDCondition(definition, apiextensions.Terminating).LastTransitionTime = metav1.NewTime(store.Now(ctx))
	},
	Stored: func(ctx context.Context, change store.Change) error {
		return settle(ctx, change.Latest().Object.(*Definition))
	},
}

func recordStorageVersion(definition *internalDefinition) {
	if version, err := apiextensions.GetCRDStorageVersion(definition); err == nil && !apiextensions.IsStoredVersion(definition, version) {
		definition.Status.StoredVersions = append(definition.Status.StoredVersions, version)
	}
}

// schemaWarnings names the parts of a valid schema that will have no effect. The definition may be nil.
func schemaWarnings(definition *internalDefinition) (warnings []string) {
	if definition == nil {
		return nil
	}
	visit := func(schema *apiextensions.JSONSchemaProps) (stop bool) {
		if schema.Format != "" {
			typed := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{schema.Type}, Format: schema.Format}}
			for _, format := range schemavalidation.GetUnrecognizedFormats(typed, environment.DefaultCompatibilityVersion()) {
				warnings = append(warnings, fmt.Sprintf("unrecognized format %q", format))
			}
		}
		if ptr.Deref(schema.XListType, "") == "set" && schema.Items != nil && schema.Items.Schema != nil {
			if items := schema.Items.Schema.Type; items == "object" || items == "array" {
				warnings = append(warnings, fmt.Sprintf("x-kubernetes-list-type: set for items of type %q is not supported by server-side apply or CEL validation rules", items))
			}
		}
		return false
	}
	validation.HasSchemaWith(&definition.Spec, func(root *apiextensions.JSONSchemaProps) bool { return validation.SchemaHas(root, visit) })
	return warnings
}
