package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/endpoint"
)

var (
	// What can stand after "Bearer " in a header.
	tokenPattern = regexp.MustCompile(`^[!-~]+$`)
	// What a shell reads as itself.
	plainWord = regexp.MustCompile(`^[\w./:@%+=-]+$`)
)

type apiFlags struct {
	listen, token, kubeconfig, controllers string
	data, snapshot                         string
	plainHTTP                              bool
	paths, webhooks, imageHandlers         []string
	seed                                   *uint64
}

func newAPICommand() *cobra.Command {
	var flags apiFlags
	var seed uint64
	command := &cobra.Command{
		Use:   "api [flags] [-- COMMAND...]",
		Short: "Serve a cluster on a port, for kubectl and any other client",
		Long: `Serve a cluster on a port and write a kubeconfig for it, which is removed at the end. Without --data the
cluster is new, and is kept in memory. POST /_kubepen/reset returns it to what --snapshot and -f gave.

With a command after --, run it with KUBECONFIG set, pass signals on to it, and exit with its status.`,
		Example: `  # Run tests against a cluster that holds your CRDs
  kubepen api -f crds/ -- go test ./...

  # A shell in which kubectl reaches a cluster with simulated workloads
  kubepen api --controllers all -- "$SHELL"

  # A cluster that is kept, with an operator's webhooks served from this machine
  kubepen api --data .kubepen --webhook system/webhook-service=https://localhost:9443

  # A fixed address and token, for curl
  kubepen api --listen 127.0.0.1:8001 --token secret --plain-http`,
		DisableFlagsInUseLine: true,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: give each manifest with -f, and a command after --", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if !command.Flags().Changed("token") {
				flags.token = rand.Text()
			}
			if err := flags.validate(); err != nil {
				return err
			}
			if !command.Flags().Changed("controllers") {
				flags.controllers = "" // A stored cluster keeps its mode.
			}
			if command.Flags().Changed("seed") {
				flags.seed = &seed
			}
			return runAPI(command, flags, args)
		},
	}
	set := command.Flags()
	set.StringVar(&flags.listen, "listen", "127.0.0.1:0", "listen on this `ADDR`; port 0 takes a free one")
	set.StringVar(&flags.token, "token", "", "the administrator's bearer `TOKEN` (default a random one)")
	set.StringVar(&flags.kubeconfig, "kubeconfig", "", "write the kubeconfig to this new `FILE` (default a temporary one)")
	set.BoolVar(&flags.plainHTTP, "plain-http", false, "serve without TLS; kubectl sends no token that way")
	set.StringVar(&flags.controllers, "controllers", string(core.ModeLifecycle),
		"which controllers run: `MODE` is "+strings.Join(controllerModes, ", "))
	set.StringArrayVarP(&flags.paths, "filename", "f", nil,
		"start with the manifests at this `PATH`: a file, a folder, or - for standard input; may be repeated")
	set.StringVar(&flags.snapshot, "snapshot", "", "start a new cluster from the snapshot in this `FILE`, before the manifests")
	set.StringVar(&flags.data, "data", "", "keep the cluster in this `DIR`, and open the one that is there")
	set.Uint64Var(&seed, "seed", 0, "make uids, generated names, addresses and ports repeat for each `NUMBER`")
	set.StringArrayVar(&flags.webhooks, "webhook", nil, "call a Service's webhooks at a URL, given as `NAMESPACE/SERVICE=URL`; may be repeated")
	set.StringArrayVar(&flags.imageHandlers, "image-handler", nil,
		"send portforward and proxy for an image's containers to a URL, given as `IMAGE=URL`; may be repeated")
	_ = command.MarkFlagDirname("data")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = command.RegisterFlagCompletionFunc("controllers",
		cobra.FixedCompletions(controllerModes, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f apiFlags) validate() error {
	if !tokenPattern.MatchString(f.token) {
		return errors.New("--token must be printable ASCII with no space, and not empty; leave it out for a random one")
	}
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen is %q, and must be a host and a port such as 127.0.0.1:6443", f.listen)
	}
	return checkMode("--controllers", f.controllers)
}

func runAPI(command *cobra.Command, flags apiFlags, child []string) error {
	collectLater()
	// The manifests go in before the port opens, so that no client sees the cluster without them.
	cluster, closeCluster, err := flags.open(command)
	if err != nil {
		return err
	}
	defer closeCluster()
	port, err := endpoint.Listen(cluster, flags.listen, flags.plainHTTP)
	if err != nil {
		return err
	}
	defer port.Close()

	signals := make(chan os.Signal, 8)
	for _, name := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		// Under nohup, a hang-up must stay ignored.
		if name != syscall.SIGHUP || !signal.Ignored(name) {
			signal.Notify(signals, name)
		}
	}
	defer signal.Stop(signals)

	kubeconfig, remove, err := writeKubeconfig(flags.kubeconfig, port, flags.token)
	if err != nil {
		return err
	}
	defer remove()

	if len(child) > 0 {
		return runChild(command, child, kubeconfig, signals)
	}
	fmt.Fprintf(command.OutOrStdout(), "Kubernetes API at %s\nexport KUBECONFIG=%s\n", port.URL, shellWord(kubeconfig))
	select {
	case <-signals:
	case <-command.Context().Done():
	}
	return nil
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
