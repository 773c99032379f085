// Package loopback sends requests to a cluster from inside it. They pass through the same defaulting,
// admission, validation and field management as a client's, but not through authorization, faults or the
// request log. A request made inside a transaction is a part of that transaction.
package loopback

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// API is the server that loopback requests go to.
type API interface {
	http.Handler
	// Write stores an object of a built-in kind by a call, with no HTTP, and returns it as stored.
	Write(ctx context.Context, write Write) (runtime.Object, error)
}

// Write is a create if its target has no name, and otherwise an update.
type Write struct {
	Target
	Manager string
	Object  store.Object
}

var api API

// Connect names the API, which holds no cluster's state. Its package cannot be imported here, since it imports
// the kinds and admission plugins that write through this one.
func Connect(to API) { api = to }

// Client writes under one field manager's name.
type Client struct {
	Manager string
	// User is who admission sees. If it is nil, that is the user of the context, or else the server itself.
	User user.Info
}

// Server is the client for what kube-apiserver itself writes.
var Server = Client{
	Manager: "kube-apiserver",
	User:    &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.AllAuthenticated, user.SystemPrivilegedGroup}},
}

func (c Client) signed(ctx context.Context) context.Context {
	if _, hasUser := request.UserFrom(ctx); hasUser && c.User == nil {
		return ctx
	}
	return request.WithUser(ctx, cmp.Or(c.User, Server.User))
}

// Target is where a request goes. Namespace, Name and Subresource may each be empty.
type Target struct {
	Resource                     schema.GroupVersionResource
	Namespace, Name, Subresource string
}

// Path returns the target's URL path, escaped.
func (t Target) Path() string {
	path := "/apis/" + t.Resource.GroupVersion().String()
	if t.Resource.Group == "" {
		path = "/api/" + t.Resource.Version
	}
	if t.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(t.Namespace)
	}
	for _, segment := range []string{t.Resource.Resource, t.Name, t.Subresource} {
		if segment != "" {
			path += "/" + url.PathEscape(segment)
		}
	}
	return path
}

// Do sends any request, and returns its answer whatever the code. It cannot stream a watch.
func (c Client) Do(ctx context.Context, method, pathAndQuery string, header http.Header, body []byte) (*Answer, error) {
	if tx := store.TxOf(ctx); tx != nil && tx.Err() != nil {
		return nil, tx.Err()
	}
	r, err := http.NewRequestWithContext(c.signed(ctx), method, pathAndQuery, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		r.Header = header.Clone()
	}
	r.Header.Set("User-Agent", c.Manager)
	answer := NewAnswer()
	api.ServeHTTP(answer, r)
	answer.AbandonIfTimedOut(ctx)
	return answer, nil
}

// Create stores a new object and returns it as stored. A built-in kind is given and returned as its
// k8s.io/api type. The object is not changed.
func (c Client) Create(ctx context.Context, resource schema.GroupVersionResource, object store.Object) (runtime.Object, error) {
	return c.write(ctx, Target{Resource: resource, Namespace: object.GetNamespace()}, object)
}

// Update replaces an object.
func (c Client) Update(ctx context.Context, resource schema.GroupVersionResource, object store.Object) (runtime.Object, error) {
	return c.write(ctx, Target{resource, object.GetNamespace(), object.GetName(), ""}, object)
}

// UpdateStatus replaces an object's status.
func (c Client) UpdateStatus(ctx context.Context, resource schema.GroupVersionResource, object store.Object) (runtime.Object, error) {
	return c.write(ctx, Target{resource, object.GetNamespace(), object.GetName(), "status"}, object)
}

func (c Client) write(ctx context.Context, target Target, object store.Object) (runtime.Object, error) {
	if _, isCustom := object.(runtime.Unstructured); !isCustom {
		return api.Write(c.signed(ctx), Write{target, c.Manager, object})
	}
	if target.Name == "" {
		return c.Send(ctx, http.MethodPost, target, object)
	}
	return c.Send(ctx, http.MethodPut, target, object)
}

// Patch changes an object.
func (c Client) Patch(ctx context.Context, target Target, patchType types.PatchType, patch []byte) error {
	return c.discard(ctx, http.MethodPatch, target, string(patchType), patch)
}

// Delete deletes an object, or a collection if the target has no name.
func (c Client) Delete(ctx context.Context, target Target, options metav1.DeleteOptions) error {
	options.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}
	body, err := runtime.Encode(unstructured.UnstructuredJSONScheme, &options)
	if err != nil {
		return err
	}
	return c.discard(ctx, http.MethodDelete, target, runtime.ContentTypeJSON, body)
}

func (c Client) discard(ctx context.Context, method string, target Target, contentType string, body []byte) error {
	answer, err := c.Do(ctx, method, target.Path(), http.Header{"Content-Type": {contentType}}, body)
	if err != nil {
		return err
	}
	return answer.Err()
}

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// Send sends an object to any target, such as a subresource, and returns the object that is answered.
func (c Client) Send(ctx context.Context, method string, target Target, object runtime.Object) (runtime.Object, error) {
	mediaType, codec := runtime.ContentTypeJSON, unstructured.UnstructuredJSONScheme
	if _, custom := object.(runtime.Unstructured); !custom {
		// The server takes the kind from the path when the object names none.
		mediaType, codec = runtime.ContentTypeProtobuf, protobufCodec
	}
	body, err := runtime.Encode(codec, object)
	if err != nil {
		return nil, err
	}
	answer, err := c.Do(ctx, method, target.Path(), http.Header{"Content-Type": {mediaType}, "Accept": {mediaType}}, body)
	if err != nil {
		return nil, err
	}
	if err := answer.Err(); err != nil {
		return nil, err
	}
	return runtime.Decode(codec, answer.Body.Bytes())
}

// Err returns the answer's Status as an error if the request failed, and otherwise nil.
func (a *Answer) Err() error {
	if a.Code < http.StatusBadRequest {
		return nil
	}
	object, err := runtime.Decode(scheme.Codecs.UniversalDeserializer(), a.Body.Bytes())
	if err != nil {
		return apierrors.NewGenericServerResponse(a.Code, "", schema.GroupResource{}, "", a.Body.String(), 0, true)
	}
	return apierrors.FromObject(object)
}
