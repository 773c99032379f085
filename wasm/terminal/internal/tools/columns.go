package tools

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

func cut(c *call) {
	if c.has("f") == c.has("c") {
		c.fatal("you must specify a list of bytes, characters, or fields\nTry 'cut --help' for more information.")
	}
	var ranges [][2]int
	for part := range strings.SplitSeq(c.value(c.last("f", "c"), ""), ",") {
		from, to, isRange := strings.Cut(part, "-")
		span := [2]int{1, math.MaxInt}
		if from != "" || to == "" {
			span[0] = c.natural(from)
		}
		if !isRange {
			span[1] = span[0]
		} else if to != "" {
			span[1] = c.natural(to)
		}
		if span[0] == 0 || span[0] > span[1] {
			c.fatal("invalid range '%s': fields and positions are numbered from 1", part)
		}
		ranges = append(ranges, span)
	}
	delimiter := c.value("d", "\t")
	if len(delimiter) != 1 {
		c.fatal("the delimiter must be a single character\nTry 'cut --help' for more information.")
	}
	if c.has("c") && c.has("d", "s", "output-delimiter") {
		c.lacks("a delimiter with -c")
	}
	complements := c.has("complement")
	isWanted := func(i int) bool {
		return slices.ContainsFunc(ranges, func(span [2]int) bool { return span[0] <= i+1 && i+1 <= span[1] }) != complements
	}
	for line := range c.textLines(c.operands) {
		switch {
		case c.has("c"):
			for i := range len(line) {
				c.print(line[i : i+one(isWanted(i))])
			}
		case strings.Contains(line, delimiter):
			var kept []string
			for i, field := range strings.Split(line, delimiter) {
				if isWanted(i) {
					kept = append(kept, field)
				}
			}
			c.print(strings.Join(kept, c.value("output-delimiter", delimiter)))
		case c.has("s"):
			continue
		default:
			c.print(line)
		}
		c.print("\n")
	}
}

func paste(c *call) {
	delimiters := c.characters(c.value("d", "\t"), false)
	join := func(fields []string) {
		for i, field := range fields {
			if i > 0 && len(delimiters) > 0 && delimiters[(i-1)%len(delimiters)] != 0 {
				c.output = append(c.output, delimiters[(i-1)%len(delimiters)])
			}
			c.print(field)
		}
		c.print("\n")
	}
	// Each - takes the next line of the one standard input.
	var columns []*[]string
	var standard *[]string
	for in := range c.inputs(c.operands, "%s") {
		lines := standard
		if in.file != nil || standard == nil || c.has("s") {
			lines = new(splitLines(in.all()))
		}
		if columns = append(columns, lines); in.file == nil {
			standard = lines
		}
	}
	if c.has("s") {
		for _, lines := range columns {
			join(*lines)
		}
		return
	}
	for c.status == 0 && slices.ContainsFunc(columns, func(lines *[]string) bool { return len(*lines) > 0 }) {
		row := make([]string, len(columns))
		for i, lines := range columns {
			if len(*lines) > 0 {
				row[i], *lines = (*lines)[0], (*lines)[1:]
			}
		}
		join(row)
	}
}

func column(c *call) {
	if !c.has("t") {
		c.lacks("a mode other than -t")
	}
	var rows [][]string
	var widths []int
	for in := range c.inputs(c.operands, "%s") {
		for _, line := range splitLines(in.all()) {
			row := strings.Fields(line)
			if len(row) == 0 {
				continue
			}
			if separators := c.value("s", ""); separators != "" {
				row = []string{line}
				for _, separator := range separators {
					row = strings.Split(strings.Join(row, string(separator)), string(separator))
				}
			}
			widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
			for i, cell := range row {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			}
			rows = append(rows, row)
		}
	}
	for _, row := range rows {
		row = append(row, make([]string, len(widths)-len(row))...)
		for i, cell := range row[:len(row)-1] {
			c.printf("%-*s%s", widths[i], cell, c.value("o", "  "))
		}
		c.print(row[len(row)-1], "\n")
	}
}
