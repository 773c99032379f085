// Package quota owns what objects use of a ResourceQuota, for admission and for the controller that counts.
// Objects are given in their k8s.io/api types.
package quota

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	lists "k8s.io/apiserver/pkg/quota/v1"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Watches reports whether a change to a resource's objects can alter a quota's status.
func Watches(quota *corev1.ResourceQuota, resource schema.GroupResource) bool {
	// Which names claims use up depends on the DeviceClasses.
	return resource == deviceClaims || len(namesOf(store.View{}, quota.Spec.Hard, resource)) > 0
}

// Status counts what the quota's namespace uses. countable says whether a name such as
// count/widgets.example.com stands for a resource that is served; the others get no usage.
func Status(view store.View, now time.Time, quota *corev1.ResourceQuota, countable func(schema.GroupResource) bool) corev1.ResourceQuotaStatus {
	byResource := map[schema.GroupResource][]corev1.ResourceName{}
	for name := range quota.Spec.Hard {
		if resource, isKnown := resourceOf(name); isKnown && countable(resource) {
			byResource[resource] = append(byResource[resource], name)
		}
		if countsDevices(view, name) {
			byResource[deviceClaims] = append(byResource[deviceClaims], name)
		}
	}
	used := corev1.ResourceList{}
	for resource, names := range byResource {
		total := corev1.ResourceList{}
		for _, name := range names {
			total[name] = count(0)
		}
		for entry := range view.List(resource, quota.Namespace) {
			if inScope(quota, entry.Object) {
				total = lists.Add(total, lists.Mask(usageOf(view, resource, entry.Object, now), names))
			}
		}
		used = lists.Add(used, total)
	}
	return corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard.DeepCopy(), Used: used}
}

// Change is a write that is yet to be admitted.
type Change struct {
	Resource schema.GroupResource
	// Old is nil for a create.
	Object, Old runtime.Object
	Now         time.Time
	// View has the DeviceClasses that a ResourceClaim names.
	View store.View
	// MayExceed is for a write that reports what has already happened.
	MayExceed bool
}

// Concerns reports whether a quota covers the object. It fails if so and the cost cannot be known.
func (c *Change) Concerns(quota *corev1.ResourceQuota) (bool, error) {
	names := namesOf(c.View, quota.Status.Hard, c.Resource)
	if len(names) == 0 || !inScope(quota, c.Object) {
		return false, nil
	}
	if pod, isPod := c.Object.(*corev1.Pod); isPod {
		if missing := undeclared(pod, names); missing != "" {
			return false, fmt.Errorf("failed quota: %s: must specify %s", quota.Name, missing)
		}
	}
	if len(lists.Mask(quota.Status.Used, names)) < len(names) {
		return false, fmt.Errorf("status unknown for quota: %s, resources: %s", quota.Name, strings.Join(lists.ToSet(names).List(), ","))
	}
	return true, nil
}

// Charge adds the change's cost to the status of a quota that it concerns, and reports whether there was any.
func (c *Change) Charge(quota *corev1.ResourceQuota) (bool, error) {
	cost, status := usageOf(c.View, c.Resource, c.Object, c.Now), &quota.Status
	if c.Old != nil && inScope(quota, c.Old) {
		cost = lists.SubtractWithNonNegativeResult(cost, usageOf(c.View, c.Resource, c.Old, c.Now))
	}
	cost = lists.Mask(lists.RemoveZeros(cost), lists.ResourceNames(status.Hard))
	used := lists.Add(status.Used, cost)
	if fits, over := lists.LessThanOrEqual(lists.Mask(used, lists.ResourceNames(cost)), status.Hard); !fits && !c.MayExceed {
		return false, fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s",
			quota.Name, describe(cost, over), describe(status.Used, over), describe(status.Hard, over))
	}
	status.Used = used
	return len(cost) > 0, nil
}

func describe(list corev1.ResourceList, names []corev1.ResourceName) string {
	var pairs []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		quantity := list[name]
		pairs = append(pairs, fmt.Sprintf("%s=%s", name, &quantity))
	}
	return strings.Join(pairs, ",")
}
