package tools

import (
	"cmp"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

func cat(c *call) {
	ends, tabs, visible := c.has("A", "E", "e"), c.has("A", "T"), c.has("A", "v", "e")
	number, blanks, atStart := 0, 0, true
	for in := range c.inputs(c.operands, "%s") {
		if in.isOutput() {
			c.fail("%s: input file is output file", in.name)
			continue
		}
		for chunk := range in.chunks() {
			if len(c.given) == 0 {
				c.print(string(chunk))
				continue
			}
			for _, b := range chunk {
				if blanks++; b != '\n' || !atStart {
					blanks = 0
				}
				if blanks > 1 && c.has("s") {
					continue
				}
				if atStart && c.has("n") {
					number++
					c.printf("%6d\t", number)
				}
				switch atStart = b == '\n'; {
				case b == '\n' && ends:
					c.print("$\n")
				case b == '\t' && tabs || b != '\t' && b != '\n' && visible:
					c.print(caretNotation(b))
				default:
					c.output = append(c.output, b)
				}
			}
		}
	}
}

// isOutput is true for `cat a >> a`, which would never end.
func (in *input) isOutput() bool {
	output, ok := in.call.Stdout.(*files.File)
	if !ok || in.file == nil {
		return false
	}
	read, _ := in.file.Stat() // It is open.
	written, err := output.Stat()
	return err == nil && read.Sys() == written.Sys() && read.Size() > 0
}

func caretNotation(b byte) string {
	switch {
	case b >= 128:
		return "M-" + caretNotation(b-128)
	case b < ' ' || b == 127:
		return "^" + string(rune(b^64))
	}
	return string(rune(b))
}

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

func wc(c *call) {
	shown := slices.DeleteFunc([]string{"l", "w", "m", "c"}, func(name string) bool { return !c.has(name) })
	if len(shown) == 0 {
		shown = []string{"l", "w", "c"}
	}
	width := 1
	if len(shown) > 1 || len(c.operands) > 1 {
		width = c.widthOfCounts()
	}
	total := map[string]int{}
	show := func(counts map[string]int, name ...string) {
		for i, unit := range shown {
			c.printf("%s%*d", " "[:min(i, 1)], width, counts[unit])
		}
		c.print(strings.Join(append([]string{""}, name...), " "), "\n")
	}
	for in := range c.inputs(c.operands, "%s") {
		var lines, words, characters, bytes int
		inWord := false
		for chunk := range in.chunks() {
			bytes += len(chunk)
			for _, b := range chunk {
				isSpace := b == ' ' || '\t' <= b && b <= '\r'
				lines, words, characters = lines+one(b == '\n'), words+one(!isSpace && !inWord), characters+one(utf8.RuneStart(b))
				inWord = !isSpace
			}
		}
		counts := map[string]int{"l": lines, "w": words, "m": characters, "c": bytes}
		for unit, count := range counts {
			total[unit] += count
		}
		show(counts, []string{in.name}[:min(len(c.operands), 1)]...)
	}
	if len(c.operands) > 1 {
		show(total, "total")
	}
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// widthOfCounts fits the size of all the files, and is 7 at least if one is a stream.
func (c *call) widthOfCounts() int {
	names, least, size := c.operands, 1, int64(0)
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		info, err := c.Files.Stat(c.path(name))
		if file, ok := c.Stdin.(*files.File); ok && isStdin(name) {
			info, err = file.Stat()
		}
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		} else if err == nil || isStdin(name) {
			least = 7
		}
	}
	return max(least, len(strconv.FormatInt(size, 10)))
}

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

func tee(c *call) {
	mode := os.O_TRUNC
	if c.has("a") {
		mode = os.O_APPEND
	}
	copies := make([]io.Writer, len(c.operands))
	for i, name := range c.operands {
		if file, err := c.create(name, mode); c.check(err, "%s", name) {
			defer file.Close()
			copies[i] = file
		}
	}
	for in := range c.inputs(nil, "%s") {
		for chunk := range in.chunks() {
			c.print(string(chunk))
			for i, file := range copies {
				if file != nil {
					if _, err := file.Write(chunk); !c.check(err, "%s", c.operands[i]) {
						copies[i] = nil
					}
				}
			}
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
