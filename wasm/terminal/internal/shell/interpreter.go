package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// handover is one command in the interpreter's hands.
type handover struct {
	// call is given the expanded words of a simple command, and gives the interpreter's next step.
	call func(args []string) []string
	// body runs a function, once the interpreter has opened a scope for it.
	body func()
	// complained says that the interpreter has reported an error, for which it does not always set a status.
	complained bool
	// hasWords says that it is more than assignments, and isTraced that set -x is to show it.
	hasWords, isTraced bool
}

var nothing = []string{":"}

func (s *Shell) newRunner(env []string, folder string) *interp.Runner {
	tree := s.options.Files
	runner, _ := interp.New( // None of these options can fail.
		func(r *interp.Runner) error { r.Dir = folder; return nil }, // interp.Dir would look for it on the system.
		interp.Env(expand.ListEnviron(env...)),
		interp.Interactive(true),
		interp.CallHandler(func(ctx context.Context, args []string) ([]string, error) {
			return ctx.Value(processKey{}).(*process).called(interp.HandlerCtx(ctx).Stdout, args), nil
		}),
		interp.StatHandler(func(_ context.Context, name string, _ bool) (fs.FileInfo, error) { return tree.Stat(name) }),
		interp.ReadDirHandler2(func(_ context.Context, name string) ([]fs.DirEntry, error) { return tree.ReadDir(name) }),
		interp.AccessHandler(func(_ context.Context, name string, mode interp.AccessMode) error {
			info, err := tree.Stat(name)
			if err == nil && mode&interp.AccessExec != 0 && !info.IsDir() && info.Mode()&0o111 == 0 {
				return syscall.EACCES
			}
			return err
		}),
	)
	runner.Reset()
	runner.Funcs = map[string]*syntax.Stmt{hidden + "function": {Cmd: callOf(hidden + "body")}}
	return runner
}

// called hears of every simple command before the interpreter runs it.
func (p *process) called(stdout io.Writer, args []string) []string {
	switch {
	case args[0] == hidden+"substitute":
		index, _ := strconv.Atoi(args[2]) // The rewriting wrote it.
		return []string{"exit", strconv.Itoa(p.substitute(args[1], p.script.substitutions[index], stdout))}
	case args[0] == hidden+"builtin":
		return args[1:]
	case args[0] == hidden+"body":
		p.current.body()
	case !p.current.complained:
		return p.current.call(args)
	}
	return nothing
}

// hand has the interpreter run a command that holds no statements, and gives its status.
func (p *process) hand(cmd syntax.Command, h *handover) (status int) {
	outer := p.current
	p.current = h
	defer func() {
		p.current = outer
		if fault := recover(); fault != nil {
			h.complained, status = true, p.fail(2, "internal error: %v", fault)
		}
	}()
	if code, ok := errors.AsType[interp.ExitStatus](p.runner.Run(p.ctx, cmd)); ok {
		status = int(code)
	}
	if h.complained && p.runner.Exited() { // As for a variable that set -u misses.
		p.flow = exiting
	}
	return status
}

// evaluate is like hand, and counts a complaint as a failure.
func (p *process) evaluate(cmd syntax.Command) int {
	var h handover
	status := p.hand(cmd, &h)
	if h.complained {
		return max(status, 1)
	}
	return status
}

// delegate runs one of the interpreter's own builtins.
func (p *process) delegate(args []string) int {
	return p.hand(callOf(append([]string{hidden + "builtin"}, args...)...), &handover{})
}

type runnerOutput struct{ *process }

func (w runnerOutput) Write(data []byte) (int, error) { return w.output(1).Write(data) }

type runnerErrors struct{ *process }

// Write gets a line at a time: an error, or a command that set -x shows.
func (w runnerErrors) Write(data []byte) (int, error) {
	switch line := string(data); {
	case !strings.HasPrefix(line, "+ "):
		w.current.complained = true
		w.fail(1, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), hidden, ""))
	case strings.Contains(line, hidden):
	case w.current.hasWords: // The interpreter's line does not show where each word ends.
		w.current.isTraced = true
	default:
		w.trace(line[2:])
	}
	return len(data), nil
}

