//go:build wasip1

package session

import (
	"context"
	"io"

	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/network"
	"github.com/kubepen/kubepen/wasm/terminal/internal/process"
	"github.com/kubepen/kubepen/wasm/terminal/internal/queue"
	"github.com/kubepen/kubepen/wasm/terminal/internal/tty"
)

// job is one script, from Run to Exit.
type job struct {
	interrupt func()
	// A job has a terminal, or else plain input.
	terminal *tty.Terminal
	input    queue.Queue
	inputs   int
}

func (s *Session) start(run host.Message) {
	ctx, interrupt := context.WithCancel(network.WithOrigin(context.Background(), network.Origin{Job: run.ID}))
	j := &job{interrupt: interrupt}
	var stdin io.Reader = &j.input
	var stdout, stderr io.Writer = stream{s, run.ID, 1}, stream{s, run.ID, 2}
	if run.Columns > 0 {
		// The echo of a key must not wait, since the host's message is being delivered.
		echo := func(keys []byte) { host.Send(host.Message{Type: host.Output, ID: run.ID, Stream: 1}, keys) }
		j.terminal = tty.New(run.Columns, run.Rows, echo, interrupt)
		stdin, stdout, stderr = j.terminal, screen{j.terminal, stdout}, screen{j.terminal, stderr}
		ctx = process.WithTerminal(ctx)
	}
	s.jobs.Store(run.ID, j)

	s.inTurn(func() {
		defer interrupt()
		exit := host.Message{Type: host.Exit, ID: run.ID, Status: 130}
		if _ = s.clock.Settle(ctx); ctx.Err() == nil { // If the cluster cannot be reached, a command will say so.
			ending := s.shell.Run(ctx, run.Script, stdin, stdout, stderr)
			exit.Status = ending.Status
			for _, missing := range ending.Missing {
				exit.Missing = append(exit.Missing, host.Missing(missing))
			}
		}
		exit.Path, exit.Script = s.shell.Folder(), s.shell.State()
		s.jobs.Delete(run.ID)
		exit.Inputs = j.inputs
		j.input.End(io.EOF)
		var unread []byte
		if j.terminal != nil {
			unread = j.terminal.Close()
		}
		s.tellChanges()
		host.Send(exit, unread)
	})
}

func (j *job) receive(message host.Message, data []byte) {
	switch {
	case message.Type == host.Interrupt:
		j.interrupt()
	case j.terminal != nil && message.Type == host.Input:
		j.inputs++
		j.terminal.Type(data)
	case j.terminal != nil && message.Type == host.Resize:
		j.terminal.Resize(message.Columns, message.Rows)
	case message.Type == host.Input:
		_, _ = j.input.Write(data) // Input after its end is dropped.
	case message.Type == host.EndInput:
		j.input.End(io.EOF)
	}
}

// stream is a job's standard output or standard error.
type stream struct {
	*Session
	job, number int
}

func (s stream) Write(data []byte) (int, error) {
	const most = 64 << 10
	for rest := data; len(rest) > 0; rest = rest[min(most, len(rest)):] {
		s.unshown <- struct{}{}
		host.Send(host.Message{Type: host.Output, ID: s.job, Stream: s.number}, rest[:min(most, len(rest))])
	}
	return len(data), nil
}

// screen is such a stream on a terminal.
type screen struct {
	*tty.Terminal
	io.Writer
}
