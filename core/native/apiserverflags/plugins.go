package apiserverflags

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubepen/kubepen/core/internal/admission"
	"github.com/kubepen/kubepen/core/internal/host"
)

// plugins is the flags that turn admission plugins on and off.
type plugins struct{ enabled, disabled []string }

func (p *plugins) addTo(set *pflag.FlagSet) {
	set.StringSliceVar(&p.enabled, "enable-admission-plugins", nil, "")
	set.StringSliceVar(&p.disabled, "disable-admission-plugins", nil, "")
}

func (p *plugins) apply(flags *host.Flags) error {
	// By itself a cluster runs this plugin only beside the controller that makes each namespace's default account.
	flags.Plugins = map[string]bool{"ServiceAccount": true}
	var faults []error
	for _, name := range p.disabled {
		flags.Plugins[name], faults = false, append(faults, named("disable-admission-plugins", admission.CheckPlugin(name, false)))
	}
	for _, name := range p.enabled {
		err := admission.CheckPlugin(name, true)
		if slices.Contains(p.disabled, name) {
			err = fmt.Errorf("%s is in --disable-admission-plugins too", name)
		}
		flags.Plugins[name], faults = true, append(faults, named("enable-admission-plugins", err))
	}
	return errors.Join(faults...)
}
