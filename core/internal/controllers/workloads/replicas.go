package workloads

import (
	"cmp"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/helper"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

func (o orphans) replicaSets() loop.Controller {
	selectorOf := func(set *appsv1.ReplicaSet) labels.Selector { return loop.Selector(set.Spec.Selector) }
	return loop.For("replicaset-controller", func(r *loop.Run, old *appsv1.ReplicaSet) error {
		set := old.DeepCopy()
		err := family{r, o, old, selectorOf(old)}.replicate(&set.Spec, &set.Status)
		return errors.Join(err, loop.UpdateStatus(r, old, set))
	}, onChild[*corev1.Pod](selectorOf))
}

// replicationControllers treats each one as the ReplicaSet that it amounts to.
func (o orphans) replicationControllers() loop.Controller {
	selectorOf := func(controller *corev1.ReplicationController) labels.Selector {
		return labels.SelectorFromValidatedSet(controller.Spec.Selector)
	}
	return loop.For("replication-controller", func(r *loop.Run, old *corev1.ReplicationController) error {
		spec := appsv1.ReplicaSetSpec{Replicas: old.Spec.Replicas, MinReadySeconds: old.Spec.MinReadySeconds, Template: *old.Spec.Template}
		var status appsv1.ReplicaSetStatus
		for _, c := range old.Status.Conditions {
			status.Conditions = append(status.Conditions, appsv1.ReplicaSetCondition{
				Type: appsv1.ReplicaSetConditionType(c.Type), Status: c.Status, LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message,
			})
		}
		err := family{r, o, old, selectorOf(old)}.replicate(&spec, &status)
		if status.ObservedGeneration == 0 {
			return err
		}
		controller := old.DeepCopy()
		controller.Status = corev1.ReplicationControllerStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas, FullyLabeledReplicas: status.FullyLabeledReplicas,
			ReadyReplicas: status.ReadyReplicas, AvailableReplicas: status.AvailableReplicas,
		}
		for _, c := range status.Conditions {
			controller.Status.Conditions = append(controller.Status.Conditions, corev1.ReplicationControllerCondition{
				Type: corev1.ReplicationControllerConditionType(c.Type), Status: c.Status, LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message,
			})
		}
		return errors.Join(err, loop.UpdateStatus(r, old, controller))
	}, onChild[*corev1.Pod](selectorOf))
}

// replicate moves the number of Pods towards the spec's, and writes into status what it found.
func (f family) replicate(spec *appsv1.ReplicaSetSpec, status *appsv1.ReplicaSetStatus) error {
	pods, ok, err := children(f, claim[*corev1.Pod]{isFixed: func(pod *corev1.Pod) bool { return !isActive(pod) }})
	if !ok {
		return err
	}
	active := filter(pods, isActive)
	missing := int(*spec.Replicas) - len(active)
	if f.isDeleted() {
		missing = 0
	}
	var reason string
	for ; missing > 0 && err == nil && !f.Spent(len(pods)); missing-- {
		reason, err = "FailedCreate", f.createPod(f.newPod(&spec.Template))
	}
	if missing < 0 {
		for _, pod := range upTo(min(-missing, mostDeletions), byExpendability(active, f.replicaWorth(), f.muchYoungerFirst)) {
			if f.Spent(len(pods)) {
				break
			}
			reason, err = "FailedDelete", cmp.Or(err, f.deletePod(pod))
		}
	}

	templateLabels := labels.SelectorFromValidatedSet(spec.Template.Labels)
	status.ObservedGeneration, status.Replicas = f.owner.GetGeneration(), int32(len(active))
	status.FullyLabeledReplicas = count(active, func(pod *corev1.Pod) bool { return templateLabels.Matches(labels.Set(pod.Labels)) })
	status.ReadyReplicas = count(active, podapi.IsPodReady)
	status.AvailableReplicas = count(active, func(pod *corev1.Pod) bool { return f.isAvailable(pod, spec.MinReadySeconds) })
	status.TerminatingReplicas = new(count(pods, isTerminating))
	if err == nil || isNamespaceEnding(err) {
		status.Conditions = slices.DeleteFunc(status.Conditions, isReplicaFailure)
		return nil
	}
	if !slices.ContainsFunc(status.Conditions, isReplicaFailure) {
		status.Conditions = append(status.Conditions, appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, LastTransitionTime: f.Now, Reason: reason, Message: err.Error(),
		})
	}
	return err
}

// replicaWorth is a Pod's deletion cost, and then how few Pods of all its Deployment's sets share its Node.
func (f family) replicaWorth() func(*corev1.Pod) (first, second int64) {
	crowd := map[string]int64{}
	if above := metav1.GetControllerOfNoCopy(f.owner); above != nil {
		for _, set := range loop.Only[*appsv1.ReplicaSet](f.Dependents(above.UID)) {
			for _, pod := range filter(loop.Only[*corev1.Pod](f.Dependents(set.UID)), isActive) {
				crowd[pod.Spec.NodeName]++
			}
		}
	}
	return func(pod *corev1.Pod) (first, second int64) {
		cost, _ := helper.GetDeletionCostFromPodAnnotations(pod.Annotations)
		return int64(cost), -crowd[pod.Spec.NodeName]
	}
}

func isReplicaFailure(condition appsv1.ReplicaSetCondition) bool {
	return condition.Type == appsv1.ReplicaSetReplicaFailure
}

func isNamespaceEnding(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
