// Package control owns what the routes below /_kubepen have in common, and the smallest of them.
package control

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core/internal/limits"
)

// BodyLimit is the largest body that Read takes.
const BodyLimit = 64 << 10

// Answer writes value as JSON, or err's Status if there is an error.
func Answer(w http.ResponseWriter, value any, err error) {
	if err != nil {
		status := responsewriters.ErrorToAPIStatus(err)
		responsewriters.WriteRawJSON(int(status.Code), status, w)
		return
	}
	responsewriters.WriteRawJSON(http.StatusOK, value, w)
}

// Read decodes a small JSON or YAML body, and refuses a field that into does not have.
func Read(r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, BodyLimit))
	if err == nil {
		err = limits.Body(runtime.ContentTypeYAML, body)
	}
	if err == nil {
		err = yaml.UnmarshalStrict(body, into)
	}
	if err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("the body of %s cannot be read: %v", r.URL.Path, err))
	}
	return nil
}

// WrongMethod is the error for a method that is not among those allowed.
func WrongMethod(r *http.Request, allowed ...string) error {
	return Failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}

// NotFound answers for a path below /_kubepen that is no route.
func NotFound(w http.ResponseWriter, r *http.Request) {
	Answer(w, nil, Failure(http.StatusNotFound, metav1.StatusReasonNotFound, "%s is not one of Kubepen's control routes", r.URL.Path))
}

// Failure returns an error that is answered as this Status.
func Failure(code int32, reason metav1.StatusReason, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// CausePanic marks the Status of a fault in Kubepen itself, which no input should bring about.
const CausePanic metav1.CauseType = "Panic"

// Panic returns the error for what was recovered from a panic.
func Panic(cause any) error {
	err := apierrors.NewInternalError(fmt.Errorf("a fault in Kubepen: %v", cause))
	err.ErrStatus.Details.Causes[0].Type = CausePanic
	return err
}
