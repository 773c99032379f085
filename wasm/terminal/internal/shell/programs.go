package shell

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// program runs a command that is no part of the shell. It has a context of its own, which a broken pipe cancels.
func (p *process) program(args []string) int {
	ctx, stop := context.WithCancelCause(p.ctx)
	defer stop(nil)
	return p.starter()(ctx, &command.Call{
		Args: args, Env: p.environment(), Folder: p.runner.Dir,
		Stdin: p.descriptors.reader(0), Stdout: p.descriptors.writer(ctx, stop, 1), Stderr: p.descriptors.writer(ctx, stop, 2),
	})
}

// starter gives what runs a call, in a new shell if it is a script or a builtin. It is safe for goroutines.
func (p *process) starter() command.Program {
	parent := inherited{shell: p.shell, run: p.run, name: p.name, script: p.script, line: p.line, runLine: p.runLine, depth: p.depth}
	parent.functions = map[string]function{}
	for name, f := range p.functions {
		if f.isExported {
			parent.functions[name] = f
		}
	}
	return parent.start
}

func (parent inherited) start(ctx context.Context, given *command.Call) (status int) {
	parent.depth += 2
	call := *given
	if call.Start = parent.start; call.Stdin == nil {
		call.Stdin = strings.NewReader("")
	}
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintf(call.Stderr, "%s: internal error: %v\n", call.Args[0], fault)
			status = 2
		}
		if ctx.Err() != nil {
			status = statusOfCancelled(ctx)
		}
	}()
	parent.shell.options.Yield()
	file, program := parent.shell.find(call.Args[0], call.Folder, valueIn(call.Env, "PATH"))
	if program != nil && parent.depth < maxDepth {
		call.Args = append([]string{path.Base(file)}, call.Args[1:]...)
		return program(command.OnLack(ctx, func(kind, name string) {
			parent.run.note(command.Missing{Line: parent.runLine, Kind: kind, Name: name})
		}), &call) & 0xff
	}
	p := parent.shell.newProcess(call.Env, call.Folder)
	p.run, p.name, p.script, p.line, p.runLine, p.depth = parent.run, parent.name, parent.script, parent.line, parent.runLine, parent.depth
	maps.Copy(p.functions, parent.functions)
	p.descriptors = standard(call.Stdin, call.Stdout, call.Stderr)
	p.begin(ctx)
	p.status = p.runFile(file, call.Args)
	p.finish(true)
	return p.status
}

func valueIn(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// programFolder is where the programs seem to be. They are found there whatever PATH says.
const programFolder = "/usr/bin"

// standalone names the programs that are parts of the shell.
var standalone = []string{"sh", "bash", "which", "echo", "printf", "test", "[", "true", "false", "pwd", "kill"}

// find gives the path of a command, or nothing. Its program is nil for a script and for a part of the shell.
func (s *Shell) find(name, folder, searched string) (string, command.Program) {
	places := []string{name}
	if !strings.Contains(name, "/") {
		places = nil
		for place := range strings.SplitSeq(searched+":"+programFolder, ":") {
			places = append(places, path.Join(place, name))
		}
	}
	for _, place := range places {
		above, base := path.Split(place)
		if above == programFolder+"/" || above == "/bin/" {
			if program := s.options.Programs[base]; program != nil || slices.Contains(standalone, base) {
				return place, program
			}
		}
		info, err := s.options.Files.Stat(files.Resolve(folder, place))
		if err == nil && (place == name && above != "" || !info.IsDir() && info.Mode()&0o111 != 0) {
			return place, nil
		}
	}
	return "", nil
}

// runFile is all that a new shell does for a command whose file has been looked for.
func (p *process) runFile(file string, args []string) int {
	info, err := p.shell.options.Files.Stat(p.path(file))
	switch base := path.Base(file); {
	case p.depth >= maxDepth:
		return p.fail(2, "%v", errTooDeep)
	case file == "" && strings.Contains(args[0], "/"):
		return p.fail(127, "%s: No such file or directory", args[0])
	case file == "":
		return p.notFound(args[0])
	case err != nil && (base == "sh" || base == "bash"):
		return p.invoke(base, args[1:])
	case err != nil && base == "which":
		return p.which(args)
	case err != nil:
		return builtins[base](p, append([]string{base}, args[1:]...))
	case info.IsDir():
		return p.fail(126, "%s: Is a directory", file)
	case info.Mode()&0o111 == 0:
		return p.fail(126, "%s: Permission denied", file)
	}
	source, _ := p.readSource(file) // It has just been seen.
	first, _, _ := strings.Cut(decode(source), "\n")
	if strings.Contains(first, "\x00") {
		p.lacks("command", file)
		return p.fail(126, "%s: cannot execute binary file", file)
	}
	interpreter := []string{"sh"}
	if named, ok := strings.CutPrefix(first, "#!"); ok && strings.TrimSpace(named) != "" {
		if interpreter = strings.Fields(named); path.Base(interpreter[0]) == "env" && len(interpreter) == 2 {
			interpreter = interpreter[1:]
		}
		interpreter[0] = path.Base(interpreter[0])
	}
	return p.program(slices.Concat(interpreter, []string{file}, args[1:]))
}

func (p *process) notFound(name string) int {
	p.lacks("command", name)
	return p.fail(127, "%s: command not found", name)
}

func (p *process) readSource(name string) (string, error) {
	d, err := p.openFile(name, 0)
	if err != nil {
		return "", err
	}
	defer d.close()
	source, err := io.ReadAll(io.LimitReader(command.Reader(p.ctx, table{0: d}.reader(0)), maxText+1))
	return string(source), err
}

// invoke is sh and bash.
func (p *process) invoke(name string, args []string) int {
	p.name, p.script = name, &script{}
	given := map[rune]bool{}
	args, status := p.options(name, args, "csnl", given)
	if status != 0 {
		return status
	}
	var source, file string
	var err error
	switch {
	case given['c'] && len(args) == 0:
		return p.fail(2, "-c: option requires an argument")
	case given['c']:
		if source, args = args[0], args[1:]; len(args) > 0 {
			p.name, args = args[0], args[1:]
		}
	case len(args) > 0 && !given['s']:
		if source, err = p.readSource(args[0]); err != nil {
			return p.fail(127, "%s: %s", args[0], reason(err))
		}
		file, p.name, args = args[0], args[0], args[1:]
	case p.isTerminal("0"):
		return p.fail(2, "a second interactive shell cannot be started: give it a file, or a script with -c")
	default:
		if source, err = p.readSource("/dev/stdin"); err != nil {
			return p.fail(2, "%s", reason(err))
		}
	}
	parsed := parse(source, file)
	if p.runner.Params = args; given['n'] {
		parsed.stmts = nil
	}
	p.runScript(parsed)
	return p.status
}
