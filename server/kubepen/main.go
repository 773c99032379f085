// Kubepen is the command: it serves and exports the site, puts a cluster on a port, and writes and checks docs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

// exitStatus ends the program with a status whose cause has been shown already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// Kubernetes' libraries log what a client has been told already.
	klog.SetLogger(logr.Discard())
	err := run()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "kubepen:", err)
		os.Exit(1)
	}
}

func run() error {
	if program, isStandIn := standIns[strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")]; isStandIn {
		return program.main(os.Args[1:])
	}
	return newRootCommand().ExecuteContext(context.Background())
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubepen",
		Short: "A Kubernetes API that runs in a browser tab, on a port or in a test",
		Example: `  # Open the playground at http://127.0.0.1:8080/
  kubepen serve

  # Run tests in any language against a cluster that holds your CRDs
  kubepen api -f crds/ -- npm test

  # Run an envtest suite unchanged
  KUBEBUILDER_ASSETS=$(kubepen envtest) go test ./...

  # Verify the live examples in your pages
  kubepen check docs/*.md`,
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath())
	})
	root.AddCommand(
		newServeCommand(),
		newExportCommand(),
		newAPICommand(),
		newEnvtestCommand(),
		newDocsCommand(),
		newCheckCommand(),
		newVersionCommand(),
	)
	return root
}
