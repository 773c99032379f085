package clients

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// startWeb starts a Pod named web, whose GREETING is hello.
func startWeb(t *testing.T) shell {
	t.Helper()
	s := newShell(t)
	s.run("kubectl run web --image nginx --env GREETING=hello")
	// A running Pod with no controller would keep a later test from draining the Node.
	t.Cleanup(func() {
		pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(s.namespace)
		must(t, pods.Delete(context.Background(), "web", *metav1.NewDeleteOptions(0)))
	})
	s.run("kubectl wait --for condition=Ready pod/web")
	return s
}

// typed runs a command with this input, and returns its output.
func (s shell) typed(input, line string, arguments ...string) string {
	s.t.Helper()
	command := s.command(line)
	command.Args, command.Stdin = append(command.Args, arguments...), strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		output = append(output, err.Error()...)
	}
	return string(output)
}

func wantParts(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from\n%s", part, output)
		}
	}
}

func TestKubectlRunsCommandsInAContainer(t *testing.T) {
	s := startWeb(t)
	for _, overWebSockets := range []string{"true", "false"} {
		t.Setenv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", overWebSockets)
		wantParts(t, s.typed("", "kubectl exec web", "--", "printenv", "GREETING"), "hello\n")
		wantParts(t, s.typed("echo $HOSTNAME\nexit 3\n", "kubectl exec -i web", "--", "sh"), "web\n", "exit status 3")
		wantParts(t, s.typed("", "kubectl exec web", "--", "nginx", "-v"), "containers are simulated", "exit status 127")
	}
}

func TestKubectlRunsAPodToItsEnd(t *testing.T) {
	s := newShell(t)
	wantParts(t, s.typed("", "kubectl run once --rm -it --image busybox --restart Never", "--", "env"), "HOSTNAME=once", `pod "once" deleted`)
	wantParts(t, s.typed("", "kubectl run again --rm -it --image busybox", "--", "env"), "HOSTNAME=again", `pod "again" deleted`)
	wantParts(t, s.typed("top\necho $((6 * 7))\n", "kubectl run talk --rm -i --image busybox --restart Never"), `lack the program "top"`, "42\n", `pod "talk" deleted`)
	wantParts(t, s.typed("", "kubectl run ask --rm -it --image busybox --restart Never", "--", "nslookup", "web"), "not run", `pod "ask" deleted`)
	s.run("kubectl get pods", "^No resources found")

	s.typed("", "kubectl run counter --image busybox --restart Never", "--", "sh", "-c", "echo one; sleep 2; echo two")
	s.eventually("kubectl logs counter", "^one\n")
	s.run("kubectl logs -f counter", "^one\ntwo\n$")
}

func TestClientGoRunsACommandOverBothProtocols(t *testing.T) {
	options := &corev1.PodExecOptions{Command: []string{"sh", "-c", "tr a-z A-Z; echo $GREETING >&2; exit 5"}, Stdin: true, Stdout: true, Stderr: true}
	address := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Post().
		Namespace(startWeb(t).namespace).Resource("pods").Name("web").SubResource("exec").VersionedParams(options, scheme.ParameterCodec).URL()
	overSPDY, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
	must(t, err)
	overWebSocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	must(t, err)
	for _, executor := range []remotecommand.Executor{overSPDY, overWebSocket} {
		var stdout, stderr bytes.Buffer
		err := executor.StreamWithContext(t.Context(), remotecommand.StreamOptions{Stdin: strings.NewReader("quiet"), Stdout: &stdout, Stderr: &stderr})
		var exit exec.ExitError
		if !errors.As(err, &exit) || exit.ExitStatus() != 5 || stdout.String() != "QUIET" || stderr.String() != "hello\n" {
			t.Errorf("%T: %q, %q, %v", executor, &stdout, &stderr, err)
		}
	}
}

func TestNodeClientRunsACommand(t *testing.T) {
	startWeb(t).run("node exec-node.mjs", "^hello\nFailure 5\n$")
}
