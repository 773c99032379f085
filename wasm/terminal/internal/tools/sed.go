package tools

import (
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// editor is a run of sed.
type editor struct {
	*call
	commands []*sedCommand
	// pull gives the next line. It is asked ahead only for $, so that a stream's lines are not held back.
	pull  func() (string, bool)
	ahead string
	// emit prints, or collects a file that is edited in place.
	emit                     func(...string)
	line                     int
	space, hold, appended    string
	lacksNewline, owesOne    bool
	lastPattern              *regexp.Regexp
	hasReplaced, hasFinished bool
}

func sed(c *call) {
	var scripts []string
	for _, f := range c.given {
		switch f.name {
		case "e":
			scripts = append(scripts, f.values[0])
		case "f":
			scripts = append(scripts, chomp(c.read(f.values[0])))
		}
	}
	if len(scripts) == 0 {
		c.needs(1, -1)
		scripts, c.operands = c.operands[:1], c.operands[1:]
	}
	e := &editor{call: c, commands: parseSed(c, strings.Join(scripts, "\n")), emit: c.print}
	for _, command := range e.commands {
		if command.file != "" && command.letter != 'r' && !c.check(c.write(command.file, "", os.O_TRUNC), "couldn't open file %s", command.file) {
			c.exit(4)
		}
	}
	c.tool.trouble = 2
	if !c.has("i", "s") {
		e.edit(func(yield func(string) bool) {
			for in := range c.inputs(c.operands, "can't read %s") {
				for line := range in.lines() {
					if !yield(line) {
						return
					}
				}
			}
		})
		return
	}
	if c.has("i") && len(c.operands) == 0 {
		c.fatal("no input files")
	}
	for in := range c.inputs(c.operands, "can't read %s") {
		if e.line = 0; c.has("i") {
			e.editInPlace(in)
		} else {
			e.edit(in.lines())
		}
		if e.hasFinished {
			return
		}
	}
}

func (e *editor) editInPlace(in *input) {
	if info, err := e.Files.Stat(e.path(in.name)); err != nil || !info.Mode().IsRegular() {
		e.fail("couldn't edit %s: not a regular file", in.name)
		e.exit(4)
	}
	var result strings.Builder
	e.owesOne, e.emit = false, func(texts ...string) {
		if result.WriteString(strings.Join(texts, "")); result.Len() > maxHeld {
			e.fatal("%v", errTooLong)
		}
	}
	original := in.all()
	e.edit(strings.Lines(original))
	if suffix := e.value("i", ""); suffix != "" && !e.check(e.write(in.name+suffix, original, os.O_TRUNC), "cannot write %s", in.name+suffix) {
		return
	}
	e.check(e.Files.WriteFile(e.path(in.name), []byte(result.String()), 0o644), "couldn't write %s", in.name)
}

func (e *editor) edit(lines iter.Seq[string]) {
	var stop func()
	e.pull, stop = iter.Pull(lines)
	defer stop()
	for !e.hasFinished && e.advance() {
		e.hasReplaced = false
		if e.cycle() && !e.has("n") {
			e.show(e.space)
		}
		e.sendAppended()
	}
}

func (e *editor) isLast() bool {
	if e.ahead == "" {
		e.ahead, _ = e.pull()
	}
	return e.ahead == ""
}

func (e *editor) advance() bool {
	if e.isLast() {
		return false
	}
	e.sendAppended()
	e.space, e.lacksNewline, e.ahead = chomp(e.ahead), !strings.HasSuffix(e.ahead, "\n"), ""
	e.line++
	return true
}

// send first ends a line that was printed without its newline, as the input had it.
func (e *editor) send(text string) {
	e.emit("\n"[:one(e.owesOne)], text)
	e.owesOne = false
}

func (e *editor) show(text string) {
	e.send(text + "\n"[:one(!e.lacksNewline)])
	e.owesOne = e.lacksNewline
}

func (e *editor) sendAppended() {
	if e.appended != "" {
		e.send(e.appended)
		e.appended = ""
	}
}

func (e *editor) use(pattern *regexp.Regexp) *regexp.Regexp {
	if pattern != nil {
		e.lastPattern = pattern
	} else if e.lastPattern == nil {
		e.fatal("no previous regular expression")
	}
	return e.lastPattern
}

func (e *editor) isAt(a sedAddress) bool {
	switch a.kind {
	case '$':
		return e.isLast()
	case '/':
		return e.use(a.pattern).MatchString(e.space)
	case '1', '~':
		return e.line == a.line || a.step > 0 && e.line > a.line && (e.line-a.line)%a.step == 0
	}
	return true
}

func (e *editor) selects(c *sedCommand) bool {
	if c.to.kind == 0 {
		return e.isAt(c.from)
	}
	begins := !c.isActive
	if begins {
		// A command such as d may have kept a range from seeing its first line.
		isLate := c.from.kind == '1' && c.from.line > 0 && c.began == 0 && e.line > c.from.line && (c.to.kind != '1' || e.line <= c.to.line)
		if !isLate && !e.isAt(c.from) {
			return false
		}
		c.began = e.line
	}
	if c.to.kind == '1' || c.to.kind == '+' {
		last := c.to.line + c.began*one(c.to.kind == '+')
		if c.isActive = e.line < last; !begins && e.line > last {
			return e.selects(c)
		}
		return true
	}
	c.isActive = begins && c.to.kind == '/' || !e.isAt(c.to)
	return true
}

// cycle runs the script on the line, and says whether that is then to be printed.
func (e *editor) cycle() bool {
	for at := 0; at < len(e.commands); at++ {
		c := e.commands[at]
		if e.pause(); max(len(e.space), len(e.hold), len(e.appended)) > maxHeld {
			e.fatal("%v", errTooLong)
		}
		if e.selects(c) == c.isNegated {
			if c.letter == '{' {
				at = c.number
			}
			continue
		}
		switch c.letter {
		case 'b', 't', 'T':
			if c.letter == 'b' || e.hasReplaced == (c.letter == 't') {
				at = c.number
			}
			e.hasReplaced = e.hasReplaced && c.letter == 'b'
		case 'c':
			if !c.isActive || c.isNegated {
				e.send(c.text)
			}
			return false
		case 'd', 'D':
			var hasMore bool
			if _, e.space, hasMore = strings.Cut(e.space, "\n"); !hasMore || c.letter == 'd' {
				return false
			}
			e.sendAppended()
			at = -1
		case 'n', 'N':
			if e.isLast() {
				return true
			}
			before := e.space
			if c.letter == 'n' && !e.has("n") {
				e.show(before)
			}
			if e.advance(); c.letter == 'N' {
				e.space = before + "\n" + e.space
			}
		case 'q', 'Q':
			e.hasFinished, e.status = true, max(e.status, c.number)
			return c.letter == 'q'
		default:
			e.apply(c)
		}
	}
	return true
}

// apply runs a command after which the script goes on.
func (e *editor) apply(c *sedCommand) {
	switch c.letter {
	case '=':
		e.send(strconv.Itoa(e.line) + "\n")
	case 'a':
		e.appended += c.text
	case 'i':
		e.send(c.text)
	case 'r':
		if in, err := e.open(c.file); err == nil {
			defer in.close()
			e.appended += in.all()
		}
	case 'g':
		e.space = e.hold
	case 'G':
		e.space += "\n" + e.hold
	case 'h':
		e.hold = e.space
	case 'H':
		e.hold += "\n" + e.space
	case 'x':
		e.space, e.hold = e.hold, e.space
	case 'z':
		e.space = ""
	case 'p':
		e.show(e.space)
	case 'P':
		first, _, _ := strings.Cut(e.space, "\n")
		e.send(first + "\n")
	case 'y':
		e.space = c.swaps.Replace(e.space)
	case 's', 'w':
		if c.letter == 's' && !e.substitute(c) {
			return
		}
		if c.prints {
			e.show(e.space)
		}
		if c.file != "" {
			e.check(e.write(c.file, e.space+"\n", os.O_APPEND), "couldn't write %s", c.file)
		}
	}
}

func (e *editor) substitute(c *sedCommand) bool {
	most := c.number
	if c.isGlobal {
		most = -1
	}
	matches := e.use(c.pattern).FindAllStringSubmatchIndex(e.space, most)
	if len(matches) < c.number {
		return false
	}
	var result strings.Builder
	done := 0
	for _, match := range matches[c.number-1:] {
		if result.WriteString(e.space[done:match[0]] + replacement(c.text, e.space, match)); result.Len() > maxHeld {
			e.fatal("%v", errTooLong)
		}
		done = match[1]
	}
	e.space, e.hasReplaced = result.String()+e.space[done:], true
	return true
}

var replacementPart = regexp.MustCompile(`(?s)&|\\(?:x[[:xdigit:]]{2}|.)|[^&\\]+`)

func replacement(template, text string, match []int) string {
	cases := map[byte]func(string) string{'U': strings.ToUpper, 'u': strings.ToUpper, 'L': strings.ToLower, 'l': strings.ToLower}
	var all, first func(string) string
	return replacementPart.ReplaceAllStringFunc(template, func(part string) string {
		if part == "&" {
			part = `\0`
		}
		switch {
		case part[0] != '\\':
		case isDigit(part[1]):
			group := 2 * int(part[1]-'0')
			if group >= len(match) || match[group] < 0 {
				return ""
			}
			part = text[match[group]:match[group+1]]
		case part == `\U` || part == `\L` || part == `\E`:
			all = cases[part[1]]
			return ""
		case part == `\u` || part == `\l`:
			first = cases[part[1]]
			return ""
		default:
			part = unescapeText(part)
		}
		if all != nil {
			part = all(part)
		}
		if _, size := utf8.DecodeRuneInString(part); first != nil && size > 0 {
			part, first = first(part[:size])+part[size:], nil
		}
		return part
	})
}
