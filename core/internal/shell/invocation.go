package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file has how a shell starts and ends: its flags, and where its script comes from.

// settings are the options of set, by their letters. p stands for pipefail.
type settings struct{ e, u, x, f, a, p bool }

// apply reads the flags at the start of args, and returns the rest, and the letters that are not set's.
func (s *settings) apply(args []string) (rest []string, others string, lack *Lack) {
	byLetter := map[rune]*bool{'e': &s.e, 'u': &s.u, 'x': &s.x, 'f': &s.f, 'a': &s.a}
	byName := map[string]*bool{"errexit": &s.e, "nounset": &s.u, "xtrace": &s.x, "noglob": &s.f, "allexport": &s.a, "pipefail": &s.p}
	for len(args) > 0 && len(args[0]) > 1 && strings.ContainsRune("-+", rune(args[0][0])) {
		flag := args[0]
		if args = args[1:]; flag == "--" {
			return args, others + "-", nil
		}
		for _, letter := range flag[1:] {
			option := byLetter[letter]
			if letter == 'o' && len(args) > 0 {
				flag, option, args = flag+" "+args[0], byName[args[0]], args[1:]
			}
			switch {
			case option != nil:
				*option = flag[0] == '-'
			case strings.ContainsRune("cils", letter):
				others += string(letter)
			default:
				return nil, "", &Lack{fmt.Sprintf("a shell with the option %.40s", flag)}
			}
		}
	}
	return args, others, nil
}

type invocation struct {
	settings
	// source is a script if isInline is set, or else a file's name, or empty for standard input.
	source                  string
	isInline, isInteractive bool
	// parameters start with $0.
	parameters []string
}

func parseInvocation(argv []string) (call invocation, lack *Lack) {
	rest, others, lack := call.apply(argv[1:])
	call.isInline, call.isInteractive = strings.Contains(others, "c"), strings.Contains(others, "i")
	switch {
	case len(rest) == 0 || strings.Contains(others, "s") && !call.isInline:
		call.parameters = append(argv[:1:1], rest...)
	case !call.isInline:
		call.source, call.parameters = rest[0], rest
	case len(rest) == 1:
		call.source, call.parameters = rest[0], argv[:1]
	default:
		call.source, call.parameters = rest[0], rest[1:]
	}
	return call, lack
}

func runShell(c *command) int {
	call, lack := parseInvocation(c.args)
	if lack != nil {
		c.lack(lack.What)
	}
	script := call.source
	if !call.isInline && call.source != "" {
		script = c.readAll(c.mustOpen(call.source))
	}
	start := func(t *task) int {
		sh := newShell(t, c, call)
		return sh.untilExit(func() {
			if !call.isInline && call.source == "" {
				t.isInteractive = call.isInteractive || t.run.spec.TTY && c.fds[0] == t.run.stdin
				sh.converse()
				return
			}
			stmts := sh.parse(script)
			if call.isInline && len(stmts) > 0 {
				sh.last = stmts[len(stmts)-1].Cmd
			}
			sh.statements(stmts)
		})
	}
	if c.replaces {
		return start(c.task)
	}
	return c.join(c.fork(start))
}

// untilExit runs the whole life of a shell or a subshell, and returns its exit code.
func (sh *shell) untilExit(body func()) int {
	live := func(body func()) {
		if code, hasExited := catching[exited](body); hasExited {
			sh.code = int(code)
		}
	}
	live(body)
	if action := sh.traps[onExit]; action != "" {
		live(func() { sh.runTrap(action) })
	}
	return sh.code
}

func (sh *shell) parse(script string) []*syntax.Stmt {
	sh.spend(len(script) / 16)
	stmts, err := parse(script)
	if lack := (*Lack)(nil); errors.As(err, &lack) {
		sh.lack(lack.What)
	} else if err != nil {
		sh.die(codeUsage, "syntax error: %v", err)
	}
	return stmts
}

// converse runs standard input, as soon as each command is whole.
func (sh *shell) converse() {
	for isOpen := true; isOpen; {
		if _, isInterrupted := catching[interrupted](func() { isOpen = sh.runNextLines() }); isInterrupted {
			sh.prompt("\n")
			sh.flow = flow{}
		}
	}
}

func (sh *shell) runNextLines() (isOpen bool) {
	sign := " $ "
	if sh.run.spec.User.UID == 0 {
		sign = " # "
	}
	sh.prompt(sh.dir + sign)
	var script strings.Builder
	for reader := sh.command("sh"); ; sh.prompt("> ") {
		var line string
		reader.call(func(c *command) int { line = c.readLine(c.fds[0]); return 0 })
		script.WriteString(line)
		sh.spend(script.Len() / bytesPerCommand)
		if _, err := parse(script.String()); line == "" || !syntax.IsIncomplete(err) && !strings.HasSuffix(line, "\\\n") {
			sh.statements(sh.parse(script.String()))
			return line != ""
		}
	}
}

func (sh *shell) prompt(text string) {
	if sh.isInteractive {
		_ = sh.command("sh").send(sh.fds[2], text) // A shell whose errors are closed shows no prompt.
	}
}
