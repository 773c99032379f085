package shell

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func textVariable(text string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: text}
}

func sizeOf(v expand.Variable) int {
	const overhead = 16
	size := len(v.Str)
	for _, item := range v.List {
		size += len(item) + overhead
	}
	return size
}

// Get is expand.Environ's.
func (sh *shell) Get(name string) expand.Variable {
	v := sh.lookUp(name)
	if name != "IFS" && name != "PWD" {
		sh.take(sizeOf(v))
	}
	return v
}

func (sh *shell) lookUp(name string) expand.Variable {
	number := func(n int) expand.Variable { return textVariable(strconv.Itoa(n)) }
	switch user, isHome := strings.CutPrefix(name, "HOME "); {
	case isHome && user == "root":
		return textVariable("/root")
	case isHome:
		return textVariable("~" + user) // The expansion would otherwise ask the host.
	case name == "#":
		return number(len(sh.parameters) - 1)
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: sh.parameters[1:]}
	case name == "?":
		return number(sh.code)
	case name == "$":
		return number(sh.ownPID)
	case name == "!" && len(sh.jobs) > 0:
		return number(sh.jobs[len(sh.jobs)-1].pid)
	case name == "RANDOM":
		return number(sh.run.random.IntN(1 << 15))
	case name == "SECONDS":
		return number(int(sh.run.now.Sub(sh.run.started).Seconds()))
	case name != "" && strings.Trim(name, digits) == "":
		if i, err := strconv.Atoi(name); err == nil && i < len(sh.parameters) {
			return textVariable(sh.parameters[i])
		}
	}
	return sh.variables[name]
}

// Each is expand.Environ's.
func (sh *shell) Each(visit func(string, expand.Variable) bool) {
	sh.spend(len(sh.variables) / 16)
	for _, name := range slices.Sorted(maps.Keys(sh.variables)) {
		if !visit(name, sh.variables[name]) {
			return
		}
	}
}

// Set is expand.WriteEnviron's. It keeps a variable's attributes.
func (sh *shell) Set(name string, v expand.Variable) error {
	old := sh.variables[name]
	if old.ReadOnly {
		return fmt.Errorf("%s: is read only", name)
	}
	v.Exported = v.Set && (old.Exported || sh.a)
	sh.store(name, v)
	return nil
}

func (sh *shell) store(name string, v expand.Variable) {
	if old, had := sh.variables[name]; had {
		sh.held -= len(name) + sizeOf(old)
		delete(sh.variables, name)
	}
	if v.Declared() {
		sh.hold(len(name) + sizeOf(v))
		sh.variables[name] = v
	}
}

func (sh *shell) hold(size int) {
	if sh.held += size; sh.held > maxVariables {
		sh.abort(fmt.Sprintf("room for more than %d MiB of variables", maxVariables>>20))
	}
}

func (sh *shell) set(name string, v expand.Variable) {
	if err := sh.Set(name, v); err != nil {
		sh.die(codeUsage, "%v", err)
	}
}

func (sh *shell) setText(name, text string) { sh.set(name, textVariable(text)) }

func (sh *shell) setList(name string, items []string) {
	sh.set(name, expand.Variable{Set: true, Kind: expand.Indexed, List: items})
}

func (sh *shell) export(name string) {
	v := sh.variables[name]
	v.Exported = true
	sh.store(name, v)
}

func (sh *shell) assign(a *syntax.Assign) {
	var old expand.Variable
	if a.Append {
		old = sh.variables[a.Name.Value]
		sh.spend(sizeOf(old) / bytesPerCommand)
	}
	if a.Array == nil {
		sh.setText(a.Name.Value, old.String()+sh.literal(a.Value))
		return
	}
	var words []*syntax.Word
	for _, element := range a.Array.Elems {
		words = append(words, element.Value)
	}
	sh.setList(a.Name.Value, slices.Concat(old.List, sh.fields(words...)))
}

// declare carries out export, local, readonly and declare.
func (sh *shell) declare(clause *syntax.DeclClause) {
	variant := clause.Variant.Value
	if len(clause.Args) == 0 || variant == "nameref" {
		sh.lack("a shell with this form of " + variant)
	}
	mark := func(name string, assign func()) {
		if !syntax.ValidName(name) {
			sh.lack(fmt.Sprintf("a shell that can %s %.40q", variant, name))
		}
		if _, isHidden := sh.hidden[name]; sh.hidden != nil && !isHidden && variant != "export" && variant != "readonly" {
			sh.hidden[name] = sh.variables[name]
		}
		assign()
		v := sh.variables[name]
		v.Exported, v.ReadOnly = v.Exported || variant == "export", v.ReadOnly || variant == "readonly"
		sh.store(name, v)
	}
	for _, a := range clause.Args {
		switch {
		case a.Name != nil && a.Naked:
			mark(a.Name.Value, func() {})
		case a.Name != nil:
			mark(a.Name.Value, func() { sh.assign(a) })
		default:
			for _, word := range sh.fields(a.Value) {
				name, value, hasValue := strings.Cut(word, "=")
				mark(name, func() {
					if hasValue {
						sh.setText(name, value)
					}
				})
			}
		}
	}
	sh.code = 0
}

func (sh *shell) environment() (env []string) {
	sh.Each(func(name string, v expand.Variable) bool {
		if v.Exported && v.Kind == expand.String {
			env = append(env, name+"="+v.Str)
		}
		return true
	})
	sh.spend(sh.held / bytesPerCommand / 16)
	return env
}
