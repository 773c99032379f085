package shell

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// builtin returns a command that changes its shell, or nil. Those that do not, such as echo, are tools.
func builtin(name string) func(*shell, *command) int {
	switch name {
	case ":":
		return func(*shell, *command) int { return 0 }
	case "exit":
		return func(sh *shell, c *command) int { panic(exited(c.numberOr(sh.code) & 0xff)) }
	case "return":
		return (*shell).leaveFunction
	case "break", "continue":
		return (*shell).leaveLoop
	case "cd":
		return (*shell).changeDir
	case "set":
		return (*shell).setOptions
	case "unset":
		return (*shell).unset
	case "shift":
		return (*shell).shift
	case "read":
		return (*shell).read
	case "eval":
		return func(sh *shell, c *command) int { return sh.include(strings.Join(c.args[1:], " ")) }
	case ".", "source":
		return (*shell).source
	case "exec":
		return (*shell).exec
	case "trap":
		return (*shell).trap
	case "wait":
		return (*shell).wait
	}
	return nil
}

func (c *command) number(text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		c.fail(codeUsage, "%.40s: bad number", text)
	}
	return n
}

// numberOr returns the first argument, if there is one.
func (c *command) numberOr(otherwise int) int {
	if len(c.args) < 2 {
		return otherwise
	}
	return c.number(c.args[1])
}

func (sh *shell) leaveFunction(c *command) int {
	code := c.numberOr(sh.code)
	sh.isReturning = !sh.isInteractive || sh.hidden != nil
	return code & 0xff
}

func (sh *shell) leaveLoop(c *command) int {
	if levels := min(max(c.numberOr(1), 1), sh.loops); c.name() == "break" {
		sh.breaks = levels
	} else {
		sh.continues = levels
	}
	return 0
}

func (sh *shell) changeDir(c *command) int {
	_, operands := c.parseFlags("")
	name := append(operands, sh.variables["HOME"].Str)[0]
	if name == "-" {
		name = cmp.Or(sh.variables["OLDPWD"].Str, ".")
	}
	i, err := c.stat(name)
	if err == nil && !i.IsDir() {
		err = errNotDir
	}
	if err != nil {
		c.fail(codeUsage, "can't cd to %s: %v", name, err)
	}
	sh.setText("OLDPWD", sh.dir)
	sh.setText("PWD", i.path)
	sh.dir = i.path
	return 0
}

func (sh *shell) setOptions(c *command) int {
	rest, others, lack := sh.apply(c.args[1:])
	switch {
	case lack != nil:
		c.lack(lack.What)
	case len(c.args) == 1 || strings.Trim(others, "-") != "":
		c.lack("a shell with this form of set")
	case len(rest) > 0 || others != "":
		sh.parameters = append(sh.parameters[:1:1], rest...)
	}
	return 0
}

func (sh *shell) unset(c *command) int {
	flags, names := c.parseFlags("fv")
	for _, name := range names {
		if flags.has('f') {
			delete(sh.functions, name)
		} else {
			sh.set(name, expand.Variable{})
		}
	}
	return 0
}

func (sh *shell) shift(c *command) int {
	n := c.numberOr(1)
	if n < 0 || n >= len(sh.parameters) {
		return 1
	}
	c.spend(len(sh.parameters) / bytesPerCommand)
	sh.parameters = append(sh.parameters[:1:1], sh.parameters[1+n:]...)
	return 0
}

func (sh *shell) read(c *command) int {
	flags, names := c.parseFlags("r")
	if len(names) == 0 {
		names = []string{"REPLY"}
	}
	line, isWhole := strings.CutSuffix(c.readLine(c.fds[0]), "\n")
	fields := expanding(sh, nil, func(config *expand.Config) ([]string, error) {
		return expand.ReadFields(config, line, len(names), flags.has('r')), nil
	})
	fields = append(fields, make([]string, len(names))...)
	for i, name := range names {
		sh.setText(name, fields[i])
	}
	return codeOf(isWhole)
}

func (sh *shell) include(script string) int {
	stmts := sh.parse(script)
	if sh.statements(stmts); len(stmts) == 0 {
		return 0
	}
	return sh.code
}

func (sh *shell) source(c *command) int {
	if len(c.args) != 2 {
		c.lack("a shell with this form of " + c.args[0])
	}
	from, err := c.open(c.args[1])
	if err != nil {
		sh.die(codeUsage, "can't open '%s': %v", c.args[1], err)
	}
	defer func() { sh.isReturning = false }()
	return sh.include(c.readAll(from))
}

func (sh *shell) exec(c *command) int {
	if sh.keepsRedirections = true; len(c.args) == 1 {
		return 0
	}
	maps.DeleteFunc(sh.traps, func(_ Signal, action string) bool { return action != "" })
	sh.isInteractive = false
	sh.callProgram(c.args[1:], true)
	delete(sh.traps, onExit)
	panic(exited(sh.code))
}

func (c *command) signalNamed(name string) Signal {
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < 32 {
		return Signal(n)
	}
	signal, isKnown := signalNames[strings.TrimPrefix(strings.ToUpper(name), "SIG")]
	if !isKnown {
		c.lack("a shell with the signal " + name)
	}
	return signal
}

func (sh *shell) trap(c *command) int {
	args := slices.DeleteFunc(slices.Clone(c.args[1:]), func(arg string) bool { return arg == "--" })
	if len(args) < 2 {
		c.lack("a shell with this form of trap")
	}
	for _, name := range args[1:] {
		if signal := c.signalNamed(name); args[0] == "-" {
			delete(sh.traps, signal)
		} else {
			sh.traps[signal] = args[0]
		}
	}
	return 0
}

// wait, unlike any other command, gives way to a trap at once.
func (sh *shell) wait(c *command) (code int) {
	_, pids := c.parseFlags("")
	jobs := sh.jobs
	if len(pids) > 0 {
		jobs = nil
		for _, pid := range pids {
			i := slices.IndexFunc(sh.jobs, func(job *task) bool { return strconv.Itoa(job.pid) == pid })
			if i < 0 {
				return codeNotFound
			}
			jobs = append(jobs, sh.jobs[i])
		}
	}
	for _, job := range jobs {
		if sh.until(func() bool { return job.isDone || len(sh.pending) > 0 }); !job.isDone {
			return sh.pending[0].Code()
		}
		if len(pids) > 0 {
			code = job.code
		}
	}
	return code
}
