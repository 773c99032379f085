package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

const codeUsage, codeNotRunnable, codeNotFound = 2, 126, 127

// command is one call of a tool or a builtin.
type command struct {
	*task
	args, env []string
	dir       string
	fds       descriptors
	// replaces is set if the task has nothing else to do, so that a shell can run in it and take its signals.
	replaces bool
	// status is what the tool exits with unless it returns another code.
	status int
}

// tools is a function because some of them start others.
func tools() map[string]func(*command) int { return loadTools() }

var loadTools func() map[string]func(*command) int

func init() {
	loadTools = sync.OnceValue(func() map[string]func(*command) int {
		return map[string]func(*command) int{
			"sh": runShell, "ash": runShell, "bash": runShell, "dash": runShell,
			"true": func(*command) int { return 0 }, "false": func(*command) int { return 1 },
			"test": test, "[": test, "expr": expr, "sleep": sleep, "date": date, "env": env, "printenv": printenv,
			"hostname": hostname, "id": id, "whoami": whoami, "pwd": pwd, "kill": kill,
			"echo": echo, "printf": printf, "yes": yes, "seq": seq, "basename": basename, "dirname": dirname,
			"cat": cat, "tee": tee, "head": head, "tail": tail, "wc": wc, "grep": grep, "cut": cut, "tr": tr, "sort": sortLines, "base64": base64Tool,
			"ls": ls, "touch": touch, "mkdir": mkdir, "rm": rm, "cp": cp, "mv": cp, "chmod": chmod,
		}
	})
}

// toolAt returns the name of the tool that a command's first word means, or is empty.
func toolAt(name string) string {
	if dir, base := path.Split(name); tools()[base] != nil && slices.Contains([]string{"", "/bin/", "/usr/bin/", "/usr/local/bin/"}, dir) {
		return base
	}
	return ""
}

func isShell(tool string) bool { return slices.Contains([]string{"sh", "ash", "bash", "dash"}, tool) }

// execute runs a tool or a script's file.
func (c *command) execute() int {
	defer c.descend()()
	if name := toolAt(c.args[0]); name != "" {
		return c.call(tools()[name])
	}
	return c.call(runFile)
}

func (c *command) call(tool func(*command) int) (code int) {
	if failure, hasFailed := catching[failed](func() { code = tool(c) }); hasFailed {
		return int(failure)
	}
	return max(code, c.status)
}

func runFile(c *command) int {
	name := c.args[0]
	i, isThere := c.exists(name)
	if !isThere || !strings.Contains(name, "/") {
		c.lack(LackOfProgram(name).What)
	}
	if i.IsDir() || !c.run.spec.User.may(mayRun, i) {
		c.fail(codeNotRunnable, "%v", errDenied)
	}
	interpreter := interpreterOf(c.readAll(c.mustOpen(name)))
	if !isShell(toolAt(interpreter[0])) {
		c.lack(LackOfProgram(interpreter[0]).What)
	}
	c.args = append(interpreter, c.args...)
	return runShell(c)
}

// interpreterOf returns the words of a script's #! line.
func interpreterOf(script string) []string {
	line, _, _ := strings.Cut(script, "\n")
	words := strings.Fields(strings.TrimPrefix(line, "#!"))
	switch {
	case !strings.HasPrefix(line, "#!") || len(words) == 0:
		return []string{"sh"}
	case len(words) > 1 && path.Base(words[0]) == "env":
		return words[1:]
	}
	return words
}

func (c *command) name() string { return path.Base(c.args[0]) }

func (c *command) getenv(name string) (string, bool) {
	for _, pair := range slices.Backward(c.env) {
		if value, has := strings.CutPrefix(pair, name+"="); has {
			return value, true
		}
	}
	return "", false
}

func (c *command) send(to stream, text string) error {
	c.spend(len(text) / bytesPerCommand)
	if to == nil {
		return errBadFile
	}
	return to.write(c.task, []byte(text))
}

func (c *command) print(text string) {
	if err := c.send(c.fds[1], text); err != nil {
		c.fail(1, "write error: %v", err)
	}
}

func (c *command) printf(format string, args ...any) { c.print(fmt.Sprintf(format, args...)) }

// complain reports a fault after which the tool goes on, and exits with 1.
func (c *command) complain(format string, args ...any) {
	_ = c.send(c.fds[2], c.name()+": "+fmt.Sprintf(format, args...)+"\n") // There is nowhere else to say it.
	c.status = max(c.status, 1)
}

func (c *command) fail(code int, format string, args ...any) {
	c.complain(format, args...)
	panic(failed(code))
}

// lack ends the command, or the whole process, for want of something that a real container may have.
func (c *command) lack(what string) {
	if c.run.spec.StopAtLack {
		c.abort(what)
	}
	c.fail(codeNotFound, "%v", &Lack{what})
}
