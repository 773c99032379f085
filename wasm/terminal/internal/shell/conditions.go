package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// test is [[ ]]. The parser nests !, && and || to the right, whatever binds tighter, and the interpreter always
// evaluates both sides. So they are read here from left to right.
func (p *process) test(expr syntax.TestExpr) (status int) {
	for negates := false; ; {
		if not, ok := expr.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
			expr, negates = not.X, !negates
			continue
		}
		joined, goesOn := expr.(*syntax.BinaryTest)
		if goesOn = goesOn && (joined.Op == syntax.AndTest || joined.Op == syntax.OrTest); goesOn {
			expr = joined.X
		}
		if status == 0 {
			if goesOn {
				status = p.test(expr)
			} else {
				status = p.singleTest(expr)
			}
			if negates {
				status = statusOf(status != 0)
			}
		}
		if !goesOn || joined.Op == syntax.OrTest && status == 0 {
			return status
		}
		if expr, negates = joined.Y, false; joined.Op == syntax.OrTest {
			status = 0
		}
	}
}

func (p *process) singleTest(expr syntax.TestExpr) int {
	switch test := expr.(type) {
	case *syntax.ParenTest:
		return p.test(test.X)
	case *syntax.UnaryTest:
		if word, ok := test.X.(*syntax.Word); ok && test.Op == syntax.TsFdTerm {
			number, _ := p.text(word)
			return statusOf(p.isTerminal(number))
		}
	case *syntax.BinaryTest:
		x, isWord := test.X.(*syntax.Word)
		switch y, _ := test.Y.(*syntax.Word); {
		case !isWord || y == nil:
		case test.Op == syntax.TsReMatch:
			expr = &syntax.BinaryTest{Op: test.Op, X: x, Y: p.regexpOf(y)}
		case comparesNumbers(test.Op):
			expr = &syntax.BinaryTest{Op: test.Op, X: p.arithmeticOf(x), Y: p.arithmeticOf(y)}
		}
	}
	return p.evaluate(&syntax.TestClause{X: expr})
}

// regexpOf expands the right side of =~, in which what is quoted stands for itself.
func (p *process) regexpOf(word *syntax.Word) *syntax.Word {
	var pattern strings.Builder
	for _, part := range word.Parts {
		text, _ := p.text(&syntax.Word{Parts: []syntax.WordPart{part}})
		switch part := part.(type) {
		case *syntax.Lit:
			text = part.Value
		case *syntax.SglQuoted, *syntax.DblQuoted:
			text = regexp.QuoteMeta(text)
		}
		pattern.WriteString(text)
	}
	return wordOf(pattern.String())
}

// arithmeticOf expands an operand of -eq, which between [[ and ]] is an expression.
func (p *process) arithmeticOf(word *syntax.Word) *syntax.Word {
	text, _ := p.text(word)
	expr, err := syntax.NewParser().Arithmetic(stackGuard{strings.NewReader(text)})
	if err != nil || expr == nil || len(text) > maxDepth {
		return wordOf(text)
	}
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.ArithmExp{X: expr}}}
}

func comparesNumbers(op syntax.BinTestOperator) bool {
	return slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq}, op)
}

func byName[T fmt.Stringer](operators ...T) map[string]T {
	named := map[string]T{}
	for _, op := range operators {
		named[op.String()] = op
	}
	return named
}

var (
	unaryTests = byName(syntax.TsExists, syntax.TsRegFile, syntax.TsDirect, syntax.TsCharSp, syntax.TsBlckSp, syntax.TsNmPipe, syntax.TsSocket,
		syntax.TsSmbLink, syntax.TsRead, syntax.TsWrite, syntax.TsExec, syntax.TsNoEmpty, syntax.TsFdTerm, syntax.TsEmpStr, syntax.TsNempStr,
		syntax.TsOptSet, syntax.TsVarSet)
	binaryTests = byName(syntax.TsMatchShort, syntax.TsMatch, syntax.TsNoMatch, syntax.TsBefore, syntax.TsAfter, syntax.TsNewer, syntax.TsOlder,
		syntax.TsEql, syntax.TsNeq, syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq)
)

// classic reads the arguments of test and [. The interpreter's own reader takes an operand such as ! for an operator.
type classic struct {
	*process
	words []string
	// fault is the first error.
	fault string
}

func (p *process) classicTest(args []string) int {
	c := &classic{process: p, words: args[1:]}
	if args[0] == "[" {
		if args[len(args)-1] != "]" {
			return p.fail(2, "[: missing `]'")
		}
		c.words = args[1 : len(args)-1]
	}
	words := c.words
	holds := len(words) > 0 && c.either(0)
	if len(c.words) > 0 && len(words) == 2 {
		c.fault = words[0] + ": unary operator expected"
	} else if len(c.words) > 0 {
		c.fault = cmp.Or(c.fault, "too many arguments")
	}
	if c.fault != "" {
		return p.fail(2, "%s: %s", args[0], c.fault)
	}
	return statusOf(holds)
}

func (c *classic) takes(word string) bool {
	if len(c.words) == 0 || c.words[0] != word {
		return false
	}
	c.words = c.words[1:]
	return true
}

func (c *classic) either(depth int) (holds bool) {
	for more := true; more; more = c.takes("-o") {
		all := c.term(depth)
		for c.takes("-a") {
			all = c.term(depth) && all
		}
		holds = holds || all
	}
	return holds
}

func (c *classic) term(depth int) bool {
	words := c.words
	if len(words) == 0 || depth > maxDepth {
		c.fault = cmp.Or(c.fault, "argument expected")
		return false
	}
	// In `! = = a` the second sign compares, and in `! = a` the first.
	if len(words) > 2 && binaryTests[words[1]] != 0 && (len(words) != 4 || words[0] != "!") {
		op := binaryTests[words[1]]
		for _, operand := range []string{words[0], words[2]} {
			if _, err := strconv.Atoi(strings.TrimSpace(operand)); err != nil && comparesNumbers(op) {
				c.fault = cmp.Or(c.fault, operand+": integer expression expected")
			}
		}
		c.words = words[3:]
		return c.evaluate(&syntax.TestClause{X: &syntax.BinaryTest{Op: op, X: wordOf(words[0]), Y: wordOf(words[2])}}) == 0
	}
	switch c.words = words[1:]; {
	case len(words) == 1:
	case words[0] == "!":
		return !c.term(depth + 1)
	case words[0] == "(":
		holds := c.either(depth + 1)
		if !c.takes(")") {
			c.fault = cmp.Or(c.fault, "`)' expected")
		}
		return holds
	case unaryTests[words[0]] != 0:
		c.words = words[2:]
		return c.singleTest(&syntax.UnaryTest{Op: unaryTests[words[0]], X: wordOf(words[1])}) == 0
	}
	return words[0] != ""
}
