package crd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/operation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// strategy is the rules for writing a custom object in one version.
type strategy struct {
	typer
	names.NameGenerator
	version *version
	schema  *versionSchema
}

func newStrategy(v *version, compiled *versionSchema) strategy {
	return strategy{NameGenerator: names.SimpleNameGenerator, version: v, schema: compiled}
}

func content(object runtime.Object) map[string]any {
	return object.(*unstructured.Unstructured).Object
}

func (s strategy) NamespaceScoped() bool                       { return s.version.isNamespaced() }
func (strategy) AllowCreateOnUpdate(context.Context) bool      { return false }
func (strategy) AllowUnconditionalUpdate(context.Context) bool { return false }
func (strategy) Canonicalize(runtime.Object)                   {}

func (v *version) refuseCreateWhileTerminating(_ context.Context, object, old store.Object, _ bool) error {
	definition := v.of.definition
	if old != nil || definition.DeletionTimestamp == nil {
		return nil
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: v.kind.Group, Resource: definition.Spec.Names.Plural}, object.GetName(),
		errors.New("create not allowed while custom resource definition is terminating"))
}

func (s strategy) PrepareForCreate(_ context.Context, object runtime.Object) {
	if s.version.subresources().Status != nil {
		delete(content(object), "status")
	}
	object.(store.Object).SetGeneration(1)
}

func (s strategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	if s.version.subresources().Status != nil {
		copyStatus(content(object), content(old))
	}
	withoutMetadata := func(object runtime.Object) map[string]any {
		rest := maps.Clone(content(object))
		delete(rest, "metadata")
		return rest
	}
	if !equality.Semantic.DeepEqual(withoutMetadata(object), withoutMetadata(old)) {
		object.(store.Object).SetGeneration(old.(store.Object).GetGeneration() + 1)
	}
}

func copyStatus(to, from map[string]any) {
	delete(to, "status")
	if status, has := from["status"]; has {
		to["status"] = status
	}
}

func (s strategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	value := content(object)
	faults := s.checkKind(object)
	if len(faults) == 0 {
		faults = slices.Concat(s.checkMetadata(ctx, value, nil), validation.ValidateCustomResource(nil, value, s.schema.values),
			s.version.checkScaleSpec(value), s.version.checkScaleStatus(value))
	}
	faults = slices.Concat(faults, objectmeta.Validate(ctx, nil, value, s.schema.structure, false),
		listtype.ValidateListSetsAndMaps(nil, s.schema.structure, value))
	return s.addRules(ctx, faults, value, nil, nil)
}

// ValidateUpdate ratchets: a value that the update leaves as it was is not held to a schema that has changed since.
func (s strategy) ValidateUpdate(ctx context.Context, object, oldObject runtime.Object) field.ErrorList {
	value, old := content(object), content(oldObject)
	pair := s.correlate(value, old)
	faults := s.checkKind(object)
	if len(faults) == 0 {
		faults = slices.Concat(s.checkMetadata(ctx, value, old),
			validation.ValidateCustomResourceUpdate(nil, value, old, s.schema.values, validation.WithRatcheting(pair)),
			s.version.checkScaleSpec(value), s.version.checkScaleStatus(value))
	}
	faults = slices.Concat(faults, objectmeta.Validate(ctx, nil, value, s.schema.structure, false), s.checkLists(value, old))
	return s.addRules(ctx, faults, value, old, pair)
}

func (s strategy) correlate(value, old map[string]any) *common.CorrelatedObject {
	return common.NewCorrelatedObject(value, old, &model.Structural{Structural: s.schema.structure})
}

func (s strategy) checkKind(object runtime.Object) (faults field.ErrorList) {
	apiVersion, kind := s.version.kind.ToAPIVersionAndKind()
	custom := object.(*unstructured.Unstructured)
	if custom.GetKind() != kind {
		faults = append(faults, field.Invalid(field.NewPath("kind"), custom.GetKind(), "must be "+kind))
	}
	if custom.GetAPIVersion() != apiVersion {
		faults = append(faults, field.Invalid(field.NewPath("apiVersion"), custom.GetAPIVersion(), "must be "+apiVersion))
	}
	return faults
}

