// Package importexport owns the way between a cluster and the files that people keep: reading and applying
// them, and writing a cluster's objects out as such a file. docs/manifests.md has the rules.
package importexport

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/control"
)

const (
	bodyLimit      = 32 << 20
	defaultManager = "kubepen"
)

var errTooLarge = apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit for the manifests of one request is %d MiB", bodyLimit>>20))

// Handler answers /_kubepen/manifests.
var Handler = api.Transact(bodyLimit, http.HandlerFunc(serve))

func serve(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet:
		text, err := export(r.Context())
		if err != nil {
			control.Answer(w, nil, err)
			return
		}
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(text) // A client that has left cannot be told.
	case http.MethodPost:
		items, err := post(r)
		control.Answer(w, map[string]any{"apiVersion": "v1", "kind": "List", "metadata": struct{}{}, "items": items}, err)
	default:
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet, http.MethodPost))
	}
}

func post(r *http.Request) (any, error) {
	query := r.URL.Query()
	options := options{
		namespace: cmp.Or(query.Get("namespace"), metav1.NamespaceDefault),
		manager:   cmp.Or(query.Get("fieldManager"), defaultManager),
		dryRun:    query.Has("dryRun"),
	}
	if options.dryRun && query.Get("dryRun") != metav1.DryRunAll {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("dryRun must be %q, not %q", metav1.DryRunAll, query.Get("dryRun")))
	}
	files, err := filesOf(r)
	if err != nil {
		return nil, err
	}
	reader := reader{warn: func(at place, text string) { at.warn(r.Context(), text) }}
	if err := reader.read(files); err != nil {
		return nil, err
	}
	if len(reader.manifests) == 0 {
		warning.AddWarning(r.Context(), "", "the manifests hold no object, so nothing was applied")
	}
	if query.Get("parseOnly") == "true" {
		return parsed(reader.manifests), nil
	}
	return apply(r.Context(), reader.manifests, options)
}

// parsed gives the objects as they were written, each with its place in a field of its own.
func parsed(manifests []*manifest) []map[string]any {
	objects := make([]map[string]any, len(manifests))
	for i, manifest := range manifests {
		objects[i] = manifest.Object
		objects[i]["kubepenPlace"] = manifest.String()
	}
	return objects
}

// file is a file as it was saved. A request's whole body has no name.
type file struct {
	name string
	data []byte
}

func filesOf(r *http.Request) ([]file, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if len(body) > bodyLimit {
		return nil, errTooLarge
	}
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return []file{{data: body}}, nil
	}
	var files []file
	for form := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := form.NextPart()
		// A form that is cut short gives an error that wraps io.EOF.
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
			return files, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, apierrors.NewBadRequest("the multipart form cannot be read: " + err.Error())
		}
		// Part.FileName would cut the folders off.
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		files = append(files, file{cmp.Or(disposition["filename"], disposition["name"]), data})
	}
}
