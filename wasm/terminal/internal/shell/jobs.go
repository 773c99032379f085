package shell

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// job is a statement that was started with &.
type job struct {
	*child
	owner *process
	// number is 0 once the job's end has been told. Its status can still be waited for by its pid.
	number, pid int
	text        string
	stop        context.CancelCauseFunc
}

func (j *job) hasEnded() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (p *process) startJob(stmt *syntax.Stmt) {
	if p.shell.processes.Load() >= maxJobs {
		p.status = p.fail(1, "no job can start while %d processes are running", maxJobs)
		return
	}
	sub := p.fork(command.Background(context.WithoutCancel(p.ctx)))
	sub.descriptors.put(0, &descriptor{reader: strings.NewReader("")})
	j := &job{owner: p, number: 1, pid: int(p.shell.lastPID.Add(1)), text: p.script.texts[stmt], stop: sub.stop}
	for _, other := range p.jobs {
		j.number = max(j.number, other.number+1)
	}
	if p.isInteractive() {
		fmt.Fprintf(p.output(2), "[%d] %d\n", j.number, j.pid)
	}
	plain := *stmt
	plain.Background = false
	p.shell.running.Store(j.pid, sub.stop)
	j.child = sub.spawn(func() { sub.statement(&plain) })
	context.AfterFunc(sub.ctx, func() { p.shell.running.Delete(j.pid) })
	if oldest := slices.IndexFunc(p.jobs, (*job).hasEnded); oldest >= 0 && len(p.jobs) >= maxProcesses {
		p.jobs = slices.Delete(p.jobs, oldest, oldest+1)
	}
	p.jobs, p.lastJob, p.status = append(p.jobs, j), j.pid, 0
}

func (p *process) isInteractive() bool { return p == p.shell.top && p.isTerminal("2") }

// listed gives the jobs that have a number, the newest last.
func (p *process) listed() []*job {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(j *job) bool { return j.number == 0 })
}

// forget takes a job's number. Subshells share the old value.
func (p *process) forget(j *job) {
	if i := slices.Index(p.jobs, j); i >= 0 {
		p.jobs[i] = &job{child: j.child, owner: j.owner, pid: j.pid, stop: j.stop}
	}
}

// jobLine describes a job as jobs does, and forgets one that has ended.
func (p *process) jobLine(j *job, listed []*job) string {
	mark := "+- "[min(len(listed)-1-slices.Index(listed, j), 2)]
	state, text := "Running", j.text+" &"
	if j.hasEnded() {
		state, text = map[int]string{0: "Done", 129: "Hangup", 130: "Interrupt", 137: "Killed", 143: "Terminated"}[j.status], j.text
		if p.forget(j); state == "" {
			state = "Exit " + strconv.Itoa(j.status)
		}
	}
	return fmt.Sprintf("[%d]%c  %-24s%s\n", j.number, mark, state, text)
}

// reportJobs frees the numbers of the jobs that have ended since the last run, and tells a person of them.
func (p *process) reportJobs() {
	listed := p.listed()
	for _, j := range listed {
		if j.hasEnded() {
			if line := p.jobLine(j, listed); p.isInteractive() {
				fmt.Fprint(p.output(2), line)
			}
		}
	}
}

func (p *process) listJobs(args []string) int {
	given, rest, status := p.flags(args, "pr")
	if status != 0 {
		return status
	}
	if len(rest) > 0 {
		return p.lacksFlag("jobs", rest[0])
	}
	listed := p.listed()
	for _, j := range listed {
		switch {
		case given['r'] != "" && j.hasEnded():
		case given['p'] != "":
			p.print(strconv.Itoa(j.pid) + "\n")
		default:
			p.print(p.jobLine(j, listed))
		}
	}
	return 0
}

// jobNamed takes a pid, %1, %%, %+, %- or %TEXT. It gives nil if there is no such job.
func (p *process) jobNamed(name string) *job {
	for _, j := range p.jobs {
		if name == strconv.Itoa(j.pid) {
			return j
		}
	}
	name, isJob := strings.CutPrefix(name, "%")
	listed := p.listed()
	for i, j := range slices.Backward(listed) {
		if isJob && (name == strconv.Itoa(j.number) || name == "%" || name == "+" || name == "-" && i < len(listed)-1 || strings.HasPrefix(j.text, name)) {
			return j
		}
	}
	return nil
}

var signalNames = map[signal]string{0: "", 1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 9: "SIGKILL", 13: "SIGPIPE", 15: "SIGTERM"}

func signalNamed(name string) (signal, bool) {
	for number, known := range signalNames {
		if name == strconv.Itoa(int(number)) || "SIG"+strings.TrimPrefix(strings.ToUpper(name), "SIG") == known {
			return number, true
		}
	}
	return 0, false
}

func (p *process) kill(args []string) (status int) {
	sent, names := terminate, args[1:]
	if len(names) > 1 && names[0] == "-s" {
		names = append([]string{"-" + names[1]}, names[2:]...)
	}
	if len(names) > 0 && strings.HasPrefix(names[0], "-") {
		var ok bool
		if sent, ok = signalNamed(names[0][1:]); !ok {
			return p.lacksFlag("kill", names[0])
		}
		names = names[1:]
	}
	if len(names) == 0 {
		return p.fail(2, "kill: usage: kill [-s SIGNAL | -SIGNAL] PID | %%JOB ...")
	}
	for _, name := range names {
		pid, _ := strconv.Atoi(name) // No job has the pid 0.
		j := p.jobNamed(name)
		if j != nil {
			pid = j.pid
		}
		switch stop, isRunning := p.shell.running.Load(pid); {
		case j == nil && strings.HasPrefix(name, "%"):
			status = p.fail(1, "kill: %s: no such job", name)
		case !isRunning || j != nil && j.hasEnded():
			status = p.fail(1, "kill: (%s) - No such process", name)
		case sent != 0:
			stop.(context.CancelCauseFunc)(sent)
		}
	}
	return status
}

// await gives up if the process is stopped.
func (p *process) await(j *job) int {
	select {
	case <-j.done:
		p.forget(j)
		return j.status
	case <-p.ctx.Done():
		return statusOfCancelled(p.ctx)
	}
}

func (p *process) wait(args []string) int {
	_, names, status := p.flags(args, "")
	if status == 0 && len(names) == 0 {
		for _, j := range p.listed() {
			if j.owner == p {
				p.await(j)
			}
		}
	}
	for _, name := range names {
		if j := p.jobNamed(name); j != nil && j.owner == p {
			status = p.await(j)
		} else {
			status = p.fail(127, "wait: %s is not a job of this shell", name)
		}
	}
	return status
}

// foreground waits for a job, which Ctrl-C then ends. The job still has no input.
func (p *process) foreground(args []string) int {
	name := "%+"
	if len(args) > 1 {
		name = "%" + strings.TrimPrefix(args[1], "%")
	}
	j := p.jobNamed(name)
	if j == nil {
		return p.fail(1, "fg: %s: no such job", name)
	}
	p.print(j.text + "\n")
	defer context.AfterFunc(p.ctx, func() { j.stop(interrupt) })()
	j.wait()
	p.forget(j)
	return j.status
}
