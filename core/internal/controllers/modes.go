package controllers

import (
	"slices"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/controllers/accounting"
	"github.com/kubepen/kubepen/core/internal/controllers/autoscaler"
	"github.com/kubepen/kubepen/core/internal/controllers/certificates"
	"github.com/kubepen/kubepen/core/internal/controllers/cloud"
	"github.com/kubepen/kubepen/core/internal/controllers/devices"
	"github.com/kubepen/kubepen/core/internal/controllers/endpoints"
	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes"
	"github.com/kubepen/kubepen/core/internal/controllers/scheduler"
	"github.com/kubepen/kubepen/core/internal/controllers/typecheck"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
	"github.com/kubepen/kubepen/core/internal/controllers/workloads"
	"github.com/kubepen/kubepen/core/internal/modes"
)

// controllersOf returns new controllers, which remember nothing yet.
func controllersOf(mode string, runtime *containers.Runtime) []loop.Controller {
	switch mode {
	case modes.Lifecycle:
		return slices.Concat(lifecycle.Controllers(), certificates.Controllers(), []loop.Controller{typecheck.Controller()}, cloud.Leftovers())
	case modes.All:
		return slices.Concat(simulation(runtime), cloud.Leftovers())
	case modes.Cloud:
		return slices.Concat(simulation(runtime), cloud.Controllers(), []loop.Controller{autoscaler.Controller()})
	default:
		return nil
	}
}

func simulation(runtime *containers.Runtime) []loop.Controller {
	return slices.Concat(
		lifecycle.Controllers(), accounting.Controllers(), nodes.Controllers(runtime), volumes.Controllers(),
		[]loop.Controller{devices.Controller(), scheduler.Controller(), typecheck.Controller()}, workloads.Controllers(), endpoints.Controllers(),
		certificates.Controllers(),
	)
}