// checkMetadata checks a create if old is nil.
func (s strategy) checkMetadata(ctx context.Context, value, old map[string]any) field.ErrorList {
	path := field.NewPath("metadata")
	metadata, _, err := objectmeta.GetObjectMeta(value, false)
	oldMetadata, _, oldErr := objectmeta.GetObjectMeta(old, false)
	if err := errors.Join(err, oldErr); err != nil {
		return field.ErrorList{field.Invalid(path, value["metadata"], err.Error())}
	}
	if old == nil {
		return metavalidation.ValidateObjectMetaDeclaratively(ctx, operation.Create, metadata, nil, s.NamespaceScoped(), metavalidation.NameIsDNSSubdomain, path, true)
	}
	return metavalidation.ValidateObjectMetaDeclaratively(ctx, operation.Update, metadata, oldMetadata, s.NamespaceScoped(), nil, path, true)
}

// checkLists finds duplicates in sets and maps, unless the stored object already had some.
func (s strategy) checkLists(value, old map[string]any) field.ErrorList {
	faults := listtype.ValidateListSetsAndMaps(nil, s.schema.structure, value)
	if len(faults) > 0 && len(listtype.ValidateListSetsAndMaps(nil, s.schema.structure, old)) > 0 {
		return nil
	}
	return faults
}

// addRules runs the CEL rules, unless a fault so far breaks what they may assume of types and sizes. old and pair are nil
// on a create.
func (s strategy) addRules(ctx context.Context, faults field.ErrorList, value, old any, pair *common.CorrelatedObject) field.ErrorList {
	rules := s.schema.rules()
	if rules == nil {
		return faults
	}
	for _, fault := range faults {
		switch fault.Type {
		case field.ErrorTypeRequired, field.ErrorTypeTypeInvalid, field.ErrorTypeNotSupported, field.ErrorTypeTooLong, field.ErrorTypeTooMany:
			return append(faults, field.Invalid(nil, nil,
				"some validation rules were not checked because the object was invalid; correct the existing errors to complete validation"))
		}
	}
	broken, _ := rules.Validate(ctx, nil, s.schema.structure, value, old, celconfig.RuntimeCELCostBudget, cel.WithRatcheting(pair))
	if trace := explain.Of(ctx); trace != nil && len(broken) > 0 {
		blame{trace, broken[:min(len(broken), blameLimit)]}.visit(node{schema: s.schema.structure, value: value, pair: pair})
	}
	return append(faults, broken...)
}

func (strategy) WarningsOnCreate(_ context.Context, object runtime.Object) []string {
	return warnOfFinalizers(object.(store.Object).GetFinalizers(), nil)
}

func (strategy) WarningsOnUpdate(_ context.Context, object, old runtime.Object) []string {
	return warnOfFinalizers(object.(store.Object).GetFinalizers(), old.(store.Object).GetFinalizers())
}

func warnOfFinalizers(finalizers, old []string) (warnings []string) {
	known := append([]string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, "kubernetes"}, old...)
	for _, name := range slices.Sorted(slices.Values(finalizers)) {
		if slices.Contains(known, name) {
			continue
		}
		advice := utilvalidation.IsQualifiedName(name)
		if !strings.Contains(name, "/") {
			var withPath string
			if strings.Contains(name, ".") {
				withPath = " including a path (/)"
			}
			advice = append(advice, "prefer a domain-qualified finalizer name"+withPath+" to avoid accidental conflicts with other finalizer writers")
		}
		for _, text := range advice {
			warnings = append(warnings, fmt.Sprintf("metadata.finalizers: %q: %s", name, text))
		}
	}
	return warnings
}

// statusStrategy takes only the status from an update.
type statusStrategy struct{ strategy }

func (statusStrategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	sent, result := object.(*unstructured.Unstructured), old.(*unstructured.Unstructured).DeepCopy()
	result.SetManagedFields(sent.GetManagedFields())
	copyStatus(result.Object, sent.Object)
	*sent = *result
}

func (s statusStrategy) ValidateUpdate(ctx context.Context, object, oldObject runtime.Object) field.ErrorList {
	value, old := content(object), content(oldObject)
	pair := s.correlate(value, old)
	faults := s.checkMetadata(ctx, value, old)
	if status, has := value["status"]; has {
		faults = append(faults, validation.ValidateCustomResourceUpdate(field.NewPath("status"), status, old["status"], s.schema.status,
			validation.WithRatcheting(pair.Key("status")))...)
	}
	faults = slices.Concat(faults, s.version.checkScaleStatus(value), s.checkLists(value, old))
	return s.addRules(ctx, faults, value, old, pair)
}

func (statusStrategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}
