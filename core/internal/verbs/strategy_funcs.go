package verbs

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// StrategyFuncs is the strategy of a built-in kind whose upstream strategy cannot be linked, as functions of its
// internal type. Any function may be nil. They run in the order in which they are listed.
type StrategyFuncs[T runtime.Object] struct {
	ClusterScoped bool
	// CreateOnUpdate lets a PUT create the object.
	CreateOnUpdate bool
	// NeedsVersion refuses an update that names no resourceVersion.
	NeedsVersion bool
	// Dependents is what a deletion that names no policy does with them.
	Dependents rest.GarbageCollectionPolicy
	// Ignores lists the dotted paths that an update cannot change, so that no manager comes to own them.
	Ignores []string
	// Options are the feature gates that the kind's declarative validation asks about.
	Options map[string]bool

	// OnCreate and OnUpdate may change the object.
	OnCreate func(ctx context.Context, object T)
	OnUpdate func(ctx context.Context, object, old T)

	// Check and CheckUpdate gather every fault. Upstream's declarative validation is added to them.
	Check       func(ctx context.Context, object T) field.ErrorList
	CheckUpdate func(ctx context.Context, object, old T) field.ErrorList

	// Warn runs on a valid object. Old is nil on a create.
	Warn func(ctx context.Context, object, old T) []string

	// Finish may change the valid object.
	Finish func(object T)
}

// Subresource returns a strategy that shares the kind's traits, with another way to update.
func (f StrategyFuncs[T]) Subresource(update StrategyFuncs[T]) Strategy[T] {
	update.ClusterScoped, update.CreateOnUpdate, update.NeedsVersion = f.ClusterScoped, f.CreateOnUpdate, f.NeedsVersion
	update.Options, update.Finish = f.Options, f.Finish
	return update.Build()
}

// Build returns the strategy in the shape that upstream's write pipeline calls.
func (f StrategyFuncs[T]) Build() Strategy[T] {
	return Strategy[T]{rest.DeclarativeValidation{Scheme: scheme.Scheme}, names.SimpleNameGenerator, &f}
}

// Strategy adapts StrategyFuncs to upstream's strategy interfaces.
type Strategy[T runtime.Object] struct {
	rest.DeclarativeValidation
	names.NameGenerator
	funcs *StrategyFuncs[T]
}

var _ rest.RESTCreateUpdateStrategy = Strategy[*metav1.Status]{}

func (s Strategy[T]) NamespaceScoped() bool                         { return !s.funcs.ClusterScoped }
func (s Strategy[T]) AllowCreateOnUpdate(context.Context) bool      { return s.funcs.CreateOnUpdate }
func (s Strategy[T]) AllowUnconditionalUpdate(context.Context) bool { return !s.funcs.NeedsVersion }

func (s Strategy[T]) DefaultGarbageCollectionPolicy(context.Context) rest.GarbageCollectionPolicy {
	return s.funcs.Dependents
}

func (s Strategy[T]) DeclarativeValidationConfig(context.Context, runtime.Object, runtime.Object) rest.DeclarativeValidationConfig {
	return rest.DeclarativeValidationConfig{Options: s.funcs.Options}
}

// IgnoredFields returns the paths of [StrategyFuncs.Ignores].
func (s Strategy[T]) IgnoredFields() *fieldpath.Set {
	ignored := fieldpath.NewSet()
	for _, path := range s.funcs.Ignores {
		ignored.Insert(FieldPath(path))
	}
	return ignored
}

// FieldPath parses a path such as ".spec.replicas", with or without the first dot.
func FieldPath(dotted string) (path fieldpath.Path) {
	for name := range strings.SplitSeq(strings.TrimPrefix(dotted, "."), ".") {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	return path
}

func (s Strategy[T]) PrepareForCreate(ctx context.Context, object runtime.Object) {
	if s.funcs.OnCreate != nil {
		s.funcs.OnCreate(ctx, object.(T))
	}
}

func (s Strategy[T]) PrepareForUpdate(ctx context.Context, object, old runtime.Object) {
	if s.funcs.OnUpdate != nil {
		s.funcs.OnUpdate(ctx, object.(T), old.(T))
	}
}

func (s Strategy[T]) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	if s.funcs.Check == nil {
		return nil
	}
	return s.funcs.Check(ctx, object.(T))
}

func (s Strategy[T]) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	if s.funcs.CheckUpdate == nil {
		return nil
	}
	return s.funcs.CheckUpdate(ctx, object.(T), old.(T))
}

func (s Strategy[T]) WarningsOnCreate(ctx context.Context, object runtime.Object) []string {
	return s.WarningsOnUpdate(ctx, object, nil)
}

func (s Strategy[T]) WarningsOnUpdate(ctx context.Context, object, old runtime.Object) []string {
	if s.funcs.Warn == nil {
		return nil
	}
	typedOld, _ := old.(T)
	return s.funcs.Warn(ctx, object.(T), typedOld)
}

func (s Strategy[T]) Canonicalize(object runtime.Object) {
	if s.funcs.Finish != nil {
		s.funcs.Finish(object.(T))
	}
}
