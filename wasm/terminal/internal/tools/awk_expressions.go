package tools

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

type awkExpression struct {
	get func() awkValue
	// place, if the expression can be assigned to, finds where, and gives the value there.
	place func() (old awkValue, set func(awkValue))
	// pattern is that of a /pattern/, name that of a bare variable, and grouped has the items of (a, b).
	pattern *string
	name    string
	grouped []awkExpression
}

func computed(get func() awkValue) awkExpression { return awkExpression{get: get} }

func assignable(place func() (awkValue, func(awkValue))) awkExpression {
	return awkExpression{place: place, get: func() awkValue { value, _ := place(); return value }}
}

// asPattern gives a /pattern/ itself, and any other expression's text.
func (e awkExpression) asPattern() string {
	if e.pattern != nil {
		return *e.pattern
	}
	return e.get().String()
}

func valuesOf(expressions []awkExpression) (values []awkValue) {
	for _, e := range expressions {
		values = append(values, e.get())
	}
	return values
}

func joined(values []awkValue, separator awkValue) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return strings.Join(texts, separator.String())
}

func (p *awkParser) key(items []awkExpression) func() string {
	return func() string { return joined(valuesOf(items), p.variables["SUBSEP"]) }
}

// list reads expressions up to a closing bracket.
func (p *awkParser) list(end string) (items []awkExpression) {
	inPrint := p.inPrint
	for p.inPrint = false; len(items) == 0 && !p.at(end) || p.takes(","); {
		p.skip("\n")
		items = append(items, p.expression())
	}
	p.expect(end)
	p.inPrint = inPrint
	return items
}

func (a *awkRun) arithmetic(operator byte, x, y float64) awkValue {
	if y == 0 && (operator == '/' || operator == '%') {
		a.fatal("division by zero")
	}
	return numberValue([]float64{x + y, x - y, x * y, x / y, math.Mod(x, y), math.Pow(x, y)}[strings.IndexByte("+-*/%^", operator)])
}

func (p *awkParser) expression() awkExpression {
	defer p.nested()()
	left := p.binary(0)
	if p.at("|") {
		p.lacks("pipes")
	}
	if p.takes("?") {
		yes := p.expression()
		p.expect(":")
		branches := []awkExpression{p.expression(), yes}
		return computed(func() awkValue { return branches[one(left.get().isTrue())].get() })
	}
	return left
}

// assignment may follow any variable, as in `a && b = 1`.
func (p *awkParser) assignment(left awkExpression) awkExpression {
	operator := p.advance()
	p.skip("\n")
	right := p.expression()
	return computed(func() awkValue {
		value := right.get()
		old, set := left.place()
		if operator != "=" {
			value = p.arithmetic(operator[0], old.float(), value.float())
		}
		set(value)
		return value
	})
}

// awkOperators has the loosest first. Joining texts has no sign.
var awkOperators = [][]string{{"||"}, {"&&"}, {"in"}, {"~", "!~"}, {"<", "<=", "==", "!=", ">=", ">"}, nil, {"+", "-"}, {"*", "/", "%"}}

var (
	awkName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	startOfTerm = regexp.MustCompile(`^(?:[\w"$(]|\.\d|!$)`)
	awkKeywords = strings.Fields("BEGIN END break continue delete do else exit for function if in next nextfile print printf return while")
)

func (p *awkParser) binary(level int) awkExpression {
	if level == len(awkOperators) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for count := 0; ; count++ {
		operator := ""
		if p.at(awkOperators[level]...) && (!p.inPrint || !p.at(">")) {
			operator = p.advance()
		} else if awkOperators[level] != nil || !startOfTerm.MatchString(p.token) || p.at(awkKeywords...) {
			return left
		}
		if count > 200 {
			p.fatal("the expression is too long")
		}
		if operator == "in" {
			left = p.membership(left, p.name())
			continue
		}
		if level < 2 {
			p.skip("\n")
		}
		left = computed(p.operation(operator, left, p.binary(level+1)))
	}
}

func (p *awkParser) membership(item awkExpression, array string) awkExpression {
	key := p.key([]awkExpression{item})
	if item.grouped != nil {
		key = p.key(item.grouped)
	}
	return computed(func() awkValue { _, ok := p.array(array)[key()]; return truthValue(ok) })
}

func (a *awkRun) operation(operator string, x, y awkExpression) func() awkValue {
	switch operator {
	case "||":
		return func() awkValue { return truthValue(x.get().isTrue() || y.get().isTrue()) }
	case "&&":
		return func() awkValue { return truthValue(x.get().isTrue() && y.get().isTrue()) }
	case "~", "!~":
		return func() awkValue {
			return truthValue(a.pattern(y.asPattern()).MatchString(x.get().String()) == (operator == "~"))
		}
	case "":
		return func() awkValue {
			text := x.get().String() + y.get().String()
			if len(text) > maxHeld {
				a.fatal("%v", errTooLong)
			}
			return textValue(text)
		}
	case "+", "-", "*", "/", "%", "^":
		return func() awkValue { return a.arithmetic(operator[0], x.get().float(), y.get().float()) }
	}
	signs := strings.Replace(operator, "!=", "<>", 1)
	return func() awkValue { return truthValue(strings.IndexByte(signs, "<=>"[x.get().compare(y.get())+1]) >= 0) }
}

