package controllers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

type modeBody struct {
	Mode string `json:"mode"`
}

type stateBody struct {
	modeBody
	Error string `json:"error,omitempty"`
}

// ServeMode reads the cluster's mode, and why its controllers are stuck if they are, or sets the mode.
func (m *Manager) ServeMode(w http.ResponseWriter, r *http.Request) {
	var err error
	switch r.Method {
	case http.MethodGet:
	case http.MethodPut:
		err = m.setMode(r)
	default:
		err = control.WrongMethod(r, http.MethodGet, http.MethodPut)
	}
	state := stateBody{modeBody: modeBody{modes.Of(store.ViewOf(r.Context()))}}
	m.mu.Lock()
	if m.stuck != nil && r.Method == http.MethodGet {
		state.Error = m.stuck.Error()
	}
	m.mu.Unlock()
	control.Answer(w, state, err)
}

func (m *Manager) setMode(r *http.Request) error {
	var body modeBody
	if err := control.Read(r, &body); err != nil {
		return err
	}
	if err := modes.Check(body.Mode); err != nil {
		return err
	}
	defer m.poke()
	return m.store.Write(r.Context(), func(ctx context.Context) error {
		store.TxOf(ctx).SetSetting(modes.Setting, body.Mode)
		return nil
	})
}

// ServeSettled answers once the controllers have nothing left to do now, or with the error that stops them.
func (m *Manager) ServeSettled(w http.ResponseWriter, r *http.Request) {
	control.Answer(w, struct{}{}, m.awaitSettled(r))
}

func (m *Manager) awaitSettled(r *http.Request) error {
	const longestWait = 3600
	if r.Method != http.MethodGet {
		return control.WrongMethod(r, http.MethodGet)
	}
	asked := cmp.Or(r.URL.Query().Get("timeoutSeconds"), "30")
	seconds, err := strconv.Atoi(asked)
	if err != nil || seconds < 1 || seconds > longestWait {
		return apierrors.NewBadRequest(fmt.Sprintf("timeoutSeconds must be a whole number from 1 to %d, not %q", longestWait, asked))
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	asking := m.settled()
	select {
	case <-asking.done:
		return asking.err
	case <-m.stopped:
		return apierrors.NewServiceUnavailable(store.ErrClosed.Error())
	case <-ctx.Done():
		return control.Failure(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, "the controllers still have work to do after %d s", seconds)
	}
}
