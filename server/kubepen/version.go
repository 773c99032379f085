package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// A test holds these to package.json and to the cluster's /version.
const (
	release           = "0.1.0"
	kubernetesRelease = "1.37.2"
)

func versionText() string {
	return fmt.Sprintf("kubepen %s (Kubernetes %s, %s, %s/%s)",
		release, kubernetesRelease, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print this release and the Kubernetes release that it follows",
		Example:           "  kubepen version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), versionText())
		},
	}
}
