package kinds

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/policy"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var (
	evictionKind = policyv1.SchemeGroupVersion.WithKind("Eviction")
	budgets      = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
)

// evictor deletes a Pod if its disruption budget allows.
type evictor struct{ pods *verbs.Storage }

func (evictor) New() runtime.Object { return &policy.Eviction{} }
func (evictor) Destroy()            {}

// AcceptsGroupVersion lets older clients send policy/v1beta1.
func (evictor) AcceptsGroupVersion(version schema.GroupVersion) bool {
	return version.Group == policyv1.GroupName && (version.Version == "v1" || version.Version == "v1beta1")
}

func (e evictor) Create(ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, createOptions *metav1.CreateOptions) (runtime.Object, error) {
	eviction := object.(*policy.Eviction)
	if eviction.Name != name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	if len(options.DryRun) == 0 {
		options.DryRun = createOptions.DryRun
	} else if len(createOptions.DryRun) > 0 && !slices.Equal(options.DryRun, createOptions.DryRun) {
		return nil, fmt.Errorf("Non-matching dry-run options in request and content: %v and %v", createOptions.DryRun, options.DryRun) //nolint:staticcheck // The real server's text.
	}
	if err := admit(ctx, eviction); err != nil {
		return nil, err
	}
	found, err := e.pods.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	pod, dryRun := found.(*api.Pod), dryrun.IsDryRun(options.DryRun)
	if err := chargeBudget(ctx, pod, dryRun); err != nil {
		return nil, err
	}
	// A dry run of the deletion checks the preconditions before the condition below changes the Pod's version.
	trial := options.DeepCopy()
	trial.DryRun = append(trial.DryRun, metav1.DryRunAll)
	trialCtx := ctx
	if !dryRun {
		trialCtx = explain.Without(ctx)
	}
	if _, _, err := e.pods.Delete(trialCtx, name, rest.ValidateAllObjectFunc, trial); err != nil || dryRun {
		return &metav1.Status{Status: metav1.StatusSuccess}, err
	}
	setPodCondition(ctx, pod, api.PodCondition{
		Type: api.DisruptionTarget, Status: api.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
	})
	_, _, err = e.pods.Update(ctx, name, rest.DefaultUpdatedObjectInfo(pod), rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, &metav1.UpdateOptions{})
	if err == nil {
		options.Preconditions = nil
		_, _, err = e.pods.Delete(ctx, name, rest.ValidateAllObjectFunc, &options)
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, err
}

// chargeBudget takes one disruption from the budget that covers the Pod, if its eviction is one.
func chargeBudget(ctx context.Context, pod *api.Pod, dryRun bool) error {
	if hasEnded(pod) || pod.Status.Phase == api.PodPending || pod.DeletionTimestamp != nil {
		return nil
	}
	var budget *policyv1.PodDisruptionBudget
	for candidate := range store.List[*policyv1.PodDisruptionBudget](store.ViewOf(ctx), budgets.GroupResource(), pod.Namespace) {
		if selector, err := metav1.LabelSelectorAsSelector(candidate.Spec.Selector); err != nil || !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if budget != nil {
			return &apierrors.StatusError{ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
				Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
			}}
		}
		budget = candidate.DeepCopy()
	}
	if budget == nil {
		return nil
	}
	status := &budget.Status
	isSpare := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	if isSpare && !podapi.IsPodReady(pod) {
		return nil
	}
	if err := checkBudget(budget); err != nil || dryRun {
		return err
	}
	now := metav1.NewTime(store.Now(ctx))
	if status.DisruptionsAllowed--; status.DisruptionsAllowed == 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: now,
		})
	}
	if status.DisruptedPods == nil {
		status.DisruptedPods = map[string]metav1.Time{}
	}
	status.DisruptedPods[pod.Name] = now
	_, err := loopback.Server.UpdateStatus(ctx, budgets, budget)
	return err
}

func checkBudget(budget *policyv1.PodDisruptionBudget) error {
	const (
		violated       = "Cannot evict pod as it would violate the pod's disruption budget."
		notNow         = "does not allow evicting pods currently"
		disruptedLimit = 2000
	)
	refuse := func(err *apierrors.StatusError, why string) error {
		cause := metav1.StatusCause{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget " + budget.Name + " " + why}
		err.ErrStatus.Details.Causes = []metav1.StatusCause{cause}
		return err
	}
	status := budget.Status
	condition := ptr.Deref(meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition), metav1.Condition{})
	isExplained := condition.Status == metav1.ConditionFalse && condition.Message != ""
	exhausted := apierrors.NewTooManyRequests(violated, 0)
	switch {
	case status.ObservedGeneration < budget.Generation:
		return refuse(apierrors.NewTooManyRequests(violated, 10), "is still being processed by the server.")
	case len(status.DisruptedPods) > disruptedLimit:
		why := errors.New("DisruptedPods map too big - too many evictions not confirmed by PDB controller")
		return refuse(apierrors.NewForbidden(policy.Resource("poddisruptionbudget"), budget.Name, why),
			notNow+": too many pending evictions not confirmed by PDB controller")
	case status.DisruptionsAllowed > 0:
		return nil
	case isExplained && condition.Reason == policyv1.SyncFailedReason:
		return refuse(exhausted, notNow+" because it failed sync: "+condition.Message)
	case status.CurrentHealthy <= status.DesiredHealthy:
		return refuse(exhausted, fmt.Sprintf("needs %d healthy pods and has %d currently", status.DesiredHealthy, status.CurrentHealthy))
	case isExplained:
		return refuse(exhausted, fmt.Sprintf("%s (%s): %s", notNow, condition.Reason, condition.Message))
	default:
		return refuse(exhausted, notNow)
	}
}
