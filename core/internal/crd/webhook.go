package crd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/webhooks"
)

// reviewClients has a client for each version of ConversionReview. The two have the same fields.
var reviewClients = sync.OnceValue(func() map[string]*webhooks.Client {
	clients := map[string]*webhooks.Client{}
	for _, version := range []string{"v1", "v1beta1"} {
		clients[version] = webhooks.NewClient(map[schema.GroupVersion]runtime.Object{{Group: v1.GroupName, Version: version}: &v1.ConversionReview{}})
	}
	return clients
})

func (t *customType) hasWebhook() bool {
	return t.definition.Spec.Conversion.Strategy == v1.WebhookConverter
}

// boundTo returns the type as one request uses it. It shares the compiled schemas.
func (t *customType) boundTo(ctx context.Context) *customType {
	if !t.hasWebhook() {
		return t
	}
	bound := &customType{definition: t.definition, versions: map[string]*version{}, types: t.types, request: ctx}
	for name, shared := range t.versions {
		v := &version{CustomResourceDefinitionVersion: shared.CustomResourceDefinitionVersion, of: bound, kind: shared.kind, schema: shared.schema}
		v.storage, bound.versions[name] = sync.OnceValues(v.newStorage), v
	}
	bound.stored = bound.versions[t.stored.Name]
	return bound
}

// convertByWebhook returns a copy of the object in another version. Its errors are the real server's.
func (t *customType) convertByWebhook(in *unstructured.Unstructured, to schema.GroupVersion) (*unstructured.Unstructured, error) {
	fail := func(format string, args ...any) (*unstructured.Unstructured, error) {
		return nil, fmt.Errorf("conversion webhook for %v %s", in.GroupVersionKind(), fmt.Sprintf(format, args...))
	}
	converted, err := t.review(in, to)
	if err != nil {
		return fail("failed: %v", err)
	}
	if len(converted) != 1 {
		return fail("returned %d objects, expected 1", len(converted))
	}
	if err := limits.JSON(converted[0].Raw, limits.Depth); err != nil {
		return fail("returned invalid object: %v", err)
	}
	out := &unstructured.Unstructured{}
	if err := out.UnmarshalJSON(converted[0].Raw); err != nil {
		return nil, err
	}
	if got := out.GroupVersionKind().GroupVersion(); got != to {
		return fail("returned invalid object at index 0: invalid groupVersion (expected %v, received %v)", to, got)
	}
	if out.GetKind() != in.GetKind() {
		return fail("returned invalid object at index 0: invalid kind (expected %v, received %v)", in.GetKind(), out.GetKind())
	}
	for _, kept := range []struct{ name, was, is string }{
		{"name", in.GetName(), out.GetName()}, {"namespace", in.GetNamespace(), out.GetNamespace()}, {"UID", string(in.GetUID()), string(out.GetUID())},
	} {
		if kept.was != kept.is {
			return fail("returned invalid object: must have the same %s: %s != %s", kept.name, kept.was, kept.is)
		}
	}
	if out.Object["metadata"], err = convertedMetadata(in, out); err != nil {
		return fail("returned invalid metadata: %v", err)
	}
	return out, nil
}

