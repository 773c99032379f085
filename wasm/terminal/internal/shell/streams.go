package shell

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// descriptor is an open stream, which is closed when the last table that holds it lets go.
type descriptor struct {
	reader  io.Reader
	writer  io.Writer
	onClose func()
	// others counts the holders beyond the first.
	others atomic.Int32
}

func (d *descriptor) share() *descriptor {
	if d != nil {
		d.others.Add(1)
	}
	return d
}

func (d *descriptor) close() {
	if d != nil && d.others.Add(-1) < 0 && d.onClose != nil {
		d.onClose()
	}
}

// table has a process's streams by their numbers.
type table map[int]*descriptor

func standard(stdin io.Reader, stdout, stderr io.Writer) table {
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	return table{0: {reader: stdin}, 1: {writer: stdout}, 2: {writer: stderr}}
}

func (t table) share() table {
	shared := table{}
	for number, d := range t {
		shared[number] = d.share()
	}
	return shared
}

func (t table) close() {
	for _, d := range t {
		d.close()
	}
}

// put takes over the caller's share.
func (t table) put(number int, d *descriptor) {
	t[number].close()
	t[number] = d
}

func (t table) reader(number int) io.Reader {
	if d := t[number]; d != nil && d.reader != nil {
		return d.reader
	}
	return closedStream{}
}

// writer gives a stream for whoever has the context. If it is a pipe that nobody reads any more, a write calls stop.
func (t table) writer(ctx context.Context, stop context.CancelCauseFunc, number int) io.Writer {
	d := t[number]
	if d == nil || d.writer == nil {
		return closedStream{}
	}
	if piped, ok := d.writer.(pipeWriter); ok {
		return pipeWriter{piped.pipe, ctx, stop}
	}
	return d.writer
}

func (p *process) isTerminal(number string) bool {
	n, err := strconv.Atoi(number)
	_, reads := p.descriptors.reader(n).(command.Terminal)
	_, writes := p.output(n).(command.Terminal)
	return err == nil && (reads || writes)
}

type closedStream struct{}

func (closedStream) Read([]byte) (int, error)  { return 0, syscall.EBADF }
func (closedStream) Write([]byte) (int, error) { return 0, syscall.EBADF }

const pipeSize = 64 << 10

type pipe struct {
	mu                     sync.Mutex
	data                   []byte
	readerGone, writerGone bool
	// changed is closed at the next change, if anybody waits for one.
	changed chan struct{}
}

func newPipe() (readEnd, writeEnd *descriptor) {
	p := &pipe{}
	mark := func(gone *bool) func() {
		return func() { _ = p.when(context.Background(), func() bool { *gone = true; return true }) }
	}
	return &descriptor{reader: p, onClose: mark(&p.readerGone)}, &descriptor{writer: pipeWriter{pipe: p}, onClose: mark(&p.writerGone)}
}

// when calls try under the lock, again after each change, until it has made one itself.
func (p *pipe) when(ctx context.Context, try func() bool) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		if try() {
			if p.changed != nil {
				close(p.changed)
				p.changed = nil
			}
			p.mu.Unlock()
			return nil
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (p *pipe) Read(into []byte) (int, error) { return p.ReadContext(context.Background(), into) }

func (p *pipe) ReadContext(ctx context.Context, into []byte) (count int, err error) {
	err = p.when(ctx, func() bool {
		count = copy(into, p.data)
		p.data = p.data[count:]
		return count > 0 || len(into) == 0 || p.writerGone
	})
	if err == nil && count == 0 && len(into) > 0 {
		err = io.EOF
	}
	return count, err
}

type pipeWriter struct {
	pipe *pipe
	ctx  context.Context
	stop context.CancelCauseFunc
}

func (w pipeWriter) Write(data []byte) (written int, err error) {
	for p, isBroken := w.pipe, false; written < len(data) && err == nil; {
		err = p.when(w.ctx, func() bool {
			if isBroken = p.readerGone; isBroken {
				return true
			}
			count := min(len(data)-written, pipeSize-len(p.data))
			p.data = append(p.data, data[written:written+count]...)
			written += count
			return count > 0
		})
		if isBroken {
			w.stop(brokenPipe)
			err = syscall.EPIPE
		}
	}
	return written, err
}
