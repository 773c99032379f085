package shell

import (
	"io"
	"os"
	"strconv"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// beside starts statements in a subshell that has one stream of its own.
func (p *process) beside(stmts []*syntax.Stmt, number int, d *descriptor) *child {
	sub := p.fork(p.ctx)
	sub.descriptors.put(number, d)
	sub.substitutions++
	_ = interp.Params("+e")(sub.runner) // It is a known option.
	return sub.spawn(func() { sub.list(stmts) })
}

// substitute writes what takes the place of $(...), <(...) or >(...).
func (p *process) substitute(opening string, stmts []*syntax.Stmt, into io.Writer) int {
	if opening != "$(" {
		return p.substituteFile(opening, stmts, into)
	}
	readEnd, writeEnd := newPipe()
	c := p.beside(stmts, 1, writeEnd)
	count, _ := io.CopyN(into, command.Reader(p.ctx, readEnd.reader), maxText+1) // It ends at the pipe's end, or on a signal.
	readEnd.close()
	status := c.wait()
	if count > maxText {
		p.current.complained = true
		return p.fail(1, "the output of $(...) is longer than %d MiB", maxText>>20)
	}
	return status
}

// substituteFile stands in for a named pipe with a file: <(...) runs to its end before the command, and >(...) after it.
func (p *process) substituteFile(opening string, stmts []*syntax.Stmt, into io.Writer) int {
	tree, name, err := p.shell.options.Files, "", os.ErrExist
	var file io.ReadWriteCloser
	for number := 63; os.IsExist(err); number++ {
		name = "/dev/fd/" + strconv.Itoa(number)
		file, err = tree.Open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		p.current.complained = true
		return p.fail(1, "%s: %s", name, reason(err))
	}
	d := &descriptor{reader: file, writer: file}
	if opening == "<(" {
		p.beside(stmts, 1, d).wait()
	}
	p.afterwards = append(p.afterwards, func() {
		if opening == ">(" {
			p.beside(stmts, 0, d).wait()
		}
		file.Close()
		_ = tree.Remove(name) // The command may have done so.
	})
	_, _ = io.WriteString(into, name) // It is a buffer.
	return 0
}

// pipeTo starts the process of `< <(...)` or `> >(...)`, and gives this side's end of the pipe.
func (p *process) pipeTo(inner *syntax.ProcSubst, forGood bool) *descriptor {
	readEnd, writeEnd := newPipe()
	if inner.Op == syntax.CmdIn {
		p.feeders = append(p.feeders, p.beside(inner.Stmts, 1, writeEnd))
		return readEnd
	}
	if drain := p.beside(inner.Stmts, 0, readEnd); forGood {
		p.drains = append(p.drains, drain)
	} else {
		p.afterwards = append(p.afterwards, func() { drain.wait() })
	}
	return writeEnd
}
