package controllers

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/controllers/accounting"
	"github.com/kubepen/kubepen/core/internal/controllers/certificates"
	"github.com/kubepen/kubepen/core/internal/controllers/devices"
	"github.com/kubepen/kubepen/core/internal/controllers/endpoints"
	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes"
	"github.com/kubepen/kubepen/core/internal/controllers/scheduler"
	"github.com/kubepen/kubepen/core/internal/controllers/typecheck"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
	"github.com/kubepen/kubepen/core/internal/controllers/workloads"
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

// controllersOf returns new controllers, which remember nothing yet.
func controllersOf(mode string) []loop.Controller {
	switch mode {
	case "lifecycle":
		return slices.Concat(lifecycle.Controllers(), certificates.Controllers(), []loop.Controller{typecheck.Controller()})
	case "all":
		return slices.Concat(
			lifecycle.Controllers(), accounting.Controllers(), nodes.Controllers(), volumes.Controllers(),
			[]loop.Controller{devices.Controller(), scheduler.Controller(), typecheck.Controller()}, workloads.Controllers(), endpoints.Controllers(),
			certificates.Controllers(),
		)
	default:
		return nil
	}
}
