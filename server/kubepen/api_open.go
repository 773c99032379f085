package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/endpoint"
	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/journal"
)

var webhookPattern = regexp.MustCompile(`^([a-z0-9-]+/[a-z0-9-]+)=(https?://[^?#]+)$`)

// open returns the cluster that the flags of `kubepen api` describe, and a function that closes it.
func (f apiFlags) open(command *cobra.Command) (handler http.Handler, closeAll func(), err error) {
	options := core.Options{Token: f.token, Controllers: core.Mode(f.controllers), Seed: f.seed}
	if options.CallWebhook, err = webhookCaller(f.webhooks); err != nil {
		return nil, nil, err
	}
	if options.ImageHandlers, err = imageHandlers(f.imageHandlers); err != nil {
		return nil, nil, err
	}
	start, err := f.readContent()
	if err != nil {
		return nil, nil, err
	}
	warn(command, manifestfiles.Unpatched(f.paths...))
	var data *journal.File
	if f.data != "" {
		if data, err = journal.Open(f.data, true); err != nil {
			return nil, nil, err
		}
		options.Journal = data
	}
	cluster, err := openCluster(options)
	if err != nil {
		return nil, nil, err
	}
	closeAll = func() {
		cluster.Close()
		if data != nil {
			_ = data.Close() // Each commit was synced.
		}
	}
	if handler, err = prepare(command, cluster, options, start, data == nil || data.IsNew); err != nil {
		closeAll()
		if data != nil && data.IsNew {
			err = errors.Join(err, data.Remove()) // The next start would take it for a stored cluster, and pass over the snapshot.
		}
	}
	return handler, closeAll, err
}

// prepare fills the cluster, and returns it with a reset that leads back to that content.
func prepare(command *cobra.Command, cluster ownCluster, options core.Options, start content, isNew bool) (http.Handler, error) {
	if start.snapshot == nil && len(start.files) == 0 {
		return cluster, nil
	}
	ctx, added := command.Context(), start
	if !isNew {
		added.snapshot = nil // It would replace what the data folder has kept.
	}
	warnings, err := cluster.fill(ctx, added)
	if err != nil {
		return nil, err
	}
	warn(command, warnings)
	if !isNew {
		// The manifests may need stored objects, and so fail by themselves. That must not stop the start.
		return resetTo(sync.OnceValues(func() ([]byte, error) { return snapshotOf(ctx, options, start) }), cluster), nil
	}
	snapshot, err := cluster.call(ctx, http.MethodGet, snapshotPath, nil)
	return resetTo(func() ([]byte, error) { return snapshot, nil }, cluster), err
}

func warn(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		command.PrintErrln("Warning:", warning)
	}
}

func (f apiFlags) readContent() (start content, err error) {
	if f.snapshot != "" {
		data, err := os.ReadFile(f.snapshot)
		if err != nil {
			return start, fmt.Errorf("--snapshot: %w", err)
		}
		start.snapshot = &manifestfiles.File{Name: f.snapshot, Data: data}
	}
	start.files, err = manifestfiles.Read(f.paths...)
	return start, err
}

func webhookCaller(flags []string) (func(core.WebhookCall) (*http.Response, error), error) {
	services := map[string]*url.URL{}
	for _, flag := range flags {
		parts := append(webhookPattern.FindStringSubmatch(flag), "", "", "")
		address, err := url.Parse(parts[2])
		if err != nil || address.Hostname() == "" {
			return nil, fmt.Errorf("--webhook is %q, and must be NAMESPACE/SERVICE=URL, as in system/webhook-service=https://localhost:9443", flag)
		}
		if services[parts[1]] != nil {
			return nil, fmt.Errorf("--webhook names %s twice", parts[1])
		}
		services[parts[1]] = address
	}
	var webhooks endpoint.Webhooks
	return func(call core.WebhookCall) (*http.Response, error) {
		return webhooks.Call(call, services[call.Service])
	}, nil
}
