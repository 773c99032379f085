package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// snapshot is a process between two runs. It never changes.
type snapshot struct {
	folder    string
	env       []string
	variables map[string]expand.Variable
	functions map[string]function
	aliases   map[string]string
}

func (p *process) snapshot() *snapshot {
	return &snapshot{p.runner.Dir, p.environment(), maps.Clone(p.variables()), maps.Clone(p.functions), maps.Clone(p.aliases)}
}

// State is a script that gives a new shell with the same options the variables, functions, aliases and folder that
// the last run left.
func (s *Shell) State() string {
	now := s.atRest.Load()
	var script strings.Builder
	script.WriteString("cd " + quote(now.folder) + " 2>/dev/null\n")
	for _, name := range slices.Sorted(maps.Keys(s.first.variables)) {
		if _, ok := now.variables[name]; !ok {
			script.WriteString("unset " + name + "\n")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.variables)) {
		line := declaration(name, now.variables[name], quote)
		if line != declaration(name, s.first.variables[name], quote) && name != "PWD" && !slices.Contains(changing, name) {
			script.WriteString(line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.functions)) {
		script.WriteString(now.functions[name].text() + "\n")
		if now.functions[name].isExported {
			script.WriteString("declare -fx " + quote(name) + "\n")
		}
	}
	if len(now.aliases) > 0 { // One command defines them all, so that none of them changes it.
		script.WriteString("builtin alias")
		for _, name := range slices.Sorted(maps.Keys(now.aliases)) {
			script.WriteString(" " + quote(name+"="+now.aliases[name]))
		}
		script.WriteString("\n")
	}
	return script.String()
}
