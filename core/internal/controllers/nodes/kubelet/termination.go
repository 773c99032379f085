package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/containers"
)

// terminate stops the Pod's containers, and reports whether they have all ended. The Pod has then ended too, and
// has succeeded if each of its main containers has exited with zero.
func (w worker) terminate() bool {
	status, all := &w.pod.Status, w.listContainers()
	if status.StartTime == nil {
		status.StartTime = &w.Now
	}
	hasInitialized := isInitialized(all)
	if !w.stopAll(all) {
		return false
	}
	status.Phase = corev1.PodSucceeded
	for i, c := range all {
		// An init container that never ran is left waiting unless it is the first, and so is every container after it.
		switch {
		case c.State.Terminated != nil:
		case c.hasRun():
			c.become(*c.LastTerminationState.DeepCopy())
		case c.list == initList && i == 0 || c.list == mainList && hasInitialized:
			c.become(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: sigkill, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
			}})
		}
		if !c.hasSucceeded() && c.list == mainList {
			status.Phase = corev1.PodFailed
		}
	}
	return true
}

// stopAll stops the sidecars last, one at a time and in the reverse of their order, unless the grace period runs out.
func (w worker) stopAll(all []container) bool {
	deadline := w.Now.Add(containers.GraceOf(w.pod))
	if w.pod.DeletionTimestamp != nil {
		deadline = w.pod.DeletionTimestamp.Time
	}
	stop := func(c container) bool {
		if c.State.Running != nil {
			run := w.runOf(c)
			if run.Stop(deadline, w.codeWhenStopped(c), "Stopping container "+c.Name); run.Ending == nil {
				w.report(c)
				return false
			}
			w.exit(c, run.Ending.Code)
		}
		return true
	}
	haveEnded := true
	for _, c := range all {
		haveEnded = (c.isSidecar() || stop(c)) && haveEnded
	}
	for _, c := range slices.Backward(all) {
		if c.isSidecar() && (haveEnded || w.hasReached(deadline)) {
			haveEnded = stop(c) && haveEnded
		}
	}
	return haveEnded
}
