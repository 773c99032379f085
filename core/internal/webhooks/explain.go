package webhooks

import (
	"context"
	"errors"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/host"
)

// This file tells a traced request what each webhook has done.

func (h hook) stage(trace *explain.Trace, a admission.Attributes) explain.Stage {
	name, resource := h.GetName()+" of "+h.GetConfigurationName(), "validatingwebhookconfigurations"
	if _, mutates := h.GetMutatingWebhook(); mutates {
		name, resource = dynamic.InRound("Mutating webhook "+name, a), "mutatingwebhookconfigurations"
	} else {
		name = "Validating webhook " + name
	}
	trace.Shows(registration.Resource(resource), "", h.GetConfigurationName())
	return explain.Stage{Kind: explain.Webhook, Name: name}
}

func tellExempt(ctx context.Context, a admission.Attributes, hooks []hook) {
	if trace := explain.Of(ctx); trace != nil {
		for _, h := range hooks {
			stage := h.stage(trace, a)
			stage.Outcome, stage.Message = explain.Skipped, dynamic.Exempt
			trace.Add(stage, nil, nil)
		}
	}
}

// tell is given the object that a mutating webhook has left.
func (c *call) tell(ctx context.Context, object runtime.Object, refusal error) {
	trace := explain.Of(ctx)
	if trace == nil {
		return
	}
	stage := c.stage(trace, c.request)
	switch {
	case c.excused == nil:
		stage.Message = "It was called, and has allowed the request."
	case errors.Is(c.excused, host.ErrNoWebhook):
		stage.Message = "It was not called."
	default:
		stage.Outcome, stage.Message = explain.Warned, "The call has failed, and its failurePolicy is Ignore."
		stage.Notes = []explain.Note{{Text: trace.Quote(c.excused)}}
	}
	trace.Add(stage, object, refusal)
}
