package shell

import (
	"slices"
	"strings"
)

func (p *process) cd(args []string) int {
	_, rest, status := p.flags(args, "LP")
	switch {
	case status != 0:
		return status
	case len(rest) > 1:
		return p.fail(1, "%s: too many arguments", args[0])
	case len(rest) == 1 && rest[0] == "":
		return 0
	case len(rest) == 1 && rest[0] != "-":
		if _, err := p.shell.options.Files.ReadDir(p.path(rest[0])); err != nil {
			return p.fail(1, "%s: %s: %s", args[0], rest[0], reason(err))
		}
	case len(rest) == 1 && !p.variables()["OLDPWD"].IsSet():
		return p.fail(1, "cd: OLDPWD not set")
	}
	return p.delegate(append([]string{"cd"}, rest...))
}

func (p *process) pwd(args []string) int {
	if _, _, status := p.flags(args, "LP"); status != 0 {
		return status
	}
	return p.print(p.runner.Dir + "\n")
}

// stack is pushd, popd and dirs. The interpreter's own lose track after a cd.
func (p *process) stack(args []string) int {
	_, rest, status := p.flags(args, "")
	switch here := p.runner.Dir; {
	case status != 0:
	case len(rest) > 0 && (args[0] != "pushd" || strings.HasPrefix(rest[0], "+")):
		status = p.lacksFlag(args[0], rest[0])
	case args[0] == "dirs":
	case len(rest) > 0:
		if status = p.cd(args); status == 0 {
			p.folders = slices.Concat([]string{here}, p.folders)
		}
	case len(p.folders) == 0:
		status = p.fail(1, "%s: directory stack empty", args[0])
	default:
		status = p.cd([]string{args[0], p.folders[0]})
		if p.folders = p.folders[1:]; args[0] == "pushd" {
			p.folders = slices.Concat([]string{here}, p.folders)
		}
	}
	if status != 0 {
		return status
	}
	shown := slices.Concat([]string{p.runner.Dir}, p.folders)
	for i, folder := range shown {
		if below, ok := strings.CutPrefix(folder, p.shell.options.Home); ok && (below == "" || below[0] == '/') {
			shown[i] = "~" + below
		}
	}
	return p.print(strings.Join(shown, " ") + "\n")
}
