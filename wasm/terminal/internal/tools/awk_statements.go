package tools

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type awkFlow int

const (
	awkOnward awkFlow = iota
	awkBreak
	awkContinue
	awkNext
	awkExit
)

type awkStatement func() awkFlow

func runAll(statements []awkStatement) awkFlow {
	for _, statement := range statements {
		if flow := statement(); flow != awkOnward {
			return flow
		}
	}
	return awkOnward
}

func doing(work func()) awkStatement {
	return func() awkFlow { work(); return awkOnward }
}

type awkParser struct {
	*awkRun
	// token is empty at the end. rest follows it.
	token, rest string
	depth       int
	// inPrint says that > starts a redirection.
	inPrint bool
}

var awkToken = regexp.MustCompile(`^(?:[ \t\r]|\\\r?\n)*(?:#.*)?("(?:\\.|[^"\\\n])*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|` +
	`[-+*/%^<>=!]=|\+\+|--|&&|\|\||>>|!~|(?s:.?))`)

func (p *awkParser) advance() (passed string) {
	match := awkToken.FindStringSubmatch(p.rest)
	passed, p.token, p.rest = p.token, match[1], p.rest[len(match[0]):]
	return passed
}

func (p *awkParser) at(tokens ...string) bool { return slices.Contains(tokens, p.token) }

func (p *awkParser) takes(token string) bool {
	return p.token == token && p.advance() == token
}

func (p *awkParser) skip(tokens ...string) {
	for p.at(tokens...) {
		p.advance()
	}
}

func (p *awkParser) wrong() {
	p.fatal("syntax error at or near %s", cmp.Or(strings.TrimSpace(p.token), "end of line"))
}

func (p *awkParser) expect(token string) {
	if !p.takes(token) {
		p.wrong()
	}
}

// nested bounds the parser's stack, and with it the program's.
func (p *awkParser) nested() (leave func()) {
	if p.depth++; p.depth > 100 {
		p.fatal("the program nests too deep")
	}
	return func() { p.depth-- }
}

func parseAwk(a *awkRun, source string) (begin, each, end []awkStatement) {
	p := &awkParser{awkRun: a, rest: source}
	p.advance()
	for p.skip("\n", ";"); p.token != ""; p.skip("\n", ";") {
		switch {
		case p.takes("BEGIN"):
			begin = append(begin, p.block())
		case p.takes("END"):
			end = append(end, p.block())
		case p.at("function", "func"):
			p.lacks("functions of the program's own")
		case p.at("{"):
			each = append(each, p.block())
		default:
			each = append(each, p.rule())
		}
	}
	return begin, each, end
}

func (p *awkParser) rule() awkStatement {
	first, last := p.expression().get, func() awkValue { return truthValue(true) }
	if p.takes(",") {
		p.skip("\n")
		last = p.expression().get
	}
	action, isActive := doing(func() { p.print(p.fields[0], p.variables["ORS"].String()) }), false
	if p.at("{") {
		action = p.block()
	} else if !p.at("\n", ";", "") {
		p.wrong()
	}
	return func() awkFlow {
		if !isActive && !first().isTrue() {
			return awkOnward
		}
		isActive = !last().isTrue()
		return action()
	}
}

func (p *awkParser) block() awkStatement {
	var statements []awkStatement
	p.expect("{")
	for p.skip("\n", ";"); !p.takes("}"); p.skip("\n", ";") {
		statements = append(statements, p.statement())
	}
	return func() awkFlow { return runAll(statements) }
}

func (p *awkParser) condition() func() bool {
	p.expect("(")
	value := p.expression().get
	p.expect(")")
	return func() bool { return value().isTrue() }
}

