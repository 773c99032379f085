package containers

import (
	"io"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/shell"
)

// This file has a container's hooks, and its way from SIGTERM to SIGKILL.

// shortestGrace is what the kubelet grants after SIGTERM, however little is left of the grace period.
const shortestGrace = 2 * time.Second

type stopping struct {
	deadline time.Time
	// code is what a container that runs no script exits with.
	code        int32
	isSignalled bool
}

// GraceOf returns how long a Pod's containers may take to stop, unless a deletion or a probe says otherwise.
func GraceOf(pod *corev1.Pod) time.Duration {
	return seconds(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
}

func seconds[T int32 | int64](n T) time.Duration {
	const century = 100 * 365 * 86400
	return time.Duration(min(int64(n), century)) * time.Second
}

// Stop has the container end by a deadline, with this message in its Event. One that runs no script ends with
// the code once its preStop hook has. A second call can only bring the deadline nearer.
func (c *Container) Stop(deadline time.Time, code int32, message string) {
	c.beginStop(deadline, code, message)
	c.sandbox.step()
}

func (c *Container) beginStop(deadline time.Time, code int32, message string) {
	switch {
	case c.Ending != nil:
	case c.stopping == nil:
		c.note(corev1.EventTypeNormal, "Killing", "%s", message)
		c.hook.close()
		c.stopping, c.hook, c.hasBegun = &stopping{deadline: deadline, code: code}, c.startHook(c.hooks().PreStop), true
	case deadline.Add(shortestGrace).Before(c.stopping.deadline):
		c.stopping.deadline = deadline
	}
}

// condemn stops a container whose probe or hook has failed.
func (c *Container) condemn(ownGrace *int64, message string) {
	grace := GraceOf(c.config.Pod)
	if c.IsUnhealthy = true; ownGrace != nil {
		grace = seconds(*ownGrace)
	}
	c.beginStop(c.sandbox.now.Add(grace), int32(shell.SIGTERM.Code()), message)
	c.sandbox.stir()
}

func (c *Container) hooks() corev1.Lifecycle {
	if c.config.Behaviour.Name != "" {
		return corev1.Lifecycle{}
	}
	return ptr.Deref(c.config.Spec.Lifecycle, corev1.Lifecycle{})
}

// startHook returns nil for a hook that is taken to succeed at once.
func (c *Container) startHook(hook *corev1.LifecycleHandler) *process {
	var argv []string
	switch {
	case hook == nil:
	case hook.Sleep != nil:
		argv = []string{"sleep", strconv.FormatInt(hook.Sleep.Seconds, 10)}
	case hook.Exec != nil:
		argv = hook.Exec.Command
	}
	if len(argv) == 0 || c.config.Given.FindLack(argv) != nil {
		return nil
	}
	return &process{Running: shell.Start(c.describe(argv, io.Discard, io.Discard))}
}

func (c *Container) stepHooks() {
	if !c.hasBegun {
		c.hook, c.hasBegun = c.startHook(c.hooks().PostStart), true
	}
	if c.hook != nil && c.run(c.hook).Done {
		hasFailed := c.hook.status.Lack == nil && c.hook.status.Code != 0
		if c.hook = nil; hasFailed && c.stopping != nil {
			c.note(corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed")
		} else if hasFailed {
			c.note(corev1.EventTypeWarning, "FailedPostStartHook", "PostStartHook failed")
			c.condemn(nil, "FailedPostStartHook")
			return
		}
	}
	if c.stopping != nil {
		c.stepStop()
	} else if c.hook == nil && !c.IsStarted && c.probe(startup) == nil {
		c.setStarted()
	}
}

func (c *Container) stepStop() {
	now, stop := c.sandbox.now, c.stopping
	isLate := !stop.deadline.After(now)
	switch {
	case c.hook != nil && !isLate:
	case c.main == nil:
		c.End(stop.code)
	case !stop.isSignalled:
		c.hook.close()
		if c.hook, stop.isSignalled = nil, true; stop.deadline.Sub(now) < shortestGrace {
			stop.deadline = now.Add(shortestGrace)
		}
		c.main.Signal(shell.SIGTERM)
	case isLate:
		c.Kill()
	}
}

func (c *Container) setStarted() {
	c.IsStarted, c.IsReady = true, c.IsReady || c.probe(readiness) == nil
}
