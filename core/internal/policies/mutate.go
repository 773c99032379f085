package policies

import (
	"context"
	"errors"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	caching "k8s.io/apiserver/pkg/admission/plugin/authorizer"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// mutations are a mutating policy's compiled expressions.
type mutations struct {
	compiler *cel.CompositedCompiler
	// conditions is nil if there are none.
	conditions matchconditions.Matcher
	patchers   []patch.Patcher
	// merges is true if a patcher is an apply configuration, and so needs the kind's structure.
	merges    bool
	reinvokes bool
}

var (
	mutatingPolicies = dynamic.NewSource("mutatingadmissionpolicies", compileMutating)
	mutatingBindings = dynamic.NewSource("mutatingadmissionpolicybindings", func(b *registration.MutatingAdmissionPolicyBinding) (*binding, error) {
		criteria, err := dynamic.NewCriteria(b.Spec.MatchResources)
		return &binding{name: b.Name, policy: b.Spec.PolicyName, criteria: criteria, paramRef: b.Spec.ParamRef}, err
	})
)

func compileMutating(stored *registration.MutatingAdmissionPolicy) (*policy[mutations], error) {
	spec := stored.Spec
	compiler, declared, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return nil, err
	}
	compiled := mutations{
		compiler:   compiler,
		conditions: dynamic.Conditions(compiler, spec.MatchConditions, declared, spec.FailurePolicy, "policy"),
		reinvokes:  spec.ReinvocationPolicy == registration.IfNeededReinvocationPolicy,
	}
	declared.HasPatchTypes = true
	compile := func(expression cel.ExpressionAccessor) cel.MutatingEvaluator {
		return compiler.CompileMutatingEvaluator(expression, declared, environment.StoredExpressions)
	}
	for _, m := range spec.Mutations {
		if m.PatchType == registration.PatchTypeJSONPatch {
			operations := shallowPatch{compile(&patch.JSONPatchCondition{Expression: m.JSONPatch.Expression})}
			compiled.patchers = append(compiled.patchers, patch.NewJSONPatcher(operations))
			continue
		}
		applied := compile(&patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression})
		compiled.patchers, compiled.merges = append(compiled.patchers, patch.NewApplyConfigurationPatcher(applied)), true
	}
	criteria, err := dynamic.NewCriteria(spec.MatchConstraints)
	return &policy[mutations]{head{"Mutating", stored.Name, criteria, spec.ParamKind, *spec.FailurePolicy == registration.Ignore}, compiled}, err
}

// Mutate is MutatingAdmissionPolicy. A policy that fails does not keep the others from running, and all that
// have failed are causes of the denial.
func Mutate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	bindings := mutatingBindings.InForce(ctx)
	if len(bindings) == 0 || isExempt(a) {
		tellIdle(ctx, a, "Mutating")
		return nil
	}
	round := &round{Attributes: a, objects: o, versions: dynamic.Versions{}}
	var ready []use[mutations]
	for _, u := range usesOf(ctx, a, o, mutatingPolicies.InForce(ctx), bindings) {
		if u.err == nil {
			if _, err := round.versions.In(u.match.Kind, a, o); err != nil {
				u.binding, u.err = nil, fmt.Errorf("failed to configure policy: %w", err)
			}
		}
		if u.err == nil {
			ready = append(ready, u)
		} else {
			round.fail(ctx, u, u.err)
		}
	}
	isMisconfigured := len(round.failures) > 0
	if len(ready) > 0 {
		if err := round.run(ctx, ready); err != nil {
			return err
		}
	}
	if len(round.failures) == 0 {
		return nil
	}
	denial := forbidden(a, round.failures...)
	denial.ErrStatus.Message = round.failures[0]
	if !isMisconfigured {
		denial.ErrStatus.Reason = metav1.StatusReasonInvalid
	}
	return denial
}

// round is one pass of the mutating policies over a request.
type round struct {
	admission.Attributes
	objects  admission.ObjectInterfaces
	versions dynamic.Versions
	failures []string
}

