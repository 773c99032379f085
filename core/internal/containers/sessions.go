package containers

import (
	"context"
	"io"
	"time"

	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has exec and attach, whose methods need no lock.

// Streams connect a client to a process.
type Streams struct {
	// Stdin is nil if the client sends nothing.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	TTY            bool
	// Interrupt receives for each Ctrl-C.
	Interrupt <-chan struct{}
}

// Exec runs a command in the container, on the cluster's clock, and returns its exit code.
func (c *Container) Exec(ctx context.Context, argv []string, streams Streams) (int, error) {
	clock, stirred := store.Of(ctx).Clock, make(chan struct{}, 1)
	p := c.config.Given.Process(argv)
	p.Stdin, p.Stdout, p.Stderr, p.TTY, p.Log = streams.Stdin != nil, streams.Stdout, streams.Stderr, streams.TTY, logWriter{c.log, stdout, clock.Now}
	p.Seed, p.Wake = uint64(clock.Now().UnixNano()), func() { nudge(stirred) }
	running := shell.Start(p)
	defer running.Close()
	if streams.Stdin != nil {
		go feed(running, streams.Stdin, true)
	}
	for status := (shell.Status{}); ; {
		moved := clock.Moved()
		if status = catchUp(running, status, clock.Now()); status.Done {
			return status.Code, nil
		}
		var due <-chan time.Time
		if !status.WakeAt.IsZero() && !clock.Frozen() {
			due = time.After(status.WakeAt.Sub(clock.Now()))
		}
		select {
		case <-stirred:
		case <-moved:
		case <-due:
		case <-streams.Interrupt:
			running.Signal(shell.SIGINT)
		case <-c.ended:
			return shell.SIGKILL.Code(), nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// catchUp ends each sleep at its own time, for as long as a sandbox would.
func catchUp(running *shell.Running, status shell.Status, now time.Time) shell.Status {
	for spent := 0; !status.WakeAt.IsZero() && status.WakeAt.Before(now) && spent <= mostCatchUp; spent += 1 + status.Work {
		status = running.Step(status.WakeAt)
	}
	return running.Step(now)
}

func feed(running *shell.Running, from io.Reader, closes bool) {
	// A client that leaves ends its input as one that closes it does.
	if _, _ = io.Copy(running, from); closes {
		running.CloseInput()
	}
	_, _ = io.Copy(io.Discard, from) // What the process refuses would hold up the connection's other streams.
}

// Attach passes on what the container writes from now on, until it or ctx ends, and gives it the client's input.
func (c *Container) Attach(ctx context.Context, streams Streams) error {
	a, detach := c.log.attach()
	defer detach()
	c.sandbox.mu.Lock()
	main, spec := c.main, c.config.Spec
	c.sandbox.mu.Unlock()
	if main == nil {
		// A client that has left ends ctx.
		_, _ = io.WriteString(streams.Stderr, "kubepen: this container is simulated, and its command is not run, so it writes nothing.\n")
	}
	if streams.Stdin != nil && main != nil && spec.Stdin {
		go feed(main.Running, streams.Stdin, spec.StdinOnce)
	} else if streams.Stdin != nil {
		go func() { _, _ = io.Copy(io.Discard, streams.Stdin) }() // Nothing in the container reads it.
	}
	for isLast := false; !isLast; {
		select {
		case <-a.ready:
		case <-streams.Interrupt:
			if main == nil {
				return nil
			}
			main.Signal(shell.SIGINT)
		case <-c.ended:
			isLast = true
		case <-ctx.Done():
			return ctx.Err()
		}
		for _, next := range c.log.take(a) {
			if _, err := []io.Writer{stdout: streams.Stdout, stderr: streams.Stderr}[next.stream].Write(next.data); err != nil {
				return err
			}
		}
	}
	return nil
}
