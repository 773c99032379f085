package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/utils/ptr"
)

var endings = map[api.PodPhase]string{api.PodSucceeded: "The pod has completed successfully.", api.PodFailed: "The pod failed."}

func pod(r *row, p *api.Pod) {
	s := summarize(p)
	ending, hasEnded := endings[p.Status.Phase]
	switch {
	case r.isDeleting() && p.Status.Reason == "NodeLost":
		s.status = "Unknown"
	case r.isDeleting() && !hasEnded:
		s.status = "Terminating"
	}
	if hasEnded {
		r.conditions = []metav1.TableRowCondition{{Type: metav1.RowCompleted, Status: metav1.ConditionTrue, Reason: string(p.Status.Phase), Message: ending}}
	}
	restarted := strconv.Itoa(s.restarts.count)
	if s.restarts.count != 0 && !s.restarts.latest.IsZero() {
		restarted += " (" + r.since(s.restarts.latest) + " ago)"
	}
	address := ""
	if len(p.Status.PodIPs) > 0 {
		address = p.Status.PodIPs[0].IP
	}
	r.name()
	r.text("Ready", "Ready containers out of all, sidecars included.", fraction(s.ready, s.total))
	r.text("Status", "The phase, or the reason that says most about the containers.", s.status)
	r.text("Restarts", "How often its containers have restarted, and when they last did.", restarted)
	r.age()
	r.wide("IP", "The Pod's first address.", cmp.Or(address, none))
	r.wide("Node", "The node that it is bound to.", cmp.Or(p.Spec.NodeName, none))
	r.wide("Nominated Node", "The node on which room is being made for it.", cmp.Or(p.Status.NominatedNodeName, none))
	r.wide("Readiness Gates", "Gates that are open out of all.", readinessGates(p))
}

func readinessGates(p *api.Pod) string {
	if len(p.Spec.ReadinessGates) == 0 {
		return none
	}
	open := 0
	for _, gate := range p.Spec.ReadinessGates {
		if podIs(p, gate.ConditionType) {
			open++
		}
	}
	return fraction(open, len(p.Spec.ReadinessGates))
}

func podIs(p *api.Pod, wanted api.PodConditionType) bool {
	condition, _ := find(p.Status.Conditions, func(c api.PodCondition) bool { return c.Type == wanted })
	return condition.Status == api.ConditionTrue
}

// summary is what a Pod's containers add up to.
type summary struct {
	status       string
	ready, total int
	restarts     restarts
}

type restarts struct {
	count  int
	latest time.Time
}

func (r *restarts) add(container api.ContainerStatus) {
	r.count += int(container.RestartCount)
	if last := container.LastTerminationState.Terminated; last != nil && last.FinishedAt.After(r.latest) {
		r.latest = last.FinishedAt.Time
	}
}

func summarize(p *api.Pod) summary {
	s := summary{status: cmp.Or(p.Status.Reason, string(p.Status.Phase)), total: len(p.Spec.Containers)}
	if slices.ContainsFunc(p.Status.Conditions, func(c api.PodCondition) bool {
		return c.Type == api.PodScheduled && c.Reason == corev1.PodReasonSchedulingGated
	}) {
		s.status = corev1.PodReasonSchedulingGated
	}
	if sidecars, isHeld := s.addInitContainers(p); !isHeld || podIs(p, api.PodInitialized) {
		// Once a Pod is initialised, the restarts of the containers that did that no longer count.
		s.restarts = sidecars
		s.addContainers(p)
	}
	return s
}

// addInitContainers goes as far as the first that holds up the Pod, and reports whether there is one.
func (s *summary) addInitContainers(p *api.Pod) (sidecars restarts, isHeld bool) {
	isSidecar := map[string]bool{}
	for i := range p.Spec.InitContainers {
		container := &p.Spec.InitContainers[i]
		if isSidecar[container.Name] = podutil.IsRestartableInitContainer(container); isSidecar[container.Name] {
			s.total++
		}
	}
	for i, container := range p.Status.InitContainerStatuses {
		if s.restarts.add(container); isSidecar[container.Name] {
			sidecars.add(container)
		}
		ended, waiting := container.State.Terminated, waitingReason(container)
		switch {
		case ended != nil && ended.ExitCode == 0:
			continue
		case isSidecar[container.Name] && ptr.Deref(container.Started, false):
			if container.Ready {
				s.ready++
			}
			continue
		case ended != nil:
			s.status = "Init:" + endingReason(ended)
		case waiting != "" && waiting != "PodInitializing":
			s.status = "Init:" + waiting
		default:
			s.status = "Init:" + fraction(i, len(p.Spec.InitContainers))
		}
		return sidecars, true
	}
	return sidecars, false
}

// addContainers goes backwards, so that the first container with something to say has the last word.
func (s *summary) addContainers(p *api.Pod) {
	isRunning, failure := false, ""
	for _, container := range slices.Backward(p.Status.ContainerStatuses) {
		s.restarts.add(container)
		switch ended := container.State.Terminated; {
		case waitingReason(container) != "":
			s.status = waitingReason(container)
		case ended != nil:
			if s.status = endingReason(ended); ended.ExitCode != 0 {
				failure = s.status
			}
		case container.Ready && container.State.Running != nil:
			isRunning = true
			s.ready++
		}
	}
	// One container that has completed does not speak for the others.
	switch {
	case s.status != "Completed":
	case isRunning && slices.ContainsFunc(p.Status.Conditions, func(c api.PodCondition) bool { return c.Type == api.PodReady && c.Status == api.ConditionTrue }):
		s.status = "Running"
	case failure != "":
		s.status = failure
	case isRunning:
		s.status = "NotReady"
	}
}

func waitingReason(container api.ContainerStatus) string {
	return ptr.Deref(container.State.Waiting, api.ContainerStateWaiting{}).Reason
}

func endingReason(ended *api.ContainerStateTerminated) string {
	if ended.Signal != 0 {
		return cmp.Or(ended.Reason, fmt.Sprint("Signal:", ended.Signal))
	}
	return cmp.Or(ended.Reason, fmt.Sprint("ExitCode:", ended.ExitCode))
}
