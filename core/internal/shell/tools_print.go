package shell

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
)

// echo is that of BusyBox and Bash, which reads escapes only with -e.
func echo(c *command) int {
	args, flags := c.args[1:], ""
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		flags += args[0]
	}
	text := strings.Join(args, " ")
	if strings.LastIndex(flags, "e") > strings.LastIndex(flags, "E") {
		text, _, _ = expand.Format(&expand.Config{}, text, nil) // With no arguments it reads only escapes, and cannot fail.
	}
	if !strings.Contains(flags, "n") {
		text += "\n"
	}
	c.print(text)
	return 0
}

var wideField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[-+ ]?\d{4}`) })

func printf(c *command) int {
	args := c.args[1:]
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		c.fail(codeUsage, "usage: printf FORMAT [ARGUMENT...]")
	}
	format := args[0]
	if format == "-v" || strings.Count(format, "%") > 1000 || wideField().MatchString(format) {
		c.lack("this form of printf")
	}
	for args = args[1:]; ; c.spend(1) {
		text, used, err := expand.Format(&expand.Config{}, format, args)
		if err != nil {
			c.lack("the format " + strconv.Quote(format) + " of printf")
		}
		c.print(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			return 0
		}
	}
}

func yes(c *command) int {
	line := "y\n"
	if len(c.args) > 1 {
		line = strings.Join(c.args[1:], " ") + "\n"
	}
	for ; ; c.spend(1) {
		c.print(line)
	}
}

func seq(c *command) int {
	var numbers []int
	for _, arg := range c.args[1:] {
		n, err := strconv.ParseInt(arg, 10, 48)
		if err != nil {
			c.lack("this form of seq")
		}
		numbers = append(numbers, int(n))
	}
	first, step := 1, 1
	switch len(numbers) {
	case 1:
	case 2:
		first = numbers[0]
	case 3:
		first, step = numbers[0], numbers[1]
	default:
		c.fail(1, "usage: seq [FIRST [INCREMENT]] LAST")
	}
	for n, last := first, numbers[len(numbers)-1]; step >= 0 && n <= last || step < 0 && n >= last; n += step {
		c.spend(1)
		c.printf("%d\n", n)
	}
	return 0
}

func (c *command) someOperands() []string {
	_, operands := c.parseFlags("")
	if len(operands) == 0 {
		c.fail(1, "missing operand")
	}
	return operands
}

func basename(c *command) int {
	operands := c.someOperands()
	name := path.Base(operands[0])
	if len(operands) > 1 && name != operands[1] {
		name = strings.TrimSuffix(name, operands[1])
	}
	c.print(name + "\n")
	return 0
}

func dirname(c *command) int {
	name := c.someOperands()[0]
	if len(name) > 1 {
		name = strings.TrimSuffix(name, "/")
	}
	c.print(path.Dir(name) + "\n")
	return 0
}
