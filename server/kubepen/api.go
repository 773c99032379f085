package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/kubepentest/endpoint"
	"github.com/kubepen/kubepen/core/kubepentest/manifests"
)

var (
	controllerModes = []string{string(core.ModeNone), string(core.ModeLifecycle), string(core.ModeAll)}
	// What can stand after "Bearer " in a header.
	tokenPattern = regexp.MustCompile(`^[!-~]+$`)
	// What a shell reads as itself.
	plainWord = regexp.MustCompile(`^[\w./:@%+=-]+$`)
)

type apiFlags struct {
	listen, token, kubeconfig, controllers string
	plainHTTP                              bool
	paths                                  []string
}

func newAPICommand() *cobra.Command {
	var flags apiFlags
	command := &cobra.Command{
		Use:   "api [flags] [-- COMMAND...]",
		Short: "Serve a cluster on a port, for kubectl and any other client",
		Long: `Serve a new cluster on a port and write a kubeconfig for it. The cluster is kept in memory, and the
kubeconfig is removed at the end.

With a command after --, run it with KUBECONFIG set, pass signals on to it, and exit with its status.`,
		Example: `  # Run tests against a cluster that holds your CRDs
  kubepen api -f crds/ -- go test ./...

  # A shell in which kubectl reaches a cluster with simulated workloads
  kubepen api --controllers all -- "$SHELL"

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
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = command.RegisterFlagCompletionFunc("controllers",
		cobra.FixedCompletions(controllerModes, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f apiFlags) validate() error {
	if !tokenPattern.MatchString(f.token) {
		return errors.New("--token must be printable ASCII with no space, and not empty; leave it out for a random one")
	}
	if !slices.Contains(controllerModes, f.controllers) {
		return fmt.Errorf("--controllers is %q, and must be one of %s", f.controllers, strings.Join(controllerModes, ", "))
	}
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen is %q, and must be a host and a port such as 127.0.0.1:6443", f.listen)
	}
	return nil
}

func runAPI(command *cobra.Command, flags apiFlags, child []string) error {
	if os.Getenv("GOGC") == "" {
		// A write makes much garbage beside a small heap. Collecting later trades a little memory for its speed.
		debug.SetGCPercent(150)
	}
	files, err := manifests.Read(flags.paths...)
	if err != nil {
		return err
	}
	cluster, err := core.New(core.Options{Token: flags.token, Controllers: core.Mode(flags.controllers)})
	if err != nil {
		return err
	}
	defer cluster.Close()
	// The manifests go in before the port opens, so that no client sees the cluster without them.
	applied, err := manifests.Apply(command.Context(), cluster, flags.token, files)
	if err != nil {
		return err
	}
	for _, warning := range applied.Warnings {
		command.PrintErrln("Warning:", warning)
	}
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
