package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"
)

// runChild runs a command with KUBECONFIG set and returns the status that a shell would give it.
func runChild(parent *cobra.Command, args []string, kubeconfig string, signals <-chan os.Signal) error {
	child := exec.Command(args[0], args[1:]...)
	child.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	child.Stdin, child.Stdout, child.Stderr = parent.InOrStdin(), parent.OutOrStdout(), parent.ErrOrStderr()
	if err := child.Start(); err != nil {
		parent.PrintErrln("kubepen:", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitStatus(127)
		}
		return exitStatus(126)
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case signal := <-signals:
			// A terminal sends its keys' signals to the child too, and many programs take a second one as "now".
			if isKey := signal == syscall.SIGINT || signal == syscall.SIGQUIT; !isKey || !leadsTerminal() {
				_ = child.Process.Signal(signal)
			}
		case err := <-ended:
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return err
			}
			if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitStatus(128 + int(status.Signal()))
			}
			return exitStatus(exit.ExitCode())
		}
	}
}
