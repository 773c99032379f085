package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	"k8s.io/utils/ptr"
)

type requirement = corev1.ScopedResourceSelectorRequirement

// inScope reports whether an object meets all of a quota's scopes. Only Pods and claims can meet any.
func inScope(quota *corev1.ResourceQuota, object runtime.Object) bool {
	var requirements []requirement
	for _, scope := range quota.Spec.Scopes {
		requirements = append(requirements, requirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		requirements = append(requirements, selector.MatchExpressions...)
	}
	return !slices.ContainsFunc(requirements, func(required requirement) bool {
		switch object := object.(type) {
		case *corev1.Pod:
			return !podMeets(required, object)
		case *corev1.PersistentVolumeClaim:
			return !claimMeets(required, object)
		}
		return true
	})
}

func podMeets(required requirement, pod *corev1.Pod) bool {
	switch scope := required.ScopeName; scope {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return (qos.GetPodQOS(pod) == corev1.PodQOSBestEffort) == (scope == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		return classMeets(required, pod.Spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(affinityTerms(pod), func(term corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	default:
		return false
	}
}

func affinityTerms(pod *corev1.Pod) (terms []corev1.PodAffinityTerm) {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	for _, rules := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return terms
}

// claimMeets counts a claim that is moving between attribute classes under each of them.
func claimMeets(required requirement, claim *corev1.PersistentVolumeClaim) bool {
	if required.ScopeName != corev1.ResourceQuotaScopeVolumeAttributesClass {
		return false
	}
	classes := slices.DeleteFunc([]string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}, func(class string) bool { return class == "" })
	if len(classes) == 0 {
		return classMeets(required, "")
	}
	return slices.ContainsFunc(classes, func(class string) bool { return classMeets(required, class) })
}

func classMeets(required requirement, class string) bool {
	isListed := class != "" && slices.Contains(required.Values, class)
	switch required.Operator {
	case corev1.ScopeSelectorOpIn:
		return isListed
	case corev1.ScopeSelectorOpNotIn:
		return !isListed
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	default:
		return class != ""
	}
}
