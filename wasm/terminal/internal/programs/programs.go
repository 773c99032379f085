//go:build wasip1

// Package programs is what runs in a process: kubectl or Helm, started as their own main functions start them.
// The variables that it sets in their packages are added by the build, in server/internal/site/trim.
package programs

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/fatih/color"
	helmcmd "helm.sh/helm/v4/pkg/cmd"
	"helm.sh/helm/v4/pkg/kube"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/logs"
	kubectlcmd "k8s.io/kubectl/pkg/cmd"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/kuberc"

	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// Main does what the process's call says, and exits.
func Main() {
	// The memory is thrown away at the end, so most commands need never collect garbage.
	debug.SetGCPercent(300)
	call, err := enter()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	joinNetwork()
	joinSystem(call)
	if call.Args[0] == "helm" {
		os.Exit(helm(call))
	}
	os.Exit(kubectl())
}

// enter gives the process what an operating system gives one before it starts.
func enter() (call system.Call, err error) {
	text, err := os.ReadFile(system.CallDevice)
	if err == nil {
		err = json.Unmarshal(text, &call)
	}
	if err != nil {
		return call, err
	}
	os.Args = call.Args
	os.Clearenv()
	for _, variable := range call.Env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // A value with a NUL is left out, as a real process cannot have one.
	}
	folder := filepath.Join(os.Getenv("HOME"), clientcmd.RecommendedHomeDir)
	clientcmd.RecommendedConfigDir, clientcmd.RecommendedHomeFile = folder, filepath.Join(folder, clientcmd.RecommendedFileName)
	kuberc.RecommendedConfigDir, kuberc.RecommendedKubeRCFile = folder, filepath.Join(folder, kuberc.RecommendedKubeRCFileName)

	var chance [8]byte
	_, _ = cryptorand.Read(chance[:]) // It never fails.
	seed := int64(binary.LittleEndian.Uint64(chance[:]))
	rand.Seed(seed) //nolint:staticcheck // Libraries use the global source, which each process has from the same memory.
	utilrand.Seed(seed)
	return call, os.Chdir(call.Folder)
}

func kubectl() int {
	_, _ = logs.GlogSetter(kubectlcmd.GetLogVerbosity(os.Args)) // The flag's own parsing reports a bad level.
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	flags := genericclioptions.NewConfigFlags(true).WithDeprecatedPasswordFlag().WithDiscoveryBurst(300).WithDiscoveryQPS(50)
	root := kubectlcmd.NewDefaultKubectlCommandWithArgs(kubectlcmd.KubectlOptions{
		PluginHandler: plugins{}, Arguments: os.Args, ConfigFlags: flags.WithWarningPrinter(streams), IOStreams: streams,
	})
	cmdutil.CheckErr(cli.RunNoErrOutput(root))
	return 0
}

func helm(call system.Call) int {
	kube.ManagedFieldsManager = "helm"
	color.NoColor = !call.IsTerminal[1] || os.Getenv("NO_COLOR") != ""
	helmcmd.ReadEnvironment()
	root, err := helmcmd.NewRootCmd(os.Stdout, os.Args[1:], helmcmd.SetupLogging)
	if err != nil {
		slog.Warn("command failed", "error", err)
		return 1
	}
	err = root.Execute()
	if failed, ok := errors.AsType[helmcmd.CommandError](err); ok {
		return failed.ExitCode
	}
	if err != nil {
		return 1
	}
	return 0
}
