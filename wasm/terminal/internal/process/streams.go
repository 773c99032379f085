//go:build wasip1

package process

import (
	"io"
	"sync/atomic"
	"syscall"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/queue"
)

// file is what a process has open. Neither Read nor Write may wait: Read gives EAGAIN, and wakes the process later.
type file io.ReadWriteCloser

// mostHeld is the most that a process may print without once waiting.
const mostHeld = 64 << 20

type output struct {
	number int
	*process
	to io.Writer
}

func (o output) Write(data []byte) (int, error) {
	if o.held += len(data); o.held > mostHeld {
		return 0, syscall.ENOSPC
	}
	// A table is printed a cell at a time. Streams are told apart by their number, since a writer may not be comparable.
	if last := len(o.written) - 1; last >= 0 && o.written[last].number == o.number {
		o.written[last].data = append(o.written[last].data, data...)
	} else {
		o.written = append(o.written, writing{o.number, o.to, data})
	}
	return len(data), nil
}

func (output) Read([]byte) (int, error) { return 0, syscall.EBADF }
func (output) Close() error             { return nil }

// input reads the standard input only when the process asks, so that what it does not need is left for the next command.
type input struct {
	*process
	arrived   queue.Queue
	isAwaited atomic.Bool
}

func newInput(p *process) *input { return &input{process: p} }

func (i *input) Read(into []byte) (int, error) {
	data, later, err := i.arrived.Take(len(into))
	if later == nil {
		return copy(into, data), err
	}
	if !i.isAwaited.Swap(true) {
		go i.fetch(len(into))
	}
	return 0, syscall.EAGAIN
}

func (i *input) fetch(most int) {
	data := make([]byte, most)
	n, err := command.Reader(i.ctx, i.call.Stdin).Read(data)
	_, _ = i.arrived.Write(data[:n]) // Only this ends the queue.
	if err != nil {
		i.arrived.End(err)
	}
	i.isAwaited.Store(false)
	i.wake()
}

func (*input) Write([]byte) (int, error) { return 0, syscall.EBADF }
func (*input) Close() error              { return nil }

// line is a connection between a process and a goroutine of the shell's instance. It is itself the process's end.
type line struct {
	process        *process
	sent, received queue.Queue
	hangUp         func()
}

func (l *line) Read(into []byte) (int, error) {
	data, later, err := l.received.Take(len(into))
	if later != nil {
		return 0, syscall.EAGAIN
	}
	return copy(into, data), err
}

func (l *line) Write(data []byte) (int, error) {
	l.process.stir()
	return l.sent.Write(data)
}

func (l *line) Close() error {
	l.sent.End(io.EOF)
	l.received.End(io.EOF)
	l.hangUp()
	return nil
}

// farEnd is the goroutine's end of a line.
type farEnd struct{ *line }

func (f farEnd) Read(into []byte) (int, error) { return f.sent.Read(into) }

func (f farEnd) Write(data []byte) (int, error) {
	defer f.process.wake()
	f.process.stir()
	return f.received.Write(data)
}
