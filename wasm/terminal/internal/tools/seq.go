package tools

import (
	"math"
	"strconv"
	"strings"
)

func seq(c *call) {
	c.needs(1, 3)
	texts := [][]string{{"1", "1", c.operands[0]}, {c.operands[0], "1", c.operands[len(c.operands)-1]}, c.operands}[len(c.operands)-1]
	var numbers [3]float64
	decimals := 0
	for i, text := range texts {
		var err error
		if numbers[i], err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(numbers[i]) {
			c.fatal("invalid floating point argument: '%s'\nTry 'seq --help' for more information.", text)
		}
		if _, fraction, _ := strings.Cut(text, "."); i < 2 {
			decimals = max(decimals, len(fraction))
		}
	}
	first, step, last := numbers[0], numbers[1], numbers[2]
	if step == 0 {
		c.fatal("invalid Zero increment value: '%s'\nTry 'seq --help' for more information.", texts[1])
	}
	width := 0
	if c.has("w") {
		width = max(len(texts[0]), len(strconv.FormatFloat(first, 'f', decimals, 64)), len(strconv.FormatFloat(last, 'f', decimals, 64)))
	}
	separator, count := c.value("s", "\n"), math.Floor((last-first)/step+1e-9)+1
	for i := 0.0; i < count; i++ {
		if i == count-1 {
			separator = "\n"
		}
		c.printf("%0*.*f%s", width, decimals, first+i*step, separator)
	}
}