func (p *awkParser) statement() awkStatement {
	defer p.nested()()
	switch p.skip("\n"); {
	case p.at("{"):
		return p.block()
	case p.takes(";"):
		return doing(func() {})
	case p.takes("if"):
		holds, branches := p.condition(), []awkStatement{doing(func() {}), p.statement()}
		if p.skip("\n", ";"); p.takes("else") {
			branches[0] = p.statement()
		}
		return func() awkFlow { return branches[one(holds())]() }
	case p.takes("while"):
		holds := p.condition()
		body := p.statement()
		return func() awkFlow { return p.loop(body, func(bool) bool { return holds() }) }
	case p.takes("do"):
		body := p.statement()
		p.skip("\n", ";")
		p.expect("while")
		holds := p.condition()
		return func() awkFlow { return p.loop(body, func(isFirst bool) bool { return isFirst || holds() }) }
	case p.takes("for"):
		return p.forLoop()
	}
	statement := p.simpleStatement()
	if !p.at("\n", ";", "}") {
		p.wrong()
	}
	return statement
}

func (a *awkRun) loop(body awkStatement, goesOn func(isFirst bool) bool) awkFlow {
	for isFirst := true; goesOn(isFirst); isFirst = false {
		a.pause()
		if flow := body(); flow == awkBreak {
			break
		} else if flow > awkContinue {
			return flow
		}
	}
	return awkOnward
}

var forIn = regexp.MustCompile(`^\s+in\s+\w+\s*\)`)

func (p *awkParser) forLoop() awkStatement {
	if p.expect("("); forIn.MatchString(p.rest) {
		name := p.name()
		p.expect("in")
		array := p.name()
		p.expect(")")
		body := p.statement()
		return func() awkFlow {
			// No order is promised. This one repeats, and counts from 1 as people expect of split's arrays.
			keys, i := slices.SortedFunc(maps.Keys(p.array(array)), func(a, b string) int {
				return cmp.Or(cmp.Compare(inputValue(a).number, inputValue(b).number), strings.Compare(a, b))
			}), -1
			return p.loop(body, func(bool) bool {
				if i++; i < len(keys) {
					p.variables[name] = inputValue(keys[i])
				}
				return i < len(keys)
			})
		}
	}
	var parts [3]func() awkValue
	for i, end := range []string{";", ";", ")"} {
		if parts[i] = func() awkValue { return truthValue(true) }; !p.at(end) {
			parts[i] = p.expression().get
		}
		p.expect(end)
	}
	body := p.statement()
	return func() awkFlow {
		return p.loop(body, func(isFirst bool) bool {
			parts[2*one(!isFirst)]()
			return parts[1]().isTrue()
		})
	}
}

func (p *awkParser) simpleStatement() awkStatement {
	if flow, ok := map[string]awkFlow{"break": awkBreak, "continue": awkContinue, "next": awkNext, "exit": awkExit}[p.token]; ok {
		if p.advance(); flow != awkExit || p.at("\n", ";", "}") {
			return func() awkFlow { return flow }
		}
		status := p.expression().get
		return func() awkFlow { p.status = status().int(); return flow }
	}
	if p.at("print", "printf") {
		return p.printStatement()
	}
	if !p.takes("delete") {
		value := p.expression().get
		return doing(func() { value() })
	}
	name := p.name()
	if !p.takes("[") {
		return doing(func() { clear(p.array(name)) })
	}
	key := p.key(p.list("]"))
	return doing(func() { delete(p.array(name), key()) })
}

func (p *awkParser) printStatement() awkStatement {
	isFormatted := p.advance() == "printf"
	var items []awkExpression
	for p.inPrint = true; len(items) == 0 && !p.at("\n", ";", "}", ">", ">>", "|") || p.takes(","); {
		p.skip("\n")
		items = append(items, p.expression())
	}
	if len(items) == 1 && items[0].grouped != nil {
		items = items[0].grouped
	}
	text := func() string { return p.fields[0] + p.variables["ORS"].String() }
	if isFormatted {
		text = func() string { return p.format(valuesOf(items)) }
	} else if len(items) > 0 {
		text = func() string { return joined(valuesOf(items), p.variables["OFS"]) + p.variables["ORS"].String() }
	}
	defer func() { p.inPrint = false }()
	if p.at("|") {
		p.lacks("pipes")
	}
	if !p.at(">", ">>") {
		return doing(func() { p.print(text()) })
	}
	appends := p.advance() == ">>"
	file := p.expression().get
	return doing(func() { p.send(file().String(), text(), appends) })
}
