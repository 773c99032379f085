package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/node"
	nodeconversion "k8s.io/kubernetes/pkg/apis/node/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/pkg/util/tolerations"

	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has Priority, DefaultTolerationSeconds and RuntimeClass.

var priorityClasses = schedulingv1.Resource("priorityclasses")

func defaultPriorityClass(ctx context.Context) (lowest *schedulingv1.PriorityClass) {
	for class := range store.List[*schedulingv1.PriorityClass](store.ViewOf(ctx), priorityClasses, "") {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func setPriority(ctx context.Context, w write[*api.Pod]) error {
	spec := &w.object.Spec
	var class *schedulingv1.PriorityClass
	if spec.PriorityClassName == "" {
		class = cmp.Or(defaultPriorityClass(ctx), &schedulingv1.PriorityClass{})
	} else if class = store.Get[*schedulingv1.PriorityClass](store.ViewOf(ctx), priorityClasses, "", spec.PriorityClassName); class == nil {
		return fmt.Errorf("no PriorityClass with name %s was found", spec.PriorityClassName)
	}
	const computed = "must not be provided in pod spec; priority admission controller computed %v from the given PriorityClass name"
	if spec.Priority != nil && *spec.Priority != class.Value {
		return fmt.Errorf("the integer value of priority (%d) "+computed, *spec.Priority, class.Value)
	}
	policy := api.PreemptLowerPriority
	if class.PreemptionPolicy != nil {
		policy = api.PreemptionPolicy(*class.PreemptionPolicy)
	}
	if spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != policy {
		return fmt.Errorf("the string value of PreemptionPolicy (%s) "+computed, *spec.PreemptionPolicy, policy)
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), &policy
	return nil
}

// keepPriority lets a client replace a Pod with the manifest that made it.
func keepPriority(_ context.Context, w write[*api.Pod]) error {
	spec, old := &w.object.Spec, &w.old.Spec
	spec.Priority, spec.PreemptionPolicy = cmp.Or(spec.Priority, old.Priority), cmp.Or(spec.PreemptionPolicy, old.PreemptionPolicy)
	return nil
}

func checkOneDefaultPriority(ctx context.Context, w write[*scheduling.PriorityClass]) error {
	if other := defaultPriorityClass(ctx); w.object.GlobalDefault && other != nil && (w.old == nil || other.Name != w.object.Name) {
		return fmt.Errorf("PriorityClass %s is already marked as default. Only one default can exist", other.Name)
	}
	return nil
}

const defaultTolerationSeconds int64 = 300

func setDefaultTolerations(_ context.Context, w write[*api.Pod]) error {
	spec := &w.object.Spec
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t api.Toleration) bool {
			return cmp.Or(t.Key, taint) == taint && cmp.Or(t.Effect, api.TaintEffectNoExecute) == api.TaintEffectNoExecute
		}) {
			spec.Tolerations = append(spec.Tolerations, api.Toleration{
				Key: taint, Operator: api.TolerationOpExists, Effect: api.TaintEffectNoExecute, TolerationSeconds: new(defaultTolerationSeconds),
			})
		}
	}
	return nil
}

// runtimeClassOf returns a copy of the Pod's class, or an empty one if it names none.
func runtimeClassOf(ctx context.Context, pod *api.Pod) (*node.RuntimeClass, error) {
	class, name := &node.RuntimeClass{}, pod.Spec.RuntimeClassName
	if name == nil {
		return class, nil
	}
	stored := store.Get[*nodev1.RuntimeClass](store.ViewOf(ctx), nodev1.Resource("runtimeclasses"), "", *name)
	if stored == nil {
		return nil, fmt.Errorf("pod rejected: RuntimeClass %q not found", *name)
	}
	return class, nodeconversion.Convert_v1_RuntimeClass_To_node_RuntimeClass(stored.DeepCopy(), class, nil)
}

var errOtherOverhead = errors.New("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")

func applyRuntimeClass(ctx context.Context, w write[*api.Pod]) error {
	class, err := runtimeClassOf(ctx, w.object)
	if err != nil {
		return err
	}
	spec := &w.object.Spec
	if class.Overhead != nil {
		if len(spec.Overhead) > 0 && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed) {
			return errOtherOverhead
		}
		spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling == nil {
		return nil
	}
	selector := class.Scheduling.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if own, isSet := spec.NodeSelector[key]; isSet && own != selector[key] {
			return fmt.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%[1]s] = %[3]s", key, selector[key], own)
		}
	}
	spec.NodeSelector = labels.Merge(spec.NodeSelector, selector)
	spec.Tolerations = tolerations.MergeTolerations(spec.Tolerations, class.Scheduling.Tolerations)
	return nil
}

func checkOverhead(ctx context.Context, w write[*api.Pod]) error {
	switch class, err := runtimeClassOf(ctx, w.object); {
	case err != nil:
		return err
	case class.Overhead == nil && w.object.Spec.Overhead != nil:
		return errors.New("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	case class.Overhead != nil && !equality.Semantic.DeepEqual(w.object.Spec.Overhead, class.Overhead.PodFixed):
		return errOtherOverhead
	}
	return nil
}
