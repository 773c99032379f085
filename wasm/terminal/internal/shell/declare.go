package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// declare is export, local and their like. The interpreter assigns, but it takes only one letter of each flag, and knows
// nothing of functions.
func (p *process) declare(clause *syntax.DeclClause) int {
	variant, letters := clause.Variant.Value, ""
	var assigns, flags []*syntax.Assign
	for _, assign := range clause.Args {
		if assign.Name == nil && strings.HasPrefix(assign.Value.Lit(), "-") {
			letters += strings.TrimLeft(assign.Value.Lit(), "-")
		} else {
			assigns = append(assigns, assign)
		}
	}
	for _, letter := range letters {
		if !strings.ContainsRune("aAfFgnprx", letter) || variant == "export" && letter == 'n' {
			return p.lacksFlag(variant, "-"+string(letter))
		}
		flags = append(flags, &syntax.Assign{Naked: true, Value: wordOf("-" + string(letter))})
	}
	switch {
	case strings.ContainsAny(letters, "fF"):
		return p.declareFunctions(variant == "export" || strings.Contains(letters, "x"), strings.Contains(letters, "F"), assigns)
	case len(assigns) == 0 && variant == "export":
		return p.listVariables("x")
	case len(assigns) == 0 && variant == "readonly":
		return p.listVariables("r")
	case len(assigns) == 0:
		return p.listVariables(strings.Trim(letters, "p"))
	case variant == "typeset" || variant == "local" && len(p.calls) > 0:
		variant = "declare" // It does the same, and also in a function's subshell.
	}
	for i, assign := range assigns {
		if clause.Variant.Value == "local" && assign.Naked && assign.Name != nil && letters == "" {
			assigns[i] = &syntax.Assign{Name: assign.Name} // It would keep the value of a variable outside.
		}
	}
	return p.evaluate(&syntax.DeclClause{Variant: &syntax.Lit{Value: variant}, Args: append(flags, assigns...)})
}

// declareWords runs a declaration that the parser took for a simple command.
func (p *process) declareWords(args []string) int {
	return p.include(args[0]+" "+quoteAll(args[1:]), "")
}

func (p *process) declareFunctions(exports, namesOnly bool, assigns []*syntax.Assign) (status int) {
	var names []string
	for _, assign := range assigns {
		if assign.Name != nil {
			names = append(names, assign.Name.Value)
		} else {
			fields, _ := p.fields(assign.Value)
			names = append(names, fields...)
		}
	}
	prefix := ""
	if len(assigns) == 0 {
		names, prefix, exports = slices.Sorted(maps.Keys(p.functions)), "declare -f ", false
	}
	for _, name := range names {
		switch f, ok := p.functions[name]; {
		case !ok:
			status = 1
		case exports:
			f.isExported = true
			p.functions[name] = f
		case namesOnly:
			p.print(prefix + name + "\n")
		default:
			p.print(f.text() + "\n")
		}
	}
	return status
}

// listVariables prints those that have all the attributes.
func (p *process) listVariables(attributes string) int {
	var text strings.Builder
	variables := p.variables()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if v := variables[name]; strings.Trim(attributes, v.Flags()) == "" {
			text.WriteString(declaration(name, v, doubleQuoted))
		}
	}
	return p.print(text.String())
}

func doubleQuoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace(text) + `"`
}

// declaration is the line that makes a variable.
func declaration(name string, v expand.Variable, quoted func(string) string) string {
	flags := v.Flags()
	if flags == "" {
		flags = "-"
	}
	var elements []string
	for i, element := range v.List {
		if v.Indexes != nil {
			i = v.Indexes[i]
		}
		elements = append(elements, fmt.Sprintf("[%d]=%s", i, quoted(element)))
	}
	for _, key := range slices.Sorted(maps.Keys(v.Map)) {
		elements = append(elements, fmt.Sprintf("[%s]=%s", doubleQuoted(key), quoted(v.Map[key])))
	}
	switch {
	case v.Kind == expand.Indexed || v.Kind == expand.Associative:
		name += "=(" + strings.Join(elements, " ") + ")"
	case v.IsSet():
		name += "=" + quoted(v.Str)
	}
	return "declare -" + flags + " " + name + "\n"
}

func (p *process) unset(args []string) int {
	given, names, status := p.flags(args, "fv")
	for _, name := range names {
		_, isVariable := p.variables()[name]
		if given['f'] != "" || given['v'] == "" && !isVariable {
			delete(p.functions, name)
		}
		if given['f'] == "" && name != "" {
			status = max(status, p.evaluate(callOf(hidden+"builtin", "unset", "-v", name)))
		}
	}
	return status
}

// isName complains of what cannot name a variable.
func (p *process) isName(name string) bool {
	return syntax.ValidName(name) || p.fail(1, "`%s': not a valid identifier", name) == 0
}
