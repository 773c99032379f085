package shell

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

func (c *command) pour(from stream, to func(string)) {
	for some := c.readSome(from, false); some != ""; some = c.readSome(from, false) {
		to(some)
	}
}

func cat(c *command) int {
	_, names := c.parseFlags("")
	c.eachInput(names, func(_ string, from stream) { c.pour(from, c.print) })
	return 0
}

func tee(c *command) int {
	flags, names := c.parseFlags("a")
	outputs := []stream{c.fds[1]}
	for _, name := range names {
		if to, err := c.create(name, flags.has('a')); err != nil {
			c.complain("%s: %v", name, err)
		} else {
			outputs = append(outputs, to)
		}
	}
	c.pour(c.fds[0], func(some string) {
		for _, to := range outputs {
			if err := c.send(to, some); err != nil {
				c.fail(1, "write error: %v", err)
			}
		}
	})
	return 0
}

// oneInput is for a tool that would put a heading over each of several files.
func (c *command) oneInput(names []string, use func(from stream)) {
	if len(names) > 1 {
		c.lack(c.name() + " for several files")
	}
	c.eachInput(names, func(_ string, from stream) { use(from) })
}

func head(c *command) int {
	flags, names := c.parseFlags("#n:c:")
	left := c.number(cmp.Or(flags['c'], flags['n'], "10"))
	if left < 0 {
		c.lack("head with a negative count")
	}
	c.oneInput(names, func(from stream) {
		for left > 0 {
			some := c.readSome(from, true)
			switch {
			case some == "":
				return
			case flags.has('c'):
				some = some[:min(len(some), left)]
				left -= len(some)
			case strings.HasSuffix(some, "\n"):
				left--
			}
			c.print(some)
		}
	})
	return 0
}

func tail(c *command) int {
	flags, names := c.parseFlags("#n:fF")
	count, follows := cmp.Or(flags['n'], "10"), flags.has('f') || flags.has('F')
	n := c.number(count)
	if flags.has('F') && len(names) == 1 {
		for _, isThere := c.exists(names[0]); !isThere && c.device(names[0]) == nil; _, isThere = c.exists(names[0]) {
			c.await(never, c.run.now.Add(followInterval))
		}
	}
	c.oneInput(names, func(from stream) {
		lines := slices.Collect(strings.Lines(c.readAll(from)))
		first := len(lines) - max(n, -n)
		if strings.HasPrefix(count, "+") {
			first = n - 1
		}
		c.print(strings.Join(lines[min(max(first, 0), len(lines)):], ""))
		for file, isFile := from.(*handle); follows && len(names) > 0; c.pour(from, c.print) {
			if !isFile {
				c.until(never)
			}
			file.awaitChange(c.task)
		}
	})
	return 0
}

func wc(c *command) int {
	flags, names := c.parseFlags("lwc")
	c.oneInput(names, func(from stream) {
		text := c.readAll(from)
		var columns []string
		for i, count := range []int{strings.Count(text, "\n"), len(strings.Fields(text)), len(text)} {
			if len(flags) == 1 && flags.has(rune("lwc"[i])) {
				columns = append(columns, strconv.Itoa(count))
			} else if len(flags) == 0 || flags.has(rune("lwc"[i])) {
				columns = append(columns, fmt.Sprintf("%9d", count))
			}
		}
		c.print(strings.Join(append(columns, names...), " ") + "\n")
	})
	return 0
}

// extended turns a basic regular expression into an extended one, in which a backslash has the opposite meaning.
func extended(basic string) string {
	var text strings.Builder
	for i := 0; i < len(basic); i++ {
		isEscaped := basic[i] == '\\' && i+1 < len(basic)
		if isEscaped {
			i++
		}
		if isEscaped != strings.ContainsRune("(){}|+?", rune(basic[i])) {
			text.WriteByte('\\')
		}
		text.WriteByte(basic[i])
	}
	return text.String()
}

func grep(c *command) int {
	flags, names := c.parseFlags("EFivqcxwnos")
	if len(names) == 0 {
		c.fail(codeUsage, "missing pattern")
	}
	text, names := names[0], names[1:]
	if flags.has('F') {
		text = regexp.QuoteMeta(text)
	} else if !flags.has('E') {
		text = extended(text)
	}
	for _, letter := range "wxi" {
		if flags.has(letter) {
			text = fmt.Sprintf(map[rune]string{'w': `\b(?:%s)\b`, 'x': `^(?:%s)$`, 'i': `(?i)%s`}[letter], text)
		}
	}
	c.spendOnMatch(text, "")
	expression, err := regexp.Compile(text)
	if err != nil {
		c.lack("the regular expression " + strconv.Quote(text))
	}
	if expression.Longest(); flags.has('s') {
		c.fds[2] = null{}
	}
	total := 0
	c.eachInput(names, func(name string, from stream) {
		if name += ":"; len(names) < 2 {
			name = ""
		}
		total += c.search(from, expression, flags, name)
	})
	if c.status != 0 {
		return codeUsage
	}
	return codeOf(total > 0)
}

