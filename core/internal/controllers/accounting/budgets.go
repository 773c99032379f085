package accounting

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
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

// An eviction counts against a budget for this long, and marks its Pod, unless the Pod is seen to be deleted.
const evictionTimeout = 2 * time.Minute

const disruptionComponent = "controllermanager"

// budgetsOf returns the names of the budgets that cover a Pod.
func budgetsOf(reader loop.Reader, pod *corev1.Pod) (names []string) {
	for budget := range loop.List[*policyv1.PodDisruptionBudget](reader, pod.Namespace) {
		if loop.Selector(budget.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			names = append(names, budget.Name)
		}
	}
	return names
}

// disruptionBudgets keeps the status by which evictions are allowed or refused.
func disruptionBudgets() loop.Controller {
	onPod := loop.On(func(q loop.Queue, pod *corev1.Pod) {
		for _, budget := range budgetsOf(q, pod) {
			q.Add(loop.Key[*policyv1.PodDisruptionBudget](pod.Namespace, budget))
		}
	})
	return loop.For(disruptionComponent, func(r *loop.Run, old *policyv1.PodDisruptionBudget) error {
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
	spec, status, selector := budget.Spec, &budget.Status, loop.Selector(budget.Spec.Selector)
	var pods []*corev1.Pod
	for pod := range loop.List[*corev1.Pod](r, budget.Namespace) {
		if selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	if len(pods) == 0 {
		r.Normal(budget, "NoPods", "No matching pods found")
	}
	var expected, desired, healthy int
	var err error
	switch {
	case spec.MaxUnavailable != nil:
		expected, err = expectedScale(r, budget, pods)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		desired = max(0, expected-unavailable)
	case spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int:
		expected, desired = len(pods), spec.MinAvailable.IntValue()
	case spec.MinAvailable != nil:
		expected, err = expectedScale(r, budget, pods)
		desired, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	}
	if err != nil {
		return err
	}
	maps.DeleteFunc(status.DisruptedPods, func(name string, _ metav1.Time) bool {
		return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == name && pod.DeletionTimestamp == nil })
	})
	for _, pod := range pods {
		if since, isDisrupted := status.DisruptedPods[pod.Name]; isDisrupted && r.Reached(since.Add(evictionTimeout)) {
			// Upstream gives the namespace in place of the budget's name.
			r.Warn(pod, "NotDeleted", "Pod was expected by PDB %s/%[1]s to be deleted but it wasn't", budget.Namespace)
			delete(status.DisruptedPods, pod.Name)
		}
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
func expectedScale(r *loop.Run, budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) (total int, err error) {
	seen, hasUnmanaged := map[types.UID]bool{}, false
	for _, pod := range pods {
		owner := scalerOf(r, pod)
		if hasUnmanaged = hasUnmanaged || owner == nil; owner == nil || seen[owner.UID] {
			continue
		}
		scale, err := scaleOf(r, pod, owner)
		if err != nil {
			return 0, err
		}
		seen[owner.UID], total = true, total+int(scale.Spec.Replicas)
	}
	if hasUnmanaged {
		r.Warn(budget, "UnmanagedPods", "Pods selected by this PodDisruptionBudget (selector: %v) were found to be unmanaged. As a result, "+
			"the status of the PDB cannot be calculated correctly, which may result in undefined behavior. "+
			`To account for these pods please set ".spec.minAvailable" field of the PDB to an integer value.`, budget.Spec.Selector)
	}
	return total, nil
}

// scalerOf returns a Pod's controller, or that one's Deployment, or nil.
func scalerOf(r *loop.Run, pod *corev1.Pod) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	if set := loop.Get[*appsv1.ReplicaSet](r, pod.Namespace, owner.Name); set != nil && set.UID == owner.UID {
		if above := metav1.GetControllerOfNoCopy(set); above != nil {
			if deployment := loop.Get[*appsv1.Deployment](r, pod.Namespace, above.Name); deployment != nil && deployment.UID == above.UID {
				return metav1.NewControllerRef(deployment, loop.KindOf(deployment))
			}
		}
	}
	return owner
}

func scaleOf(r *loop.Run, pod *corev1.Pod, owner *metav1.OwnerReference) (scale autoscalingv1.Scale, err error) {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	served := catalog.FindKind(r.View(), kind)
	switch {
	case served == nil:
		return scale, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
	case served.Child("scale") == nil:
		return scale, fmt.Errorf("%s does not implement the scale subresource", served.GroupResource())
	}
	target := loopback.Target{Resource: served.GroupVersionResource, Namespace: pod.Namespace, Name: owner.Name, Subresource: "scale"}
	answer, err := r.Client.Do(r, http.MethodGet, target.Path(), nil, nil)
	if err == nil && answer.Code != http.StatusNotFound {
		err = cmp.Or(answer.Err(), json.Unmarshal(answer.Body.Bytes(), &scale))
	}
	if err == nil && scale.UID != owner.UID {
		err = fmt.Errorf("found no controllers for pod %q", pod.Name)
	}
	return scale, err
}
