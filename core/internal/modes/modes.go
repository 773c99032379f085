// Package modes names the sets of controllers that a cluster can run, for every package whose rules depend on them.
package modes

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Setting is the store setting that holds the cluster's mode.
const Setting = "controllers"

// Each mode has the controllers of the one before it.
const (
	None      = "none"
	Lifecycle = "lifecycle"
	All       = "all"
	Cloud     = "cloud"
)

// Check refuses a name that is no mode.
func Check(mode string) error {
	if !slices.Contains([]string{None, Lifecycle, All, Cloud}, mode) {
		return apierrors.NewBadRequest(fmt.Sprintf("%q is not a controllers mode: use none, lifecycle, all or cloud", mode))
	}
	return nil
}

// Of returns a cluster's mode.
func Of(view store.View) string { return view.Setting(Setting) }

// Simulates reports whether a cluster has simulated Nodes and runs the workload controllers.
func Simulates(view store.View) bool { return Of(view) == All || Of(view) == Cloud }
