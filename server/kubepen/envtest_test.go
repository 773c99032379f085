//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// examples/clients/envtest starts the folder's programs with controller-runtime itself.

func TestEnvtestFillsAFolderFromParallelJobs(t *testing.T) {
	home := filepath.Join(t.TempDir(), "it's here")
	if err := os.MkdirAll(home, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "kubectl"), []byte("#!/bin/sh\necho \"kubectl got $1\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(home, "assets")
	t.Setenv("PATH", folder+":"+home)
	t.Setenv("KUBEPEN_TEST_AS_COMMAND", "1")
	var jobs sync.WaitGroup
	for range 4 {
		job := commandProcess(t, "envtest", folder)
		jobs.Go(func() {
			if output, err := job.CombinedOutput(); err != nil || string(output) != folder+"\n" {
				t.Errorf("got %v: %s", err, output)
			}
			// A job runs its programs while others are still writing theirs.
			for _, c := range []struct{ name, arg, want string }{
				{"etcd", "--help", "\n  --unsafe-no-fsync"},
				{"kube-apiserver", "--made-up", "unknown flag: --made-up"},
				{"kubectl", "a b", "kubectl got a b"},
			} {
				if output, err := exec.Command(filepath.Join(folder, c.name), c.arg).CombinedOutput(); !strings.Contains(string(output), c.want) {
					t.Errorf("%s: want %q, got %v: %s", c.name, c.want, err, output)
				}
			}
		})
	}
	jobs.Wait()
}

func TestEnvtestLeavesRealProgramsAlone(t *testing.T) {
	etcd := filepath.Join(t.TempDir(), "etcd")
	if err := os.WriteFile(etcd, []byte("real"), 0o700); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, commandProcess(t, "envtest", filepath.Dir(etcd)), "is left alone")
	if entries, _ := os.ReadDir(filepath.Dir(etcd)); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
	t.Setenv("KUBEPEN_CONTROLLERS", "some")
	wantRefusal(t, commandProcess(t, "envtest", t.TempDir()), "KUBEPEN_CONTROLLERS is \"some\"")
}
