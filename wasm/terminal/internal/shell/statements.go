package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

func (p *process) runScript(s *script) {
	outer, line := p.script, p.line
	p.script = s
	p.list(s.stmts)
	if s.err != nil && p.goesOn() {
		name := s.name
		if name == "" {
			name = p.name
		}
		fmt.Fprintf(p.output(2), "%s: %v\n", name, s.err)
		p.status = 2
	}
	p.script, p.line = outer, line
}

func (p *process) list(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		if p.statement(stmt); p.flow != onward {
			return
		}
	}
}

// condition runs statements whose failure is an answer and not an error.
func (p *process) condition(stmts ...*syntax.Stmt) bool {
	p.conditions++
	p.list(stmts)
	p.conditions--
	return p.status == 0
}

func (p *process) statement(stmt *syntax.Stmt) {
	if p.shell.options.Yield(); !p.goesOn() {
		return
	}
	if p.line = int(stmt.Pos().Line()); p.script == p.run.script {
		p.runLine = p.line
	}
	if p.depth >= maxDepth {
		p.flow, p.status = exiting, p.fail(2, "%v", errTooDeep)
		return
	}
	p.depth++
	switch {
	case stmt.Background:
		p.startJob(stmt)
	case stmt.Negated:
		plain := *stmt
		plain.Negated = false
		if succeeded := p.condition(&plain); p.flow == onward {
			p.status = statusOf(!succeeded)
		}
	default:
		if p.redirected(stmt) && p.goesOn() && p.status != 0 && p.conditions == 0 {
			p.failed()
		}
	}
	p.depth--
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}

func (p *process) failed() {
	if len(p.calls) == 0 || p.trapsInFunctions {
		p.trap("ERR")
	}
	if p.isOn("errexit") {
		p.flow = exiting
	}
}

// redirected runs a statement's command, and says whether its status is its own and not that of a statement in it.
func (p *process) redirected(stmt *syntax.Stmt) (isOwn bool) {
	open := len(p.afterwards)
	defer func() {
		for len(p.afterwards) > open {
			last := p.afterwards[len(p.afterwards)-1]
			p.afterwards = p.afterwards[:len(p.afterwards)-1]
			last()
		}
	}()
	targets, ok := p.expandTargets(stmt.Redirs)
	call, isSimple := stmt.Cmd.(*syntax.CallExpr)
	switch {
	case ok && isSimple:
		return p.simple(call, targets)
	case ok && p.redirect(targets, false):
		return p.command(stmt.Cmd)
	}
	p.status = 1
	return true
}

func (p *process) command(cmd syntax.Command) (isOwn bool) {
	switch cmd := cmd.(type) {
	case nil:
		p.status = 0
	case *syntax.Block:
		p.list(cmd.Stmts)
	case *syntax.Subshell:
		sub := p.fork(p.ctx)
		sub.list(cmd.Stmts)
		sub.finish(true)
		return p.ended(sub.status)
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			p.pipeline(cmd)
			return true
		}
		if p.condition(cmd.X) == (cmd.Op == syntax.AndStmt) {
			p.statement(cmd.Y)
		}
	case *syntax.IfClause:
		p.branch(cmd)
	case *syntax.WhileClause:
		p.loop(cmd.Do, func() bool { return p.condition(cmd.Cond...) != cmd.Until })
	case *syntax.ForClause:
		p.forLoop(cmd)
	case *syntax.CaseClause:
		p.choose(cmd)
	case *syntax.FuncDecl:
		p.functions[cmd.Name.Value] = function{declaration: cmd, script: p.script}
		p.status = 0
	case *syntax.TimeClause:
		p.time(cmd)
	case *syntax.TestClause:
		p.publish()
		return p.ended(p.test(cmd.X))
	case *syntax.DeclClause:
		p.publish()
		return p.ended(p.declare(cmd))
	case *syntax.ArithmCmd, *syntax.LetClause:
		p.publish()
		return p.ended(p.evaluate(cmd))
	default:
		return p.ended(p.notFound("coproc"))
	}
	return false
}

// ended takes the status of a command that is a pipeline by itself.
func (p *process) ended(status int) (isOwn bool) {
	p.status, p.pipeStatus = status, []int{status}
	return true
}

func (p *process) branch(clause *syntax.IfClause) {
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 || p.condition(clause.Cond...) {
			p.list(clause.Then)
			return
		}
		if !p.goesOn() {
			return
		}
	}
	p.status = 0
}

