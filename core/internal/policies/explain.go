package policies

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file tells a traced request what each policy has done. A binding is nil where the policy itself is meant.

func (p *head) stage(trace *explain.Trace, a admission.Attributes, b *binding, param runtime.Object) explain.Stage {
	name, resource := p.half+" policy "+p.name, strings.ToLower(p.half)+"admissionpolic"
	trace.Shows(registration.Resource(resource+"ies"), "", p.name)
	if b != nil {
		name += ", binding " + b.name
		trace.Shows(registration.Resource(resource+"ybindings"), "", b.name)
	}
	if param, ok := param.(metav1.Object); ok {
		name += ", parameter " + param.GetName()
	}
	if p.half == "Mutating" {
		name = dynamic.InRound(name, a)
	}
	return explain.Stage{Kind: explain.Policy, Name: name}
}

func (p *head) skip(ctx context.Context, a admission.Attributes, b *binding, why string) {
	if trace := explain.Of(ctx); trace != nil {
		stage := p.stage(trace, a, b, nil)
		stage.Outcome, stage.Message = explain.Skipped, why
		trace.Add(stage, nil, nil)
	}
}

// tellIdle names the policies of a half that has no binding, or from which the request is exempt. It compiles none,
// since a policy that does not compile would add a warning to the answer.
func tellIdle(ctx context.Context, a admission.Attributes, half string) {
	if explain.Of(ctx) == nil {
		return
	}
	why := "No binding names it."
	if isExempt(a) {
		why = dynamic.Exempt
	}
	// A read inside the write would make it run again when a policy changes.
	for entry := range store.Of(ctx).View().List(registration.Resource(strings.ToLower(half)+"admissionpolicies"), "") {
		(&head{half: half, name: entry.Name}).skip(ctx, a, nil, why)
	}
}

func (p *head) missed(ctx context.Context, a admission.Attributes, b *binding, miss dynamic.Miss) {
	if trace := explain.Of(ctx); trace != nil {
		criteria := p.criteria
		if b != nil {
			criteria = b.criteria
		}
		trace.Add(criteria.Missed(p.stage(trace, a, b, nil), miss, a), nil, nil)
	}
}

func (p *head) conditioned(ctx context.Context, a admission.Attributes, b *binding, matches bool) {
	trace := explain.Of(ctx)
	if notes := trace.TakeConditions(); trace != nil && !matches {
		trace.Add(dynamic.Unmet(p.stage(trace, a, b, nil), notes), nil, nil)
	}
}

func (p *head) failed(ctx context.Context, a admission.Attributes, b *binding, err error) {
	trace := explain.Of(ctx)
	if trace == nil {
		return
	}
	stage := p.stage(trace, a, b, nil)
	if stage.Notes = trace.TakeConditions(); p.failsOpen {
		stage.Outcome, stage.Message, err = explain.Warned, "It has failed, and its failurePolicy is Ignore: "+trace.Quote(err), nil
	}
	trace.Add(stage, nil, err)
}

func (p *head) mutated(ctx context.Context, a admission.Attributes, b *binding, param, object runtime.Object, err error) {
	if trace := explain.Of(ctx); trace != nil {
		stage := p.stage(trace, a, b, param)
		stage.Message, stage.Notes = "Its mutations were run.", trace.TakeConditions()
		trace.Add(stage, object, err)
	}
}

func (p *head) validated(ctx context.Context, a admission.Attributes, b *binding, param runtime.Object, result validating.ValidateResult, refusal error) {
	trace := explain.Of(ctx)
	if trace == nil {
		return
	}
	stage := p.stage(trace, a, b, param)
	stage.Message, stage.Notes = "Its validations are true.", trace.TakeConditions()
	switch failed := slices.IndexFunc(result.Decisions, func(d validating.PolicyDecision) bool { return d.Evaluation != validating.EvalAdmit }); {
	case result.Decisions == nil:
		stage = dynamic.Unmet(stage, stage.Notes)
	case failed < 0:
	case result.Decisions[failed].Action == validating.ActionAdmit:
		stage.Outcome, stage.Message = explain.Warned, "It has failed, and its failurePolicy is Ignore."
	default:
		stage.Outcome, stage.Message = explain.Warned, fmt.Sprintf("A validation is not true, and the binding's actions are %s.", b.actions)
	}
	trace.Add(stage, nil, refusal)
}
