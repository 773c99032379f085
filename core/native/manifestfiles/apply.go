package manifestfiles

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Result is what a cluster made of the files.
type Result struct {
	// Objects are the stored objects, in the order of the files.
	Objects []unstructured.Unstructured
	// Warnings are the texts of the answer's Warning headers.
	Warnings []string
}

// Apply stores all of the files' objects in a cluster, or none of them. The token is the administrator's, or
// empty for a cluster that has none. A refusal is an [apierrors.StatusError] that names the file and the line.
func Apply(ctx context.Context, cluster http.Handler, token string, files []File) (Result, error) {
	if len(files) == 0 {
		return Result{}, nil
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, file := range files {
		// Readers cut a part's file name down to its base, so the field's name carries the whole path.
		part, _ := form.CreateFormFile(file.Name, file.Name) // Writes to a buffer cannot fail.
		_, _ = part.Write(file.Data)
	}
	_ = form.Close()

	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/_kubepen/manifests", &body)
	request.Header.Set("Content-Type", form.FormDataContentType())
	request.Header.Set("User-Agent", "kubepen")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	answer := httptest.NewRecorder()
	cluster.ServeHTTP(answer, request)

	if answer.Code != http.StatusOK {
		var refusal apierrors.StatusError
		if err := json.Unmarshal(answer.Body.Bytes(), &refusal.ErrStatus); err != nil {
			return Result{}, fmt.Errorf("the cluster answered %d: %s", answer.Code, answer.Body)
		}
		return Result{}, &refusal
	}
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(answer.Body.Bytes()); err != nil {
		return Result{}, fmt.Errorf("reading the stored objects: %w", err)
	}
	result := Result{Objects: list.Items}
	warnings, _ := utilnet.ParseWarningHeaders(answer.Header().Values("Warning"))
	for _, warning := range warnings {
		result.Warnings = append(result.Warnings, warning.Text)
	}
	return result, nil
}
