package containers

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Config is what one run of a container is started with.
type Config struct {
	ID      string
	Started time.Time
	Pod     *corev1.Pod
	Spec    *corev1.Container
	// Given is its environment and files.
	Given     *podspec.Container
	Behaviour podspec.Behaviour
	// Failures counts the runs before it that were short enough to lengthen its back-off.
	Failures int32
}

// State is what the kubelet reports of a container.
type State struct {
	// IsStarted and IsReady are as its hooks and probes have it.
	IsStarted, IsReady bool
	// IsScript is whether a script decides when it ends. It is cleared if the script turns out to need the image.
	IsScript bool
	// IsUnhealthy is set if it was told to stop because a probe or a hook failed.
	IsUnhealthy bool
	// Ending is nil while it runs.
	Ending *Ending
}

// Ending is how a run ended.
type Ending struct {
	Code    int32
	Message string
}

// Container is one run of a container.
type Container struct {
	State
	sandbox *Sandbox
	config  Config
	log     *log
	// ended is closed once Ending is set.
	ended chan struct{}
	// until is set for a run that has ended already, and is only run again for its log and its files.
	until time.Time

	// main is nil if the command is not interpreted.
	main *process
	// hook is the postStart or preStop hook while it runs.
	hook     *process
	hasBegun bool
	stopping *stopping
	probes   []*probe
	// mayListen is whether anything in the Pod could have a port open, as far as its spec shows.
	mayListen bool
}

// process is a script, with where its last step left it.
type process struct {
	*shell.Running
	status shell.Status
}

func (p *process) wakeAt() time.Time {
	if p == nil {
		return time.Time{}
	}
	return p.status.WakeAt
}

func (p *process) close() {
	if p != nil {
		p.Close()
	}
}

// Config returns what the run was started with.
func (c *Container) Config() Config { return c.config }

// Start starts a run. A sync that is repeated finds the run that it started before.
func (s *Sandbox) Start(ctx context.Context, config Config) *Container {
	if c := s.Find(config.Spec.Name, config.ID); c != nil && c.config.Started.Equal(config.Started) && c.config.Behaviour == config.Behaviour {
		return c
	}
	c := s.newContainer(ctx, config)
	c.interpret()
	c.addProbes(ctx, s.now)
	s.step()
	return c
}

func (s *Sandbox) newContainer(ctx context.Context, config Config) *Container {
	c := &Container{sandbox: s, config: config, log: &log{}, ended: make(chan struct{})}
	if s.add(c); store.TxOf(ctx) != nil && config.Behaviour.Name == "" && runsCommands(config.Spec) {
		s.runtime.Volumes.Authorize(ctx)
	}
	return c
}

func runsCommands(spec *corev1.Container) bool {
	isExec := func(p *corev1.Probe) bool { return p != nil && p.Exec != nil }
	return len(spec.Command)+len(spec.Args) > 0 || spec.Stdin || spec.Lifecycle != nil ||
		isExec(spec.StartupProbe) || isExec(spec.LivenessProbe) || isExec(spec.ReadinessProbe)
}

// interpret gives the container its script, or a log that says why it has none.
func (c *Container) interpret() {
	if asked := c.config.Behaviour; asked.Name != "" {
		c.explain(fmt.Sprintf("%s asks for %s", asked.Source, asked.Name))
		return
	}
	argv, err := c.config.Given.Script()
	if err != nil {
		c.explain(err.Error())
		return
	}
	p := c.describe(argv, c.writer(stdout), c.writer(stderr))
	p.Init, p.Stdin, p.TTY = true, c.config.Spec.Stdin, c.config.Spec.TTY
	// Whoever types at a shell is told what it lacks, and goes on.
	p.StopAtLack = !p.Stdin || len(argv) > 1
	c.main, c.IsScript = &process{Running: shell.Start(p)}, true
}

func (c *Container) explain(why string) {
	c.log.say(c.config.Started, fmt.Sprintf("This log is simulated: the command of %q was not run, because %s.", c.config.Spec.Name, why))
}

