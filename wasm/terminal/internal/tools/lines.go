package tools

import (
	"slices"
	"strings"
)

func uniq(c *call) {
	c.needs(0, 1)
	previous, count := "", 0
	emit := func() {
		if count > 0 && (!c.has("d") || count > 1) && (!c.has("u") || count == 1) {
			if c.has("c") {
				c.printf("%7d ", count)
			}
			c.print(previous, "\n")
		}
	}
	for line := range c.textLines(c.operands) {
		if count > 0 && (line == previous || c.has("i") && strings.EqualFold(line, previous)) {
			count++
			continue
		}
		if len(c.given) > 0 {
			emit()
		} else {
			c.print(line, "\n") // It does not wait for the next that differs.
		}
		previous, count = line, 1
	}
	if len(c.given) > 0 {
		emit()
	}
}

func tac(c *call) {
	for in := range c.inputs(c.operands, "failed to open '%s' for reading") {
		for _, line := range slices.Backward(strings.SplitAfter(in.all(), "\n")) {
			c.print(line)
		}
	}
}

func rev(c *call) {
	for in := range c.inputs(c.operands, "cannot open %s") {
		for line := range in.lines() {
			characters := []rune(chomp(line))
			slices.Reverse(characters)
			c.print(string(characters), line[len(chomp(line)):])
		}
	}
}

func yes(c *call) {
	line := "y\n"
	if len(c.operands) > 0 {
		line = strings.Join(c.operands, " ") + "\n"
	}
	for {
		c.print(line)
	}
}
