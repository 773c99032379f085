package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"mvdan.cc/sh/v3/interp"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// process is a shell or a subshell. One goroutine uses it at a time.
type process struct {
	inherited
	ctx    context.Context
	stop   context.CancelCauseFunc
	runner *interp.Runner
	flow   flow
	// levels counts the loops that a break or a continue has yet to leave.
	levels int
	// current is the command that the interpreter has been handed.
	current *handover
	// afterwards has what to do when each open statement ends.
	afterwards []func()
	// feeders and drains are the processes of `< <(...)` and `> >(...)`.
	feeders, drains []*child
}

// inherited is what a subshell starts with.
type inherited struct {
	shell *Shell
	run   *run
	// name is $0.
	name   string
	script *script
	// line is in script, and runLine is the last in the run's own.
	line, runLine int
	status        int
	pipeStatus    []int
	descriptors   table
	functions     map[string]function
	aliases       map[string]string
	// expanding has the aliases that are in use, and so do not count.
	expanding []string
	traps     map[string]string
	// trapsInFunctions is set -E.
	trapsInFunctions bool
	jobs             []*job
	lastJob          int
	// folders is the stack of pushd, the newest first.
	folders []string
	// calls names the running functions, the innermost last.
	calls []string
	// These count the open statements, loops, sourced files, and the conditions in which a failure does not count.
	depth, loops, sources, conditions int
	// substitutions counts the $(...) that the process is in, for set -x.
	substitutions int
	// published has the changing variables as the interpreter last got them.
	published map[string][]string
	started   time.Time
}

// flow says why statements are being skipped.
type flow int

const (
	onward flow = iota
	breaking
	continuing
	returning
	exiting
)

// signal is the cause with which a process's context is cancelled. Any other cause counts as Ctrl-C.
type signal int

const interrupt, brokenPipe, terminate signal = 2, 13, 15

func (s signal) Error() string { return "signal " + strconv.Itoa(int(s)) }

func statusOfCancelled(ctx context.Context) int {
	if cause, ok := errors.AsType[signal](context.Cause(ctx)); ok {
		return 128 + int(cause)
	}
	return 128 + int(interrupt)
}

type processKey struct{}

func (s *Shell) newProcess(env []string, folder string) *process {
	return &process{runner: s.newRunner(env, folder), inherited: inherited{
		shell: s, name: "bash", run: &run{}, script: &script{}, started: s.options.Now(),
		functions: map[string]function{}, aliases: map[string]string{}, traps: map[string]string{}, published: map[string][]string{},
	}}
}

func (p *process) begin(ctx context.Context) {
	p.ctx, p.stop = context.WithCancelCause(context.WithValue(ctx, processKey{}, p))
	_ = interp.StdIO(nil, runnerOutput{p}, runnerErrors{p})(p.runner) // Only an input can fail.
}

// fork makes a subshell, which must be finished.
func (p *process) fork(ctx context.Context) *process {
	sub := &process{inherited: p.inherited, runner: p.runner.Subshell()}
	sub.descriptors = p.descriptors.share()
	sub.functions, sub.aliases, sub.published = maps.Clone(p.functions), maps.Clone(p.aliases), maps.Clone(p.published)
	sub.jobs, sub.calls, sub.expanding = slices.Clone(p.jobs), slices.Clone(p.calls), slices.Clone(p.expanding)
	sub.traps = map[string]string{}
	sub.begin(ctx)
	return sub
}

// finish lets go of all that the process holds, and leaves its last status.
func (p *process) finish(exits bool) {
	if exits {
		p.flow = onward
		p.trap("EXIT")
		delete(p.traps, "EXIT")
	}
	p.descriptors.close()
	for _, drain := range p.drains {
		drain.wait()
	}
	if p.ctx.Err() != nil {
		p.status = statusOfCancelled(p.ctx)
	}
	p.stop(brokenPipe)
	for _, feeder := range p.feeders {
		feeder.wait()
	}
	p.descriptors, p.feeders, p.drains = nil, nil, nil
}

// child is a subshell that runs beside its parent.
type child struct {
	done   chan struct{}
	status int
}

func (c *child) wait() int {
	<-c.done
	return c.status
}

// spawn runs work on a goroutine, and then finishes the subshell.
func (p *process) spawn(work func()) *child {
	c := &child{done: make(chan struct{})}
	hasRoom := p.shell.processes.Add(1) <= maxProcesses
	go func() {
		defer close(c.done)
		defer p.shell.processes.Add(-1)
		if hasRoom {
			work()
		} else {
			p.status = p.fail(1, "more than %d processes are running", maxProcesses)
		}
		p.finish(true)
		c.status = p.status
	}()
	return c
}

// goesOn is false once statements are to be skipped.
func (p *process) goesOn() bool {
	if p.ctx.Err() != nil {
		p.flow, p.status = exiting, statusOfCancelled(p.ctx)
	}
	return p.flow == onward
}

// print writes a builtin's output, and gives the status for that.
func (p *process) print(text string) int {
	if _, err := io.WriteString(p.output(1), text); err != nil {
		return p.fail(1, "write error: %s", reason(err))
	}
	return 0
}

func (p *process) output(number int) io.Writer { return p.descriptors.writer(p.ctx, p.stop, number) }

// fail reports an error, and gives the status back.
func (p *process) fail(status int, format string, args ...any) int {
	place := p.name
	if p.script.name != "" {
		place = fmt.Sprintf("%s: line %d", p.script.name, p.line)
	}
	if p.ctx.Err() == nil {
		fmt.Fprintf(p.output(2), "%s: %s\n", place, fmt.Sprintf(format, args...))
	}
	return status
}

func (p *process) lacks(kind, name string) {
	p.run.note(command.Missing{Line: p.runLine, Kind: kind, Name: name})
}

// lacksFlag reports a flag that a builtin does not have.
func (p *process) lacksFlag(name, flag string) int {
	p.lacks("flag", name+" "+flag)
	return p.fail(2, "%s: %s: this shell does not have that option", name, flag)
}
