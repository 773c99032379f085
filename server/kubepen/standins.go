package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/apiserverflags"
	"github.com/kubepen/kubepen/core/native/endpoint"
	"github.com/kubepen/kubepen/server/internal/journal"
)

// A standIn is what this program does when it is started under the name of one of envtest's.
type standIn struct {
	// help is searched by envtest for the flags that it may pass.
	help string
	run  func(ctx context.Context, args []string) error
}

var standIns = map[string]standIn{
	"etcd": {`Kubepen in place of etcd, for envtest. It only tells kube-apiserver where to keep the cluster.
  --data-dir
  --listen-client-urls
  --unsafe-no-fsync`, runEtcd},
	"kube-apiserver": {`Kubepen in place of kube-apiserver ` + kubernetesRelease + `, for envtest. It honours the flags that change answers,
or names one that it cannot honour and ends. KUBEPEN_CONTROLLERS is none, lifecycle, all or cloud.`, runAPIServer},
}

func (s standIn) main(args []string) error {
	if slices.Contains(args, "--help") {
		fmt.Println(s.help)
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return s.run(ctx, args)
}

// storage is what the etcd tells the kube-apiserver, at storagePath.
type storage struct {
	Folder string
	NoSync bool
}

const storagePath = "/kubepen/storage"

func runEtcd(ctx context.Context, args []string) error {
	var kept storage
	set := pflag.NewFlagSet("etcd", pflag.ContinueOnError)
	set.ParseErrorsAllowlist.UnknownFlags = true // They tune a server that is not there.
	set.StringVar(&kept.Folder, "data-dir", "default.etcd", "")
	set.BoolVar(&kept.NoSync, "unsafe-no-fsync", false, "")
	urls := set.String("listen-client-urls", "http://localhost:2379", "")
	if err := set.Parse(args); err != nil {
		return err
	}
	first, _, _ := strings.Cut(*urls, ",")
	address, err := url.Parse(first)
	if err != nil || address.Scheme != "http" {
		return fmt.Errorf("--listen-client-urls is %q, and Kubepen's etcd needs an http URL", *urls)
	}
	if kept.Folder, err = filepath.Abs(kept.Folder); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(kept.Folder, "member", "snap")); err == nil {
		return fmt.Errorf("--data-dir: %s holds a real etcd's data, which Kubepen cannot read", kept.Folder)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"health":"true","reason":""}`) })
	routes.HandleFunc("GET "+storagePath, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(kept) })
	port, err := endpoint.Listen(routes, address.Host, true)
	if err != nil {
		return err
	}
	defer port.Close()
	<-ctx.Done()
	return nil
}

func askEtcd(ctx context.Context, address string) (kept storage, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+storagePath, nil)
	if err != nil {
		return kept, err
	}
	response, err := new(http.Transport).RoundTrip(request) // The default one would go through a proxy.
	if err != nil {
		return kept, err
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&kept) != nil || kept.Folder == "" {
		err = errors.New("that is not the etcd of kubepen envtest, and both programs must come from its folder")
	}
	return kept, err
}

func envtestMode() (core.Mode, error) {
	mode := cmp.Or(os.Getenv("KUBEPEN_CONTROLLERS"), string(core.ModeNone))
	return core.Mode(mode), checkMode("KUBEPEN_CONTROLLERS", mode)
}

func runAPIServer(ctx context.Context, args []string) error {
	collectLater()
	config, err := apiserverflags.Parse(args)
	if err != nil {
		return err
	}
	for _, warning := range config.Warnings {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
	if config.Options.Controllers, err = envtestMode(); err != nil {
		return err
	}
	// envtest tries the port every 100 ms, so a request that waits for the cluster is answered sooner than the next.
	var cluster ownCluster
	opened := make(chan struct{})
	port, err := endpoint.ListenAs(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-opened:
			cluster.ServeHTTP(w, r)
		case <-r.Context().Done():
			panic(http.ErrAbortHandler) // To return would be to answer 200.
		}
	}), config.Address, config.Certificate)
	if err != nil {
		return err
	}
	defer port.Close()
	kept, err := askEtcd(ctx, config.Etcd)
	if err != nil {
		return fmt.Errorf("--etcd-servers: %s: %w", config.Etcd, err)
	}
	data, err := journal.Open(kept.Folder, !kept.NoSync)
	if err != nil {
		return err
	}
	defer data.Close()
	config.Options.Journal = data
	if cluster, err = openCluster(config.Options); err != nil {
		return err
	}
	defer cluster.Close()
	close(opened)
	<-ctx.Done()
	return nil
}
