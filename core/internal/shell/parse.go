package shell

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errTooDeep = &Lack{fmt.Sprintf("room for a script that nests more than %d deep", maxDepth)}

// shallowReader feeds the parser, which has no bound of its own, and fails once its stack has grown too deep.
type shallowReader struct{ *strings.Reader }

func (r shallowReader) Read(data []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(data[:min(len(data), 64)])
}

// parse returns a syntax error, or a Lack for what a real shell would run and this one does not.
func parse(script string) ([]*syntax.Stmt, error) {
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(script)}, "")
	if err != nil {
		return nil, err
	}
	depth := 0
	syntax.Walk(file, func(n syntax.Node) bool {
		switch what := unsupported(n); {
		case n == nil:
			depth--
		case what != "":
			err = &Lack{"a shell with " + what}
		case depth >= maxDepth:
			err = errTooDeep
		default:
			depth++
			return true
		}
		return false
	})
	return file.Stmts, err
}

func unsupported(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.ProcSubst:
		return "process substitution"
	case *syntax.CoprocClause, *syntax.TimeClause, *syntax.ExtGlob:
		return "coproc, time or extended patterns"
	case *syntax.ForClause:
		if n.Select {
			return "select"
		}
	case *syntax.Assign:
		if n.Index != nil {
			return "assignments to an array's elements"
		}
	case *syntax.ArrayElem:
		if n.Index != nil {
			return "assignments to an array's elements"
		}
	case *syntax.CaseItem:
		if n.Op != syntax.Break {
			return n.Op.String() + " in case"
		}
	case *syntax.ParamExp:
		if n.Repl != nil && n.Repl.With != nil && (replacesAll(n.Repl.With) || n.Repl.With.End().Offset()-n.Repl.With.Pos().Offset() > maxReplaced) {
			return "nested replacements"
		}
	}
	return ""
}

func replacesAll(word syntax.Node) (found bool) {
	syntax.Walk(word, func(n syntax.Node) bool {
		if parameter, is := n.(*syntax.ParamExp); is && parameter.Repl != nil && parameter.Repl.All {
			found = true
		}
		return !found
	})
	return found
}

// IsTool reports whether a command's first word names one of the programs that every simulated container has.
func IsTool(name string) bool { return toolAt(name) != "" }

// LackOfProgram is the Lack of any other.
func LackOfProgram(name string) *Lack { return &Lack{fmt.Sprintf("the program %.200q", name)} }

// FindLack returns what a command is sure to need of its image, as far as its text shows, or nil.
// It asks for the files only if the command names one.
func FindLack(argv []string, files func() *Files) *Lack {
	if !IsTool(argv[0]) {
		script, err := files().ReadFile(argv[0])
		if err != nil || !path.IsAbs(argv[0]) {
			return LackOfProgram(argv[0])
		}
		if argv = append(interpreterOf(string(script)), argv...); !isShell(toolAt(argv[0])) {
			return LackOfProgram(argv[0])
		}
	}
	if !isShell(toolAt(argv[0])) {
		return nil
	}
	call, lack := parseInvocation(argv)
	if lack != nil || !call.isInline && !path.IsAbs(call.source) {
		return lack
	}
	script := call.source
	if !call.isInline {
		data, _ := files().ReadFile(call.source) // The run will tell of a file that is missing.
		script = string(data)
	}
	stmts, err := parse(script)
	if errors.As(err, &lack) {
		return lack
	}
	return firstUnknownProgram(stmts)
}

// firstUnknownProgram leaves a path to the run, since the script may make that file first.
func firstUnknownProgram(stmts []*syntax.Stmt) *Lack {
	var called []string
	functions := map[string]bool{}
	syntax.Walk(&syntax.File{Stmts: stmts}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.FuncDecl:
			functions[n.Name.Value] = true
		case *syntax.CallExpr:
			for _, word := range n.Args {
				if called = append(called, word.Lit()); word.Lit() != "exec" {
					break
				}
			}
		}
		return true
	})
	for _, name := range called {
		switch {
		case name == "." || name == "source" || name == "eval":
			return nil // It may define any function.
		case name != "" && !strings.ContainsAny(name, `/\`) && !functions[name] && builtin(name) == nil && toolAt(name) == "":
			return LackOfProgram(name)
		}
	}
	return nil
}
