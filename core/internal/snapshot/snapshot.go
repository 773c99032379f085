// Package snapshot owns a cluster's objects as one file: taking it, and putting a cluster back to it or to new.
// docs/formats.md describes the file.
package snapshot

import (
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/limits"
)

// A change to the file needs a new version, and read must go on taking the older ones.
const (
	format  = "kubepen-snapshot"
	version = 2

	sizeLimit = 128 << 20
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// file is how a cluster differs from a new one. Its maps are keyed by resource, such as "deployments.apps".
type file struct {
	header
	Objects map[string][]json.RawMessage `json:"objects"`
	// Removed names the objects of a new cluster that this one lacks, and the namespaces that are gone but not empty.
	Removed map[string][]name `json:"removed,omitempty"`
}

type name struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

var done = metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess, Code: http.StatusOK}

// Handler answers /_kubepen/snapshot.
var Handler = bounded(api.Transact(sizeLimit, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet:
		get(w, r)
	case http.MethodPut:
		control.Answer(w, done, put(r))
	default:
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet, http.MethodPut))
	}
})))

// Reset answers /_kubepen/reset.
var Reset = api.Transact(0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		control.Answer(w, nil, control.WrongMethod(r, http.MethodPost))
		return
	}
	control.Answer(w, done, restore(r.Context(), nil, true))
}))

func get(w http.ResponseWriter, r *http.Request) {
	taken, err := take(r.Context())
	var text []byte
	if err == nil {
		text, err = json.Marshal(taken)
	}
	if err != nil {
		control.Answer(w, nil, err)
		return
	}
	if len(text) > sizeLimit {
		warning.AddWarning(r.Context(), "", fmt.Sprintf("this snapshot is over %d MiB, and cannot be restored until objects are taken out of it", sizeLimit>>20))
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(text) // A client that has left cannot be told.
}

func put(r *http.Request) error {
	body, _ := limits.Held(r)
	wanted, err := read(r.Context(), body)
	if err != nil {
		return err
	}
	return restore(r.Context(), wanted, r.URL.Query().Get("reset") == "true")
}
