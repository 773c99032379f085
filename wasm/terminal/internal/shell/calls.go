package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

type function struct {
	declaration *syntax.FuncDecl
	script      *script
	isExported  bool
}

func (f function) text() string { return f.script.texts[f.declaration] }

// simple runs a simple command. As in Bash, its words are expanded before its files are opened.
func (p *process) simple(call *syntax.CallExpr, targets []target) (isOwn bool) {
	if len(call.Args) > 0 {
		name := call.Args[0].Lit()
		if value, ok := p.aliases[name]; ok && !slices.Contains(p.expanding, name) {
			if !p.redirect(targets, false) {
				return p.ended(1)
			}
			around := p.script.around[call]
			p.expanding = append(p.expanding, name)
			p.runScript(parse(around[0]+value+around[1], ""))
			p.expanding = p.expanding[:len(p.expanding)-1]
			return false
		}
	}
	p.publish()
	h := handover{hasWords: len(call.Args) > 0}
	hasRun := false
	h.call = func(args []string) []string {
		if hasRun = true; h.isTraced {
			p.trace(quoteAll(args) + "\n")
		}
		f, isFunction := p.functions[args[0]]
		switch {
		case !p.redirect(targets, len(args) == 1 && args[0] == "exec"):
			p.status = 1
		case isFunction:
			h.body = func() { p.callFunction(f) }
			return append([]string{hidden + "function"}, args[1:]...)
		default:
			p.status = p.builtinOrProgram(args)
		}
		return nothing
	}
	status := p.hand(call, &h)
	switch {
	case h.complained:
		return p.ended(max(status, 1))
	case hasRun:
		return p.ended(p.status)
	case !p.goesOn() || !p.redirect(targets, false):
		return p.ended(1)
	}
	return p.ended(status)
}

func (p *process) callFunction(f function) {
	script, loops := p.script, p.loops
	p.script, p.loops, p.calls = f.script, 0, append(p.calls, f.declaration.Name.Value)
	if p.statement(f.declaration.Body); p.flow == returning {
		p.flow = onward
	}
	p.script, p.loops, p.calls = script, loops, p.calls[:len(p.calls)-1]
}

func (p *process) builtinOrProgram(args []string) int {
	if builtin := builtins[args[0]]; builtin != nil {
		return builtin(p, args)
	}
	return p.program(args)
}
