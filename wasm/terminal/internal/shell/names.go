package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (p *process) alias(args []string) int {
	_, rest, status := p.flags(args, "p")
	if status == 0 && len(rest) == 0 {
		rest = slices.Sorted(maps.Keys(p.aliases))
	}
	for _, arg := range rest {
		name, value, defines := strings.Cut(arg, "=")
		if defines {
			p.aliases[name] = value
		} else if value, ok := p.aliases[name]; ok {
			p.print("alias " + name + "=" + singleQuoted(value) + "\n")
		} else {
			status = p.fail(1, "alias: %s: not found", name)
		}
	}
	return status
}

func (p *process) unalias(args []string) int {
	given, names, status := p.flags(args, "a")
	if given['a'] != "" {
		clear(p.aliases)
	}
	for _, name := range names {
		if _, ok := p.aliases[name]; !ok {
			status = p.fail(1, "unalias: %s: not found", name)
		}
		delete(p.aliases, name)
	}
	return status
}

func (p *process) fileOf(name string) string {
	file, _ := p.shell.find(name, p.runner.Dir, p.variables()["PATH"].Str)
	return file
}

// meaning says what a name is, in the words of type -t, of type and of command -v. All are empty for an unknown name.
func (p *process) meaning(name string) (kind, sentence, short string) {
	if value, ok := p.aliases[name]; ok {
		return "alias", "aliased to `" + value + "'", "alias " + name + "=" + singleQuoted(value)
	}
	if syntax.IsKeyword(name) {
		return "keyword", "a shell keyword", name
	}
	if f, ok := p.functions[name]; ok {
		return "function", "a function\n" + f.text(), name
	}
	if builtins[name] != nil {
		return "builtin", "a shell builtin", name
	}
	if file := p.fileOf(name); file != "" {
		return "file", file, file
	}
	return "", "", ""
}

// describe is type.
func (p *process) describe(args []string) int {
	given, names, status := p.flags(args, "tpP")
	if given['P'] != "" {
		return p.which(append([]string{"type"}, names...))
	}
	for _, name := range names {
		switch kind, sentence, short := p.meaning(name); {
		case kind == "" && len(given) > 0:
			status = 1
		case kind == "":
			status = p.fail(1, "%s: %s: not found", args[0], name)
		case given['t'] != "":
			p.print(kind + "\n")
		case given['p'] == "":
			p.print(name + " is " + sentence + "\n")
		case kind == "file":
			p.print(short + "\n")
		}
	}
	return status
}

func (p *process) which(args []string) int {
	_, names, status := p.flags(args, "")
	for _, name := range names {
		if file := p.fileOf(name); file != "" {
			p.print(file + "\n")
		} else {
			status = 1
		}
	}
	return status
}

// bypass is command and builtin.
func (p *process) bypass(args []string) int {
	given, rest, status := p.flags(args, "pvV")
	switch {
	case len(rest) == 0:
		return status
	case args[0] == "builtin" && builtins[rest[0]] == nil:
		return p.fail(1, "builtin: %s: not a shell builtin", rest[0])
	case given['V'] != "":
		return p.describe(append([]string{"command"}, rest...))
	case given['v'] == "" && p.depth >= maxDepth:
		return p.fail(2, "%v", errTooDeep)
	case given['v'] == "":
		p.depth++
		defer func() { p.depth-- }()
		return p.builtinOrProgram(rest)
	}
	status = 1
	for _, name := range rest {
		if _, _, short := p.meaning(name); short != "" {
			status = p.print(short + "\n")
		}
	}
	return status
}

func (s *Shell) programNames() []string {
	return append(slices.Collect(maps.Keys(s.options.Programs)), "sh", "bash", "which")
}

func (p *process) help([]string) int {
	listed := func(names []string) string {
		slices.Sort(names)
		text, width := " ", 0
		for _, name := range names {
			if width += len(name) + 1; width > 76 {
				text, width = text+"\n ", len(name)+1
			}
			text += " " + name
		}
		return text
	}
	return p.print(fmt.Sprintf(`This shell runs Bash's language: pipes, redirection, here-documents, variables,
$(...), loops, functions, aliases and &. Its files are its own, and its only
network is the cluster's API. NAME --help lists a program's flags.

Programs:
%s

Builtins:
%s
`, listed(p.shell.programNames()), listed(slices.Collect(maps.Keys(builtins)))))
}