func (p *process) trace(line string) {
	fmt.Fprint(p.output(2), strings.Repeat("+", 1+p.substitutions), " ", line)
}

func (p *process) isOn(option string) bool {
	return p.evaluate(&syntax.TestClause{X: &syntax.UnaryTest{Op: syntax.TsOptSet, X: wordOf(option)}}) == 0
}

// assign gives false if the interpreter has complained.
func (p *process) assign(name string, assign syntax.Assign) bool {
	assign.Name = &syntax.Lit{Value: name}
	var h handover
	p.hand(&syntax.CallExpr{Assigns: []*syntax.Assign{&assign}}, &h)
	return !h.complained && p.ctx.Err() == nil
}

func (p *process) set(name, value string) bool {
	return p.assign(name, syntax.Assign{Value: wordOf(value)})
}

func (p *process) setList(name string, values []string) bool {
	return p.assign(name, syntax.Assign{Array: arrayOf(callOf(values...).Args)})
}

func arrayOf(words []*syntax.Word) *syntax.ArrayExpr {
	array := &syntax.ArrayExpr{}
	for _, word := range words {
		array.Elems = append(array.Elems, &syntax.ArrayElem{Value: word})
	}
	return array
}

// text expands a word without splitting it.
func (p *process) text(word *syntax.Word) (string, bool) {
	p.publish()
	ok := p.assign(hidden+"text", syntax.Assign{Value: unescaped(word)})
	return p.runner.Vars[hidden+"text"].Str, ok
}

// fields expands words as a command's are.
func (p *process) fields(words ...*syntax.Word) ([]string, bool) {
	p.publish()
	ok := p.assign(hidden+"fields", syntax.Assign{Array: arrayOf(words)})
	return p.runner.Vars[hidden+"fields"].List, ok
}

// variables is valid until the next command.
func (p *process) variables() map[string]expand.Variable {
	clear(p.runner.Vars) // The interpreter adds to this map after each command, and never drops a function's locals.
	p.delegate(nothing)
	maps.DeleteFunc(p.runner.Vars, func(name string, v expand.Variable) bool { return !v.Declared() || !syntax.ValidName(name) })
	return p.runner.Vars
}

func (p *process) environment() []string {
	env := []string{"PWD=" + p.runner.Dir}
	for name, v := range p.variables() {
		if v.Exported && v.IsSet() && v.Kind == expand.String && name != "PWD" {
			env = append(env, name+"="+v.Str)
		}
	}
	slices.Sort(env)
	return env
}

// publish tells the interpreter of the variables that follow what this package does.
func (p *process) publish() {
	update := func(name string, values ...string) {
		if old, ok := p.published[name]; ok && slices.Equal(old, values) {
			return
		}
		if p.published[name] = values; name == "SECONDS" || strings.HasPrefix(name, hidden) {
			p.set(name, values[0])
		} else {
			p.setList(name, values)
		}
	}
	update(hidden+"?", strconv.Itoa(p.status))
	update(hidden+"0", p.name)
	if p.lastJob != 0 {
		update(hidden+"!", strconv.Itoa(p.lastJob))
	}
	for _, name := range p.script.uses {
		var values []string
		switch name {
		case "PIPESTATUS":
			for _, status := range p.pipeStatus {
				values = append(values, strconv.Itoa(status))
			}
		case "FUNCNAME":
			values = slices.Clone(p.calls)
			slices.Reverse(values)
		case "BASH_SOURCE":
			values = []string{p.script.name}
		case "SECONDS":
			now := p.shell.options.Now()
			if value := p.variables()[name].Str; value != "" && !slices.Contains(p.published[name], value) {
				seconds, _ := strconv.Atoi(value) // Bash too takes any other text for 0.
				p.started = now.Add(-time.Duration(seconds) * time.Second)
			}
			values = []string{strconv.Itoa(int(now.Sub(p.started).Seconds()))}
		}
		update(name, values...)
	}
}

func (p *process) path(name string) string { return files.Resolve(p.runner.Dir, name) }

var reason = files.Reason
