package tools

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sedAddress has the kind 0 if there is none, '1' for a line, '~' for every step'th from a line, '+' for so many more
// lines, '$' for the last, and '/' for a pattern.
type sedAddress struct {
	kind       byte
	line, step int
	// pattern is nil for the last that was used.
	pattern *regexp.Regexp
}

type sedCommand struct {
	from, to  sedAddress
	isNegated bool
	letter    byte
	// text is the text of a, i and c, the replacement of s, or a label. file is that of r, w and the flag w.
	text, file string
	pattern    *regexp.Regexp
	// number is the status of q, the first match that s replaces, or where { and a branch go.
	number           int
	isGlobal, prints bool
	swaps            *strings.Replacer
	// isActive says that the range has begun, and began on which line.
	isActive bool
	began    int
}

type sedParser struct {
	*call
	script, rest string
}

func (p *sedParser) wrong(format string, args ...any) {
	p.fatal("-e expression #1, char %d: "+format, append([]any{len(p.script) - len(p.rest)}, args...)...)
}

func (p *sedParser) skip(characters string) string {
	before := p.rest
	p.rest = strings.TrimLeft(p.rest, characters)
	return before[:len(before)-len(p.rest)]
}

func (p *sedParser) upTo(characters string) (text string) {
	end := strings.IndexAny(p.rest+"\n", characters)
	text, p.rest = p.rest[:end], p.rest[end:]
	return text
}

func (p *sedParser) takes(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *sedParser) number() int {
	number, _ := strconv.Atoi(p.skip("0123456789")) // No digits are 0.
	return number
}

func (p *sedParser) next(what string) (b byte) {
	if p.rest == "" {
		p.wrong("%s", what)
	}
	b, p.rest = p.rest[0], p.rest[1:]
	return b
}

// delimited reads up to a delimiter that is neither escaped nor, in a pattern, between brackets.
func (p *sedParser) delimited(delimiter byte, isPattern bool, what string) string {
	var text []byte
	for {
		if set := bracket.FindString(p.rest); isPattern && set != "" && delimiter != '[' {
			text, p.rest = append(text, set...), p.rest[len(set):]
		}
		switch b := p.next("unterminated " + what); {
		case b == delimiter:
			return string(text)
		case b == '\n':
			p.wrong("unterminated %s", what)
		case b == '[' && isPattern && bracket.MatchString("["+p.rest):
			p.rest = "[" + p.rest
		case b != '\\':
			text = append(text, b)
		default:
			if b = p.next("unterminated " + what); b != delimiter || b == '&' && !isPattern {
				text = append(text, '\\')
			}
			text = append(text, b)
		}
	}
}

func (p *sedParser) regexp(pattern, flags string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	mode := "s"
	if strings.ContainsAny(flags, "mM") {
		mode = "m"
	}
	compiled := p.compile("(?" + mode + "i"[:one(strings.ContainsAny(flags, "iI"))] + ")" + p.translate(pattern, p.has("E")))
	compiled.Longest()
	return compiled
}

func (p *sedParser) address() (a sedAddress) {
	switch p.skip(" \t"); {
	case p.takes("$"):
		a.kind = '$'
	case p.takes("+"):
		a.kind, a.line = '+', p.number()
	case p.rest != "" && isDigit(p.rest[0]):
		if a.kind, a.line = '1', p.number(); p.takes("~") {
			a.kind, a.step = '~', p.number()
		}
	case p.takes(`\`) || strings.HasPrefix(p.rest, "/"):
		pattern := p.delimited(p.next("unexpected end"), true, "address regex")
		a.kind, a.pattern = '/', p.regexp(pattern, p.skip("IM"))
	}
	p.skip(" \t")
	return a
}

func parseSed(c *call, script string) (commands []*sedCommand) {
	p := &sedParser{c, script, script}
	var blocks []*sedCommand
	for p.skip(" \t\n;"); p.rest != ""; p.skip(" \t\n;") {
		command := &sedCommand{from: p.address()}
		if command.from.kind != 0 && p.takes(",") {
			if command.to = p.address(); command.to.kind == 0 {
				p.wrong("unexpected `,'")
			}
		}
		if command.isActive = command.from == (sedAddress{kind: '1'}); command.isActive && command.to.kind != '/' {
			p.wrong("invalid usage of line address 0")
		}
		command.isNegated = strings.Contains(p.skip("! \t"), "!")
		commands = append(commands, command)
		switch command.letter = p.next("missing command"); command.letter {
		case '{':
			blocks = append(blocks, command)
			continue
		case '}':
			if len(blocks) == 0 {
				p.wrong("unexpected `}'")
			}
			blocks[len(blocks)-1].number, blocks = len(commands)-1, blocks[:len(blocks)-1]
		default:
			p.arguments(command)
		}
		if p.skip(" \t"); p.rest != "" && !strings.Contains(";\n}#", p.rest[:1]) {
			p.next("")
			p.wrong("extra characters after command")
		}
	}
	if len(blocks) > 0 {
		p.rest = p.script
		p.wrong("unmatched `{'")
	}
	for _, command := range commands {
		if strings.IndexByte("btT", command.letter) < 0 {
			continue
		}
		command.number = slices.IndexFunc(commands, func(label *sedCommand) bool { return label.letter == ':' && label.text == command.text })
		if command.text == "" {
			command.number = len(commands)
		} else if command.number < 0 {
			c.fatal("can't find label for jump to `%s'", command.text)
		}
	}
	return commands
}

