package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// shell is the state of one shell or subshell. Each has a task of its own.
type shell struct {
	*task
	settings
	flow
	dir        string
	fds        descriptors
	variables  map[string]expand.Variable
	functions  map[string]*syntax.Stmt
	parameters []string
	// held is the size of the variables and functions.
	held int
	// room is how much more the word that is being expanded may read.
	room int
	// code is $?, and ownPID is $$.
	code, ownPID int
	jobs         []*task
	// last may take over the task, as real shells let the last command of -c do.
	last syntax.Command
	// keepsRedirections is set by exec for the statement that it is in.
	keepsRedirections bool
}

// flow is where in its loops and functions a shell is.
type flow struct {
	loops, breaks, continues int
	isReturning              bool
	// conditions counts the tests around the command, in which set -e does not act.
	conditions int
	// hidden holds what the running function's local variables hide, and is nil outside any.
	hidden map[string]expand.Variable
}

func newShell(t *task, c *command, call invocation) *shell {
	sh := &shell{
		task: t, settings: call.settings, dir: c.dir, fds: c.fds, parameters: call.parameters, ownPID: t.pid,
		variables: map[string]expand.Variable{}, functions: map[string]*syntax.Stmt{},
	}
	for _, pair := range append(slices.Clip(c.env), "PWD="+c.dir) {
		name, value, _ := strings.Cut(pair, "=")
		sh.store(name, expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value})
	}
	return sh
}

func (sh *shell) subshell(body func(*shell)) *task {
	sh.spend(1 + len(sh.variables)/16)
	child := *sh
	child.variables, child.functions, child.hidden = maps.Clone(sh.variables), maps.Clone(sh.functions), maps.Clone(sh.hidden)
	child.jobs, child.last, child.loops = nil, nil, 0
	return sh.fork(func(t *task) int {
		child.task = t
		return child.untilExit(func() { body(&child) })
	})
}

func (sh *shell) command(args ...string) *command {
	return &command{task: sh.task, args: args, dir: sh.dir, fds: sh.fds}
}

// die ends a script, and returns an interactive shell to its prompt.
func (sh *shell) die(code int, format string, args ...any) {
	sh.command("sh").complain(format, args...)
	if sh.code = code; sh.isInteractive {
		panic(interrupted{})
	}
	panic(exited(code))
}

func (sh *shell) lack(what string) {
	if sh.run.spec.StopAtLack {
		sh.abort(what)
	}
	sh.die(codeNotFound, "%v", &Lack{what})
}

func (sh *shell) isLeaving() bool { return sh.breaks > 0 || sh.continues > 0 || sh.isReturning }

func (sh *shell) statements(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		if sh.isLeaving() {
			return
		}
		if !stmt.Background {
			sh.statement(stmt)
			continue
		}
		job := sh.subshell(func(child *shell) {
			child.fds[0] = null{}
			child.statement(stmt)
		})
		job.isBackground, sh.code = true, 0
		sh.jobs = append(sh.jobs[max(0, len(sh.jobs)-1000):], job)
	}
}

func (sh *shell) statement(stmt *syntax.Stmt) {
	defer sh.descend()()
	sh.spend(1)
	isRedirected := true
	if stmt.Negated {
		sh.code = codeOf(!sh.holds(func() { sh.redirected(stmt) }))
	} else {
		isRedirected = sh.redirected(stmt)
	}
	for len(sh.pending) > 0 {
		action := sh.traps[sh.pending[0]]
		sh.pending = sh.pending[1:]
		sh.runTrap(action)
	}
	if sh.e && sh.code != 0 && sh.conditions == 0 && !stmt.Negated && !sh.isLeaving() && (failsByItself(stmt.Cmd) || !isRedirected) {
		panic(exited(sh.code))
	}
}

// failsByItself is false for a command whose code is that of one inside it, on which set -e has had its say.
func failsByItself(cmd syntax.Command) bool {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
		return false
	}
	return true
}

func codeOf(holds bool) int {
	if holds {
		return 0
	}
	return 1
}

func (sh *shell) runTrap(action string) {
	code, outer := sh.code, sh.flow
	sh.flow = flow{}
	sh.statements(sh.parse(action))
	sh.code, sh.flow = code, outer
}

func (sh *shell) holds(condition func()) bool {
	sh.conditions++
	condition()
	sh.conditions--
	return sh.code == 0
}

