package kubelet

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/podspec"
)

const normal, warning = corev1.EventTypeNormal, corev1.EventTypeWarning

// runContainers moves each container on, and then the Pod's phase.
func (w worker) runContainers() {
	all := w.listContainers()
	// A Pod whose work is over only waits for its sidecars to stop.
	if !isOver(all) {
		isHeld := false
		for _, c := range all {
			// An ephemeral container waits for no init container, so that it can be used to debug one.
			if !isHeld || c.list == ephemeralList || c.hasRun() {
				w.runContainer(c)
			}
			isHeld = isHeld || c.list == initList && !c.isInitialized() && !isInitialized(all)
		}
	}
	switch {
	case isOver(all):
		w.terminate()
	case slices.ContainsFunc(all, func(c container) bool { return c.list == mainList && !c.hasRun() }):
		w.pod.Status.Phase = corev1.PodPending
	default:
		w.pod.Status.Phase = corev1.PodRunning
	}
}

// isOver reports whether every main container has ended for good, or an init container has failed for good.
func isOver(all []container) bool {
	return !slices.ContainsFunc(all, func(c container) bool { return c.list == mainList && c.State.Terminated == nil }) ||
		slices.ContainsFunc(all, func(c container) bool {
			return c.list == initList && !c.isSidecar() && c.State.Terminated != nil && !c.hasSucceeded()
		})
}

// isInitialized reports whether a Pod's main containers have had their turn. A sidecar that stops does not undo that.
func isInitialized(all []container) bool {
	return slices.ContainsFunc(all, func(c container) bool { return c.list == mainList && c.hasRun() }) ||
		!slices.ContainsFunc(all, func(c container) bool { return c.list == initList && !c.isInitialized() })
}

func (w worker) runContainer(c container) {
	p := w.processOf(c)
	if ended := c.State.Terminated; ended != nil && (p.exits || !w.restarts(c, ended.ExitCode)) {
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
	case !wasRunning && (!p.loops && w.backsOff(c) || w.refuseConfig(c)):
	case p.loops:
		w.crash(c, p.code)
	case wasRunning:
		w.supervise(c)
	default:
		// A main container is seen running before it ends. An init container holds nothing up.
		if w.start(c); c.list == initList {
			w.supervise(c)
		} else {
			w.report(c)
		}
	}
}

// supervise looks at what has become of a container that was running.
func (w worker) supervise(c container) {
	run := w.runOf(c)
	if run.Ending == nil {
		run.Rebehave(w.Run, w.rules.Of(w.pod, c.spec))
	}
	switch p := w.processOf(c); {
	case run.Ending == nil && !p.exits:
		w.report(c)
	case run.Ending == nil || p.exits && !run.IsUnhealthy:
		w.exit(c, p.code)
	case w.restarts(c, run.Ending.Code) || run.IsUnhealthy && w.restarts(c, 1):
		w.exit(c, run.Ending.Code)
		c.LastTerminationState = c.State
		c.wait("ContainerCreating", "")
		w.runContainer(c)
	default:
		w.exit(c, run.Ending.Code)
	}
}

// report shows what a running container's probes say.
func (w worker) report(c container) {
	run := w.runOf(c)
	// kubectl run waits to see a container ready before it attaches, or reads the log of one that has ended.
	wasBrief := run.Ending != nil && run.Ending.Code == 0 && c.spec.StdinOnce
	if c.Ready = w.processOf(c).isReady && (run.IsStarted && run.IsReady || wasBrief); c.list != ephemeralList {
		c.Started = new(run.IsStarted || wasBrief)
	}
}

// start makes a container that is not running run.
func (w worker) start(c container) { w.startAt(c, w.Now) }

func (w worker) startAt(c container, at metav1.Time) {
	if c.State.Terminated != nil {
		c.LastTerminationState = c.State
	}
	if c.LastTerminationState.Terminated != nil {
		c.RestartCount++
	}
	config := containers.Config{Started: at.Time, Pod: w.started(), Spec: c.spec, Behaviour: w.rules.Of(w.pod, c.spec), Failures: w.failuresOf(c)}
	config.Given, _ = w.given(c) // refuseConfig has passed it.
	c.become(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}})
	if c.Resources == nil {
		c.AllocatedResources, c.Resources = c.spec.Resources.Requests, &c.spec.Resources
	}
	c.Image, c.ImageID, c.User = c.spec.Image, fmt.Sprintf("simulated://sha256:%x", sha256.Sum256([]byte(c.spec.Image))), w.userOf(c)
	c.ContainerID = fmt.Sprintf("simulated://%x", sha256.Sum256(fmt.Append(nil, w.pod.UID, c.Name, c.RestartCount)))
	config.ID = c.ContainerID
	w.pull(c)
	w.note(c, normal, "Created", "Container created")
	w.note(c, normal, "Started", "Container started")
	w.sandbox.Start(w.Run, config)
}

// started returns the Pod as a container keeps it: with its addresses, and without the rest of its status.
func (w worker) started() *corev1.Pod {
	status, metadata := &w.pod.Status, w.pod.ObjectMeta
	metadata.ManagedFields = nil
	return &corev1.Pod{ObjectMeta: metadata, Spec: w.pod.Spec, Status: corev1.PodStatus{
		HostIP: status.HostIP, HostIPs: status.HostIPs, PodIP: status.PodIP, PodIPs: status.PodIPs,
	}}
}

func (w worker) given(c container) (*podspec.Container, error) {
	return w.runtime.Volumes.Prepare(w.Run, w.started(), w.node, c.spec, w.Now.Time)
}

func (w worker) exit(c container, code int32) {
	run := w.runOf(c)
	run.End(code)
	ended := &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: "Completed", Message: run.Ending.Message, StartedAt: c.State.Running.StartedAt, FinishedAt: w.Now, ContainerID: c.ContainerID,
	}
	if code == sigkill && w.rules.Of(w.pod, c.spec).Name == podspec.OOMKilled {
		ended.Reason = "OOMKilled"
	} else if code != 0 {
		ended.Reason = "Error"
	}
	c.become(corev1.ContainerState{Terminated: ended})
	c.Ready = code == 0 && c.list == initList && !c.isSidecar()
}

// replace stops a running container so that the same sync starts another, whatever the restartPolicy.
func (w worker) replace(c container, why string) {
	w.note(c, normal, "Killing", why, c.Name)
	w.exit(c, 0)
	c.LastTerminationState = c.State
	c.wait(replaced, "")
}

// replaced is a reason that is never stored, since the sync goes on to start the container or to say why it cannot.
const replaced = "Replaced"
