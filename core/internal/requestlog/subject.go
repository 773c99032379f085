package requestlog

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core/internal/limits"
)

// Subject is what a request does and to what, in RBAC's terms. Resource is empty outside the resource paths.
type Subject struct {
	Verb      string `json:"verb"`
	APIGroup  string `json:"apiGroup,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// SubjectOf describes a request whose context holds its RequestInfo.
func SubjectOf(r *http.Request) Subject {
	info, ok := request.RequestInfoFrom(r.Context())
	if !ok {
		return Subject{Verb: strings.ToLower(r.Method)}
	}
	subject := Subject{info.Verb, info.APIGroup, info.Resource, info.Namespace, info.Name}
	if info.Subresource != "" {
		subject.Resource += "/" + info.Subresource
	}
	if body, isHeld := limits.Held(r); isHeld && info.Verb == "create" && info.Name == "" {
		subject.Name = nameIn(body, r.Header.Get("Content-Type"))
	}
	return subject
}

// nameIn returns "" for a body that cannot be read; refusing it is the handler's job.
func nameIn(body []byte, contentType string) string {
	var object struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	switch {
	case strings.HasPrefix(contentType, runtime.ContentTypeProtobuf):
		var envelope runtime.Unknown
		var partial metav1.PartialObjectMetadata
		_ = envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00")))
		_ = partial.Unmarshal(envelope.Raw)
		return partial.Name
	case strings.HasPrefix(contentType, runtime.ContentTypeYAML):
		_ = yaml.Unmarshal(body, &object)
	default:
		_ = json.Unmarshal(body, &object)
	}
	return object.Metadata.Name
}
