package tools

import (
	"cmp"
	"io"
	"math"
	"strings"
	"time"
)

const endFlags = "n|lines= c|bytes= q|quiet|silent v|verbose"

// eachEnd is what head and tail share. The sign is '+', '-' or 0.
func (c *call) eachEnd(show func(in *input, sign byte, count int, inBytes bool)) {
	unit := cmp.Or(c.last("n", "c"), "n")
	text, sign := c.value(unit, "10"), byte(0)
	if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") {
		sign, text = text[0], text[1:]
	}
	factor := 1
	if i := strings.IndexAny(text, "kKM"); i > 0 && i == len(text)-1 {
		factor, text = map[byte]int{'k': 1 << 10, 'K': 1 << 10, 'M': 1 << 20}[text[i]], text[:i]
	}
	count, gap := min(c.natural(text), math.MaxInt32)*factor, ""
	for in := range c.inputs(c.operands, "cannot open '%s' for reading") {
		if which := c.last("q", "v"); which == "v" || which == "" && len(c.operands) > 1 {
			if in.name == "-" {
				in.name = "standard input"
			}
			c.print(gap, "==> ", in.name, " <==\n")
			gap = "\n"
		}
		show(in, sign, count, unit == "c")
	}
}

// startOfLast gives where the last so many lines or bytes start.
func startOfLast(text string, count int, inBytes bool) int {
	if inBytes {
		return max(len(text)-count, 0)
	}
	start := len(text)
	for ; count > 0 && start > 0; count-- {
		start = strings.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}

// pass reads so many lines or bytes, and no more.
func (in *input) pass(count int, inBytes bool, to func(...string)) {
	for ; count > 0 && !inBytes; count-- {
		line := in.line()
		if to(line); !strings.HasSuffix(line, "\n") {
			return
		}
	}
	for buffer := make([]byte, min(count, 16<<10)); count > 0; {
		read, err := in.Read(buffer[:min(count, len(buffer))])
		to(string(buffer[:read]))
		if count -= read; !in.goesOn(err) {
			return
		}
	}
}

func head(c *call) {
	c.eachEnd(func(in *input, sign byte, count int, inBytes bool) {
		if sign == '-' {
			text := in.all()
			c.print(text[:startOfLast(text, count, inBytes)])
			return
		}
		in.pass(count, inBytes, c.print)
		if file, ok := c.Stdin.(io.Seeker); ok && in.file == nil {
			_, _ = file.Seek(-int64(in.Buffered()), io.SeekCurrent) // The next command reads on from here, if it can.
		}
	})
}

func tail(c *call) {
	if len(c.operands) > 0 && len(c.given) == 0 && strings.HasPrefix(c.operands[0], "+") {
		c.given, c.operands = append(c.given, flag{"n", c.operands[:1]}), c.operands[1:]
	}
	if c.has("f") && len(c.operands) > 1 {
		c.lacks("-f with several files")
	}
	c.eachEnd(func(in *input, sign byte, count int, inBytes bool) {
		if sign == '+' {
			in.pass(max(count-1, 0), inBytes, func(...string) {})
		} else {
			text := in.all()
			c.print(text[startOfLast(text, count, inBytes):])
		}
		for follows := c.has("f") && in.file != nil; sign == '+' || follows; c.wait(200 * time.Millisecond) {
			for chunk := range in.chunks() {
				c.print(string(chunk))
			}
			if !follows {
				break
			}
		}
	})
}
