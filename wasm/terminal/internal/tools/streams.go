package tools

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// maxHeld bounds what a tool holds in memory: a line, or all the input of one such as sort.
const maxHeld = files.MaxBytes

var errTooLong = fmt.Errorf("the input is longer than %d MiB", maxHeld>>20)

// input is an open file or stream.
type input struct {
	*bufio.Reader
	call *call
	name string
	// file is nil for the standard input.
	file *files.File
}

type flushingReader struct {
	call   *call
	stream io.Reader
}

func (r flushingReader) Read(into []byte) (int, error) {
	r.call.flush()
	count, err := r.stream.Read(into)
	r.call.pause()
	return count, err
}

func isStdin(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }

func (c *call) open(name string) (*input, error) {
	in, stream := &input{call: c, name: name}, command.Reader(c.ctx, c.Stdin)
	if !isStdin(name) {
		var err error
		if in.file, err = c.Files.Open(c.path(name), os.O_RDONLY, 0); err != nil {
			return nil, err
		}
		stream = in.file
	}
	in.Reader = bufio.NewReaderSize(flushingReader{c, stream}, 16<<10)
	return in, nil
}

func (in *input) close() {
	if in.file != nil {
		in.file.Close()
	}
}

// inputs opens each file in turn, or the standard input if there is none. It reports a failure in the given words.
func (c *call) inputs(names []string, failure string) iter.Seq[*input] {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return func(yield func(*input) bool) {
		var in *input
		defer func() {
			if in != nil {
				in.close()
			}
		}()
		for _, name := range names {
			var err error
			if in, err = c.open(name); c.check(err, failure, name) {
				if !yield(in) {
					return
				}
				in.close()
			}
		}
	}
}

// goesOn reports an error in reading, unless it is the end.
func (in *input) goesOn(err error) bool {
	return !errors.Is(err, io.EOF) && in.call.check(err, "%s", in.name)
}

// line gives the next line with its newline, if it has one. It is empty at the end.
func (in *input) line() string {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxHeld {
			in.call.fatal("%v", errTooLong)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			in.goesOn(err)
			return string(line)
		}
	}
}

// lines gives each line with its newline, if it has one.
func (in *input) lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := in.line(); line != "" && yield(line) && strings.HasSuffix(line, "\n"); {
			line = in.line()
		}
	}
}

// chunks gives the bytes as they come.
func (in *input) chunks() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		buffer := make([]byte, 16<<10)
		for {
			count, err := in.Read(buffer)
			if count > 0 && !yield(buffer[:count]) || !in.goesOn(err) {
				return
			}
		}
	}
}

func (in *input) all() string {
	var text strings.Builder
	for chunk := range in.chunks() {
		if text.Write(chunk); text.Len() > maxHeld {
			in.call.fatal("%v", errTooLong)
		}
	}
	return text.String()
}

// read gives all of a file, or ends the tool.
func (c *call) read(name string) string {
	for in := range c.inputs([]string{name}, "%s") {
		return in.all()
	}
	c.exit(c.status)
	return ""
}

// textLines gives the lines of all the files, without their newlines.
func (c *call) textLines(names []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for in := range c.inputs(names, "%s") {
			for line := range in.lines() {
				if !yield(chomp(line)) {
					return
				}
			}
		}
	}
}

func chomp(line string) string { return strings.TrimSuffix(line, "\n") }

// splitLines gives lines without their newlines.
func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(chomp(text), "\n")
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// create opens a file to write, with os.O_TRUNC or os.O_APPEND.
func (c *call) create(name string, flag int) (io.WriteCloser, error) {
	switch c.flush(); name {
	case "/dev/stdout", "/dev/fd/1":
		return unclosed{c.Stdout}, nil
	case "/dev/stderr", "/dev/fd/2":
		return unclosed{c.Stderr}, nil
	}
	return c.Files.Open(c.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o644)
}

// write replaces a file's content, or adds to it.
func (c *call) write(name, text string, flag int) error {
	file, err := c.create(name, flag)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.WriteString(file, text)
	return err
}
