package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

// ownConditions are in the order in which a kubelet lists them, after those of others.
var ownConditions = []corev1.PodConditionType{
	corev1.PodResizePending, corev1.PodResizeInProgress, corev1.PodReadyToStartContainers, corev1.PodInitialized,
	corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled, corev1.AllContainersRestarting,
}

// set takes a reason and a message that are for a condition that does not hold.
func (w worker) set(kind corev1.PodConditionType, holds bool, reason, message string) *corev1.PodCondition {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}
	if holds {
		condition = corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	placement.SetPodCondition(w.Run, w.pod, condition)
	return placement.PodCondition(w.pod, kind)
}

func (w worker) setConditions() {
	status, all := &w.pod.Status, w.listContainers()
	status.ObservedGeneration = w.pod.Generation
	var incomplete, notReady []string
	for _, c := range all {
		if c.list == initList && !c.isInitialized() {
			incomplete = append(incomplete, c.Name)
		}
		if !c.Ready && (c.list == mainList || c.isSidecar()) {
			notReady = append(notReady, c.Name)
		}
	}
	// A sidecar that stops does not undo the Pod's initialization.
	if old := placement.PodCondition(w.pod, corev1.PodInitialized); old != nil && old.Status == corev1.ConditionTrue || status.Phase == corev1.PodSucceeded {
		incomplete = nil
	}
	ending := map[corev1.PodPhase]string{corev1.PodSucceeded: "PodCompleted", corev1.PodFailed: "PodFailed"}[status.Phase]
	reason, message := ending, ""
	if ending == "" {
		reason, message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %s", notReady)
	} else {
		placement.RemovePodConditions(w.pod, corev1.PodResizePending, corev1.PodResizeInProgress)
	}

	if hasSandbox(all) {
		w.set(corev1.PodReadyToStartContainers, ending == "", "PodSandboxNotReady", "pod sandbox is not ready")
	} else {
		w.set(corev1.PodReadyToStartContainers, false, "PodSandboxNotReady", "no pod sandbox exists")
	}
	initialized := w.set(corev1.PodInitialized, len(incomplete) == 0, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %s", incomplete))
	if status.Phase == corev1.PodSucceeded {
		initialized.Reason = ending
	}
	if closed := w.closedGates(); len(notReady) == 0 {
		w.set(corev1.PodReady, closed == "", "ReadinessGatesNotReady", closed)
	} else {
		w.set(corev1.PodReady, false, reason, message)
	}
	w.set(corev1.ContainersReady, len(notReady) == 0, reason, message)
	w.set(corev1.PodScheduled, true, "", "")
	if podapi.AllContainersCouldRestart(&w.pod.Spec) {
		w.set(corev1.AllContainersRestarting, false, ending, "").ObservedGeneration = 0
	}
	slices.SortStableFunc(status.Conditions, func(a, b corev1.PodCondition) int {
		return slices.Index(ownConditions, a.Type) - slices.Index(ownConditions, b.Type)
	})
}

// closedGates says which readiness gates hold the Pod back, or is empty.
func (w worker) closedGates() string {
	var gates []string
	for _, gate := range w.pod.Spec.ReadinessGates {
		if condition := placement.PodCondition(w.pod, gate.ConditionType); condition == nil {
			gates = append(gates, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		} else if condition.Status != corev1.ConditionTrue {
			gates = append(gates, fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %s", gate.ConditionType, condition.Status))
		}
	}
	return strings.Join(gates, ", ")
}
