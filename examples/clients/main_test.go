// Package clients drives real Kubernetes clients, unchanged, against the cluster that KUBECONFIG names:
//
//	npm ci && kubepen api --controllers all -- go test -count=1 ./...
package clients

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// patience is long because only a failing test waits it out.
const patience = 2 * time.Minute

var config *rest.Config

func TestMain(m *testing.M) {
	// These tests drain nodes, so they must never meet a developer's own cluster.
	kubeconfig, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	if err != nil || kubeconfig.CurrentContext != "kubepen" {
		fmt.Fprintln(os.Stderr, "run these tests with: make test-clients")
		os.Exit(1)
	}
	if config, err = clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	config.QPS = -1
	m.Run()
}

// A shell runs command lines in a namespace of its own. Arguments are split at spaces.
type shell struct {
	t               *testing.T
	namespace, home string
}

func newShell(t *testing.T) shell {
	t.Helper()
	s := shell{t, "clients-" + strings.ToLower(rand.Text()[:8]), t.TempDir()}
	s.run("kubectl create namespace " + s.namespace)
	return s
}

func (s shell) command(line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	args := append(strings.Fields(line), "--namespace", s.namespace)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	// Caches and preferences are kept under the home folder.
	command.Env = append(os.Environ(), "HOME="+s.home)
	return command
}

// run wants the command to succeed, and its output to match each of the patterns.
func (s shell) run(line string, patterns ...string) string {
	s.t.Helper()
	return s.exits(0, line, patterns...)
}

func (s shell) exits(status int, line string, patterns ...string) string {
	s.t.Helper()
	command := s.command(line)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		s.t.Fatalf("%s: want status %d, got %v\n%s", line, status, err, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(output) {
			s.t.Errorf("%s: nothing matches %q in\n%s", line, pattern, output)
		}
	}
	return string(output)
}

// eventually repeats the command until its output matches.
func (s shell) eventually(line, pattern string) {
	s.t.Helper()
	eventually(s.t, func() error {
		if output, _ := s.command(line).CombinedOutput(); !regexp.MustCompile(pattern).Match(output) {
			return fmt.Errorf("%s: nothing matches %q in\n%s", line, pattern, output)
		}
		return nil
	})
}

func (s shell) installWidgets() {
	s.t.Helper()
	s.run("kubectl apply --server-side -f testdata/widgets.yaml")
	s.run("kubectl wait --for condition=Established crd/widgets.example.com")
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatal(last)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
