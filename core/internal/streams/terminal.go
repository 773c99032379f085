package streams

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/kubepen/kubepen/core/internal/containers"
)

// The keys that a terminal's line discipline acts on.
const (
	keyInterrupt = 'C' - '@'
	keyEnd       = 'D' - '@'
	keyBackspace = 'H' - '@'
	keyKill      = 'U' - '@'
	keyDelete    = 0x7f
)

// Linux drops what is typed past this length of a line.
const longestLine = 4095

// withTerminal puts a terminal between the client, whose own is in raw mode, and the process.
func (s session) withTerminal(hasTerminal bool) session {
	if !hasTerminal {
		return s
	}
	run := s.run
	s.run = func(ctx context.Context, streams containers.Streams) (int, error) {
		display, interrupts := &screen{to: streams.Stdout}, make(chan struct{}, 1)
		streams.Stdout, streams.Stderr, streams.TTY, streams.Interrupt = display, display, true, interrupts
		if streams.Stdin != nil {
			streams.Stdin = &keyboard{keys: bufio.NewReader(streams.Stdin), echo: display, interrupts: interrupts}
		}
		return run(ctx, streams)
	}
	return s
}

// screen returns the carriage at each new line. The process and the keyboard's echo both write to it.
type screen struct {
	mu sync.Mutex
	to io.Writer
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.to.Write(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// keyboard echoes what is typed, lets it be corrected, and gives it to its reader a line at a time.
type keyboard struct {
	keys       *bufio.Reader
	echo       io.Writer
	interrupts chan<- struct{}
	entered    []byte
}

func (k *keyboard) Read(data []byte) (n int, err error) {
	if len(k.entered) == 0 {
		if k.entered, err = k.readLine(); err != nil {
			return 0, err
		}
	}
	n = copy(data, k.entered)
	k.entered = k.entered[n:]
	return n, nil
}

func (k *keyboard) readLine() (line []byte, err error) {
	var shown []byte
	show := func() {
		if len(shown) > 0 {
			_, _ = k.echo.Write(shown) // If the client has left, the next read fails.
			shown = shown[:0]
		}
	}
	defer show()
	erase := func() {
		if _, size := utf8.DecodeLastRune(line); size > 0 {
			line, shown = line[:len(line)-size], append(shown, "\b \b"...)
		}
	}
	for {
		if k.keys.Buffered() == 0 {
			show()
		}
		key, err := k.keys.ReadByte()
		switch {
		case (err != nil || key == keyEnd) && len(line) > 0:
			return line, nil
		case err != nil || key == keyEnd:
			return nil, io.EOF
		case key == '\r' || key == '\n':
			shown = append(shown, '\n')
			return append(line, '\n'), nil
		case key == keyDelete || key == keyBackspace:
			erase()
		case key == keyKill:
			for len(line) > 0 {
				erase()
			}
		case key == keyInterrupt:
			line, shown = nil, append(shown, "^C"...)
			show()
			select {
			case k.interrupts <- struct{}{}:
			default:
			}
		case len(line) >= longestLine:
		case key < ' ' && key != '\t':
			line, shown = append(line, key), append(shown, '^', key+'@')
		default:
			line, shown = append(line, key), append(shown, key)
		}
	}
}
