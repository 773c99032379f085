package shell

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// builtins get their own names as args[0].
var builtins map[string]func(p *process, args []string) int

func init() {
	succeed := func(*process, []string) int { return 0 }
	builtins = map[string]func(*process, []string) int{
		":": succeed, "true": succeed, "false": func(*process, []string) int { return 1 },
		// Completion needs no setting up, and no path is remembered.
		"complete": succeed, "compopt": succeed, "hash": succeed,
		"getopts": (*process).delegate, "shopt": (*process).delegate,
		"pushd": (*process).stack, "popd": (*process).stack, "dirs": (*process).stack,
		"cd": (*process).cd, "pwd": (*process).pwd, "test": (*process).classicTest, "[": (*process).classicTest,
		"echo": (*process).echo, "printf": (*process).printf,
		"read": (*process).read, "mapfile": (*process).mapfile, "readarray": (*process).mapfile,
		"break": (*process).leaveLoop, "continue": (*process).leaveLoop, "return": (*process).leave, "exit": (*process).leave,
		"eval": (*process).eval, "source": (*process).source, ".": (*process).source, "exec": (*process).exec,
		"set": (*process).setOptions, "shift": (*process).shift, "unset": (*process).unset, "trap": (*process).setTrap,
		"export": (*process).declareWords, "declare": (*process).declareWords, "typeset": (*process).declareWords,
		"local": (*process).declareWords, "readonly": (*process).declareWords, "let": (*process).declareWords,
		"alias": (*process).alias, "unalias": (*process).unalias,
		"type": (*process).describe, "command": (*process).bypass, "builtin": (*process).bypass, "help": (*process).help,
		"jobs": (*process).listJobs, "kill": (*process).kill, "wait": (*process).wait, "fg": (*process).foreground,
	}
}

// flags reads a builtin's flags. In known, a colon follows each that takes a value. The status is 0 if all are known.
func (p *process) flags(args []string, known string) (given map[byte]string, rest []string, status int) {
	given, rest = map[byte]string{}, args[1:]
	for len(rest) > 0 && len(rest[0]) > 1 && rest[0][0] == '-' {
		letters := rest[0][1:]
		if rest = rest[1:]; letters == "-" {
			break
		}
		for i := 0; i < len(letters); i++ {
			letter := letters[i]
			switch {
			case letter == '-':
				return nil, nil, p.lacksFlag(args[0], "-"+letters)
			case letter == ':' || strings.IndexByte(known, letter) < 0:
				return nil, nil, p.lacksFlag(args[0], "-"+string(letter))
			case !strings.Contains(known, string(letter)+":"):
				given[letter] = "set"
			case i+1 < len(letters):
				given[letter], i = letters[i+1:], len(letters)
			case len(rest) == 0:
				return nil, nil, p.fail(2, "%s: -%c: option requires an argument", args[0], letter)
			default:
				given[letter], rest = rest[0], rest[1:]
			}
		}
	}
	return given, rest, 0
}

// number reads the one argument that exit and its like may have.
func (p *process) number(args []string, otherwise int) (int, bool) {
	if len(args) == 1 {
		return otherwise, true
	}
	n, err := strconv.Atoi(args[1])
	if err != nil {
		return p.fail(2, "%s: %s: numeric argument required", args[0], args[1]), false
	}
	return n, true
}

func (p *process) leaveLoop(args []string) int {
	levels, ok := p.number(args, 1)
	switch {
	case !ok:
		return 2
	case p.loops == 0:
		return p.fail(0, "%s: only meaningful in a `for', `while', or `until' loop", args[0])
	case args[0] == "break":
		p.flow = breaking
	default:
		p.flow = continuing
	}
	p.levels = min(levels, p.loops)
	return 0
}

func (p *process) leave(args []string) int {
	status, _ := p.number(args, p.status)
	switch {
	case args[0] == "exit":
		p.flow = exiting
	case len(p.calls)+p.sources == 0:
		return p.fail(2, "return: can only `return' from a function or sourced script")
	default:
		p.flow = returning
	}
	return status & 0xff
}