func (p *process) loop(body []*syntax.Stmt, next func() bool) {
	p.loops++
	defer func() { p.loops-- }()
	for last := 0; p.goesOn(); last = p.status {
		if !next() && p.flow == onward {
			p.status = last
			return
		}
		p.shell.options.Yield()
		if p.list(body); p.flow == breaking || p.flow == continuing {
			if p.levels--; p.levels > 0 {
				return
			}
			ends := p.flow == breaking
			if p.flow = onward; ends {
				return
			}
		}
	}
}

func (p *process) forLoop(clause *syntax.ForClause) {
	switch head := clause.Loop.(type) {
	case *syntax.CStyleLoop:
		step, h := head.Init, handover{}
		holds := func(expr syntax.ArithmExpr) bool { return expr == nil || p.hand(&syntax.ArithmCmd{X: expr}, &h) == 0 }
		p.loop(clause.Do, func() bool {
			p.publish()
			holds(step)
			step = head.Post
			return holds(head.Cond) && !h.complained
		})
		if h.complained {
			p.status = 1
		}
	case *syntax.WordIter:
		items, ok := p.runner.Params, true
		if head.InPos.IsValid() {
			items, ok = p.fields(head.Items...)
		}
		switch {
		case clause.Select:
			p.status = p.notFound("select")
		case !ok:
			p.status = 1
		default:
			i := -1
			p.loop(clause.Do, func() bool {
				i++
				return i < len(items) && p.set(head.Name.Value, items[i])
			})
		}
	}
}

func (p *process) choose(clause *syntax.CaseClause) {
	text, ok := p.text(clause.Word)
	matches := func(pattern *syntax.Word) bool {
		return p.test(&syntax.BinaryTest{Op: syntax.TsMatch, X: wordOf(text), Y: pattern}) == 0
	}
	status, fallsThrough := statusOf(ok), false
	for _, item := range clause.Items {
		if !ok || !fallsThrough && !slices.ContainsFunc(item.Patterns, matches) {
			continue
		}
		if p.list(item.Stmts); len(item.Stmts) > 0 {
			status = p.status
		}
		if fallsThrough = item.Op == syntax.Fallthrough; item.Op == syntax.Break || !p.goesOn() {
			break
		}
	}
	p.status = status
}

func (p *process) pipeline(last *syntax.BinaryCmd) {
	var children []*child
	var input *descriptor
	var start func(stmt *syntax.Stmt, op syntax.BinCmdOperator)
	start = func(stmt *syntax.Stmt, op syntax.BinCmdOperator) {
		if inner, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (inner.Op == syntax.Pipe || inner.Op == syntax.PipeAll) {
			start(inner.X, inner.Op)
			start(inner.Y, op)
			return
		}
		sub := p.fork(p.ctx)
		if input != nil {
			sub.descriptors.put(0, input)
		}
		if op != 0 {
			var output *descriptor
			input, output = newPipe()
			sub.descriptors.put(1, output)
		}
		if op == syntax.PipeAll {
			sub.descriptors.put(2, sub.descriptors[1].share())
		}
		children = append(children, sub.spawn(func() { sub.statement(stmt) }))
	}
	start(last.X, last.Op)
	start(last.Y, 0)
	p.pipeStatus = nil
	anyCounts := p.isOn("pipefail")
	for i, c := range children {
		status := c.wait()
		if p.pipeStatus = append(p.pipeStatus, status); i == 0 || status != 0 || !anyCounts {
			p.status = status
		}
	}
}

func (p *process) time(clause *syntax.TimeClause) {
	start := p.shell.options.Now()
	if clause.Stmt != nil {
		p.statement(clause.Stmt)
	}
	// Nothing here counts the processor's time, so the lines for user and sys are left out.
	if took := p.shell.options.Now().Sub(start).Seconds(); clause.PosixFormat {
		fmt.Fprintf(p.output(2), "real %.2f\n", took)
	} else {
		minutes := int(took / 60)
		fmt.Fprintf(p.output(2), "\nreal\t%dm%.3fs\n", minutes, took-float64(60*minutes))
	}
}

// trap runs the script that is set for EXIT or ERR.
func (p *process) trap(name string) {
	source, status := p.traps[name], p.status
	if source == "" {
		return
	}
	delete(p.traps, name)
	if p.runScript(parse(source, "")); p.flow != exiting {
		p.status = status
	}
	if _, isSetAgain := p.traps[name]; !isSetAgain {
		p.traps[name] = source
	}
}