// describe returns a process that the sandbox is to step.
func (c *Container) describe(argv []string, output, errors io.Writer) shell.Process {
	seed := fnv.New64()
	seed.Write([]byte(c.config.ID))
	p := c.config.Given.Process(argv)
	p.Stdout, p.Stderr, p.Log, p.Seed, p.Wake, p.StopAtLack = output, errors, c.writer(stdout), seed.Sum64(), c.sandbox.stir, true
	return p
}

func (c *Container) run(p *process) shell.Status {
	p.status = p.Step(c.sandbox.now)
	c.sandbox.spent += p.status.Work
	return p.status
}

func (c *Container) next() time.Time {
	switch {
	case c.Ending != nil:
		return time.Time{}
	case c.config.Started.After(c.sandbox.now):
		return c.config.Started
	}
	next := earliest(earliest(c.main.wakeAt(), c.hook.wakeAt()), c.until)
	if c.stopping != nil {
		next = earliest(next, c.stopping.deadline)
	}
	for _, p := range c.probes {
		next = earliest(next, p.next(c))
	}
	return next
}

func (c *Container) step() {
	now := c.sandbox.now
	if c.Ending != nil || c.config.Started.After(now) {
		return
	}
	if c.stepMain(); c.Ending == nil {
		c.stepHooks()
	}
	for _, p := range c.probes {
		if c.Ending == nil {
			p.step(c)
		}
	}
	if !c.until.IsZero() && !c.until.After(now) {
		c.Kill()
	}
}

func (c *Container) stepMain() {
	if c.main == nil {
		return
	}
	switch status := c.run(c.main); {
	case status.Lack != nil:
		c.abandonScript(status.Lack.Error())
	case status.Done:
		c.End(int32(status.Code))
	}
}

// abandonScript lets the container go on as one whose command is not run.
func (c *Container) abandonScript(why string) {
	c.main.close()
	c.log.flush()
	c.log.say(c.sandbox.now, fmt.Sprintf("This log is simulated: the rest of the command of %q was not run, because %s.", c.config.Spec.Name, why))
	c.config.Given.Files().SetPartial()
	c.main, c.IsScript = nil, false
}

// Kill ends the run at once, if it has not ended.
func (c *Container) Kill() { c.End(int32(shell.SIGKILL.Code())) }

// End ends the run with this code, if it has not ended.
func (c *Container) End(code int32) {
	if c.Ending != nil {
		return
	}
	c.main.close()
	c.hook.close()
	for _, p := range c.probes {
		p.attempt.close()
	}
	c.log.flush()
	c.Ending, c.IsStarted, c.IsReady = &Ending{code, c.lastWords(code)}, false, false
	close(c.ended)
}

// lastWords returns the termination message, within the kubelet's limits.
func (c *Container) lastWords(code int32) string {
	const mostOfFile, mostOfLog, mostLines = 4096, 2048, 80
	if !c.IsScript {
		return ""
	}
	text, _ := c.config.Given.Files().ReadFile(c.config.Spec.TerminationMessagePath) // A file that is missing says nothing.
	if len(text) == 0 && code != 0 && c.config.Spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		text, _ = io.ReadAll(c.newReader(context.Background(), LogOptions{TailLines: mostLines})) // It is in memory.
		text = text[max(len(text)-mostOfLog, 0):]
	}
	return asText(text[max(len(text)-mostOfFile, 0):])
}

func (c *Container) note(kind, reason, format string, args ...any) {
	if c.until.IsZero() {
		c.sandbox.Notes = append(c.sandbox.Notes, Note{c.config.Spec.Name, kind, reason, fmt.Sprintf(format, args...)})
	}
}

// writer leads to the log, at the sandbox's time.
func (c *Container) writer(stream int) io.Writer {
	return logWriter{c.log, stream, func() time.Time { return c.sandbox.now }}
}
