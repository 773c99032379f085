package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func (sh *shell) callExpression(call *syntax.CallExpr) {
	args := sh.fields(call.Args...)
	if len(args) == 0 {
		// The code is that of the last $(...), if there is one.
		before := sh.run.nextPID
		for _, assign := range call.Assigns {
			sh.assign(assign)
			sh.trace(assign.Name.Value + "=" + sh.variables[assign.Name.Value].String())
		}
		if before == sh.run.nextPID {
			sh.code = 0
		}
		return
	}
	for _, assign := range call.Assigns {
		name := assign.Name.Value
		defer sh.store(name, sh.variables[name])
		sh.assign(assign)
		sh.export(name)
	}
	sh.trace(args...)
	if body := sh.functions[args[0]]; body != nil {
		sh.callFunction(body, args[1:])
		return
	}
	sh.callProgram(args, syntax.Command(call) == sh.last && !sh.hasTraps())
}

func (sh *shell) hasTraps() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(sh.traps)), func(action string) bool { return action != "" })
}

func (sh *shell) callProgram(args []string, replaces bool) {
	c := sh.command(args...)
	if run := builtin(args[0]); run != nil {
		sh.code = c.call(func(c *command) int { return run(sh, c) })
		return
	}
	// The tools that loops call most read no variable, and listing them all would be most of a loop's work.
	if !slices.Contains([]string{"echo", "[", "test", "true", "sleep"}, args[0]) {
		c.env = sh.environment()
	}
	c.replaces = replaces
	sh.code = c.execute()
}

func (sh *shell) callFunction(body *syntax.Stmt, args []string) {
	parameters, hidden, loops := sh.parameters, sh.hidden, sh.loops
	sh.parameters, sh.hidden, sh.loops = append(parameters[:1:1], args...), map[string]expand.Variable{}, 0
	own := sh.hidden
	defer func() {
		for name, outer := range own {
			sh.store(name, outer)
		}
		sh.parameters, sh.hidden, sh.loops, sh.isReturning = parameters, hidden, loops, false
	}()
	sh.statement(body)
}

func (sh *shell) trace(words ...string) {
	if sh.x {
		_ = sh.command("sh").send(sh.fds[2], "+ "+strings.Join(words, " ")+"\n") // A shell whose errors are closed traces nothing.
	}
}
