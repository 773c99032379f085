package kinds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper/qos"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var podStrategy = verbs.StrategyFuncs[*api.Pod]{
	Ignores: ignoresStatus,
	OnCreate: func(ctx context.Context, pod *api.Pod) {
		pod.Generation, pod.Status = 1, api.PodStatus{Phase: api.PodPending}
		podapi.DropDisabledPodFields(pod, nil)
		if len(pod.Spec.SchedulingGates) > 0 {
			setPodCondition(ctx, pod, api.PodCondition{
				Type: api.PodScheduled, Status: api.ConditionFalse,
				Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
			})
		}
		resolveLabelKeys(pod)
		moveAppArmorAnnotations(ctx, pod)
		podapi.DefaultPodLevelResources(pod)
		pod.Status.QOSClass = qos.GetPodQOS(pod)
	},
	OnUpdate: func(_ context.Context, pod, old *api.Pod) {
		pod.Spec.Resources = cmp.Or(pod.Spec.Resources, old.Spec.Resources.DeepCopy())
		finishSpecUpdate(pod, old)
	},
	Check: func(_ context.Context, pod *api.Pod) field.ErrorList {
		options := podapi.GetValidationOptionsFromPodSpecAndMeta(&pod.Spec, nil, &pod.ObjectMeta, nil)
		options.ResourceIsPod = true
		return validation.ValidatePodCreate(pod, options)
	},
	CheckUpdate: checkPodUpdate(validation.ValidatePodUpdate),
	Warn: func(ctx context.Context, pod, old *api.Pod) []string {
		if old != nil {
			return nil
		}
		return append(warnOfName(pod.Name, "the Pod's hostname"), podapi.GetWarningsForPod(ctx, pod, nil)...)
	},
}

func finishSpecUpdate(pod, old *api.Pod) {
	pod.Status = old.Status
	podapi.DropDisabledPodFields(pod, old)
	countChange(pod, pod.Spec, old.Spec)
}

func checkPodUpdate(validate func(pod, old *api.Pod, options validation.PodValidationOptions) field.ErrorList) func(context.Context, *api.Pod, *api.Pod) field.ErrorList {
	return func(_ context.Context, pod, old *api.Pod) field.ErrorList {
		options := podapi.GetValidationOptionsFromPodSpecAndMeta(&pod.Spec, &old.Spec, &pod.ObjectMeta, &old.ObjectMeta)
		options.ResourceIsPod = true
		return validate(pod, old, options)
	}
}

// setPodCondition is upstream's UpdatePodCondition on the cluster's clock.
func setPodCondition(ctx context.Context, pod *api.Pod, condition api.PodCondition) {
	_, old := podapi.GetPodCondition(&pod.Status, condition.Type)
	isTransition := old == nil || old.Status != condition.Status
	podapi.UpdatePodCondition(&pod.Status, &condition)
	if _, set := podapi.GetPodCondition(&pod.Status, condition.Type); isTransition {
		set.LastTransitionTime = metav1.NewTime(store.Now(ctx))
	}
}

