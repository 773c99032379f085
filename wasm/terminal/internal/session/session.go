//go:build wasip1

// Package session is the shell's instance. It puts the shell, its files and its programs together, and answers the host.
package session

import (
	"context"
	"sync"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/clock"
	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/network"
	"github.com/kubepen/kubepen/wasm/terminal/internal/process"
	"github.com/kubepen/kubepen/wasm/terminal/internal/shell"
	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
	"github.com/kubepen/kubepen/wasm/terminal/internal/tools"
)

// completionLimit keeps a cluster that does not answer from holding up the next command.
const completionLimit = 5 * time.Second

// Session is one shell.
type Session struct {
	settings host.Settings
	files    *files.Tree
	network  *network.Network
	clock    *clock.Clock
	shell    *shell.Shell

	// jobs and edits hold those that have not ended, by their ids.
	jobs, edits sync.Map
	// lastTurn is closed once all the jobs so far have ended.
	lastTurn chan struct{}
	// unshown has a value for each Output that the host has not dealt with.
	unshown chan struct{}
	// telling keeps the news of files in order.
	telling sync.Mutex
}

// New gives a session that waits for Open.
func New() *Session {
	s := &Session{network: &network.Network{}, lastTurn: make(chan struct{}), unshown: make(chan struct{}, 16)}
	close(s.lastTurn)
	s.clock = &clock.Clock{Network: s.network}
	s.files = files.New(s.clock.Now)
	s.furnish()

	programs := tools.Programs(tools.World{Files: s.files, Network: s.network, Now: s.clock.Now, Sleep: s.clock.Sleep, Edit: s.edit, Yield: host.Yield})
	processes := &process.World{Files: s.files, Network: s.network, Clock: s.clock}
	programs["kubectl"], programs["helm"] = s.requesting(processes.Run), s.requesting(processes.Run)
	programs["curl"] = s.requesting(s.settled(programs["curl"]))
	s.shell = shell.New(shell.Options{Files: s.files, Programs: programs, Home: system.Home, Yield: host.Yield, Env: []string{
		"HOME=" + system.Home, "USER=user", "SHELL=/bin/bash", "TERM=xterm-256color", "PATH=" + system.Home + "/bin:/usr/local/bin:/usr/bin:/bin",
	}})
	return s
}

// requesting puts a program's command line on its requests.
func (s *Session) requesting(program command.Program) command.Program {
	return func(ctx context.Context, call *command.Call) int {
		// If the program hangs, the host starts a new shell with the files that it has been told of.
		s.tellChanges()
		return program(network.WithOrigin(ctx, network.Origin{Job: network.OriginOf(ctx).Job, Command: call.Args}), call)
	}
}

func (s *Session) settled(program command.Program) command.Program {
	return func(ctx context.Context, call *command.Call) int {
		_ = s.clock.Settle(ctx) // If the cluster cannot be reached, the program will say so.
		return program(ctx, call)
	}
}

// Receive takes a message from the host, and does not wait.
func (s *Session) Receive(message host.Message, data []byte) {
	switch message.Type {
	case host.Open:
		if message.Settings != nil {
			s.settings = *message.Settings
		}
		s.network.Addresses, s.clock.Repeatable = s.settings.Addresses, s.settings.Repeatable
	case host.Run:
		s.start(message)
	case host.Input, host.EndInput, host.Resize, host.Interrupt:
		if found, ok := s.jobs.Load(message.ID); ok {
			found.(*job).receive(message, data)
		}
	case host.Shown:
		select {
		case <-s.unshown:
		default:
		}
	case host.Write, host.Remove:
		s.changeFile(message, data)
	case host.Check:
		host.Send(host.Message{Type: host.Answer, ID: message.ID, Unfinished: s.shell.Unfinished(message.Script)}, nil)
	case host.Complete:
		s.complete(message)
	case host.Response, host.Body, host.End:
		s.network.Receive(message, data)
	case host.Edited:
		if waiting, ok := s.edits.LoadAndDelete(message.ID); ok {
			waiting.(chan edited) <- edited{data, message.Error}
		}
	case host.Stepped:
		process.Stepped(message)
	}
}

// inTurn does work in a goroutine, once all the work before it has ended. A host sends one job at a time, but may ask
// for a completion at any moment, and that uses the same shell.
func (s *Session) inTurn(work func()) {
	before, after := s.lastTurn, make(chan struct{})
	s.lastTurn = after
	go func() {
		defer close(after)
		<-before
		work()
	}()
}

func (s *Session) complete(question host.Message) {
	s.inTurn(func() {
		ctx, cancel := context.WithTimeout(context.Background(), completionLimit)
		defer cancel()
		replaces, words := s.shell.Complete(ctx, question.Script)
		answer := host.Message{Type: host.Answer, ID: question.ID, Replaces: replaces}
		for _, word := range words {
			answer.Words = append(answer.Words, host.Word(word))
		}
		host.Send(answer, nil)
	})
}
