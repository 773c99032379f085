// Package policies owns the two admission plugins that run CEL policies. Upstream compiles and evaluates the
// expressions and applies the patches. This package finds the policies, bindings and parameters of a request.
package policies

import (
	"context"
	"fmt"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
)

// policy is a stored policy whose expressions are compiled to E.
type policy[E any] struct {
	head
	expressions E
}

// head is what policies of both kinds have.
type head struct {
	// half is "Mutating" or "Validating".
	half, name string
	criteria   dynamic.Criteria
	paramKind  *registration.ParamKind
	// failsOpen is the failure policy Ignore.
	failsOpen bool
}

// newCompiler returns a compiler that knows a policy's variables, and the declarations that its expressions have.
func newCompiler(paramKind *registration.ParamKind, variables []registration.Variable) (*cel.CompositedCompiler, cel.OptionalVariableDeclarations, error) {
	declared := cel.OptionalVariableDeclarations{HasParams: paramKind != nil, HasAuthorizer: true}
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return nil, declared, err
	}
	compiler.ConditionCompiler = explain.Watched{Compiler: compiler.Compiler}
	compiler.Compiler = explain.Watched{Compiler: shallowVariables{compiler.Compiler}}
	for _, variable := range variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, declared, environment.StoredExpressions)
	}
	return compiler, declared, nil
}

// binding is a stored binding of either kind.
type binding struct {
	name, policy string
	criteria     dynamic.Criteria
	paramRef     *registration.ParamRef
	// actions are a validating policy's.
	actions []registration.ValidationAction
}

// use is a policy that is to be evaluated for a request, with one binding and one parameter, which may be nil.
// If err is set the policy or binding is misconfigured instead, and binding is nil if it is the policy.
type use[E any] struct {
	*policy[E]
	binding *binding
	match   *dynamic.Match
	param   runtime.Object
	err     error
}

// usesOf returns a request's uses, ordered by the names of their policies, bindings and parameters.
func usesOf[E any](ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces, policies []*policy[E], bindings []*binding) (uses []use[E]) {
	bound := map[string][]*binding{}
	for _, b := range bindings {
		bound[b.policy] = append(bound[b.policy], b)
	}
	for _, p := range policies {
		if len(bound[p.name]) > 0 {
			uses = append(uses, p.uses(ctx, a, o, bound[p.name])...)
		} else {
			p.skip(ctx, a, nil, "No binding names it.")
		}
	}
	return uses
}

func (p *policy[E]) uses(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces, bindings []*binding) (uses []use[E]) {
	var source *parameters
	match, miss, err := p.criteria.Match(ctx, a, o)
	if match != nil {
		source, err = findParameters(ctx, p.paramKind)
	}
	if err != nil {
		return []use[E]{{policy: p, err: fmt.Errorf("failed to configure policy: %w", err)}}
	}
	if match == nil {
		p.missed(ctx, a, nil, miss)
		return nil
	}
	for _, b := range bindings {
		var params []runtime.Object
		narrowed, miss, err := b.criteria.Match(ctx, a, o)
		if narrowed != nil {
			params, err = source.collect(ctx, b.paramRef, a.GetNamespace())
		}
		if err != nil {
			uses = append(uses, use[E]{policy: p, binding: b, err: fmt.Errorf("failed to configure binding: %w", err)})
		} else if narrowed == nil {
			p.missed(ctx, a, b, miss)
		} else if len(params) == 0 {
			p.skip(ctx, a, b, "No parameter is found, and the binding's parameterNotFoundAction is Allow.")
		}
		for _, param := range params {
			uses = append(uses, use[E]{policy: p, binding: b, match: match, param: param})
		}
	}
	return uses
}

// isExempt keeps a broken policy from standing in the way of its own repair. Webhook configurations are not exempt.
func isExempt(a admission.Attributes) bool {
	resource := a.GetResource()
	return resource.Group == registration.GroupName && strings.Contains(resource.Resource, "admissionpolic") || dynamic.IsReview(a)
}

// namespaceObject is the CEL variable of that name, which is null for a Namespace too.
func namespaceObject(ctx context.Context, a admission.Attributes) (*corev1.Namespace, error) {
	if a.GetNamespace() == "" || a.GetKind() == corev1.SchemeGroupVersion.WithKind("Namespace") {
		return nil, nil
	}
	return dynamic.Namespace(ctx, a)
}
