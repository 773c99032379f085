package streams

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/registry/rest"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/kubepen/kubepen/core/internal/containers"
)

// wanted says which streams a client has asked for.
type wanted struct{ stdin, stdout, stderr, tty bool }

// A session is an exec or an attach, whatever protocol carries it.
type session struct {
	wanted
	// failure starts the message for an error of run.
	failure string
	run     func(context.Context, containers.Streams) (code int, err error)
}

// Exec runs a command in a container that the Pod's spec has.
func Exec(pod *corev1.Pod, name string, options *api.PodExecOptions, responder rest.Responder) http.Handler {
	asked := wanted{options.Stdin, options.Stdout, options.Stderr && !options.TTY, options.TTY}
	return inContainer(pod, name, asked, responder, fmt.Sprintf("container not found (%q)", name), func(c *containers.Container) session {
		return session{asked, "error executing command in container", func(ctx context.Context, streams containers.Streams) (int, error) {
			if len(options.Command) == 0 {
				return 0, errors.New("args must not be empty")
			}
			return c.Exec(ctx, options.Command, streams)
		}}.withTerminal(options.TTY)
	})
}

// Attach joins the streams of a container that the Pod's spec has.
func Attach(pod *corev1.Pod, name string, options *api.PodAttachOptions, responder rest.Responder) http.Handler {
	asked := wanted{options.Stdin, options.Stdout, options.Stderr && !options.TTY, options.TTY}
	absent := fmt.Sprintf("container %s not found in pod %s_%s", name, pod.Name, pod.Namespace)
	return inContainer(pod, name, asked, responder, absent, func(c *containers.Container) session {
		// Whether there is a terminal was settled when the container started.
		hasTerminal := false
		for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
			hasTerminal = hasTerminal || container.Name == name && container.TTY
		}
		return session{asked, "error attaching to container", func(ctx context.Context, streams containers.Streams) (int, error) {
			return 0, c.Attach(ctx, streams)
		}}.withTerminal(hasTerminal)
	})
}

func inContainer(pod *corev1.Pod, name string, asked wanted, responder rest.Responder, absent string, open func(*containers.Container) session) http.Handler {
	return upgraded(responder, func(w http.ResponseWriter, r *http.Request) {
		if !asked.stdin && !asked.stdout && !asked.stderr {
			refuse(w, http.StatusBadRequest, "you must specify at least 1 of stdin, stdout, stderr")
			return
		}
		container, err := containers.Running(r.Context(), pod, name)
		switch {
		case err != nil:
			refuse(w, http.StatusInternalServerError, absent)
		case wsstream.IsWebSocketRequest(r):
			serveChannels(w, r, open(container))
		default:
			serveSPDY(w, r, open(container))
		}
	})
}

// join runs the session on a protocol's streams, of which it uses those that were asked for.
func (s session) join(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (code int, err error) {
	streams := containers.Streams{Stdout: io.Discard, Stderr: io.Discard}
	if s.stdin {
		streams.Stdin = stdin
	}
	if s.stdout {
		streams.Stdout = stdout
	}
	if s.stderr {
		streams.Stderr = stderr
	}
	return s.run(ctx, streams)
}
