//go:build !js

package streams

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/utils/exec"
)

// serveSPDY carries a session over SPDY. An attach is an exec that always gives 0.
func serveSPDY(w http.ResponseWriter, r *http.Request, s session) {
	options := &remotecommand.Options{Stdin: s.stdin, Stdout: s.stdout, Stderr: s.stderr, TTY: s.tty}
	remotecommand.ServeExec(w, r, executor{s}, "", "", "", nil, options,
		idleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

type executor struct{ session }

func (e executor) ExecInContainer(ctx context.Context, _, _, _ string, _ []string, stdin io.Reader, stdout, stderr io.WriteCloser,
	_ bool, sizes <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	if sizes != nil {
		// No simulated program asks for the terminal's size, but a size that is not taken holds up the connection.
		go func() {
			for range sizes {
			}
		}()
	}
	code, err := e.join(ctx, stdin, stdout, stderr)
	if err == nil && code != 0 {
		return exec.CodeExitError{Err: errors.New(exitText(code)), Code: code}
	}
	return err
}
