//go:build wasip1

// Package process runs kubectl and Helm, each command in an instance of its own, and is their operating system.
// An instance is thrown away at its command's end, with its flags, timers and goroutines.
package process

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/clock"
	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/network"
)

// The exit statuses that a shell gives for SIGINT, SIGABRT and SIGPIPE.
const interrupted, aborted, brokenPipe = 130, 134, 141

// mostAtOnce bounds the memory of a loop that starts commands with &. Each process takes some 60 MB.
const mostAtOnce = 16

// grace is the time that a process which listens for Ctrl-C has to end by itself. Helm marks its release as failed in it.
const grace = time.Second

// World is what the processes of a shell share.
type World struct {
	Files   *files.Tree
	Network *network.Network
	Clock   *clock.Clock

	last, alive atomic.Int32
	// runs counts how often each command line has run in a repeatable shell.
	runs sync.Map
}

func (w *World) repeats(args []string) int32 {
	count, _ := w.runs.LoadOrStore(fmt.Sprint(args), &atomic.Int32{})
	return count.(*atomic.Int32).Add(1)
}

// running holds each process by its id.
var running sync.Map

type process struct {
	*World
	id   int
	call *command.Call
	// ctx has the command's values. It ends with the process, which may be a moment after Ctrl-C.
	ctx context.Context
	// interruption is closed at Ctrl-C.
	interruption <-chan struct{}
	// listeners counts the questions that wait for Ctrl-C.
	listeners atomic.Int32

	// offers has the connections on which the process waits for a client, and isListening ends their wait for it.
	offers      chan farEnd
	isListening func()

	stepped chan host.Message
	// news has a value when one of the process's files may be ready.
	news chan struct{}
	// chance and virtual are what a repeatable shell puts in the place of randomness and of time.
	chance  io.Reader
	virtual *virtualTime

	// The rest is touched only during a step, or by the goroutine that waits for one.
	open     map[int32]file
	lastFile int32
	written  []writing
	held     int
	status   *int
}

// writing is output that has not been passed on. A process cannot be made to wait in the middle of a step.
type writing struct {
	number int
	to     io.Writer
	data   []byte
}

// Run is the [command.Program] for kubectl and Helm.
func (w *World) Run(ctx context.Context, call *command.Call) int {
	name := path.Base(call.Args[0])
	defer w.alive.Add(-1)
	if w.alive.Add(1) > mostAtOnce {
		fmt.Fprintf(call.Stderr, "%s: at most %d kubectl and Helm commands can run at once\n", name, mostAtOnce)
		return 1
	}
	isListening := func() {}
	if slices.Contains(call.Args, "proxy") {
		isListening = w.Network.Expect()
	}
	defer isListening()
	if err := w.Clock.Settle(ctx); err != nil {
		if ctx.Err() != nil {
			return interrupted
		}
		fmt.Fprintf(call.Stderr, "%s: %v\n", name, err)
		return 1
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	p := &process{
		World: w, id: int(w.last.Add(1)), call: call, ctx: life, interruption: ctx.Done(), chance: cryptorand.Reader,
		stepped: make(chan host.Message, 1), news: make(chan struct{}, 1), lastFile: host.PauseFile,
		offers: make(chan farEnd), isListening: isListening,
	}
	p.open = map[int32]file{0: newInput(p), 1: output{1, p, call.Stdout}, 2: output{2, p, call.Stderr}}
	if w.Clock.Repeatable {
		// Other commands that a reader has tried do not change this one's chance.
		p.chance = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, call.Args, w.repeats(call.Args))))
	}
	if w.Clock.IsFrozen() && !command.InBackground(ctx) {
		p.virtual = newVirtualTime(p, interrupt)
	}
	running.Store(p.id, p)
	defer p.release()

	status := p.run(ctx)
	switch {
	case p.virtual != nil && p.virtual.hasGivenUp:
		return p.virtual.ending()
	case ctx.Err() != nil:
		return interrupted
	}
	return status
}

func (p *process) release() {
	running.Delete(p.id)
	host.Send(host.Message{Type: host.Release, ID: p.id}, nil)
	for _, open := range p.open {
		open.Close()
	}
	if terminal, ok := p.call.Stdin.(command.Terminal); ok && !command.InBackground(p.ctx) {
		terminal.SetRaw(false)
	}
}

// run steps the process until it ends.
func (p *process) run(ctx context.Context) int {
	interruption := p.interruption
	var deadline <-chan time.Time
	for {
		host.Send(host.Message{Type: host.Step, ID: p.id}, nil)
		step := <-p.stepped
		if err := p.flush(); errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.EPIPE) {
			return brokenPipe
		} else if err != nil {
			fmt.Fprintf(p.call.Stderr, "%s: write error: %v\n", p.call.Args[0], err)
			return 1
		}
		if p.status != nil {
			return *p.status
		}
		if step.Error != "" {
			fmt.Fprintf(p.call.Stderr, "%s has crashed: %s\n", p.call.Args[0], step.Error)
			return aborted
		}

		var timer <-chan time.Time
		if wait := time.Duration(step.Wait); p.virtual != nil && ctx.Err() == nil {
			if p.virtual.wait(ctx, wait); ctx.Err() == nil {
				continue
			}
		} else if wait > 0 {
			timer = time.After(wait)
		}
		select {
		case <-p.news:
		case <-timer:
		case <-deadline:
			return interrupted
		case <-interruption:
			if p.listeners.Load() == 0 {
				return interrupted
			}
			interruption, deadline = nil, time.After(grace)
		}
	}
}

func (p *process) flush() error {
	written := p.written
	p.written, p.held = nil, 0
	for _, part := range written {
		if _, err := part.to.Write(part.data); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) wake() {
	select {
	case p.news <- struct{}{}:
	default:
	}
}

// Stepped takes the host's message of that name.
func Stepped(message host.Message) {
	if p, ok := running.Load(message.ID); ok {
		p.(*process).stepped <- message
	}
}