func (t *customType) review(object *unstructured.Unstructured, to schema.GroupVersion) ([]runtime.RawExtension, error) {
	hook := t.definition.Spec.Conversion.Webhook
	known := slices.IndexFunc(hook.ConversionReviewVersions, func(version string) bool { return reviewClients()[version] != nil })
	if known < 0 {
		return nil, errors.New("no supported conversion review versions")
	}
	version := hook.ConversionReviewVersions[known]
	endpoint, place := endpointOf(hook.ClientConfig)
	answer := &v1.ConversionReview{}
	uid, err := reviewClients()[version].Post(t.request, endpoint, t.definition.Name, &v1.ConversionReview{
		Request:  &v1.ConversionRequest{UID: uuid.NewUUID(), DesiredAPIVersion: to.String(), Objects: []runtime.RawExtension{{Object: object}}},
		Response: &v1.ConversionResponse{},
	}, answer)
	// A v1beta1 answer need not name its kind or repeat the uid.
	isStrict, wanted := version == "v1", v1.SchemeGroupVersion.WithKind("ConversionReview")
	switch {
	case errors.Is(err, host.ErrNoWebhook):
		// Skipping it, as admission does, would show the object in a version that it is not in.
		return nil, fmt.Errorf("no webhook is registered for %s, so Kubepen cannot convert to %s; register one, or use the storage version %s",
			place, to.Version, t.stored.Name)
	case err != nil:
		return nil, err
	case isStrict && answer.GroupVersionKind() != wanted:
		return nil, fmt.Errorf("expected webhook response of %v, got %v", wanted, answer.GroupVersionKind())
	case answer.Response == nil:
		return nil, errors.New("no response provided")
	case isStrict && answer.Response.UID != uid:
		return nil, fmt.Errorf("expected response.uid=%q, got %q", uid, answer.Response.UID)
	case answer.Response.Result.Status == metav1.StatusSuccess:
		return answer.Response.ConvertedObjects, nil
	case answer.Response.Result.Message != "":
		return nil, errors.New(answer.Response.Result.Message)
	}
	return nil, fmt.Errorf("response.result.status was '%s', not 'Success'", answer.Response.Result.Status)
}

// endpointOf also returns the words for it in a message.
func endpointOf(config *v1.WebhookClientConfig) (webhooks.Endpoint, string) {
	endpoint := webhooks.Endpoint{URL: ptr.Deref(config.URL, ""), CABundle: bytes.TrimSpace(config.CABundle)}
	service := config.Service
	if service == nil {
		return endpoint, endpoint.URL
	}
	endpoint.Service = &webhooks.Service{Namespace: service.Namespace, Name: service.Name, Path: ptr.Deref(service.Path, ""), Port: ptr.Deref(service.Port, 0)}
	return endpoint, "the Service " + service.Namespace + "/" + service.Name
}

// convertedMetadata returns in's metadata with out's labels and annotations, which is all that a webhook may change.
func convertedMetadata(in, out *unstructured.Unstructured) (map[string]any, error) {
	given, isMap := out.Object["metadata"].(map[string]any)
	if value, has := out.Object["metadata"]; !has {
		return nil, errors.New("missing metadata in converted object")
	} else if !isMap {
		return nil, fmt.Errorf("invalid metadata of type %T in converted object", value)
	}
	metadata, _, _ := unstructured.NestedMap(in.Object, "metadata") // The request's was checked as it was decoded.
	if metadata == nil {
		metadata = map[string]any{}
	}
	for _, part := range []struct {
		name     string
		validate func(map[string]string, *field.Path) field.ErrorList
	}{{"labels", metavalidation.ValidateLabels}, {"annotations", apivalidation.ValidateAnnotations}} {
		if given[part.name] == nil {
			delete(metadata, part.name)
			continue
		}
		entries, isMap := given[part.name].(map[string]any)
		if !isMap {
			return nil, fmt.Errorf("invalid metadata.%s of type %T in converted object", part.name, given[part.name])
		}
		texts := map[string]string{}
		for key, value := range entries {
			text, isText := value.(string)
			if !isText {
				return nil, fmt.Errorf("metadata.%s[%s] must be a string, but is %T in converted object", part.name, key, value)
			}
			texts[key] = text
		}
		// What the webhook has left as it was is for the object's own validation to judge.
		if !reflect.DeepEqual(metadata[part.name], entries) {
			if faults := part.validate(texts, field.NewPath("metadata", part.name)); len(faults) > 0 {
				return nil, faults.ToAggregate()
			}
		}
		metadata[part.name] = entries
	}
	return metadata, nil
}
