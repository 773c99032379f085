package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// scriptMark opens each script that `kubepen envtest` writes, and tells it from a real program of the same name.
const scriptMark = "#!/bin/sh\n# Written by kubepen envtest.\n"

func newEnvtestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "envtest [DIR]",
		Short: "Print a folder for KUBEBUILDER_ASSETS, whose kube-apiserver and etcd are Kubepen",
		Long: `Print a folder in which controller-runtime's envtest finds Kubepen as kube-apiserver and etcd, and the kubectl
that is on the PATH. The default is in the user's cache folder. It is safe to call again, and from parallel jobs.

No controllers run, as under envtest, unless the tests have KUBEPEN_CONTROLLERS set to lifecycle, all or cloud.`,
		Example: `  # Any envtest suite, unchanged
  KUBEBUILDER_ASSETS=$(kubepen envtest) go test ./...

  # The same with garbage collection and running Pods
  KUBEPEN_CONTROLLERS=all KUBEBUILDER_ASSETS=$(kubepen envtest) go test -count=1 ./...`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.MaximumNArgs(1),
		ValidArgsFunction:     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			if _, err := envtestMode(); err != nil {
				return err
			}
			folder, err := assetsFolder(args)
			if err == nil {
				err = installAssets(folder)
			}
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), folder)
			}
			return err
		},
	}
}

// assetsFolder is absolute, since go test runs each package in its own folder.
func assetsFolder(args []string) (string, error) {
	if len(args) > 0 {
		return filepath.Abs(args[0])
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: name a folder, as in kubepen envtest bin/envtest", err)
	}
	return filepath.Join(cache, "kubepen", "envtest-"+release), nil
}

// installAssets puts this program into the folder under each stand-in's name, so that the folder outlives a
// program that `go run` or npx has fetched. Each file appears whole, by a rename.
func installAssets(folder string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	isWindows := runtime.GOOS == "windows"
	for name := range standIns {
		if isWindows {
			name += ".exe"
		}
		if path := filepath.Join(folder, name); isForeign(path) {
			return fmt.Errorf("%s exists and is not Kubepen's, so it is left alone: name another folder", path)
		}
	}
	for name, program := range standIns {
		path := filepath.Join(folder, name+".exe")
		if !isWindows {
			path = filepath.Join(folder, ".kubepen", name)
		}
		if err := placeProgram(self, path); err != nil {
			return err
		}
		// envtest asks for --help before each start, and a shell answers far sooner than this program has loaded.
		// A control plane's heap is small, and only the environment can keep the collector out of the program's start.
		if !isWindows {
			err = writeScript(filepath.Join(folder, name), fmt.Sprintf(
				"if [ \"$1\" = --help ]; then echo %s; exit; fi\nexport GOGC=\"${GOGC:-500}\"\nexec \"${0%%/*}/.kubepen/%s\" \"$@\"\n", shellWord(program.help), name))
		}
		if err != nil {
			return err
		}
		self = path // If the first had to be a copy, the second can be a link to it.
	}
	if isWindows {
		return nil
	}
	return linkKubectl(filepath.Join(folder, "kubectl"))
}

func isForeign(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	start := make([]byte, len(scriptMark))
	if _, err := io.ReadFull(file, start); err == nil && string(start) == scriptMark {
		return false
	}
	theirs, err := buildinfo.Read(file)
	ours, _ := debug.ReadBuildInfo()
	return err != nil || theirs.Path != ours.Path
}

func placeProgram(source, path string) error {
	wanted, err := os.Stat(source)
	if err != nil {
		return err
	}
	if have, err := os.Stat(path); err == nil && have.Size() == wanted.Size() && have.ModTime().Equal(wanted.ModTime()) {
		return nil
	}
	return placeWhole(path, 0o755, func(draft string) error {
		if os.Link(source, draft) == nil {
			return nil
		}
		data, err := os.ReadFile(source) // It is on another file system, or another user's.
		if err != nil {
			return err
		}
		return errors.Join(os.WriteFile(draft, data, 0o755), os.Chtimes(draft, wanted.ModTime(), wanted.ModTime()))
	})
}

func writeScript(path, body string) error {
	script := []byte(scriptMark + body)
	if have, err := os.ReadFile(path); err == nil && bytes.Equal(have, script) {
		return nil
	}
	return placeWhole(path, 0o755, func(draft string) error { return os.WriteFile(draft, script, 0o755) })
}

// linkKubectl serves the tests that run kubectl from the folder. One that the user has put there stays.
func linkKubectl(path string) error {
	if isForeign(path) {
		return nil
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		// The PATH may hold this folder or another like it.
		if kubectl, err := exec.LookPath(filepath.Join(folder, "kubectl")); err == nil && filepath.IsAbs(kubectl) && isForeign(kubectl) {
			return writeScript(path, "exec "+shellWord(kubectl)+" \"$@\"\n")
		}
	}
	if _, err := os.Stat(path); err == nil {
		return nil // Another job's PATH had one.
	}
	return writeScript(path, "echo 'kubepen: put kubectl on the PATH and run kubepen envtest again, or set TEST_ASSET_KUBECTL' >&2\nexit 127\n")
}
