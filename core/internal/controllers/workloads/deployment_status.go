package workloads

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The reasons of the Progressing condition that later syncs look for.
const (
	reasonComplete = "NewReplicaSetAvailable"
	reasonTimedOut = "ProgressDeadlineExceeded"
	reasonPaused   = "DeploymentPaused"
)

func (ro *rollout) condition(kind appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i, condition := range ro.d.Status.Conditions {
		if condition.Type == kind {
			return &ro.d.Status.Conditions[i]
		}
	}
	return nil
}

func (ro *rollout) removeCondition(kind appsv1.DeploymentConditionType) {
	ro.d.Status.Conditions = slices.DeleteFunc(ro.d.Status.Conditions, func(condition appsv1.DeploymentCondition) bool { return condition.Type == kind })
}

// setCondition moves a condition to the end of the list if its status or reason is new.
func (ro *rollout) setCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	if old := ro.condition(kind); old == nil || old.Status != status || old.Reason != reason {
		ro.renewCondition(kind, status, reason, message)
	}
}

func (ro *rollout) renewCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	condition := appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: ro.Now, LastTransitionTime: ro.Now}
	if old := ro.condition(kind); old != nil && old.Status == status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	ro.removeCondition(kind)
	ro.d.Status.Conditions = append(ro.d.Status.Conditions, condition)
}

func (ro *rollout) hasDeadline() bool {
	return ptr.Deref(ro.d.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
}

func (ro *rollout) setProgress(status corev1.ConditionStatus, reason, message string) {
	if ro.hasDeadline() {
		ro.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

func (ro *rollout) progress() appsv1.DeploymentCondition {
	return ptr.Deref(ro.condition(appsv1.DeploymentProgressing), appsv1.DeploymentCondition{})
}

// notePause keeps the time that a Deployment was paused for from counting towards its deadline.
func (ro *rollout) notePause() {
	switch reason := ro.progress().Reason; {
	case reason == reasonTimedOut:
	case ro.d.Spec.Paused:
		ro.setProgress(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case reason == reasonPaused:
		ro.setProgress(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	}
}

func (ro *rollout) countReplicas() {
	status := &ro.d.Status
	*status = appsv1.DeploymentStatus{ObservedGeneration: ro.d.Generation, CollisionCount: status.CollisionCount, Conditions: status.Conditions}
	var terminating int32
	for _, set := range ro.sets {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
		terminating += ptr.Deref(set.Status.TerminatingReplicas, 0)
	}
	if ro.latest != nil {
		status.UpdatedReplicas = ro.latest.Status.Replicas
	}
	status.TerminatingReplicas = &terminating
	status.UnavailableReplicas = int32(min(max(0, sum(ro.sets, size)-int64(status.AvailableReplicas)), math.MaxInt32))
	if fewest, _ := ro.bounds(); int64(status.AvailableReplicas) >= fewest {
		ro.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		ro.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
}

func (ro *rollout) isComplete() bool {
	status, desired := ro.d.Status, *ro.d.Spec.Replicas
	return status.UpdatedReplicas == desired && status.Replicas == desired && status.AvailableReplicas == desired
}

func (ro *rollout) reportProgress() {
	before := ro.d.Status
	ro.countReplicas()
	now, subject := ro.d.Status, fmt.Sprintf("Deployment %q", ro.d.Name)
	if ro.latest != nil {
		subject = fmt.Sprintf("ReplicaSet %q", ro.latest.Name)
	}
	hasAdvanced := now.UpdatedReplicas > before.UpdatedReplicas || now.Replicas-now.UpdatedReplicas < before.Replicas-before.UpdatedReplicas ||
		now.ReadyReplicas > before.ReadyReplicas || now.AvailableReplicas > before.AvailableReplicas
	switch reason := ro.progress().Reason; {
	case !ro.hasDeadline():
		ro.removeCondition(appsv1.DeploymentProgressing)
	case reason == reasonComplete && now.Replicas == now.UpdatedReplicas:
	case ro.isComplete():
		ro.setProgress(corev1.ConditionTrue, reasonComplete, subject+" has successfully progressed.")
	case hasAdvanced:
		ro.renewCondition(appsv1.DeploymentProgressing, corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.")
	case reason == "" || reason == reasonComplete || reason == reasonTimedOut:
	case ro.Reached(ro.progress().LastUpdateTime.Add(seconds(*ro.d.Spec.ProgressDeadlineSeconds) + time.Second)):
		ro.setProgress(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
	}
	ro.reportFailure()
}

func (ro *rollout) reportFailure() {
	sets := ro.sets
	if ro.latest != nil {
		sets = slices.Insert(ro.olderSets(), 0, ro.latest)
	}
	for _, set := range sets {
		if i := slices.IndexFunc(set.Status.Conditions, isReplicaFailure); i >= 0 {
			failure := set.Status.Conditions[i]
			if ro.condition(appsv1.DeploymentReplicaFailure) == nil {
				ro.d.Status.Conditions = append(ro.d.Status.Conditions, appsv1.DeploymentCondition{
					Type: appsv1.DeploymentReplicaFailure, Status: failure.Status, Reason: failure.Reason, Message: failure.Message,
					LastUpdateTime: failure.LastTransitionTime, LastTransitionTime: failure.LastTransitionTime,
				})
			}
			ro.setCondition(appsv1.DeploymentReplicaFailure, failure.Status, failure.Reason, failure.Message)
			return
		}
	}
	ro.removeCondition(appsv1.DeploymentReplicaFailure)
}