// fail applies a policy's failure policy.
func (r *round) fail(ctx context.Context, u use[mutations], err error) {
	u.failed(ctx, r, u.binding, err)
	switch {
	case u.failsOpen:
	case u.binding == nil:
		r.failures = append(r.failures, fmt.Sprintf("policy %q denied request: %v", u.name, err))
	default:
		r.failures = append(r.failures, fmt.Sprintf("policy '%s' with binding '%s' denied request: %v", u.name, u.binding.name, err))
	}
}

func (r *round) run(ctx context.Context, uses []use[mutations]) error {
	rounds := dynamic.BeginRound(r, "policies")
	defer rounds.End()
	namespace, err := namespaceObject(ctx, r)
	if err != nil {
		return err
	}
	authorizer := caching.NewCachingAuthorizer(dynamic.Authorizer(ctx))
	var last *admission.VersionedAttributes
	for _, u := range uses {
		ctx, versioned := u.expressions.compiler.CreateContext(ctx), r.versions[u.match.Kind]
		u.param = withoutKind(u.param)
		if conditions := u.expressions.conditions; conditions != nil {
			result := conditions.Match(ctx, versioned, u.param, authorizer)
			if result.Error != nil {
				r.fail(ctx, u, result.Error)
			} else {
				u.conditioned(ctx, r, u.binding, result.Matches)
			}
			if !result.Matches {
				continue
			}
		}
		key, before := keyOf(u), versioned.VersionedObject.Object()
		if !rounds.ShouldRun(key) || before == nil {
			continue
		}
		last = versioned
		explain.Of(ctx).Aside(dynamic.ConversionStage, before, nil)
		err := r.apply(ctx, u, patch.Request{
			MatchedResource: u.match.Resource, VersionedAttributes: versioned, ObjectInterfaces: r.objects, Namespace: namespace,
			OptionalVariables: cel.OptionalVariableBindings{VersionedParams: u.param, Authorizer: authorizer},
		})
		if u.mutated(ctx, r, u.binding, u.param, versioned.VersionedObject.Object(), err); err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(before, versioned.VersionedObject.Object()) {
			rounds.Changed()
		}
		if u.expressions.reinvokes {
			rounds.RunAgainIfNeeded(key)
		}
	}
	// As on the real server, any patch at all has the policies that ask for it run again, even one that changed nothing.
	if last != nil && last.Dirty {
		rounds.Changed()
	}
	if err := dynamic.WriteBack(last, r.objects); err != nil {
		return apierrors.NewInternalError(fmt.Errorf("failed to convert object: %w", err))
	}
	return nil
}

// withoutKind returns a parameter as the real server's mutating policies see it: a built-in one does not say its kind.
func withoutKind(param runtime.Object) runtime.Object {
	if _, isCustom := param.(runtime.Unstructured); param == nil || isCustom {
		return param
	}
	copied := param.DeepCopyObject()
	copied.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return copied
}

func keyOf(u use[mutations]) string {
	if param, ok := u.param.(metav1.Object); ok {
		return u.binding.name + "/" + param.GetName()
	}
	return u.binding.name
}

// apply runs a policy's mutations in order. It returns only an error that no failure policy can excuse.
func (r *round) apply(ctx context.Context, u use[mutations], request patch.Request) (err error) {
	versioned := request.VersionedAttributes
	if u.expressions.merges {
		if request.TypeConverter, err = (catalog.Structures{View: store.ViewOf(ctx)}).Types(versioned.VersionedKind); err != nil {
			return apierrors.NewServiceUnavailable(fmt.Sprintf("Resource kind %s not found. There can be a delay between "+
				"when CustomResourceDefinitions are created and when they are available.", versioned.VersionedKind))
		}
	}
	_, isCustom := versioned.VersionedObject.Object().(runtime.Unstructured)
	for _, patcher := range u.expressions.patchers {
		patched, err := patcher.Patch(ctx, request, celconfig.RuntimeCELCostBudget)
		if err == nil {
			err = checkDepth(patched)
		}
		if err == nil && !isCustom {
			patched, err = r.objects.GetObjectConvertor().ConvertToVersion(patched, r.GetKind().GroupVersion())
		}
		if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
			return status
		} else if err != nil {
			r.fail(ctx, u, err)
			continue
		}
		r.objects.GetObjectDefaulter().Default(patched)
		versioned.UpdateObject(patched)
	}
	return nil
}
