package admission

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	podresources "k8s.io/component-helpers/resource"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/store"
)

// This file is LimitRanger.

// limitRangesFor yields none for an object that is being deleted, whose finalizers must stay removable.
func limitRangesFor[T store.Object](ctx context.Context, w write[T]) iter.Seq[*corev1.LimitRange] {
	if old, exists := w.GetOldObject().(metav1.Object); exists && old.GetDeletionTimestamp() != nil {
		return slices.Values([]*corev1.LimitRange{})
	}
	return store.List[*corev1.LimitRange](store.ViewOf(ctx), corev1.Resource("limitranges"), w.GetNamespace())
}

func setDefaultResources(ctx context.Context, w write[*api.Pod]) error {
	for limitRange := range limitRangesFor(ctx, w) {
		requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				maps.Copy(requests, item.DefaultRequest)
				maps.Copy(limits, item.Default)
			}
		}
		var notes []string
		fill := func(role string, containers []api.Container) {
			for i := range containers {
				container := &containers[i]
				if names := addMissing(&container.Resources.Requests, requests); names != "" {
					notes = append(notes, fmt.Sprintf("%s request for %s %s", names, role, container.Name))
				}
				if names := addMissing(&container.Resources.Limits, limits); names != "" {
					notes = append(notes, fmt.Sprintf("%s limit for %s %s", names, role, container.Name))
				}
			}
		}
		fill("container", w.object.Spec.Containers)
		fill("init container", w.object.Spec.InitContainers)
		if len(notes) > 0 {
			metav1.SetMetaDataAnnotation(&w.object.ObjectMeta, "kubernetes.io/limit-ranger", "LimitRanger plugin set: "+strings.Join(notes, "; "))
		}
	}
	return nil
}

// addMissing returns the names that it added.
func addMissing(list *api.ResourceList, defaults corev1.ResourceList) string {
	if *list == nil {
		*list = api.ResourceList{}
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if _, isSet := (*list)[api.ResourceName(name)]; !isSet {
			(*list)[api.ResourceName(name)] = defaults[name].DeepCopy()
			added = append(added, string(name))
		}
	}
	return strings.Join(added, ", ")
}

func checkPodLimits(ctx context.Context, w write[*api.Pod]) error {
	for limitRange := range limitRangesFor(ctx, w) {
		pod, err := external(w.object)
		if err != nil {
			return err
		}
		var faults []error
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypePod {
				faults = append(faults, checkItem(item, totalsOf(pod))...)
			}
			if item.Type == corev1.LimitTypeContainer {
				for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
					faults = append(faults, checkItem(item, container.Resources)...)
				}
			}
		}
		if err := utilerrors.NewAggregate(faults); err != nil {
			return err
		}
	}
	return nil
}

// totalsOf differs from what the scheduler counts: it leaves out the overhead, and a Pod's own huge pages.
func totalsOf(pod *corev1.Pod) corev1.ResourceRequirements {
	options := podresources.PodResourcesOptions{ExcludeOverhead: true, SkipPodLevelResources: true}
	totals := corev1.ResourceRequirements{Requests: podresources.PodRequests(pod, options), Limits: podresources.PodLimits(pod, options)}
	if own := pod.Spec.Resources; own != nil {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if request, isSet := own.Requests[name]; isSet {
				totals.Requests[name] = request
			}
			if limit, isSet := own.Limits[name]; isSet {
				totals.Limits[name] = limit
			}
		}
	}
	return totals
}

func checkClaimLimits(ctx context.Context, w write[*api.PersistentVolumeClaim]) error {
	requests := corev1.ResourceList{}
	for name, quantity := range w.object.Spec.Resources.Requests {
		requests[corev1.ResourceName(name)] = quantity
	}
	for limitRange := range limitRangesFor(ctx, w) {
		var faults []error
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypePersistentVolumeClaim {
				item.MaxLimitRequestRatio = nil
				faults = append(faults, checkItem(item, corev1.ResourceRequirements{Requests: requests})...)
			}
		}
		if err := utilerrors.NewAggregate(faults); err != nil {
			return err
		}
	}
	return nil
}

// amount is a request or a limit of one resource.
type amount struct {
	word  string
	value resource.Quantity
	isSet bool
}

func amountOf(word string, list corev1.ResourceList, name corev1.ResourceName) amount {
	value, isSet := list[name]
	return amount{word, value, isSet}
}

func checkItem(item corev1.LimitRangeItem, given corev1.ResourceRequirements) (faults []error) {
	each := func(bounds corev1.ResourceList, format string, objection func(bound resource.Quantity, request, limit amount) string) {
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			bound := bounds[name]
			if why := objection(bound, amountOf("request", given.Requests, name), amountOf("limit", given.Limits, name)); why != "" {
				faults = append(faults, fmt.Errorf(format, name, item.Type, &bound, why))
			}
		}
	}
	each(item.Min, "minimum %s usage per %s is %s%s", func(bound resource.Quantity, request, limit amount) string {
		return beyond(bound, -1, request, limit)
	})
	each(item.Max, "maximum %s usage per %s is %s%s", func(bound resource.Quantity, request, limit amount) string {
		if item.Type == corev1.LimitTypePersistentVolumeClaim {
			return beyond(bound, 1, request, limit)
		}
		return beyond(bound, 1, limit, request)
	})
	each(item.MaxLimitRequestRatio, "%s max limit to request ratio per %s is %s, but %s", overRatio)
	return faults
}

// beyond says which amount is missing, or lies on the wrong side of a bound: -1 for below, 1 for above.
func beyond(bound resource.Quantity, side int, required, optional amount) string {
	if !required.isSet {
		return fmt.Sprintf(".  No %s is specified", required.word)
	}
	for _, given := range []amount{required, optional} {
		if given.isSet && given.value.Cmp(bound) == side {
			return fmt.Sprintf(", but %s is %s", given.word, &given.value)
		}
	}
	return ""
}

func overRatio(bound resource.Quantity, request, limit amount) string {
	for _, given := range []amount{request, limit} {
		if given.value.IsZero() {
			return fmt.Sprintf("no %s is specified or %[1]s is 0", given.word)
		}
	}
	// Whole thousandths divide exactly where fractions would not, unless they overflow.
	scale := resource.Milli
	if max(request.value.Value(), limit.value.Value(), bound.Value()) > resource.MaxMilliValue {
		scale = 0
	}
	ratio := float64(limit.value.ScaledValue(scale)) / float64(request.value.ScaledValue(scale))
	if bound.Value() > resource.MaxMilliValue || ratio*1000 <= float64(bound.MilliValue()) {
		return ""
	}
	return fmt.Sprintf("provided ratio is %f", ratio)
}
