package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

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
