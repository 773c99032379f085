package shell

import (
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
	switch expr := expr.(type) {
	case *syntax.ParenTest:
		return p.test(expr.X)
	case *syntax.UnaryTest:
		if word, ok := expr.X.(*syntax.Word); ok && expr.Op == syntax.TsFdTerm {
			number, _ := p.text(word)
			return statusOf(p.isTerminal(number))
		}
	}
	return p.evaluate(&syntax.TestClause{X: expr})
}

// classicTest is test and [.
func (p *process) classicTest(args []string) int {
	args = slices.Clone(args)
	end := len(args) - statusOf(args[0] == "test")
	for i := 1; i < end-1; i++ {
		if _, err := strconv.Atoi(args[i+1]); args[i] == "-t" && err == nil {
			args[i] = []string{"-n", "-z"}[statusOf(p.isTerminal(args[i+1]))]
		}
		// The interpreter would take any other word for 0.
		if i > 1 && slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, args[i]) && !strings.HasSuffix(args[i-1], "=") {
			for _, operand := range []string{args[i-1], args[i+1]} {
				if _, err := strconv.Atoi(strings.TrimSpace(operand)); err != nil {
					return p.fail(2, "%s: %s: integer expression expected", args[0], operand)
				}
			}
		}
	}
	return p.delegate(args)
}
