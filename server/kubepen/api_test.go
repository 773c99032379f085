//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Exit statuses and signals need a process, so this test program also acts as the command.
func TestMain(m *testing.M) {
	if os.Getenv("KUBEPEN_TEST_AS_COMMAND") != "" {
		main()
	} else {
		m.Run()
	}
}

func commandProcess(t *testing.T, args ...string) *exec.Cmd {
	process := exec.CommandContext(t.Context(), os.Args[0], args...)
	process.Env = append(os.Environ(), "KUBEPEN_TEST_AS_COMMAND=1", "TMPDIR="+t.TempDir())
	return process
}

// startAPI returns the process and the last of the first lines that it prints.
func startAPI(t *testing.T, lines int, args ...string) (*exec.Cmd, string) {
	t.Helper()
	process := commandProcess(t, append([]string{"api"}, args...)...)
	process.Stderr = t.Output()
	output, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	scanner := bufio.NewScanner(output)
	for range lines {
		if !scanner.Scan() {
			t.Fatal("the command ended early")
		}
	}
	return process, scanner.Text()
}

func stopAPI(t *testing.T, process *exec.Cmd, by os.Signal) int {
	t.Helper()
	if err := process.Process.Signal(by); err != nil {
		t.Fatal(err)
	}
	_ = process.Wait()
	return process.ProcessState.ExitCode()
}

func readKubeconfig(t *testing.T, path string) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func wantAnswer(t *testing.T, config *rest.Config, path string, code int, text string) {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Get(config.Host + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != code || !strings.Contains(string(body), text) {
		t.Errorf("GET %s: want %d with %s, got %s: %s", path, code, text, response.Status, body)
	}
}

func wantRemoved(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("%s is still there", path)
	}
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPIServesItsManifestsBehindATokenAndTLS(t *testing.T) {
	process, line := startAPI(t, 2, "-f", tempFile(t, "{apiVersion: v1, kind: Namespace, metadata: {name: mine}}"))
	path := strings.TrimPrefix(line, "export KUBECONFIG=")
	config := readKubeconfig(t, path)
	if !strings.HasPrefix(config.Host, "https://127.0.0.1:") || config.Insecure {
		t.Errorf("the kubeconfig has %v", config)
	}
	wantAnswer(t, config, "/api/v1/namespaces/mine", http.StatusOK, `"name":"mine"`)
	wantAnswer(t, config, "/version", http.StatusOK, `"v`+kubernetesRelease)
	wantAnswer(t, config, "/_kubepen/controllers", http.StatusOK, "lifecycle")
	for _, config.BearerToken = range []string{"", "admin"} {
		wantAnswer(t, config, "/api/v1/namespaces", http.StatusUnauthorized, "Unauthorized")
		wantAnswer(t, config, "/_kubepen/snapshot", http.StatusUnauthorized, "Unauthorized")
	}
	if status := stopAPI(t, process, syscall.SIGTERM); status != 0 {
		t.Errorf("it exited with %d", status)
	}
	wantRemoved(t, filepath.Dir(path))
}

func TestAPIReplacesOnlyItsOwnKubeconfig(t *testing.T) {
	path := tempFile(t, "")
	killed, _ := startAPI(t, 2, "--kubeconfig", path)
	stopAPI(t, killed, syscall.SIGKILL)
	left, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}

	process, _ := startAPI(t, 2, "--kubeconfig", path, "--plain-http", "--token", "secret", "--controllers", "none")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("want a file for its owner alone, got %v, %v", info, err)
	}
	wantAnswer(t, &rest.Config{Host: readKubeconfig(t, path).Host, BearerToken: "secret"}, "/_kubepen/controllers", http.StatusOK, "none")
	stopAPI(t, process, syscall.SIGTERM)
	wantRemoved(t, path)

	for _, own := range []string{
		strings.TrimPrefix(string(left), kubeconfigMark),
		strings.Replace(string(left), "clusters:\n", "clusters:\n- name: work\n", 1),
		"notes",
	} {
		path := tempFile(t, own)
		output, err := commandProcess(t, "api", "--kubeconfig", path, "--", "true").CombinedOutput()
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(string(output), "left alone") || string(after) != own {
			t.Errorf("got %v, %s and the file %s", err, output, after)
		}
	}
}

func TestAPIPassesOnSignals(t *testing.T) {
	for name, by := range map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM} {
		script := fmt.Sprintf(`trap 'exit 42' %s; echo "$KUBECONFIG"; while sleep 0.1; do :; done`, name)
		process, path := startAPI(t, 1, "--", "sh", "-c", script)
		wantAnswer(t, readKubeconfig(t, path), "/readyz", http.StatusOK, "ok")
		if status := stopAPI(t, process, by); status != 42 {
			t.Errorf("after SIG%s it exited with %d", name, status)
		}
		wantRemoved(t, path)
	}
}

func TestStatusAndOutput(t *testing.T) {
	var npm struct{ Version string }
	if data, err := os.ReadFile("../../package.json"); err != nil || json.Unmarshal(data, &npm) != nil {
		t.Fatal("package.json cannot be read")
	}
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"api", "--", "sh", "-c", "cat; exit 3"}, 3, "kind: Nothing"},
		{[]string{"api", "--", "sh", "-c", "kill -9 $$"}, 137, ""},
		{[]string{"api", "--", "no-such-command"}, 127, `"no-such-command": executable file not found`},
		{[]string{"api", "--", tempFile(t, "")}, 126, "permission denied"},
		{[]string{"api", "-f", "-", "--", "true"}, 1, "standard input: document 1 (line 1): "},
		{[]string{"api", "-f", "a.yaml", "b.yaml"}, 1, `unexpected argument "b.yaml"`},
		{[]string{"api", "--token", ""}, 1, "--token must be"},
		{[]string{"api", "--controllers", "some"}, 1, "none, lifecycle, all"},
		{[]string{"api", "--listen", "6443"}, 1, "must be a host and a port"},
		{[]string{"api", "--image-handler", "nginx"}, 1, "must be IMAGE=URL"},
		{[]string{"api", "--webhook", "service=https://localhost"}, 1, "must be NAMESPACE/SERVICE=URL"},
		{[]string{"api", "--webhook", "a/b=localhost:9443"}, 1, "must be NAMESPACE/SERVICE=URL"},
		{[]string{"api", "--snapshot", "missing.json"}, 1, "--snapshot: open missing.json"},
		{[]string{"api", "--help"}, 0, "Examples:"},
		{[]string{"version"}, 0, "kubepen " + npm.Version + " (Kubernetes "},
		{[]string{"completion", "zsh"}, 0, "#compdef kubepen"},
		{[]string{"__complete", "api", "--controllers", ""}, 0, "none\nlifecycle\nall\n"},
	} {
		process := commandProcess(t, c.args...)
		process.Stdin = strings.NewReader("{apiVersion: v1, kind: Nothing, metadata: {name: a}}")
		output, _ := process.CombinedOutput()
		if status := process.ProcessState.ExitCode(); status != c.status || !strings.Contains(string(output), c.output) {
			t.Errorf("%q: want %d and %q, got %d and %q", c.args, c.status, c.output, status, output)
		}
	}
}
