package accounting

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/loopback"
)

// disruptionBudgets keeps the status by which evictions are allowed or refused.
func disruptionBudgets() loop.Controller {
	onPod := loop.On(func(q loop.Queue, pod *corev1.Pod) {
		for budget := range loop.List[*policyv1.PodDisruptionBudget](q, pod.Namespace) {
			if loop.Selector(budget.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				q.Add(loop.Key[*policyv1.PodDisruptionBudget](budget.Namespace, budget.Name))
			}
		}
	})
	return loop.For("controllermanager", func(r *loop.Run, old *policyv1.PodDisruptionBudget) error {
		budget := old.DeepCopy()
		condition := metav1.Condition{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, LastTransitionTime: r.Now}
		err := countDisruptions(r, budget)
		switch {
		case err != nil:
			budget.Status.DisruptionsAllowed, condition.Reason, condition.Message = 0, policyv1.SyncFailedReason, err.Error()
			r.Warn(budget, "CalculateExpectedPodCountFailed", "Failed to calculate the number of expected pods: %v", err)
		case budget.Status.DisruptionsAllowed > 0:
			condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		default:
			condition.Reason = policyv1.InsufficientPodsReason
		}
		condition.ObservedGeneration = budget.Status.ObservedGeneration
		meta.SetStatusCondition(&budget.Status.Conditions, condition)
		return errors.Join(err, loop.UpdateStatus(r, old, budget))
	}, onPod)
}

func countDisruptions(r *loop.Run, budget *policyv1.PodDisruptionBudget) error {
	// An eviction counts against the budget for this long, unless its Pod is seen to be deleted.
	const evictionTimeout = 2 * time.Minute
	spec, status, selector := budget.Spec, &budget.Status, loop.Selector(budget.Spec.Selector)
	var pods []*corev1.Pod
	for pod := range loop.List[*corev1.Pod](r, budget.Namespace) {
		if selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	var expected, desired, healthy int
	var err error
	switch {
	case spec.MaxUnavailable != nil:
		expected, err = expectedScale(r, pods)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		desired = max(0, expected-unavailable)
	case spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int:
		expected, desired = len(pods), spec.MinAvailable.IntValue()
	case spec.MinAvailable != nil:
		expected, err = expectedScale(r, pods)
		desired, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	}
	if err != nil {
		return err
	}
	maps.DeleteFunc(status.DisruptedPods, func(name string, since metav1.Time) bool {
		pod := loop.Get[*corev1.Pod](r, budget.Namespace, name)
		return pod == nil || pod.DeletionTimestamp != nil || r.Reached(since.Add(evictionTimeout))
	})
	for _, pod := range pods {
		if _, isDisrupted := status.DisruptedPods[pod.Name]; !isDisrupted && pod.DeletionTimestamp == nil && podapi.IsPodReady(pod) {
			healthy++
		}
	}
	status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy, status.CurrentHealthy = budget.Generation, int32(expected), int32(desired), int32(healthy)
	if status.DisruptionsAllowed = 0; expected > 0 {
		status.DisruptionsAllowed = int32(max(0, healthy-desired))
	}
	return nil
}

// expectedScale adds up the replicas that the Pods' controllers want.
func expectedScale(r *loop.Run, pods []*corev1.Pod) (total int, err error) {
	seen := map[types.UID]bool{}
	for _, pod := range pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil {
			continue
		}
		if set := loop.Get[*appsv1.ReplicaSet](r, pod.Namespace, owner.Name); set != nil && set.UID == owner.UID {
			if above := metav1.GetControllerOfNoCopy(set); above != nil && above.Kind == "Deployment" {
				owner = above
			}
		}
		if seen[owner.UID] {
			continue
		}
		scale, err := scaleOf(r, pod, owner)
		if err != nil {
			return 0, err
		}
		seen[owner.UID], total = true, total+int(scale.Spec.Replicas)
	}
	return total, nil
}

func scaleOf(r *loop.Run, pod *corev1.Pod, owner *metav1.OwnerReference) (scale autoscalingv1.Scale, err error) {
	if served := catalog.FindKind(r.View(), schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)); served != nil {
		if served.Child("scale") == nil {
			return scale, fmt.Errorf("%s does not implement the scale subresource", served.GroupResource())
		}
		target := loopback.Target{Resource: served.GroupVersionResource, Namespace: pod.Namespace, Name: owner.Name, Subresource: "scale"}
		answer, err := r.Client.Do(r, http.MethodGet, target.Path(), nil, nil)
		if err == nil && answer.Err() == nil {
			err = json.Unmarshal(answer.Body.Bytes(), &scale)
		}
		if err != nil || scale.UID == owner.UID {
			return scale, err
		}
	}
	return scale, fmt.Errorf("found no controllers for pod %q", pod.Name)
}
