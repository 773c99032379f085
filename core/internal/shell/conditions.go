package shell

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func test(c *command) int {
	args := c.args[1:]
	if c.name() == "[" {
		if len(args) == 0 || args[len(args)-1] != "]" {
			c.fail(codeUsage, "missing ]")
		}
		args = args[:len(args)-1]
	}
	return codeOf(c.decide(args))
}

var comparisons = []string{"=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"}

// decide goes by the number of arguments first, as POSIX does, so that a value may look like an operator.
func (c *command) decide(args []string) bool {
	defer c.descend()()
	or, and := slices.Index(args, "-o"), slices.Index(args, "-a")
	switch {
	case len(args) <= 1:
		return len(args) == 1 && args[0] != ""
	case len(args) == 3 && slices.Contains(comparisons, args[1]):
		return c.compare(args[0], args[1], args[2])
	case args[0] == "(" || len(args) > 3 && slices.Contains(args, "("):
		c.lack("a test with parentheses")
	case or > 0 && len(args) > 2:
		return c.decide(args[:or]) || c.decide(args[or+1:])
	case and > 0 && len(args) > 2:
		return c.decide(args[:and]) && c.decide(args[and+1:])
	case args[0] == "!":
		return !c.decide(args[1:])
	case len(args) == 2 && len(args[0]) == 2 && args[0][0] == '-':
		return c.examine(args[0], args[1])
	case len(args) == 3 && strings.HasPrefix(args[1], "-"):
		c.lack("the test " + args[1])
	}
	c.fail(codeUsage, "%.40s: unknown operand", args[1])
	return false
}

func (c *command) compare(left, operator, right string) bool {
	order := strings.Compare(left, right)
	if operator[0] == '-' {
		order = cmp.Compare(c.number(left), c.number(right))
	}
	return isInOrder(order, operator)
}

func isInOrder(order int, operator string) bool {
	return slices.Contains([][]string{
		{"!=", "<", "<=", "-ne", "-lt", "-le"},
		{"=", "==", "<=", ">=", "-eq", "-le", "-ge"},
		{"!=", ">", ">=", "-ne", "-gt", "-ge"},
	}[order+1], operator)
}

func (c *command) examine(operator, operand string) bool {
	switch operator {
	case "-z", "-n":
		return (operand == "") == (operator == "-z")
	case "-t":
		return c.run.spec.TTY
	case "-e", "-f", "-d", "-s", "-r", "-w", "-x":
	default:
		c.lack("the test " + operator)
	}
	i, err := c.stat(operand)
	may := func(do fs.FileMode) bool { return c.run.spec.User.may(do, i) }
	return err == nil && map[string]bool{
		"-e": true, "-f": i.mode.IsRegular(), "-d": i.IsDir(), "-s": i.size > 0 || i.node.load != nil,
		"-r": may(mayRead), "-w": may(mayWrite) && !i.readOnly, "-x": may(mayRun),
	}[operator]
}

// evaluate decides what is between [[ and ]].
func (sh *shell) evaluate(c *command, expression syntax.TestExpr) bool {
	switch e := expression.(type) {
	case *syntax.ParenTest:
		return sh.evaluate(c, e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return !sh.evaluate(c, e.X)
		}
		return c.examine(e.Op.String(), sh.literal(e.X.(*syntax.Word)))
	case *syntax.BinaryTest:
		switch e.Op {
		case syntax.AndTest:
			return sh.evaluate(c, e.X) && sh.evaluate(c, e.Y)
		case syntax.OrTest:
			return sh.evaluate(c, e.X) || sh.evaluate(c, e.Y)
		}
		return sh.evaluatePair(c, sh.literal(e.X.(*syntax.Word)), e.Op, e.Y.(*syntax.Word))
	}
	return sh.literal(expression.(*syntax.Word)) != ""
}

func (sh *shell) evaluatePair(c *command, left string, operator syntax.BinTestOperator, right *syntax.Word) bool {
	switch operator {
	case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
		return sh.matches(left, right) == (operator != syntax.TsNoMatch)
	case syntax.TsReMatch:
		text := sh.withEscapes(right)
		sh.spendOnMatch(text, left)
		expression, err := regexp.CompilePOSIX(text)
		if err != nil {
			c.lack("the regular expression " + strconv.Quote(text))
		}
		groups := expression.FindStringSubmatch(left)
		sh.setList("BASH_REMATCH", groups)
		return groups != nil
	case syntax.TsBefore, syntax.TsAfter:
		return c.compare(left, operator.String(), sh.literal(right))
	case syntax.TsNewer, syntax.TsOlder, syntax.TsDevIno:
		c.lack("the test " + operator.String())
	}
	operand := func(text string) int { return sh.arithmetic(wordOf(text)) }
	return isInOrder(cmp.Compare(operand(left), operand(sh.literal(right))), operator.String())
}

func wordOf(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

// expr knows one operator between two numbers, which is what counters use it for.
func expr(c *command) int {
	if len(c.args) != 4 || !slices.Contains([]string{"+", "-", "*", "/", "%"}, c.args[2]) {
		c.lack("this form of expr")
	}
	a, b := c.number(c.args[1]), c.number(c.args[3])
	results := map[string]int{"+": a + b, "-": a - b, "*": a * b}
	if b != 0 {
		results["/"], results["%"] = a/b, a%b
	}
	result, has := results[c.args[2]]
	if !has {
		c.fail(codeUsage, "division by zero")
	}
	c.printf("%d\n", result)
	return codeOf(result != 0)
}
