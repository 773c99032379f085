//go:build ignore

// This is kubectl for the machine itself, from the unedited module. Kubernetes keeps its own main function in a
// module that cannot be required. The build tag keeps other builds from compiling all of kubectl.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	"k8s.io/component-base/logs"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

func main() {
	_, _ = logs.GlogSetter(cmd.GetLogVerbosity(os.Args)) // The flag's own parsing reports a bad level.
	util.CheckErr(cli.RunNoErrOutput(cmd.NewDefaultKubectlCommand()))
}
