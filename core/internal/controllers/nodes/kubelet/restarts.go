package kubelet

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	crashLoopBackOff             = "CrashLoopBackOff"
	firstBackOff, longestBackOff = 10 * time.Second, 5 * time.Minute
	// A run that lasts longer than this wipes the slate clean.
	forgiven = 2 * longestBackOff
)

// backOffAfter returns the wait after some failures in a row, the first of which is restarted at once.
func backOffAfter(failures int32) time.Duration {
	if failures <= 1 {
		return 0
	}
	return min(firstBackOff<<min(failures-2, 5), longestBackOff)
}

// failuresOf counts a container's latest run, which has ended, and the short ones in a row before it.
func (w worker) failuresOf(c container) int32 {
	run, last := w.runOf(c), c.LastTerminationState.Terminated
	switch {
	case run == nil || last == nil || c.Image != c.spec.Image || c.isWaitingFor(replaced):
		return 0
	case last.FinishedAt.Sub(last.StartedAt.Time) > forgiven:
		return 1
	}
	return run.Config().Failures + 1
}

// backsOff keeps a container that has ended by itself waiting until it may start again, and reports whether it does.
func (w worker) backsOff(c container) bool {
	delay := backOffAfter(w.failuresOf(c))
	if delay == 0 || w.runOf(c).Config().Behaviour != w.rules.Of(w.pod, c.spec) {
		return false
	}
	last := c.LastTerminationState.Terminated
	if due := last.FinishedAt.Add(delay); w.hasReached(due) {
		if delay == longestBackOff && c.isWaitingFor(crashLoopBackOff) {
			// The restarts that the Pod's time has skipped are counted, and not run.
			c.RestartCount += int32(w.Now.Sub(due) / due.Sub(last.StartedAt.Time))
		}
		return false
	}
	if !c.isWaitingFor(crashLoopBackOff) {
		w.noteBackOff(c)
	}
	w.waitOut(c, delay)
	return true
}

func (w worker) noteBackOff(c container) {
	w.note(c, warning, "BackOff", "Back-off restarting failed container %s in pod %s", c.Name, w.fullName())
}

func (w worker) waitOut(c container, delay time.Duration) {
	c.wait(crashLoopBackOff, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, c.Name, w.fullName()))
}

// crash keeps a container that is asked to fail in back-off, and counts the restarts that the clock has brought since
// the last. Its runs are all alike, so only the latest is made.
func (w worker) crash(c container, code int32) {
	delay := func(restarts int32) time.Duration { return backOffAfter(max(restarts, 1) + 1) }
	restart := func(at time.Time) {
		w.startAt(c, metav1.NewTime(at))
		w.exit(c, code)
		c.State.Terminated.FinishedAt = metav1.NewTime(at)
		c.LastTerminationState = c.State
		w.noteBackOff(c)
	}
	if !c.isWaitingFor(crashLoopBackOff) || !c.hasRun() || c.Image != c.spec.Image {
		if c.State.Running == nil {
			w.start(c)
		}
		w.exit(c, code)
		restart(w.Now.Time)
	}
	at, restarts := c.LastTerminationState.Terminated.FinishedAt.Time, c.RestartCount
	for w.Reached(at.Add(delay(restarts))) {
		times := time.Duration(1)
		if delay(restarts) == longestBackOff {
			times = w.Now.Sub(at) / longestBackOff
		}
		at, restarts = at.Add(times*delay(restarts)), restarts+int32(times)
	}
	if restarts != c.RestartCount {
		c.RestartCount = restarts - 1
		restart(at)
	}
	w.waitOut(c, delay(restarts))
}