func (c *command) search(from stream, expression *regexp.Regexp, flags options, heading string) (found int) {
	number := 0
	c.eachLine(from, func(line string) {
		number++
		if c.spendOnMatch(expression.String(), line); expression.MatchString(line) == flags.has('v') {
			return
		}
		found++
		prefix, shown := heading, []string{line}
		if flags.has('n') {
			prefix += strconv.Itoa(number) + ":"
		}
		switch {
		case flags.has('q'):
			panic(failed(0))
		case flags.has('c'):
			return
		case flags.has('o'):
			shown = slices.DeleteFunc(expression.FindAllString(line, -1), func(part string) bool { return part == "" })
		}
		for _, part := range shown {
			c.print(prefix + part + "\n")
		}
	})
	if flags.has('c') {
		c.printf("%s%d\n", heading, found)
	}
	return found
}

func cut(c *command) int {
	flags, names := c.parseFlags("d:f:c:")
	var ranges [][2]int
	for part := range strings.SplitSeq(flags['f']+flags['c'], ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = strconv.Itoa(c.number(from))
		}
		ranges = append(ranges, [2]int{c.number(cmp.Or(from, "1")), c.number(cmp.Or(to, strconv.Itoa(maxValue)))})
	}
	separator := ""
	if flags.has('f') {
		separator = cmp.Or(flags['d'], "\t")
	}
	c.eachInput(names, func(_ string, from stream) {
		c.eachLine(from, func(line string) {
			var kept []string
			c.spend(len(ranges) * len(line) / bytesPerCommand)
			for i, part := range strings.Split(line, separator) {
				if !strings.Contains(line, separator) || slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= i+1 && i < r[1] }) {
					kept = append(kept, part)
				}
			}
			c.print(strings.Join(kept, separator) + "\n")
		})
	})
	return 0
}

func (c *command) characters(set string) (all []byte) {
	set = strings.NewReplacer("[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:space:]", "\t-\r ").Replace(set)
	if strings.Contains(set, "[:") || len(set) > 1024 {
		c.lack("this set of tr")
	}
	set, _, _ = expand.Format(&expand.Config{}, set, nil) // With no arguments it reads only escapes, and cannot fail.
	for i := 0; i < len(set); i++ {
		first := int(set[i])
		if i+2 < len(set) && set[i+1] == '-' {
			i += 2
		}
		for b := first; b <= int(set[i]); b++ {
			all = append(all, byte(b))
		}
	}
	return all
}

func tr(c *command) int {
	flags, sets := c.parseFlags("d")
	if len(sets) != 2-len(flags) || slices.Contains(sets, "") {
		c.fail(1, "usage: tr SET1 SET2, or tr -d SET")
	}
	to, changed := c.characters(sets[len(sets)-1]), map[byte][]byte{}
	for i, b := range c.characters(sets[0]) {
		if changed[b] = nil; !flags.has('d') && len(to) > 0 {
			changed[b] = to[min(i, len(to)-1):][:1]
		}
	}
	c.pour(c.fds[0], func(some string) {
		var text []byte
		for _, b := range []byte(some) {
			if other, has := changed[b]; has {
				text = append(text, other...)
			} else {
				text = append(text, b)
			}
		}
		c.print(string(text))
	})
	return 0
}

func sortLines(c *command) int {
	flags, names := c.parseFlags("rnu")
	var lines []string
	c.eachInput(names, func(_ string, from stream) {
		c.eachLine(&pipe{data: []byte(c.readAll(from)), isEnded: true}, func(line string) { lines = append(lines, line) })
	})
	valueOf := func(line string) (value float64) {
		if flags.has('n') {
			_, _ = fmt.Sscanf(strings.TrimSpace(line), "%f", &value) // A line that starts with no number counts as zero.
		}
		return value
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(cmp.Compare(valueOf(a), valueOf(b)), strings.Compare(a, b)) })
	if flags.has('u') {
		lines = slices.Compact(lines)
	}
	if flags.has('r') {
		slices.Reverse(lines)
	}
	for _, line := range lines {
		c.print(line + "\n")
	}
	return 0
}

func base64Tool(c *command) int {
	if i := slices.Index(c.args, "--decode"); i > 0 {
		c.args = slices.Replace(slices.Clone(c.args), i, i+1, "-d")
	}
	flags, names := c.parseFlags("dw:")
	c.oneInput(names, func(from stream) {
		if flags.has('d') {
			data, err := base64.StdEncoding.DecodeString(c.readAll(from))
			if c.print(string(data)); err != nil {
				c.fail(1, "invalid input")
			}
			return
		}
		text, width := base64.StdEncoding.EncodeToString([]byte(c.readAll(from))), c.number(cmp.Or(flags['w'], "76"))
		if width <= 0 {
			c.print(text)
			return
		}
		for line := range slices.Chunk([]byte(text), width) {
			c.print(string(line) + "\n")
		}
	})
	return 0
}