// include runs a text in this very process.
func (p *process) include(source, name string) int {
	parsed := parse(source, name)
	if len(parsed.stmts) == 0 {
		p.status = 0
	}
	p.runScript(parsed)
	return p.status
}

func (p *process) eval(args []string) int { return p.include(strings.Join(args[1:], " "), "") }

func (p *process) source(args []string) int {
	if len(args) == 1 {
		return p.fail(2, "%s: filename argument required", args[0])
	}
	source, err := p.readSource(args[1])
	if err != nil {
		return p.fail(1, "%s: %s", args[1], reason(err))
	}
	if outer := p.runner.Params; len(args) > 2 {
		p.runner.Params = args[2:]
		defer func() { p.runner.Params = outer }()
	}
	p.sources++
	status := p.include(source, args[1])
	if p.sources--; p.flow == returning {
		p.flow = onward
	}
	return status
}

func (p *process) exec(args []string) int {
	_, rest, status := p.flags(args, "")
	if status == 0 && len(rest) > 0 {
		status = p.program(rest)
		p.flow = exiting
	}
	return status
}

// options applies the options of set, or of sh, and gives the arguments after them. It notes the letters of own in given.
func (p *process) options(name string, args []string, own string, given map[rune]bool) (rest []string, status int) {
	for len(args) > 0 && len(args[0]) > 0 && strings.Contains("-+", args[0][:1]) {
		sign, letters := args[0][:1], args[0][1:]
		if args = args[1:]; letters == "" || letters == "-" {
			given['-'] = true
			break
		}
		if letters[0] == '-' {
			return nil, p.lacksFlag(name, sign+letters)
		}
		for _, letter := range letters {
			option := []string{sign + string(letter)}
			if letter == 'o' && len(args) > 0 {
				option, args = append(option, args[0]), args[1:]
			}
			switch text := strings.Join(option, " "); {
			case strings.ContainsRune(own, letter):
				given[letter] = true
			case text[1:] == "E" || text[1:] == "o errtrace":
				p.trapsInFunctions = sign == "-"
			case slices.Contains([]string{"+H", "+m", "+v", "+o history", "+o histexpand", "+o posix"}, text): // These are never on.
			case text == "-n" || text == "-o noexec" || interp.Params(option...)(p.runner) != nil:
				return nil, p.lacksFlag(name, text)
			}
		}
	}
	return args, 0
}

func (p *process) setOptions(args []string) int {
	if len(args) == 1 {
		return p.listVariables("")
	}
	given := map[rune]bool{}
	rest, status := p.options("set", args[1:], "", given)
	if status == 0 && (given['-'] || len(rest) > 0) {
		p.runner.Params = rest
	}
	return status
}

func (p *process) shift(args []string) int {
	count, ok := p.number(args, 1)
	if !ok || count < 0 || count > len(p.runner.Params) {
		return 1
	}
	p.runner.Params = p.runner.Params[count:]
	return 0
}

func (p *process) setTrap(args []string) int {
	given, rest, status := p.flags(args, "p")
	if status != 0 {
		return status
	}
	if len(rest) == 0 || given['p'] != "" {
		for _, name := range slices.Sorted(maps.Keys(p.traps)) {
			p.print(fmt.Sprintf("trap -- %s %s\n", singleQuoted(p.traps[name]), name))
		}
		return 0
	}
	if len(rest) == 1 {
		rest = []string{"-", rest[0]}
	}
	for _, given := range rest[1:] {
		name := strings.ToUpper(given)
		if number, ok := signalNamed(name); ok {
			name = cmp.Or(signalNames[number], "EXIT")
		} else if name != "EXIT" && name != "ERR" {
			return p.lacksFlag("trap", given)
		}
		if p.traps[name] = rest[0]; rest[0] == "-" {
			delete(p.traps, name)
		}
	}
	return 0
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
