package kubelet

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

const normal, warning = corev1.EventTypeNormal, corev1.EventTypeWarning

// runContainers moves each container on, and then the Pod's phase.
func (w worker) runContainers() {
	all, isHeld := w.listContainers(), false
	for _, c := range all {
		// An ephemeral container waits for no init container, so that it can be used to debug one.
		if !isHeld || c.list == ephemeralList {
			w.runContainer(c, w.processOf(c))
			isHeld = isHeld || c.list == initList && !c.hasRun()
		}
	}
	main := slices.DeleteFunc(all, func(c container) bool { return c.list != mainList })
	switch {
	case !slices.ContainsFunc(main, func(c container) bool { return c.State.Terminated == nil }):
		w.terminate()
	case slices.ContainsFunc(main, func(c container) bool { return !c.hasRun() }):
		w.pod.Status.Phase = corev1.PodPending
	default:
		w.pod.Status.Phase = corev1.PodRunning
	}
}

func (w worker) runContainer(c container, p process) {
	if ended := c.State.Terminated; ended != nil && (p.exits || c.list == ephemeralList || !podapi.ContainerShouldRestart(*c.spec, w.pod.Spec, ended.ExitCode)) {
		return
	}
	if c.State.Running != nil && c.Image != c.spec.Image {
		if c.isSidecar() {
			w.replace(c, "Init container %s definition changed")
		} else {
			w.replace(c, "Container %s definition changed, will be restarted")
		}
	}
	switch wasRunning := c.State.Running != nil; {
	case !wasRunning && w.refuseImageName(c):
	case p.pullError != "":
		w.failToPull(c, p.pullError)
	case !wasRunning && w.refuseRoot(c):
	case p.loops:
		w.crash(c, p.code)
	default:
		if !wasRunning {
			w.start(c)
		}
		// A main container is seen running before it ends. An init container holds nothing up.
		if p.exits && (wasRunning || c.list == initList) {
			w.exit(c, p.code)
		}
		c.Ready = p.isReady && (c.State.Running != nil || c.list == initList)
	}
}

// start makes a container that is not running run.
func (w worker) start(c container) {
	if c.State.Terminated != nil {
		c.LastTerminationState = c.State
	}
	if c.LastTerminationState.Terminated != nil {
		c.RestartCount++
	}
	c.become(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: w.Now}})
	if c.Resources == nil {
		c.AllocatedResources, c.Resources = c.spec.Resources.Requests, &c.spec.Resources
	}
	c.Image, c.ImageID, c.User = c.spec.Image, fmt.Sprintf("simulated://sha256:%x", sha256.Sum256([]byte(c.spec.Image))), w.userOf(c)
	c.ContainerID = fmt.Sprintf("simulated://%x", sha256.Sum256(fmt.Append(nil, w.pod.UID, c.Name, c.RestartCount)))
	w.pull(c)
	w.note(c, normal, "Created", "Container created")
	w.note(c, normal, "Started", "Container started")
}

func (w worker) exit(c container, code int32) {
	ended := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", StartedAt: c.State.Running.StartedAt, FinishedAt: w.Now, ContainerID: c.ContainerID}
	if code != 0 {
		ended.Reason = "Error"
	}
	c.become(corev1.ContainerState{Terminated: ended})
}

// replace stops a running container so that the same sync starts another, whatever the restartPolicy.
func (w worker) replace(c container, why string) {
	w.note(c, normal, "Killing", why, c.Name)
	w.exit(c, 0)
	c.LastTerminationState = c.State
	c.wait("ContainerCreating", "")
}

// terminate ends the Pod. It has succeeded if each of its main containers has exited with zero.
func (w worker) terminate() {
	status := &w.pod.Status
	if status.Phase = corev1.PodSucceeded; status.StartTime == nil {
		status.StartTime = &w.Now
	}
	// An init container that never ran is left waiting unless it is the first, and so is every container after it.
	isReached := true
	for i, c := range w.listContainers() {
		switch {
		case c.State.Running != nil:
			w.note(c, normal, "Killing", "Stopping container %s", c.Name)
			w.exit(c, w.codeWhenStopped(c))
		case c.State.Terminated != nil:
		case c.hasRun():
			c.become(*c.LastTerminationState.DeepCopy())
		case c.list == initList && i > 0:
			isReached = false
		case isReached && c.list != ephemeralList:
			isReached = c.list != initList
			c.become(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
			}})
		}
		succeeded := c.hasSucceeded()
		if c.Ready = succeeded && c.list == initList && !c.isSidecar(); !succeeded && c.list == mainList {
			status.Phase = corev1.PodFailed
		}
	}
}

// crash keeps a container in back-off, and counts the restarts that the clock has brought since the last.
func (w worker) crash(c container, code int32) {
	const reason, first, longest = "CrashLoopBackOff", 10 * time.Second, 5 * time.Minute
	delay := func(restarts int32) time.Duration { return min(first<<min(max(restarts-1, 0), 5), longest) }
	pod := w.fullName()
	restart := func(at time.Time) {
		w.start(c)
		w.exit(c, code)
		c.State.Terminated.StartedAt, c.State.Terminated.FinishedAt = metav1.NewTime(at), metav1.NewTime(at)
		c.LastTerminationState = c.State
		w.note(c, warning, "BackOff", "Back-off restarting failed container %s in pod %s", c.Name, pod)
	}
	// The first restart is made at once.
	if !c.isWaitingFor(reason) || !c.hasRun() || c.Image != c.spec.Image {
		if c.State.Running == nil {
			w.start(c)
		}
		w.exit(c, code)
		restart(w.Now.Time)
	}
	at, restarts := c.LastTerminationState.Terminated.FinishedAt.Time, c.RestartCount
	for w.Reached(at.Add(delay(restarts))) {
		times := time.Duration(1)
		if delay(restarts) == longest {
			times = w.Now.Sub(at) / longest
		}
		at, restarts = at.Add(times*delay(restarts)), restarts+int32(times)
	}
	if restarts != c.RestartCount {
		c.RestartCount = restarts - 1
		restart(at)
	}
	c.wait(reason, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay(restarts), c.Name, pod))
}
