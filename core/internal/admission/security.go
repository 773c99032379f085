package admission

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/batch"
	api "k8s.io/kubernetes/pkg/apis/core"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/kubepen/kubepen/core/internal/store"
)

// This file is PodSecurity, with no exemptions. The audit level is checked and has no effect, as there is no audit log.

// existingPodsLimit is how many Pods a change of a namespace's level is tried on.
const existingPodsLimit = 3000

var (
	unrestricted  = security.LevelVersion{Level: security.LevelPrivileged, Version: security.LatestVersion()}
	defaultPolicy = security.Policy{Enforce: unrestricted, Audit: unrestricted, Warn: unrestricted}

	standards = sync.OnceValue(func() policy.Evaluator {
		evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
		utilruntime.Must(err)
		return evaluator
	})
)

func policyOf(ctx context.Context, a admission.Attributes) security.Policy {
	namespace := namespaceOf(ctx, a)
	if namespace == nil {
		return defaultPolicy
	}
	// A label that cannot be read stands for the strictest level.
	levels, _ := security.PolicyToEvaluate(namespace.Labels, defaultPolicy)
	return levels
}

func judge(level security.LevelVersion, pod *corev1.Pod) policy.AggregateCheckResult {
	return policy.AggregateCheckResults(standards().EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
}

// checkLevels refuses a Pod that breaks the first level, or else warns if it breaks the second.
func checkLevels(ctx context.Context, internal *api.Pod, enforce, warn security.LevelVersion) error {
	if enforce.Level == security.LevelPrivileged && warn.Level == security.LevelPrivileged {
		return nil
	}
	pod, err := external(internal)
	if err != nil {
		return err
	}
	if verdict := judge(enforce, pod); !verdict.Allowed {
		return fmt.Errorf("violates PodSecurity %q: %s", enforce.String(), verdict.ForbiddenDetail())
	}
	if verdict := judge(warn, pod); !verdict.Allowed {
		warning.AddWarning(ctx, "", fmt.Sprintf("would violate PodSecurity %q: %s", warn.String(), verdict.ForbiddenDetail()))
	}
	return nil
}

func checkPodSecurity(ctx context.Context, w write[*api.Pod]) error {
	// A Pod that predates the policy can still be labelled and deleted, but cannot be made to run anything new.
	if w.old != nil && slices.Equal(imagesOf(w.object), imagesOf(w.old)) {
		return nil
	}
	levels := policyOf(ctx, w)
	if err := checkLevels(ctx, w.object, levels.Enforce, levels.Warn); err != nil {
		return apierrors.NewForbidden(w.GetResource().GroupResource(), w.GetName(), err)
	}
	return nil
}

func imagesOf(pod *api.Pod) (images []string) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		images = append(images, container.Image)
	}
	// Ephemeral containers never change, but may be reordered.
	for range pod.Spec.EphemeralContainers {
		images = append(images, "")
	}
	return images
}

func warnOfTemplateSecurity(ctx context.Context, a admission.Attributes) error {
	template := templateOf(a.GetObject())
	if template == nil || a.GetSubresource() != "" {
		return nil
	}
	return checkLevels(ctx, &api.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, unrestricted, policyOf(ctx, a).Warn)
}

func templateOf(object runtime.Object) *api.PodTemplateSpec {
	switch object := object.(type) {
	case *api.PodTemplate:
		return &object.Template
	case *api.ReplicationController:
		return object.Spec.Template
	case *apps.ReplicaSet:
		return &object.Spec.Template
	case *apps.Deployment:
		return &object.Spec.Template
	case *apps.StatefulSet:
		return &object.Spec.Template
	case *apps.DaemonSet:
		return &object.Spec.Template
	case *batch.Job:
		return &object.Spec.Template
	case *batch.CronJob:
		return &object.Spec.JobTemplate.Spec.Template
	}
	return nil
}

func checkSecurityLabels(ctx context.Context, w write[*api.Namespace]) error {
	var oldLabels map[string]string
	if w.old != nil {
		oldLabels = w.old.Labels
	}
	levels, faults := security.PolicyToEvaluate(w.object.Labels, defaultPolicy)
	oldLevels, oldFaults := security.PolicyToEvaluate(oldLabels, defaultPolicy)
	if len(faults) > 0 && !reflect.DeepEqual(faults, oldFaults) {
		return apierrors.NewInvalid(w.GetKind().GroupKind(), w.GetName(), faults)
	}
	level, oldLevel := levels.Enforce, oldLevels.Enforce
	isStricter := level.Version != oldLevel.Version || security.CompareLevels(level.Level, oldLevel.Level) > 0
	if w.old != nil && level.Level != security.LevelPrivileged && isStricter {
		for _, text := range describeViolations(ctx, w.object.Name, level) {
			warning.AddWarning(ctx, "", text)
		}
	}
	return nil
}

func describeViolations(ctx context.Context, namespace string, level security.LevelVersion) (warnings []string) {
	pods := podsByVariety(ctx, namespace)
	if len(pods) > existingPodsLimit {
		warnings = append(warnings, fmt.Sprintf("new PodSecurity enforce level only checked against the first %d of %d existing pods", existingPodsLimit, len(pods)))
		pods = pods[:existingPodsLimit]
	}
	offenders := map[string][]string{}
	for _, pod := range pods {
		if verdict := judge(level, pod); !verdict.Allowed {
			reason := verdict.ForbiddenReason()
			offenders[reason] = append(offenders[reason], pod.Name)
		}
	}
	if len(offenders) == 0 {
		return warnings
	}
	warnings = append(warnings, fmt.Sprintf("existing pods in namespace %q violate the new PodSecurity enforce level %q", namespace, level.String()))
	var lines []string
	for reason, names := range offenders {
		who := slices.Min(names)
		if len(names) == 2 {
			who += " (and 1 other pod)"
		} else if len(names) > 2 {
			who += fmt.Sprintf(" (and %d other pods)", len(names)-1)
		}
		lines = append(lines, who+": "+reason)
	}
	slices.Sort(lines)
	return append(warnings, lines...)
}

// podsByVariety puts all but the first Pod of each controller last, since they are likely to be alike.
func podsByVariety(ctx context.Context, namespace string) []*corev1.Pod {
	var first, alike []*corev1.Pod
	seen := sets.New[types.UID]()
	for pod := range store.List[*corev1.Pod](store.ViewOf(ctx), corev1.Resource("pods"), namespace) {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner != nil && seen.Has(owner.UID) {
			alike = append(alike, pod)
			continue
		}
		if owner != nil {
			seen.Insert(owner.UID)
		}
		first = append(first, pod)
	}
	return append(first, alike...)
}