func (p *sedParser) arguments(command *sedCommand) {
	switch command.letter {
	case '#':
		p.upTo("\n")
	case ':', 'b', 't', 'T':
		command.text = strings.TrimSpace(p.upTo(";\n}"))
	case 'r', 'w':
		command.file = strings.TrimSpace(p.upTo("\n"))
	case 'q', 'Q':
		p.skip(" ")
		command.number = p.number()
	case 'a', 'i', 'c':
		command.text = p.text()
	case 's':
		p.substitution(command)
	case 'y':
		delimiter := p.next("unterminated `y' command")
		from := []rune(unescapeText(p.delimited(delimiter, false, "`y' command")))
		to := []rune(unescapeText(p.delimited(delimiter, false, "`y' command")))
		if len(from) != len(to) {
			p.wrong("strings for `y' command are different lengths")
		}
		var pairs []string
		for i := range from {
			pairs = append(pairs, string(from[i]), string(to[i]))
		}
		command.swaps = strings.NewReplacer(pairs...)
	case '=', 'd', 'D', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case 'e', 'F', 'l', 'R', 'v', 'W':
		p.lacks("the command " + string(command.letter))
	default:
		p.wrong("unknown command: `%c'", command.letter)
	}
}

var (
	continuedLine = regexp.MustCompile(`^(?:\\(?s:.)?|[^\\\n])*`)
	textEscape    = regexp.MustCompile(`(?s)\\(?:x[[:xdigit:]]{2}|.?)`)
)

func (p *sedParser) text() string {
	if p.skip(" \t"); p.rest == "" {
		p.wrong("expected \\ after `a', `c' or `i'")
	}
	if !p.takes("\\\n") {
		p.takes(`\`)
	}
	text := continuedLine.FindString(p.rest)
	p.rest = p.rest[len(text):]
	return unescapeText(text) + "\n"
}

func unescapeText(text string) string {
	return textEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if byteEscape.MatchString(escape) {
			value, _ := strconv.Unquote(`"` + escape + `"`) // The pattern has checked it.
			return value
		}
		return escape[1:]
	})
}

func (p *sedParser) substitution(command *sedCommand) {
	const what = "`s' command"
	delimiter := p.next("unterminated " + what)
	pattern := p.delimited(delimiter, true, what)
	command.text = p.delimited(delimiter, false, what)
	flags := p.skip("gpiImM0123456789")
	command.pattern = p.regexp(pattern, flags)
	command.isGlobal, command.prints = strings.Contains(flags, "g"), strings.Contains(flags, "p")
	if command.number = 1; strings.ContainsAny(flags, "0123456789") {
		if command.number = p.natural(strings.Trim(flags, "gpiImM")); command.number == 0 {
			p.wrong("number option to `s' command may not be zero")
		}
	}
	if p.takes("e") {
		p.lacks("the flag e of the command s")
	}
	if p.takes("w") {
		command.file = strings.TrimSpace(p.upTo("\n"))
	}
	if p.rest != "" && !strings.Contains(" \t;\n}#", p.rest[:1]) {
		p.next("")
		p.wrong("unknown option to `s'")
	}
	for _, escape := range textEscape.FindAllString(command.text, -1) {
		if len(escape) == 2 && isDigit(escape[1]) && command.pattern != nil && int(escape[1]-'0') > command.pattern.NumSubexp() {
			p.wrong("invalid reference %s on `s' command's RHS", escape)
		}
	}
}
