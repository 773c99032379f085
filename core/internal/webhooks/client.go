// Package webhooks owns the calls that a cluster makes in the middle of a request: the client, which conversion
// shares, and the two admission plugins that call webhooks.
package webhooks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Endpoint is where a webhook is: at URL, or else behind Service.
type Endpoint struct {
	URL      string
	Service  *Service
	CABundle []byte
	// Timeout may be zero for the real server's 30 seconds.
	Timeout time.Duration
}

// Service is a webhook's Service. Port may be zero for 443.
type Service struct {
	Namespace, Name, Path string
	Port                  int32
}

// Failure is a webhook that is down, slow or wrong, in the words of the real server's client.
// It wraps [host.ErrNoWebhook] if nobody has registered the webhook.
type Failure struct{ error }

func (f *Failure) Unwrap() error { return f.error }

// Client sends one kind of review.
type Client struct{ codec runtime.Codec }

// NewClient takes the review's type in each version.
func NewClient(reviews map[schema.GroupVersion]runtime.Object) *Client {
	known := runtime.NewScheme()
	var versions []schema.GroupVersion
	for version, review := range reviews {
		known.AddKnownTypes(version, review)
		metav1.AddToGroupVersion(known, version)
		versions = append(versions, version)
	}
	return &Client{serializer.NewCodecFactory(known).LegacyCodec(versions...)}
}

// Post sends a review and decodes the answer. A write that is run again gets the answer of its first run, so the
// answer must be checked against the uid that Post returns, which may not be the review's. occasion tells apart
// calls with the same review that the real server would both make. An error is a *Failure if the webhook is at
// fault. Any other must end the request, whatever the webhook's failure policy.
func (c *Client) Post(ctx context.Context, hook Endpoint, occasion string, review, answer runtime.Object) (types.UID, error) {
	if host.Of(ctx).CallWebhook == nil {
		return "", &Failure{host.ErrNoWebhook}
	}
	body, err := runtime.Encode(c.codec, review)
	if err != nil {
		return "", err
	}
	uid, lasting, err := splitReview(body)
	if err != nil {
		return "", err
	}
	input, err := json.Marshal([]any{hook, occasion, lasting})
	if err != nil {
		return "", err
	}
	type outcome struct {
		uid   types.UID
		reply reply
		err   error
	}
	first, err := store.Call(ctx, sha256.Sum256(input), func(ctx context.Context) (outcome, error) {
		reply, err := hook.exchange(ctx, body)
		return outcome{uid, reply, err}, nil
	})
	if err != nil {
		return "", err
	}
	if err = first.err; err == nil {
		err = first.reply.decode(c.codec, answer)
	}
	if err != nil {
		return "", &Failure{err}
	}
	return first.uid, nil
}

// splitReview returns a review's uid, and what is the same in it on each run of one write.
func splitReview(body []byte) (types.UID, map[string]any, error) {
	var review map[string]any
	if err := utiljson.Unmarshal(body, &review); err != nil {
		return "", nil, err
	}
	request, _ := review["request"].(map[string]any)
	uid, _ := request["uid"].(string)
	delete(request, "uid")
	unstructured.RemoveNestedField(request, "options", "preconditions", "resourceVersion")
	objects, _ := request["objects"].([]any)
	for _, object := range append(objects, request["object"], request["oldObject"]) {
		content, _ := object.(map[string]any)
		metadata, _ := content["metadata"].(map[string]any)
		delete(metadata, "resourceVersion")
		entries, _ := metadata["managedFields"].([]any)
		for _, entry := range entries {
			fields, _ := entry.(map[string]any)
			delete(fields, "time")
		}
	}
	return types.UID(uid), review, nil
}