func (sh *shell) carryOut(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case nil:
		sh.code = 0
	case *syntax.CallExpr:
		sh.callExpression(cmd)
	case *syntax.Block:
		sh.statements(cmd.Stmts)
	case *syntax.Subshell:
		sh.code = sh.join(sh.subshell(func(child *shell) { child.statements(cmd.Stmts) }))
	case *syntax.BinaryCmd:
		if failsByItself(cmd) {
			sh.pipeline(cmd)
		} else if sh.holds(func() { sh.statement(cmd.X) }) == (cmd.Op == syntax.AndStmt) && !sh.isLeaving() {
			sh.statement(cmd.Y)
		}
	case *syntax.IfClause:
		sh.choose(cmd)
	case *syntax.WhileClause:
		sh.repeat(cmd.Do, func() bool { return sh.holds(func() { sh.statements(cmd.Cond) }) != cmd.Until })
	case *syntax.ForClause:
		sh.repeat(cmd.Do, sh.iterator(cmd.Loop))
	case *syntax.CaseClause:
		sh.match(cmd)
	case *syntax.FuncDecl:
		if sh.functions[cmd.Name.Value] == nil {
			sh.hold(int(cmd.End().Offset() - cmd.Pos().Offset()))
		}
		sh.functions[cmd.Name.Value], sh.code = cmd.Body, 0
	case *syntax.DeclClause:
		sh.declare(cmd)
	case *syntax.TestClause:
		sh.code = sh.command("[[").call(func(c *command) int { return codeOf(sh.evaluate(c, cmd.X)) })
	case *syntax.ArithmCmd:
		sh.code = codeOf(sh.arithmetic(cmd.X) != 0)
	case *syntax.LetClause:
		for _, expression := range cmd.Exprs {
			sh.code = codeOf(sh.arithmetic(expression) != 0)
		}
	}
}

func (sh *shell) pipeline(cmd *syntax.BinaryCmd) {
	between := &pipe{}
	left := sh.subshell(func(child *shell) {
		if child.fds[1] = between; cmd.Op == syntax.PipeAll {
			child.fds[2] = between
		}
		child.statement(cmd.X)
	})
	right := sh.subshell(func(child *shell) {
		child.fds[0] = between
		child.statement(cmd.Y)
	})
	for !left.isDone || !right.isDone {
		sh.until(func() bool { return between.isEnded != left.isDone || between.isBroken != right.isDone })
		between.isEnded, between.isBroken = left.isDone, right.isDone
	}
	if sh.code = right.code; sh.p && sh.code == 0 {
		sh.code = left.code
	}
}

func (sh *shell) choose(clause *syntax.IfClause) {
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 || sh.holds(func() { sh.statements(clause.Cond) }) || sh.isLeaving() {
			sh.statements(clause.Then)
			return
		}
	}
	sh.code = 0
}

func (sh *shell) repeat(body []*syntax.Stmt, next func() bool) {
	code := 0
	for sh.loops++; !sh.isLeaving() && next(); {
		sh.spend(0)
		sh.statements(body)
		if code = sh.code; sh.continues == 1 {
			sh.continues = 0
		}
	}
	sh.loops, sh.breaks, sh.continues = sh.loops-1, max(sh.breaks-1, 0), max(sh.continues-1, 0)
	if !sh.isReturning {
		sh.code = code
	}
}

func (sh *shell) iterator(loop syntax.Loop) func() bool {
	if counted, is := loop.(*syntax.CStyleLoop); is {
		step := counted.Init
		return func() bool {
			sh.spend(1)
			sh.arithmetic(step)
			step = counted.Post
			return counted.Cond == nil || sh.arithmetic(counted.Cond) != 0
		}
	}
	listed, items := loop.(*syntax.WordIter), sh.parameters[1:]
	if listed.InPos.IsValid() {
		items = sh.fields(listed.Items...)
	}
	return func() bool {
		if len(items) == 0 {
			return false
		}
		sh.setText(listed.Name.Value, items[0])
		items = items[1:]
		return true
	}
}

func (sh *shell) match(clause *syntax.CaseClause) {
	subject := sh.literal(clause.Word)
	sh.code = 0
	for _, item := range clause.Items {
		if slices.ContainsFunc(item.Patterns, func(word *syntax.Word) bool { return sh.matches(subject, word) }) {
			sh.statements(item.Stmts)
			return
		}
	}
}
