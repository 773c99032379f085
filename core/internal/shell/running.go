package shell

import (
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Running is a process and all that it has started. Step and Close are for one goroutine at a time, and the rest for any.
type Running struct {
	spec Process

	now, started time.Time
	tasks        []*task
	main         *task
	nextPID      int
	random       *rand.Rand
	stdin        *pipe
	status       Status
	// work and printed count from the start of the Step, and turn from the last change of task.
	work, printed, turn int
	// signalled counts the signals that have met a trap.
	signalled int
	isWarned  bool

	mailbox struct {
		sync.Mutex
		input    []byte
		isClosed bool
		signals  []Signal
	}
}

// Start prepares a process. Nothing runs until Step.
func Start(p Process) *Running {
	r := &Running{spec: p, nextPID: firstChild, random: rand.New(rand.NewPCG(p.Seed, 0)), stdin: &pipe{}}
	if p.Init {
		r.nextPID = 1
	}
	r.mailbox.isClosed = !p.Stdin
	return r
}

const firstChild = 7

// Write adds to standard input. It fails if that is closed, or holds as much as a volume.
func (r *Running) Write(data []byte) (int, error) {
	defer r.spec.Wake()
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	switch {
	case r.mailbox.isClosed:
		return 0, io.ErrClosedPipe
	case len(r.mailbox.input)+len(data) > maxVolume:
		return 0, errNoSpace
	}
	r.mailbox.input = append(r.mailbox.input, data...)
	return len(data), nil
}

// CloseInput ends standard input.
func (r *Running) CloseInput() {
	defer r.spec.Wake()
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	r.mailbox.isClosed = true
}

// Signal sends a signal, which the next Step delivers. SIGINT goes to the whole foreground, as Ctrl-C does.
func (r *Running) Signal(s Signal) {
	defer r.spec.Wake()
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	r.mailbox.signals = append(r.mailbox.signals, s)
}

// Close kills the process if it has not ended, and frees it.
func (r *Running) Close() {
	r.end(Status{Code: SIGKILL.Code()})
	for _, t := range r.tasks {
		t.stop()
	}
	r.tasks = nil
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	r.mailbox.isClosed, r.mailbox.input = true, nil
}

// Step runs the process at the time now, until it waits or ends.
func (r *Running) Step(now time.Time) Status {
	if r.now = now; r.main == nil && !r.status.Done {
		r.boot()
	}
	r.work, r.printed = 0, 0
	for !r.status.Done {
		r.receive()
		if i := slices.IndexFunc(r.tasks, (*task).isRunnable); i >= 0 {
			r.switchTo(i)
		} else if !r.deliver() {
			return Status{WakeAt: r.firstWake(), Work: r.work}
		}
	}
	r.Close()
	r.status.Work = r.work
	return r.status
}

func (r *Running) switchTo(i int) {
	t := r.tasks[i]
	r.tasks, r.turn = append(slices.Delete(r.tasks, i, i+1), t), 0
	if _, isAlive := t.resume(); !isAlive {
		r.tasks = slices.DeleteFunc(r.tasks, func(other *task) bool { return other == t })
	}
	if r.main.isDone {
		r.end(Status{Code: r.main.code})
	}
}

func (r *Running) firstWake() (first time.Time) {
	for _, t := range r.tasks {
		if !t.wakeAt.IsZero() && (first.IsZero() || t.wakeAt.Before(first)) {
			first = t.wakeAt
		}
	}
	return first
}

func (r *Running) receive() {
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	if len(r.stdin.data) == 0 {
		r.stdin.data, r.mailbox.input = r.mailbox.input, nil
		r.stdin.isEnded = r.mailbox.isClosed
	}
}

// deliver comes once the process waits, so that it has set its traps.
func (r *Running) deliver() bool {
	r.mailbox.Lock()
	signals := r.mailbox.signals
	r.mailbox.signals = nil
	r.mailbox.Unlock()
	for _, s := range signals {
		for _, t := range r.tasks {
			if t == r.main || s == SIGINT && !t.isBackground {
				t.signal(s)
			}
		}
	}
	return len(signals) > 0
}

func (r *Running) end(s Status) {
	if !r.status.Done {
		s.Done = true
		r.status = s
	}
}

func (r *Running) boot() {
	p := &r.spec
	r.started = r.now
	c := &command{args: p.Argv, env: slices.Clone(p.Env), dir: path.Join("/", p.Dir), replaces: true}
	c.fds = descriptors{r.stdin, outlet{p.Stdout}, outlet{p.Stderr}}
	home := "/"
	if p.User.UID == 0 {
		home = "/root"
	}
	for _, pair := range []string{"HOME=" + home, "HOSTNAME=" + p.Hostname, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"} {
		if _, has := c.getenv(pair[:strings.IndexByte(pair, '=')]); !has {
			c.env = slices.Insert(c.env, 0, pair)
		}
	}
	p.Files.ensureDir(c.dir)
	r.main = r.spawn(func(t *task) int {
		c.task = t
		return c.execute()
	})
	r.nextPID = max(r.nextPID, firstChild)
}

// notice says something that is Kubepen's word, and no program's.
func (r *Running) notice(text string) {
	_, _ = io.WriteString(r.spec.Stderr, "kubepen: "+text+"\n") // A process does not learn of a reader that has left.
}
