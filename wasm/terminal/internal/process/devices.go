//go:build wasip1

package process

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"path"
	"slices"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// openDevice gives nil for a path that is no device.
func (p *process) openDevice(name string) file {
	switch name {
	case "/dev/stdin":
		return p.open[0]
	case "/dev/stdout":
		return p.open[1]
	case "/dev/stderr":
		return p.open[2]
	case system.CallDevice:
		described := &line{process: p, hangUp: func() {}}
		_ = json.NewEncoder(&described.received).Encode(p.describe()) // Strings and numbers always marshal.
		described.received.End(io.EOF)
		return described
	case system.HTTPDevice, system.HTTPSDevice:
		return p.connect(func(ctx context.Context, far farEnd) { p.serveHTTP(ctx, far, path.Base(name)) })
	case system.AcceptDevice:
		return p.connect(p.offer)
	case system.QuestionDevice:
		return p.connect(p.serveQuestion)
	}
	return nil
}

func (p *process) terminal() (command.Terminal, bool) {
	for _, stream := range []any{p.call.Stdin, p.call.Stdout, p.call.Stderr} {
		if terminal, ok := stream.(command.Terminal); ok {
			return terminal, true
		}
	}
	return nil, false
}

func (p *process) describe() system.Call {
	call := system.Call{Args: slices.Clone(p.call.Args), Env: p.call.Env, Folder: p.call.Folder}
	call.Args[0] = path.Base(call.Args[0])
	for i, stream := range []any{p.call.Stdin, p.call.Stdout, p.call.Stderr} {
		_, call.IsTerminal[i] = stream.(command.Terminal)
	}
	if terminal, ok := p.terminal(); ok {
		call.Columns, call.Rows, _ = terminal.Size()
	}
	return call
}

// connect gives a line to serve, whose context ends when the process closes it.
func (p *process) connect(serve func(context.Context, farEnd)) file {
	ctx, hangUp := context.WithCancel(p.ctx)
	near := &line{process: p, hangUp: hangUp}
	go func() {
		defer p.wake()
		defer near.Close()
		serve(ctx, farEnd{near})
	}()
	return near
}

func (p *process) serveQuestion(ctx context.Context, far farEnd) {
	var question system.Question
	if json.NewDecoder(far).Decode(&question) != nil {
		return
	}
	if !question.Interrupt && !question.Resize {
		defer p.count(unanswered)()
	}
	var answer system.Answer
	terminal, hasTerminal := p.terminal()
	switch {
	case question.Start != nil:
		answer.Status = p.start(ctx, question.Start)
	case question.Reach != "":
		target, err := url.Parse(question.Reach)
		if err == nil {
			_, err = p.Network.Reach(ctx, target)
		}
		if err != nil {
			answer.Error = err.Error()
		}
	case question.Listen != nil:
		var err error
		if answer.Port, err = p.listen(*question.Listen); err != nil {
			answer.Error = err.Error()
		}
	case question.Lacks != "":
		command.Lacks(ctx, "network", question.Lacks)
	case question.Interrupt:
		p.listeners.Add(1)
		select {
		case <-p.interruption:
		case <-ctx.Done():
			p.listeners.Add(-1)
			return
		}
	case !hasTerminal:
		answer.Error = "there is no terminal"
	case question.Raw != nil:
		terminal.SetRaw(*question.Raw)
	case question.Resize:
		_, _, changed := terminal.Size()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		answer.Columns, answer.Rows, _ = terminal.Size()
	}
	_ = json.NewEncoder(far).Encode(answer) // A process that has hung up wants none.
}

// start runs another program, which Ctrl-C ends at once.
func (p *process) start(ctx context.Context, args []string) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.interruption:
			cancel()
		case <-ctx.Done():
		}
	}()
	other := *p.call
	other.Args = args
	return p.call.Start(ctx, &other)
}
