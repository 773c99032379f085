package shell

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"
)

// task is a coroutine that stands for one of Linux's processes: a shell, one side of a pipe, or a background job.
// Only one runs at a time, in a fixed order, so a script repeats its output.
type task struct {
	run *Running
	pid int
	// isBackground is set for a job and its children, which Ctrl-C does not reach.
	isBackground bool
	// isInteractive is set for a shell with a prompt, which only SIGKILL ends.
	isInteractive bool

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	ready  func() bool
	wakeAt time.Time

	// traps holds an empty action for a signal that is ignored.
	traps map[Signal]string
	// pending signals have a trap, and fatal has none.
	pending []Signal
	fatal   Signal
	depth   int
	isDone  bool
	code    int
}

// These unwind a task, as panics.
type (
	// failed ends one tool or builtin.
	failed int
	// exited ends the task's shell, which runs its EXIT trap.
	exited int
	// killed ends the task.
	killed Signal
	// interrupted returns an interactive shell to its prompt.
	interrupted struct{}
)

// catching runs body, and reports whether it ended in a panic of type T.
func catching[T any](body func()) (caught T, isCaught bool) {
	defer func() {
		if cause := recover(); cause != nil {
			if caught, isCaught = cause.(T); !isCaught {
				panic(cause)
			}
		}
	}()
	body()
	return caught, false
}

func (r *Running) spawn(body func(*task) int) *task {
	t := &task{run: r, pid: r.nextPID, traps: map[Signal]string{}}
	r.nextPID++
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		defer func() {
			t.isDone = true
			switch cause := recover().(type) {
			case nil:
			case exited:
				t.code = int(cause)
			case killed:
				t.code = Signal(cause).Code()
			default:
				r.giveUp(fmt.Sprintf("a way to run this script (%v)", cause))
			}
		}()
		t.code = body(t)
	})
	r.tasks = append(r.tasks, t)
	return t
}

// fork starts a child, which ignores the signals that its parent ignores.
func (t *task) fork(body func(*task) int) *task {
	if len(t.run.tasks) >= maxTasks {
		t.abort(fmt.Sprintf("room for more than %d processes", maxTasks))
	}
	child := t.run.spawn(body)
	child.isBackground = t.isBackground
	for signal, action := range t.traps {
		if action == "" {
			child.traps[signal] = ""
		}
	}
	return child
}

func (t *task) join(child *task) int {
	t.until(func() bool { return child.isDone })
	return child.code
}

func (r *Running) giveUp(what string) {
	if lack := (&Lack{what}); r.spec.StopAtLack {
		r.end(Status{Lack: lack})
	} else if !r.status.Done {
		r.notice(lack.Error())
		r.end(Status{Code: codeNotFound})
	}
}

// abort ends the whole process, over something that no script can go on without.
func (t *task) abort(lacking string) {
	t.run.giveUp(lacking)
	panic(killed(SIGKILL))
}

// descend counts one more level of calls.
func (t *task) descend() (ascend func()) {
	if t.depth++; t.depth > maxDepth {
		t.abort(fmt.Sprintf("room for calls that nest more than %d deep", maxDepth))
	}
	return func() { t.depth-- }
}

func (t *task) isRunnable() bool {
	return t.ready == nil || t.fatal != 0 || t.ready() || !t.wakeAt.IsZero() && !t.wakeAt.After(t.run.now)
}

// await lets the other tasks run until ready is true, or until wakeAt if that is set.
func (t *task) await(ready func() bool, wakeAt time.Time) {
	t.ready, t.wakeAt = ready, wakeAt
	isAlive := !t.run.status.Done && t.yield(struct{}{})
	t.ready, t.wakeAt = nil, time.Time{}
	signal := t.fatal
	switch t.fatal = 0; {
	case !isAlive:
		panic(killed(SIGKILL))
	case signal == SIGINT && t.isInteractive:
		panic(interrupted{})
	case signal != 0:
		panic(killed(signal))
	}
}

func (t *task) until(ready func() bool) {
	if !ready() {
		t.await(ready, time.Time{})
	}
}

func never() bool { return false }

// spend counts work, and is where a busy task gives way.
func (t *task) spend(work int) {
	r := t.run
	r.turn, r.work = r.turn+work, r.work+work
	switch {
	case r.work > maxWork:
		t.stall(fmt.Sprintf("ran %d commands", maxWork))
	case r.printed > maxOutput:
		t.stall(fmt.Sprintf("printed %d MiB", maxOutput>>20))
	case r.turn >= slice:
		t.await(nil, time.Time{})
	}
}

// stall stops a task that might never end. A real container would go on running, so its own process stays alive,
// and can still act on a signal.
func (t *task) stall(did string) {
	r := t.run
	text := "this script " + did + " without sleeping, which is the limit of a simulated container, so it is "
	if !r.spec.Init {
		r.notice(text + "killed")
		r.end(Status{Code: SIGKILL.Code()})
	} else if !r.isWarned {
		r.isWarned = true
		r.notice(text + "paused")
	}
	seen := r.signalled
	t.until(func() bool { return r.signalled != seen })
}

func (t *task) signal(s Signal) {
	action, isTrapped := t.traps[s]
	switch {
	case t.isDone || s == 0:
	case s == SIGKILL || !isTrapped && (!t.isInteractive || s == SIGINT):
		t.fatal = cmp.Or(t.fatal, s)
	case action != "" && !slices.Contains(t.pending, s):
		t.pending = append(t.pending, s)
		// Only a signal from outside gives a stalled script more work, or it could keep itself going.
		if t == t.run.main && !slices.ContainsFunc(t.run.tasks, func(other *task) bool { return other.ready == nil }) {
			t.run.signalled++
			t.run.work, t.run.printed = 0, 0
		}
	}
}
