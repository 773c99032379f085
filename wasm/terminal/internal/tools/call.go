package tools

import (
	"bufio"
	"context"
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

// call is one run of a tool.
type call struct {
	*command.Call
	World
	ctx      context.Context
	name     string
	tool     tool
	given    []flag
	operands []string
	// output is sent on before the tool waits, when there is much of it, and at the end.
	output []byte
	status int
}

// exit is the panic by which a tool ends at once, as a process does.
type exit struct{}

func (c *call) perform() (status int) {
	defer func() {
		if fault := recover(); fault != nil && fault != (exit{}) {
			panic(fault)
		}
		status = c.status
	}()
	c.readFlags()
	c.tool.run(c)
	c.flush()
	return c.status
}

func (c *call) exit(status int) {
	c.flush()
	c.status = status
	panic(exit{})
}

// pause lets others run, and ends the tool if it has been stopped.
func (c *call) pause() {
	if c.Yield(); c.ctx.Err() != nil {
		c.output = nil
		c.exit(130)
	}
}

func (c *call) flush() {
	if len(c.output) == 0 {
		return
	}
	_, err := c.Stdout.Write(c.output)
	c.output = c.output[:0]
	if c.pause(); err != nil {
		c.fatal("write error: %s", files.Reason(err))
	}
}

func (c *call) print(texts ...string) {
	for _, text := range texts {
		c.output = append(c.output, text...)
	}
	if len(c.output) >= 16<<10 {
		c.flush()
	}
}

func (c *call) printf(format string, args ...any) { c.print(fmt.Sprintf(format, args...)) }

// warn writes a line to the standard error.
func (c *call) warn(format string, args ...any) {
	c.flush()
	c.pause()
	fmt.Fprintf(c.Stderr, format+"\n", args...)
}

// fail reports an error after which the tool goes on.
func (c *call) fail(format string, args ...any) {
	c.warn(c.name+": "+format, args...)
	c.status = max(c.tool.trouble, 1)
}

func (c *call) fatal(format string, args ...any) {
	c.fail(format, args...)
	c.exit(c.status)
}

// check reports an error, if there is one, with what was being done, and says whether all is well.
func (c *call) check(err error, format string, args ...any) bool {
	if err != nil {
		c.fail("%s: %s", fmt.Sprintf(format, args...), files.Reason(err))
	}
	return err == nil
}

// lacks ends the tool for something that the real one has.
func (c *call) lacks(what string) {
	command.Lacks(c.ctx, "flag", c.name+" "+what)
	c.fatal("this shell's %s does not have %s (%[1]s --help lists what it has)", c.name, what)
}

// needs ends the tool unless it has so many operands. A most of -1 sets no bound.
func (c *call) needs(least, most int) {
	if len(c.operands) < least {
		c.fatal("missing operand\nTry '%s --help' for more information.", c.name)
	}
	if most >= 0 && len(c.operands) > most {
		c.fatal("extra operand '%s'\nTry '%s --help' for more information.", c.operands[most], c.name)
	}
}

func (c *call) path(name string) string { return files.Resolve(c.Folder, name) }

func (c *call) variable(name string) (string, bool) {
	for _, pair := range c.Env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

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
