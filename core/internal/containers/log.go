package containers

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// mostLog is how much of a run's log is kept. Each line counts for lineCost more than its text.
	mostLog, lineCost = 1 << 20, 32
	// longestLine is where a runtime gives out a line that has no end yet.
	longestLine = 16 << 10
)

type line struct {
	at   time.Time
	text string
}

// log is what one run has written. It is safe for concurrent use.
type log struct {
	mu    sync.Mutex
	lines []line
	// dropped counts the lines before those, and size is what those take.
	dropped, size int
	// open holds the unfinished line of standard output and of standard error.
	open [2]line
	// grown is closed at the next line. It is nil if nobody waits.
	grown       chan struct{}
	attachments []*attachment
}

// say adds a whole line.
func (l *log) say(at time.Time, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keep(line{at, text + "\n"})
}

func (l *log) keep(next line) {
	l.lines, l.size = append(l.lines, next), l.size+len(next.text)+lineCost
	for l.size > mostLog && len(l.lines) > 1 {
		l.size -= len(l.lines[0].text) + lineCost
		l.lines[0], l.lines, l.dropped = line{}, l.lines[1:], l.dropped+1
	}
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

func (l *log) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, open := range l.open {
		if l.open[i] = (line{}); open.text != "" {
			l.keep(open)
		}
	}
}

// The two streams that lead to a log.
const stdout, stderr = 0, 1

type logWriter struct {
	*log
	stream int
	now    func() time.Time
}

func (w logWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range w.attachments {
		a.offer(w.stream, data)
	}
	open := &w.open[w.stream]
	for part := range bytes.Lines(data) {
		if *open = (line{w.now(), open.text + string(part)}); part[len(part)-1] == '\n' || len(open.text) >= longestLine {
			w.keep(*open)
			*open = line{}
		}
	}
	return len(data), nil
}

// LogOptions choose a part of a container's log.
type LogOptions struct {
	Follow, Previous, Timestamps bool
	Since                        time.Time
	// TailLines is negative for all.
	TailLines int64
}

type logReader struct {
	LogOptions
	ctx context.Context
	*Container
	// position counts from the log's first line ever, and end is where a reader that does not follow stops.
	position, end int
	unread        bytes.Buffer
}

func (c *Container) newReader(ctx context.Context, options LogOptions) io.Reader {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	r := &logReader{LogOptions: options, ctx: ctx, Container: c, end: c.log.dropped + len(c.log.lines)}
	if options.TailLines >= 0 {
		r.position = r.end - int(min(options.TailLines, int64(r.end)))
	}
	return r
}

func (r *logReader) Read(data []byte) (int, error) {
	for isLast := !r.Follow; r.unread.Len() == 0; {
		grown := r.fill()
		if isLast || r.unread.Len() > 0 {
			break
		}
		select {
		case <-grown:
		case <-r.ended:
			isLast = true
		case <-r.ctx.Done():
			return 0, io.EOF
		}
	}
	return r.unread.Read(data)
}

// fill takes the lines that are new, and returns a channel that is closed when there are more.
func (r *logReader) fill() <-chan struct{} {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Follow {
		r.end = l.dropped + len(l.lines)
	}
	for r.position = max(r.position, l.dropped); r.position < r.end; r.position++ {
		if next := l.lines[r.position-l.dropped]; !next.at.Before(r.Since) {
			if r.Timestamps {
				r.unread.WriteString(next.at.UTC().Format("2006-01-02T15:04:05.000000000Z "))
			}
			r.unread.WriteString(next.text)
		}
	}
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return l.grown
}

// attachment holds what an attached client has yet to be sent, so that a slow one holds up no container.
type attachment struct {
	chunks []chunk
	size   int
	ready  chan struct{}
}

type chunk struct {
	stream int
	data   []byte
}

func (a *attachment) offer(stream int, data []byte) {
	if a.size < 2*mostLog {
		a.chunks, a.size = append(a.chunks, chunk{stream, slices.Clone(data)}), a.size+len(data)+lineCost
	}
	nudge(a.ready)
}

func nudge(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default:
	}
}

// attach starts with the unfinished lines, such as a prompt.
func (l *log) attach() (a *attachment, detach func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a = &attachment{ready: make(chan struct{}, 1)}
	for stream, open := range l.open {
		if open.text != "" {
			a.offer(stream, []byte(open.text))
		}
	}
	l.attachments = append(l.attachments, a)
	return a, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.attachments = slices.DeleteFunc(l.attachments, func(other *attachment) bool { return other == a })
	}
}

func (l *log) take(a *attachment) (chunks []chunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	chunks, a.chunks, a.size = a.chunks, nil, 0
	return chunks
}
