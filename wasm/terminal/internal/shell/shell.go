// Package shell runs Bash scripts on files in memory and on programs that are Go functions.
//
// mvdan.cc/sh parses. Its interpreter holds the variables and options, expands words, and runs assignments,
// declarations, arithmetic and tests. It needs the system's pipes for all that joins commands, so this package walks
// the statements itself: it owns streams, processes, jobs, functions and aliases, and hands over one command at a time.
//
// Simulated containers have another shell, core/internal/shell, which runs in steps on the cluster's time.
package shell

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// The limits that docs/shell.md states.
const (
	// maxDepth bounds statements inside statements, calls included, and maxFrames the parser's stack. A browser's is small.
	maxDepth, maxFrames = 400, 4000
	// maxJobs leaves room for the subshells of `kill $(jobs -p)`.
	maxProcesses, maxJobs = 500, 200
	// maxText bounds a script, a line for read and the output of $(...).
	maxText = 16 << 20
)

// Options are what a shell works with.
type Options struct {
	Files    *files.Tree
	Programs map[string]command.Program
	// Env has the first exported variables, each as NAME=value. HOME and PATH have defaults.
	Env []string
	// Home is the first folder. It is made if it does not exist.
	Home string
	// Yield is called before each statement.
	Yield func()
	// Now is for $SECONDS and time. By default it is [time.Now].
	Now func() time.Time
}

// Shell keeps variables, functions, aliases, options, jobs and the folder from one run to the next.
type Shell struct {
	options   Options
	turn      sync.Mutex
	top       *process
	processes atomic.Int32
	lastPID   atomic.Int32
	// running has the jobs that have not ended, by their process ids.
	running sync.Map
	// atRest is what the last run left, which can be read while the next goes on.
	atRest atomic.Pointer[snapshot]
	first  *snapshot
}

// Ending is how a run ended.
type Ending struct {
	Status  int
	Missing []command.Missing
}

// run is what the processes of one call of Run share.
type run struct {
	script  *script
	mu      sync.Mutex
	missing []command.Missing
}

func (r *run) note(missing command.Missing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.missing) < 100 && !slices.Contains(r.missing, missing) {
		r.missing = append(r.missing, missing)
	}
}

// New makes a shell in its home.
func New(options Options) *Shell {
	if options.Yield == nil {
		options.Yield = func() {}
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	_ = options.Files.MkdirAll(options.Home, 0o755) // Each command that needs the folder reports its lack.
	s := &Shell{options: options}
	s.lastPID.Store(100)
	s.top = s.newProcess(slices.Concat([]string{"HOME=" + options.Home, "PATH=/usr/local/bin:/usr/bin:/bin"}, options.Env), options.Home)
	s.top.begin(context.Background())
	s.first = s.top.snapshot()
	s.atRest.Store(s.first)
	return s
}

// Run runs a script, after any that is still running. The writers must be safe for goroutines, and a job that was
// started with & goes on using them. Cancelling the context ends all but those jobs, with status 130.
func (s *Shell) Run(ctx context.Context, source string, stdin io.Reader, stdout, stderr io.Writer) Ending {
	s.turn.Lock()
	defer s.turn.Unlock()
	p, current := s.top, &run{script: parse(source, "")}
	p.begin(ctx)
	p.run, p.flow = current, onward
	p.descriptors = standard(stdin, stdout, stderr)
	p.reportJobs()
	p.runScript(current.script)
	p.finish(p.flow == exiting)
	p.begin(context.Background())
	s.atRest.Store(p.snapshot())
	current.mu.Lock()
	defer current.mu.Unlock()
	return Ending{Status: p.status, Missing: slices.Clone(current.missing)}
}

// Folder is the current folder, as the last run left it.
func (s *Shell) Folder() string { return s.atRest.Load().folder }
