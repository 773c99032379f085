package webhooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/request"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
)

// Validate is ValidatingAdmissionWebhook. It calls the webhooks side by side, and waits for all of them.
func Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	hooks := hooksFor(ctx, a, validating.InForce(ctx))
	if len(hooks) == 0 {
		return nil
	}
	versions := dynamic.Versions{}
	convert := func(kind schema.GroupVersionKind) (*admission.VersionedAttributes, error) {
		return versions.In(kind, a, o)
	}
	var calls []*call
	for _, h := range hooks {
		call, err := h.callFor(ctx, a, o, convert)
		if err != nil {
			return err
		}
		if call != nil {
			calls = append(calls, call)
		}
	}
	responses, failures := sendAll(ctx, calls)
	// The real server answers with whichever refusal arrives first. The order of the configurations is
	// repeatable, and a webhook that timed out cannot have been the first.
	var prompt, late error
	for i, call := range calls {
		refusal := call.judge(ctx, responses[i], failures[i])
		if call.tell(ctx, nil, refusal); errors.Is(failures[i], context.DeadlineExceeded) {
			late = cmp.Or(late, refusal)
		} else {
			prompt = cmp.Or(prompt, refusal)
		}
	}
	return cmp.Or(prompt, late)
}

func sendAll(ctx context.Context, calls []*call) ([]*request.AdmissionResponse, []error) {
	responses, failures := make([]*request.AdmissionResponse, len(calls)), make([]error, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			// Nothing above this goroutine would keep a panic from ending the process.
			defer func() {
				if cause := recover(); cause != nil {
					failures[i] = &Failure{fmt.Errorf("the call has panicked: %v", cause)}
				}
			}()
			responses[i], failures[i] = call.send(ctx)
		})
	}
	running.Wait()
	return responses, failures
}
