package webhooks

import (
	"context"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/limits"
)

// Mutate is MutatingAdmissionWebhook. It calls one webhook after another, each with what the last has left.
func Mutate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	hooks := hooksFor(ctx, a, mutating.InForce(ctx))
	if len(hooks) == 0 {
		return nil
	}
	rounds := dynamic.BeginRound(a, "webhooks")
	defer rounds.End()
	// latest holds the object, in the version of the last webhook, until the end.
	var latest *admission.VersionedAttributes
	convert := func(kind schema.GroupVersionKind) (_ *admission.VersionedAttributes, err error) {
		if latest == nil {
			latest, err = admission.NewVersionedAttributes(a, kind, o)
			return latest, err
		}
		return latest, admission.ConvertVersionedAttributes(latest, kind, o)
	}
	for _, h := range hooks {
		current := a
		if latest != nil {
			current = latest
		}
		call, err := h.callFor(ctx, current, o, convert)
		if err != nil {
			return err
		}
		if call == nil || !rounds.ShouldRun(h.key()) {
			continue
		}
		explain.Of(ctx).Aside(dynamic.ConversionStage, latest.VersionedObject.Object(), nil)
		isChanged, err := call.mutate(ctx, o)
		if call.tell(ctx, latest.VersionedObject.Object(), err); err != nil {
			return err
		}
		if isChanged {
			rounds.Changed()
		}
		if declared, _ := h.GetMutatingWebhook(); *declared.ReinvocationPolicy == registration.IfNeededReinvocationPolicy {
			rounds.RunAgainIfNeeded(h.key())
		}
	}
	return dynamic.WriteBack(latest, o)
}

func (c *call) mutate(ctx context.Context, o admission.ObjectInterfaces) (isChanged bool, err error) {
	response, err := c.send(ctx)
	if err := c.judge(ctx, response, err); err != nil || response == nil || len(response.Patch) == 0 {
		return false, err
	}
	if err := limits.Body(string(types.JSONPatchType), response.Patch); err != nil {
		return false, apierrors.NewInternalError(fmt.Errorf("the patch of admission webhook %q: %w", c.GetName(), err))
	}
	object := c.request.VersionedObject.Object()
	patch, err := jsonpatch.DecodePatch(response.Patch)
	switch {
	case err != nil:
		return false, c.failed(ctx, &Failure{fmt.Errorf("received undecodable patch in webhook response: %w", err)})
	case len(patch) == 0:
		return false, nil
	case object == nil:
		return false, apierrors.NewInternalError(fmt.Errorf("admission webhook %q attempted to modify the object, which is not supported for this operation", c.GetName()))
	case response.PatchType != admissionv1.PatchTypeJSONPatch:
		return false, c.failed(ctx, &Failure{fmt.Errorf("unsupported patch type %q", response.PatchType)})
	}
	// A patch that does not apply fails the request under either failure policy.
	patched, err := applyPatch(patch, object, c.request.VersionedKind, o)
	if err != nil {
		return false, apierrors.NewInternalError(err)
	}
	isChanged = !equality.Semantic.DeepEqual(object, patched)
	o.GetObjectDefaulter().Default(patched)
	c.request.UpdateObject(patched)
	return isChanged, nil
}

func applyPatch(patch jsonpatch.Patch, object runtime.Object, kind schema.GroupVersionKind, o admission.ObjectInterfaces) (runtime.Object, error) {
	codec := json.NewSerializerWithOptions(json.DefaultMetaFactory, o.GetObjectCreater(), o.GetObjectTyper(), json.SerializerOptions{})
	text, err := runtime.Encode(codec, object)
	if err != nil {
		return nil, err
	}
	if text, err = patch.Apply(text); err != nil {
		return nil, err
	}
	// Several webhooks could each add to the depth.
	if err := limits.JSON(text, limits.Depth); err != nil {
		return nil, err
	}
	empty, err := o.GetObjectCreater().New(kind)
	if err != nil {
		return nil, err
	}
	patched, _, err := codec.Decode(text, nil, empty)
	return patched, err
}
