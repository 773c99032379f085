// Package limits owns the checks that a body passes before any decoder sees it. docs/limits.md states them.
//
// Upstream's decoders, validators and patchers recurse once for each level of an object, and stop at 10,000.
// In a browser Go's calls use the JavaScript stack, which ends long before that, and takes the engine with it.
package limits

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Depth is the most maps and lists that may lie within each other in one object.
const Depth = 100

// ErrTooDeep refuses what is nested past Depth.
var ErrTooDeep = apierrors.NewBadRequest(fmt.Sprintf("the object is nested more than %d levels deep, which is Kubepen's limit", Depth))

// CheckBodies holds a request's body, and answers through fail if that is past a limit. A body over bodyLimit is left
// for next to refuse, as is one that is merely malformed, so that the client gets the real server's words.
// The control routes take other bodies, and check them themselves.
func CheckBodies(bodyLimit int64, fail func(http.ResponseWriter, *http.Request, error), next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Body == nil || strings.HasPrefix(r.URL.Path, "/_kubepen/") {
			next.ServeHTTP(w, r)
			return
		}
		r, body, err := Hold(r, bodyLimit)
		if err == nil {
			err = Body(r.Header.Get("Content-Type"), body[:min(int64(len(body)), bodyLimit)])
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Body checks a request's body as the decoder for its content type will read it.
func Body(contentType string, body []byte) error {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "yaml"):
		return yamlBody(body)
	case strings.Contains(contentType, runtime.ContentTypeProtobuf):
		return protobufBody(body)
	case strings.Contains(contentType, string(types.JSONPatchType)):
		return patchDepth(body)
	default:
		return JSON(body, Depth)
	}
}

// Stored checks an object in its stored form, since patches can deepen it a step at a time. It also checks kubectl's
// copy of the object in an annotation, which a later server-side apply decodes.
func Stored(data []byte, annotations map[string]string) error {
	if err := JSON([]byte(annotations[corev1.LastAppliedConfigAnnotation]), Depth); err != nil {
		return err
	}
	if bytes.HasPrefix(data, protobufPrefix) {
		return protobufBody(data)
	}
	return JSON(data, Depth)
}