func (p *awkParser) unary() awkExpression {
	defer p.nested()()
	if p.at("!", "-", "+") {
		operator := p.advance()
		operand := p.unary()
		if operator == "!" {
			return computed(func() awkValue { return truthValue(!operand.get().isTrue()) })
		}
		return computed(p.operation(operator, computed(func() awkValue { return countValue(0) }), operand))
	}
	operand := p.primary()
	if operand.place != nil && p.at("=", "+=", "-=", "*=", "/=", "%=", "^=") {
		return p.assignment(operand)
	}
	if operand.place != nil && p.at("++", "--") {
		operand = p.step(operand, p.advance(), true)
	}
	if p.takes("^") {
		return computed(p.operation("^", operand, p.unary()))
	}
	return operand
}

func (p *awkParser) step(operand awkExpression, operator string, givesOld bool) awkExpression {
	if operand.place == nil {
		p.wrong()
	}
	return computed(func() awkValue {
		old, set := operand.place()
		value := p.arithmetic(operator[0], old.float(), 1)
		if set(value); givesOld {
			return numberValue(old.float())
		}
		return value
	})
}

var patternLiteral = regexp.MustCompile(`^((?:\\.|\[\^?\]?(?:\[:\w+:\]|[^\]\n])*\]|[^/\n])*)/`)

func (p *awkParser) primary() awkExpression {
	defer p.nested()()
	constant := func(value awkValue) awkExpression { p.advance(); return computed(func() awkValue { return value }) }
	switch {
	case len(p.token) > 1 && p.token[0] == '"':
		return constant(textValue(awkUnescape(p.token[1 : len(p.token)-1])))
	case leadingFloat.MatchString(p.token):
		return constant(numberValue(textValue(p.token).float()))
	case p.at("/", "/="):
		match := patternLiteral.FindStringSubmatch(p.token[1:] + p.rest)
		if match == nil {
			p.wrong()
		}
		pattern := p.pattern(match[1])
		p.rest = p.rest[len(match[0])-len(p.token[1:]):]
		p.advance()
		return awkExpression{pattern: &match[1], get: func() awkValue { return truthValue(pattern.MatchString(p.fields[0])) }}
	case p.at("++", "--"):
		operator := p.advance()
		return p.step(p.primary(), operator, false)
	case p.takes("$"):
		return p.fieldAt(p.primary().get)
	case p.takes("("):
		items := p.list(")")
		if len(items) == 0 || len(items) > 1 && !p.inPrint && !p.at("in") {
			p.wrong()
		}
		return awkExpression{get: items[0].get, grouped: items}
	case p.takes("getline"):
		return p.getline()
	}
	isCall := strings.HasPrefix(p.rest, "(") || awkFunctions[p.token] != [2]int{}
	if isCall {
		return p.function(p.name())
	}
	return p.variableNamed(p.name())
}

func (p *awkParser) name() string {
	if !awkName.MatchString(p.token) || slices.Contains(awkKeywords, p.token) {
		p.wrong()
	}
	return p.known(p.advance())
}

func (a *awkRun) fieldAt(index func() awkValue) awkExpression {
	return assignable(func() (awkValue, func(awkValue)) {
		i := index().int()
		return a.field(i), func(value awkValue) { a.setField(i, value.String()) }
	})
}

func (a *awkRun) record() awkExpression { return a.fieldAt(func() awkValue { return awkValue{} }) }

func (p *awkParser) variableNamed(name string) awkExpression {
	if p.takes("[") {
		key := p.key(p.list("]"))
		return assignable(func() (awkValue, func(awkValue)) {
			array, key := p.array(name), key()
			old := array[key]
			array[key] = old // To name an element makes it.
			return old, func(value awkValue) { array[key] = value }
		})
	}
	variable := assignable(func() (awkValue, func(awkValue)) {
		if name == "NF" {
			return countValue(len(p.fields) - 1), func(value awkValue) { p.setFieldCount(value.int()) }
		}
		return p.variables[name], func(value awkValue) { p.variables[name] = value }
	})
	variable.name = name
	return variable
}

func (p *awkParser) getline() awkExpression {
	target := p.record()
	if awkName.MatchString(p.token) {
		target = p.variableNamed(p.name())
	}
	if p.at("<") {
		p.lacks("getline from a file")
	}
	return computed(func() awkValue {
		record, ok := p.pull()
		if _, set := target.place(); ok {
			set(inputValue(record))
		}
		return truthValue(ok)
	})
}
