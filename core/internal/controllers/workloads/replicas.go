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
	"k8s.io/kubernetes/pkg/apis/core/helper"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

func (o orphans) replicaSets(pods census) loop.Controller {
	selectorOf := func(set *appsv1.ReplicaSet) labels.Selector { return loop.Selector(set.Spec.Selector) }
	return loop.For("replicaset-controller", func(r *loop.Run, old *appsv1.ReplicaSet) error {
		set := old.DeepCopy()
		err := family{r, o, old, selectorOf(old)}.replicate(pods, &set.Spec, &set.Status)
		return errors.Join(err, loop.UpdateStatus(r, old, set))
	}, onChild[*corev1.Pod](selectorOf))
}

// replicationControllers treats each one as the ReplicaSet that it amounts to.
func (o orphans) replicationControllers(pods census) loop.Controller {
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
		err := family{r, o, old, selectorOf(old)}.replicate(pods, &spec, &status)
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

// headcount is the Pods that a selector matches and that have not ended. All but the terminating are active.
type headcount struct {
	active, ready, fullyLabeled, terminating int32
	// hasStrays is whether the selector misses an active Pod.
	hasStrays bool
}

func (f family) countHeads(pods census, templateLabels labels.Selector) (heads headcount) {
	for shared, alike := range pods.of(f.owner) {
		switch {
		case !f.selector.Matches(alike.labels):
			heads.hasStrays = heads.hasStrays || shared.isActive
		case !shared.isActive:
			heads.terminating += alike.size
		default:
			heads.active += alike.size
			heads.ready += alike.size * int32(oneIf(shared.isReady))
			heads.fullyLabeled += alike.size * int32(oneIf(templateLabels.Matches(alike.labels)))
		}
	}
	return heads
}

// activePods includes the strays, which only a family that is being deleted keeps.
func (f family) activePods() []*corev1.Pod {
	return filter(loop.Only[*corev1.Pod](f.Dependents(f.owner.GetUID())), func(pod *corev1.Pod) bool {
		return isActive(pod) && metav1.IsControlledBy(pod, f.owner) && pod.Namespace == f.owner.GetNamespace()
	})
}

// replicate moves the number of Pods towards the spec's, and writes into status what it found.
func (f family) replicate(pods census, spec *appsv1.ReplicaSetSpec, status *appsv1.ReplicaSetStatus) error {
	heads := f.countHeads(pods, labels.SelectorFromValidatedSet(spec.Template.Labels))
	var suspects []*store.Entry
	if heads.hasStrays {
		suspects = f.Dependents(f.owner.GetUID())
	}
	_, ok, err := childrenAmong(f, claim[*corev1.Pod]{isFixed: func(pod *corev1.Pod) bool { return !isActive(pod) }}, suspects)
	if !ok {
		return err
	}
	missing, read := int(*spec.Replicas-heads.active), len(f.Dependents(f.owner.GetUID()))
	if f.isDeleted() {
		missing = 0
	}
	var reason string
	for ; missing > 0 && err == nil && !f.Spent(read); missing-- {
		reason, err = "FailedCreate", f.createPod(f.newPod(&spec.Template))
	}
	if missing < 0 {
		for _, pod := range upTo(min(-missing, mostDeletions), byExpendability(f.activePods(), f.replicaWorth(pods), f.muchYoungerFirst)) {
			if f.Spent(read) {
				break
			}
			reason, err = "FailedDelete", cmp.Or(err, f.deletePod(pod))
		}
	}

	status.ObservedGeneration, status.Replicas, status.FullyLabeledReplicas = f.owner.GetGeneration(), heads.active, heads.fullyLabeled
	status.ReadyReplicas, status.AvailableReplicas, status.TerminatingReplicas = heads.ready, heads.ready, &heads.terminating
	if spec.MinReadySeconds > 0 {
		status.AvailableReplicas = count(f.activePods(), func(pod *corev1.Pod) bool {
			return (!heads.hasStrays || f.selector.Matches(labels.Set(pod.Labels))) && f.isAvailable(pod, spec.MinReadySeconds)
		})
	}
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
func (f family) replicaWorth(pods census) func(*corev1.Pod) (first, second int64) {
	crowd := map[string]int64{}
	if above := metav1.GetControllerOfNoCopy(f.owner); above != nil {
		for _, set := range loop.Only[*appsv1.ReplicaSet](f.Dependents(above.UID)) {
			for shared, alike := range pods.of(set) {
				crowd[shared.node] += int64(alike.size) * oneIf(shared.isActive)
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
