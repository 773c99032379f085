// Package tty is a job's terminal, as programs see it: it echoes keys, and gives them a line at a time unless it is raw.
package tty

import (
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Terminal implements command.Terminal and command.ContextReader.
type Terminal struct {
	echo      func([]byte)
	interrupt func()

	mutex         sync.Mutex
	columns, rows int
	resized       chan struct{}
	isRaw         bool
	isClosed      bool
	// typing is the line that is being typed. ready has what can be read, where an empty part is Ctrl-D.
	typing []byte
	ready  [][]byte
	// news is closed and made anew when there is more to read.
	news chan struct{}
}

// New gives a terminal that shows keys with echo, and calls interrupt for Ctrl-C.
func New(columns, rows int, echo func([]byte), interrupt func()) *Terminal {
	return &Terminal{echo: echo, interrupt: interrupt, columns: columns, rows: rows, resized: make(chan struct{}), news: make(chan struct{})}
}

// Size also gives a channel that is closed at the next Resize.
func (t *Terminal) Size() (columns, rows int, changed <-chan struct{}) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.columns, t.rows, t.resized
}

// Resize sets the size.
func (t *Terminal) Resize(columns, rows int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	close(t.resized)
	t.columns, t.rows, t.resized = columns, rows, make(chan struct{})
}

// SetRaw makes each key readable as it comes, with no echo.
func (t *Terminal) SetRaw(raw bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isRaw = raw; raw && len(t.typing) > 0 {
		t.finishLine()
	}
}

const ctrlC, ctrlD, ctrlH, ctrlU, escape, backspace = 3, 4, 8, 21, 27, 127

// Type takes a person's keys.
func (t *Terminal) Type(keys []byte) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isRaw {
		t.typing = bytes.Clone(keys)
		t.finishLine()
		return
	}
	var shown []byte
	for _, key := range bytes.ReplaceAll(keys, []byte("\r\n"), []byte("\n")) {
		switch key {
		case ctrlC:
			t.typing, t.ready, shown = nil, nil, append(shown, "^C\n"...)
			t.interrupt()
		case ctrlD:
			t.finishLine()
		case '\r', '\n':
			t.typing, shown = append(t.typing, '\n'), append(shown, '\n')
			t.finishLine()
		case backspace, ctrlH:
			shown = t.erase(shown)
		case ctrlU:
			for len(t.typing) > 0 {
				shown = t.erase(shown)
			}
		case escape:
			t.typing, shown = append(t.typing, key), append(shown, "^["...)
		default:
			t.typing, shown = append(t.typing, key), append(shown, key)
		}
	}
	if len(shown) > 0 {
		t.echo(shown)
	}
}

func (t *Terminal) erase(shown []byte) []byte {
	last, size := utf8.DecodeLastRune(t.typing)
	if size == 0 {
		return shown
	}
	t.typing = t.typing[:len(t.typing)-size]
	width := runewidth.RuneWidth(last)
	if last == escape {
		width = len("^[")
	}
	return append(shown, bytes.Repeat([]byte("\b \b"), width)...)
}

func (t *Terminal) finishLine() {
	t.typing, t.ready = nil, append(t.ready, t.typing)
	close(t.news)
	t.news = make(chan struct{})
}

// Close ends the input, and gives what was typed and not read, which is for the next prompt.
func (t *Terminal) Close() (unread []byte) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.finishLine()
	unread, t.ready, t.isClosed = bytes.Join(t.ready, nil), nil, true
	return unread
}

// ReadContext gives at most one line.
func (t *Terminal) ReadContext(ctx context.Context, into []byte) (int, error) {
	for ctx.Err() == nil {
		n, later, err := t.take(into)
		if later == nil {
			return n, err
		}
		select {
		case <-later:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

func (t *Terminal) take(into []byte) (n int, later <-chan struct{}, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case t.isClosed:
		return 0, nil, io.EOF
	case len(t.ready) == 0:
		return 0, t.news, nil
	case len(t.ready[0]) == 0:
		err = io.EOF
	}
	n = copy(into, t.ready[0])
	if t.ready[0] = t.ready[0][n:]; len(t.ready[0]) == 0 {
		t.ready = t.ready[1:]
	}
	return n, nil, err
}

func (t *Terminal) Read(into []byte) (int, error) { return t.ReadContext(context.Background(), into) }