// resolveLabelKeys writes the Pod's own values for matchLabelKeys and mismatchLabelKeys into the selectors beside them.
func resolveLabelKeys(pod *api.Pod) {
	require := func(selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator, keys []string) {
		for _, key := range keys {
			if value, has := pod.Labels[key]; has && selector != nil {
				requirement := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}}
				selector.MatchExpressions = append(selector.MatchExpressions, requirement)
			}
		}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		require(constraint.LabelSelector, metav1.LabelSelectorOpIn, constraint.MatchLabelKeys)
	}
	affinity := ptr.Deref(pod.Spec.Affinity, api.Affinity{})
	near, apart := ptr.Deref(affinity.PodAffinity, api.PodAffinity{}), ptr.Deref(affinity.PodAntiAffinity, api.PodAntiAffinity{})
	terms := slices.Concat(near.RequiredDuringSchedulingIgnoredDuringExecution, apart.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range slices.Concat(near.PreferredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	for _, term := range terms {
		require(term.LabelSelector, metav1.LabelSelectorOpIn, term.MatchLabelKeys)
		require(term.LabelSelector, metav1.LabelSelectorOpNotIn, term.MismatchLabelKeys)
	}
}

// moveAppArmorAnnotations copies each deprecated annotation to its container's field, unless the container
// has the field or inherits the same profile from the Pod.
func moveAppArmorAnnotations(ctx context.Context, pod *api.Pod) {
	if pod.Spec.OS != nil && pod.Spec.OS.Name == api.Windows {
		return
	}
	inherited := ptr.Deref(pod.Spec.SecurityContext, api.PodSecurityContext{}).AppArmorProfile
	for container := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
		key := api.DeprecatedAppArmorAnnotationKeyPrefix + container.Name
		annotation, annotated := pod.Annotations[key]
		security := ptr.Deref(container.SecurityContext, api.SecurityContext{})
		if !annotated || security.AppArmorProfile != nil {
			continue
		}
		security.AppArmorProfile = podapi.ApparmorFieldForAnnotation(annotation)
		if security.AppArmorProfile != nil && len(validation.ValidateAppArmorProfileField(security.AppArmorProfile, nil)) == 0 {
			if equality.Semantic.DeepEqual(security.AppArmorProfile, inherited) {
				continue
			}
			container.SecurityContext = &security
		}
		warning.AddWarning(ctx, "", fmt.Sprintf(`metadata.annotations[%s]: deprecated since v1.30; use the "appArmorProfile" field instead`, key))
	}
}

// gracefulPods gives Pods the only grace period among the kinds.
type gracefulPods struct{ verbs.Strategy[*api.Pod] }

// CheckGracefulDelete settles the period. A Pod that has no running containers gets none.
func (gracefulPods) CheckGracefulDelete(_ context.Context, object runtime.Object, options *metav1.DeleteOptions) bool {
	pod := object.(*api.Pod)
	period := ptr.Deref(cmp.Or(options.GracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), 0)
	if pod.Spec.NodeName == "" || hasEnded(pod) {
		period = 0
	} else if period < 0 {
		period = 1
	}
	options.GracePeriodSeconds = &period
	return true
}

func hasEnded(pod *api.Pod) bool {
	return pod.Status.Phase == api.PodSucceeded || pod.Status.Phase == api.PodFailed
}

func podHooks(k *kind) {
	k.storage.Strategy = gracefulPods{podStrategy.Build()}
	k.storage.Fields = selectable(func(pod *corev1.Pod) fields.Set {
		return fields.Set{
			"spec.hostNetwork":         strconv.FormatBool(pod.Spec.HostNetwork),
			"spec.nodeName":            pod.Spec.NodeName,
			"spec.restartPolicy":       string(pod.Spec.RestartPolicy),
			"spec.schedulerName":       pod.Spec.SchedulerName,
			"spec.serviceAccountName":  pod.Spec.ServiceAccountName,
			"status.nominatedNodeName": pod.Status.NominatedNodeName,
			"status.phase":             string(pod.Status.Phase),
			"status.podIP":             pod.Status.PodIP,
		}
	})
	k.addUpdates("ephemeralcontainers", podEphemeralContainers)
	k.addUpdates("resize", podResize)
	serve(k.AddChild("binding", k.GroupVersion().WithKind("Binding"), createOnly), binder{k.storage})
	serve(k.AddChild("eviction", evictionKind, createOnly), evictor{k.storage.Subresource(podStatus)})
	serve(k.AddChild("log", k.Kind, []string{"get"}), logs{})
	k.addConnection("attach", "PodAttachOptions", streamVerbs)
	k.addConnection("exec", "PodExecOptions", streamVerbs)
	k.addConnection("portforward", "PodPortForwardOptions", streamVerbs)
	k.addConnection("proxy", "PodProxyOptions", proxyVerbs)
}
