package webhooks

import (
	"context"
	"errors"
	"fmt"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	admissionv1beta1 "k8s.io/api/admission/v1beta1"
	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

var admissionClient = sync.OnceValue(func() *Client {
	return NewClient(map[schema.GroupVersion]runtime.Object{
		admissionv1.SchemeGroupVersion: &admissionv1.AdmissionReview{}, admissionv1beta1.SchemeGroupVersion: &admissionv1beta1.AdmissionReview{},
	})
})

// call is one request for one admission webhook.
type call struct {
	hook
	invocation generic.WebhookInvocation
	request    *admission.VersionedAttributes
	occasion   string
	// excused is a failure that has not refused the request.
	excused error
}

// occasionOf tells a call from those of other webhooks and of the other round. Objects whose names are yet to be
// generated, such as the Pods that a controller makes in one transaction, differ only in how many came before.
func occasionOf(ctx context.Context, h hook, a admission.Attributes) string {
	earlier := 0
	if object, ok := a.GetObject().(metav1.Object); ok && object.GetName() == "" && store.TxOf(ctx) != nil {
		for _, change := range store.TxOf(ctx).Changes() {
			if change.Before == nil && change.After.Object.GetGenerateName() == object.GetGenerateName() {
				earlier++
			}
		}
	}
	return fmt.Sprintf("%s %t %d", h.key(), a.GetReinvocationContext().IsReinvoke(), earlier)
}

// send may run beside other calls of the same request. A dry run is sent like any other, since the only side
// effects that a valid configuration can declare are None and NoneOnDryRun.
func (c *call) send(ctx context.Context) (*request.AdmissionResponse, error) {
	_, review, answer, err := request.CreateAdmissionObjects(c.request, &c.invocation)
	if err != nil {
		return nil, &Failure{fmt.Errorf("could not create admission objects: %w", err)}
	}
	uid, err := admissionClient().Post(ctx, c.endpoint(), c.occasion, review, answer)
	if failure, ok := errors.AsType[*Failure](err); errors.Is(err, host.ErrCABundle) {
		return nil, &Failure{fmt.Errorf("could not get REST client: %w", err)}
	} else if ok {
		return nil, &Failure{fmt.Errorf("failed to call webhook: %w", failure)}
	} else if err != nil {
		return nil, err
	}
	_, mayPatch := c.GetMutatingWebhook()
	response, err := request.VerifyAdmissionResponse(uid, mayPatch, answer)
	if err != nil {
		return nil, &Failure{fmt.Errorf("received invalid webhook response: %w", err)}
	}
	return response, nil
}

// judge passes on the warnings of what send has returned, and gives the error that refuses the request, if any.
func (c *call) judge(ctx context.Context, response *request.AdmissionResponse, err error) error {
	if err != nil {
		return c.failed(ctx, err)
	}
	for _, text := range response.Warnings {
		warning.AddWarning(ctx, "", text)
	}
	if !response.Allowed {
		return webhookerrors.ToStatusErr(c.GetName(), response.Result)
	}
	return nil
}

// failed applies the webhook's failure policy.
func (c *call) failed(ctx context.Context, err error) error {
	_, isFailure := errors.AsType[*Failure](err)
	switch {
	case !isFailure:
		return err
	case errors.Is(err, host.ErrNoWebhook):
		warning.AddWarning(ctx, "", fmt.Sprintf("Kubepen skipped the webhook %q: %s", c.GetName(), c.endpoint().whyUnreachable()))
		c.excused = err
		return nil
	case *c.GetFailurePolicy() == registration.Ignore:
		c.excused = err
		return nil
	}
	return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", c.GetName(), err))
}

func (e Endpoint) whyUnreachable() string {
	if e.Service == nil {
		return "this cluster does not call URLs, and the webhook is at " + e.URL
	}
	return "no webhook is registered for the Service " + e.registeredAs()
}
