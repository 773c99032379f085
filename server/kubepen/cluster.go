package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/manifestfiles"
)

const snapshotPath = "/_kubepen/snapshot"

var controllerModes = []string{string(core.ModeNone), string(core.ModeLifecycle), string(core.ModeAll), string(core.ModeCloud)}

func checkMode(source, mode string) error {
	if !slices.Contains(controllerModes, mode) {
		return fmt.Errorf("%s is %q, and must be one of %s", source, mode, strings.Join(controllerModes, ", "))
	}
	return nil
}

// collectLater trades a little memory for the speed of writes, which make much garbage beside a small heap.
func collectLater() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(150)
	}
}

// ownCluster is a cluster that the command serves, and can call as its administrator.
type ownCluster struct {
	*core.Cluster
	token string
}

// openCluster is core.New, but for a mode that the options name: that holds for a stored cluster too.
func openCluster(options core.Options) (ownCluster, error) {
	opened, err := core.New(options)
	cluster := ownCluster{opened, options.Token}
	if err != nil || options.Journal == nil || options.Controllers == "" {
		return cluster, err
	}
	mode := fmt.Appendf(nil, `{"mode":%q}`, options.Controllers)
	if _, err = cluster.call(context.Background(), http.MethodPut, "/_kubepen/controllers", mode); err != nil {
		cluster.Close()
	}
	return cluster, err
}

func (c ownCluster) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, answer := httptest.NewRequestWithContext(ctx, method, path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+c.token)
	if c.ServeHTTP(answer, request); answer.Code == http.StatusOK {
		return answer.Body.Bytes(), nil
	}
	var refusal apierrors.StatusError
	if err := json.Unmarshal(answer.Body.Bytes(), &refusal.ErrStatus); err != nil {
		return nil, fmt.Errorf("%s %s was answered with %d: %w", method, path, answer.Code, err)
	}
	return nil, &refusal
}

// content is what a cluster starts with: a snapshot if there is one, and then manifests.
type content struct {
	snapshot *manifestfiles.File
	files    []manifestfiles.File
}

func (c ownCluster) fill(ctx context.Context, start content) (warnings []string, err error) {
	if start.snapshot != nil {
		if _, err := c.call(ctx, http.MethodPut, snapshotPath, start.snapshot.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", start.snapshot.Name, err)
		}
	}
	applied, err := manifestfiles.Apply(ctx, c, c.token, start.files)
	return applied.Warnings, err
}

// snapshotOf returns the snapshot of a new cluster with this content.
func snapshotOf(ctx context.Context, options core.Options, start content) ([]byte, error) {
	options.Journal = nil
	scratch, err := openCluster(options)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if _, err := scratch.fill(ctx, start); err != nil {
		return nil, err
	}
	return scratch.call(ctx, http.MethodGet, snapshotPath, nil)
}

// resetTo makes a reset the restore of a snapshot, under the sender's own credentials.
func resetTo(take func() ([]byte, error), cluster http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path == "/_kubepen/reset" {
			snapshot, err := take()
			if err != nil {
				// Whoever asks may not be allowed to see the cause, which can quote a manifest.
				fmt.Fprintln(os.Stderr, "kubepen: cannot reset:", err)
				responsewriters.InternalError(w, r, errors.New("the manifests do not make a cluster by themselves"))
				return
			}
			r = r.Clone(r.Context())
			r.Method, r.URL.Path, r.URL.RawPath, r.URL.RawQuery = http.MethodPut, snapshotPath, "", "reset=true"
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(snapshot)), int64(len(snapshot))
			r.Header.Set("Content-Type", "application/json")
		}
		cluster.ServeHTTP(w, r)
	})
}
