package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	caching "k8s.io/apiserver/pkg/admission/plugin/authorizer"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
)

var (
	validatingPolicies = dynamic.NewSource("validatingadmissionpolicies", compileValidating)
	validatingBindings = dynamic.NewSource("validatingadmissionpolicybindings", func(b *registration.ValidatingAdmissionPolicyBinding) (*binding, error) {
		criteria, err := dynamic.NewCriteria(b.Spec.MatchResources)
		return &binding{b.Name, b.Spec.PolicyName, criteria, b.Spec.ParamRef, b.Spec.ValidationActions}, err
	})
)

func compileValidating(stored *registration.ValidatingAdmissionPolicy) (*policy[validating.Validator], error) {
	spec := stored.Spec
	compiler, declared, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return nil, err
	}
	var checks, annotations []cel.ExpressionAccessor
	messages := make([]cel.ExpressionAccessor, len(spec.Validations))
	for i, v := range spec.Validations {
		checks = append(checks, &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason})
		if v.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
		}
	}
	for _, annotation := range spec.AuditAnnotations {
		annotations = append(annotations, &validating.AuditAnnotationCondition{Key: annotation.Key, ValueExpression: annotation.ValueExpression})
	}
	validator := validating.NewValidator(
		compiler.CompileCondition(checks, declared, environment.StoredExpressions),
		dynamic.Conditions(compiler, spec.MatchConditions, declared, spec.FailurePolicy, "policy"),
		compiler.CompileCondition(annotations, declared, environment.StoredExpressions),
		compiler.CompileCondition(messages, cel.OptionalVariableDeclarations{HasParams: declared.HasParams}, environment.StoredExpressions),
		spec.FailurePolicy, nil)
	criteria, err := dynamic.NewCriteria(spec.MatchConstraints)
	return &policy[validating.Validator]{head{"Validating", stored.Name, criteria, spec.ParamKind, *spec.FailurePolicy == registration.Ignore}, validator}, err
}

// Validate is ValidatingAdmissionPolicy. Every policy is evaluated, for its warnings, and the first denial is the answer.
// The action Audit and audit annotations leave no trace, as there is no audit log.
func Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) (denial error) {
	bindings := validatingBindings.InForce(ctx)
	if len(bindings) == 0 || isExempt(a) {
		tellIdle(ctx, a, "Validating")
		return nil
	}
	// refusal is the first denial by the use in hand.
	var refusal error
	deny := func(u use[validating.Validator], message string, reason metav1.StatusReason) {
		if refusal == nil {
			refusal = denialBy(a, u, message, cmp.Or(reason, metav1.StatusReasonInvalid))
			denial = cmp.Or(denial, refusal)
		}
	}
	versions, authorizer := dynamic.Versions{}, caching.NewCachingAuthorizer(dynamic.Authorizer(ctx))
	for _, u := range usesOf(ctx, a, o, validatingPolicies.InForce(ctx), bindings) {
		refusal = nil
		var versioned *admission.VersionedAttributes
		if u.err == nil {
			if versioned, u.err = versions.In(u.match.Kind, a, o); u.err != nil {
				u.err = fmt.Errorf("failed to configure binding: failed to convert object version: %w", u.err)
			}
		}
		if u.err != nil {
			// A fault of the configuration denies whatever the binding's actions are.
			if !u.failsOpen {
				deny(u, u.err.Error(), "")
			}
			u.failed(ctx, a, u.binding, u.err)
			continue
		}
		namespace, err := namespaceObject(ctx, a)
		if err != nil {
			return err
		}
		result := u.expressions.Validate(ctx, u.match.Resource, versioned, u.param, namespace, celconfig.RuntimeCELCostBudget, authorizer)
		for _, decision := range result.Decisions {
			if decision.Action != validating.ActionDeny {
				continue
			}
			if slices.Contains(u.binding.actions, registration.Deny) {
				deny(u, decision.Message, decision.Reason)
			}
			if slices.Contains(u.binding.actions, registration.Warn) {
				warning.AddWarning(ctx, "", fmt.Sprintf("Validation failed for ValidatingAdmissionPolicy '%s' with binding '%s': %s", u.name, u.binding.name, decision.Message))
			}
		}
		for _, annotation := range result.AuditAnnotations {
			if annotation.Action == validating.AuditAnnotationActionError {
				deny(u, annotation.Error, "")
			}
		}
		u.validated(ctx, a, u.binding, u.param, result, refusal)
	}
	return denial
}

var codes = map[metav1.StatusReason]int32{
	metav1.StatusReasonInvalid:               http.StatusUnprocessableEntity,
	metav1.StatusReasonForbidden:             http.StatusForbidden,
	metav1.StatusReasonUnauthorized:          http.StatusUnauthorized,
	metav1.StatusReasonRequestEntityTooLarge: http.StatusRequestEntityTooLarge,
}

func denialBy(a admission.Attributes, u use[validating.Validator], message string, reason metav1.StatusReason) error {
	who := fmt.Sprintf("ValidatingAdmissionPolicy '%s'", u.name)
	if u.binding != nil {
		who += fmt.Sprintf(" with binding '%s'", u.binding.name)
	}
	message = who + " denied request: " + message
	denial := forbidden(a, message)
	denial.ErrStatus.Reason, denial.ErrStatus.Code = reason, codes[reason]
	return denial
}

// forbidden has each message as a cause, and the first as its own.
func forbidden(a admission.Attributes, messages ...string) *apierrors.StatusError {
	denial, _ := errors.AsType[*apierrors.StatusError](admission.NewForbidden(a, errors.New(messages[0])))
	for _, message := range messages {
		denial.ErrStatus.Details.Causes = append(denial.ErrStatus.Details.Causes, metav1.StatusCause{Message: message})
	}
	return denial
}
