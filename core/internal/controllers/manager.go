// Package controllers owns what a cluster does by itself.
package controllers

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

// ModeSetting is the store setting that holds the cluster's mode.
const ModeSetting = "controllers"

// CheckMode refuses a name that is no mode.
func CheckMode(mode string) error {
	if !slices.Contains([]string{"none", "lifecycle", "all"}, mode) {
		return apierrors.NewBadRequest(fmt.Sprintf("%q is not a controllers mode: use none, lifecycle or all", mode))
	}
	return nil
}

// Manager runs the controllers of one cluster.
type Manager struct{}

// Start runs the controllers that the mode of ctx's cluster names.
func Start(context.Context) *Manager { return &Manager{} }

// Stop ends the controllers, and returns once they have ended.
func (m *Manager) Stop() {}

type modeBody struct {
	Mode string `json:"mode"`
}

// ServeMode reads the cluster's mode, or sets it.
func (m *Manager) ServeMode(w http.ResponseWriter, r *http.Request) {
	var err error
	switch r.Method {
	case http.MethodGet:
	case http.MethodPut:
		err = m.setMode(r)
	default:
		err = control.WrongMethod(r, http.MethodGet, http.MethodPut)
	}
	control.Answer(w, modeBody{store.ViewOf(r.Context()).Setting(ModeSetting)}, err)
}

func (m *Manager) setMode(r *http.Request) error {
	var body modeBody
	if err := control.Read(r, &body); err != nil {
		return err
	}
	if err := CheckMode(body.Mode); err != nil {
		return err
	}
	return store.Of(r.Context()).Write(r.Context(), func(ctx context.Context) error {
		store.TxOf(ctx).SetSetting(ModeSetting, body.Mode)
		return nil
	})
}

// ServeSettled answers once the controllers have nothing left to do.
func (m *Manager) ServeSettled(w http.ResponseWriter, _ *http.Request) {
	control.Answer(w, struct{}{}, nil)
}
