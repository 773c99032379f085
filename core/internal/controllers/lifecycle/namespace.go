package lifecycle

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// namespaces empties each namespace that is being deleted, and then lets it go.
func namespaces() loop.Controller {
	return loop.Controller{Component: "namespace-controller", Notices: []loop.Notice{noticeNamespace}, Sync: syncNamespace}
}

func noticeNamespace(q loop.Queue, change store.Change) {
	name := change.Latest().Namespace
	if namespace, ok := change.Latest().Object.(*corev1.Namespace); ok {
		name = namespace.Name
	}
	if name == "" {
		return
	}
	if namespace := loop.Get[*corev1.Namespace](q, "", name); namespace != nil && namespace.DeletionTimestamp != nil {
		q.Add(loop.Key[*corev1.Namespace]("", name))
	}
}

// remains is what a namespace still holds.
type remains struct {
	resources, finalizers map[string]int
	failures              []error
}

func syncNamespace(r *loop.Run, key store.Key) error {
	namespace := loop.Get[*corev1.Namespace](r, "", key.Name)
	if namespace == nil || namespace.DeletionTimestamp == nil || len(namespace.Spec.Finalizers) == 0 {
		return nil
	}
	// Pods go first and alone, so that none outlives the policies that confine it.
	pods := loop.Key[*corev1.Pod]("", "").Resource
	left := remains{resources: map[string]int{}, finalizers: map[string]int{}}
	if !left.empty(r, pods, key.Name) {
		return nil
	}
	if len(left.resources) > 0 {
		// The real controller reports no remains at this stage.
		var reported remains
		if len(left.finalizers) == 0 && arePodsOverdue(r, namespace) {
			reported.failures = []error{fmt.Errorf("unexpected items still remain in namespace: %s for gvr: /v1, Resource=pods", key.Name)}
		}
		return report(r, namespace, reported)
	}
	for _, resource := range NamespacedResources(r.View()) {
		if resource != pods && !left.empty(r, resource, key.Name) {
			return nil
		}
	}
	if err := errors.Join(report(r, namespace, left), errors.Join(left.failures...)); err != nil || len(left.resources) > 0 {
		return err
	}
	return finalize(r, loop.Get[*corev1.Namespace](r, "", key.Name))
}

// arePodsOverdue reports whether a namespace has been deleted for the longest grace period of its Pods.
func arePodsOverdue(r *loop.Run, namespace *corev1.Namespace) bool {
	var longest int64
	for pod := range loop.List[*corev1.Pod](r, namespace.Name) {
		if !podapi.IsPodTerminal(pod) {
			longest = max(longest, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))
		}
	}
	return r.Reached(namespace.DeletionTimestamp.Add(time.Duration(min(longest, math.MaxInt32)) * time.Second))
}

// NamespacedResources returns the resources that a namespace can hold, under the names by which they are stored.
func NamespacedResources(view store.View) (resources []schema.GroupResource) {
	for _, group := range catalog.Groups(view) {
		for _, version := range group.Versions {
			for _, served := range version.Resources {
				if served.Namespaced && served.Allows("delete") && !slices.Contains(resources, served.StoredAs) {
					resources = append(resources, served.StoredAs)
				}
			}
		}
	}
	return resources
}

// empty deletes a resource's objects and counts those that stay. It reports whether it got through all of them.
func (left *remains) empty(r *loop.Run, resource schema.GroupResource, namespace string) bool {
	read := 0
	for entry := range r.View().List(resource, namespace) {
		if read++; r.Spent(read) {
			return false
		}
		if err := remove(r, entry); err != nil {
			// As upstream, a refusal ends the resource's turn, and is reported in place of what is left of it.
			left.failures = append(left.failures, err)
			return true
		}
	}
	for entry := range r.View().List(resource, namespace) {
		left.resources[resource.Resource+"."+resource.Group]++
		for _, finalizer := range entry.Object.GetFinalizers() {
			left.finalizers[finalizer]++
		}
	}
	return true
}

func remove(r *loop.Run, entry *store.Entry) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	// No kubelet will end a Pod whose Node does not exist. On a real cluster the Pod collector does, a minute later.
	pod, isPod := entry.Object.(*corev1.Pod)
	if isPod && ptr.Deref(pod.DeletionGracePeriodSeconds, 1) > 0 && loop.Get[*corev1.Node](r, "", pod.Spec.NodeName) == nil {
		options.GracePeriodSeconds = new(int64(0))
	} else if entry.Object.GetDeletionTimestamp() != nil {
		return nil
	}
	return r.DeleteWith(entry.Object, options)
}

func report(r *loop.Run, old *corev1.Namespace, left remains) error {
	var failures []string
	for _, err := range left.failures {
		failures = append(failures, err.Error())
	}
	namespace := old.DeepCopy()
	for _, row := range []struct {
		kind              corev1.NamespaceConditionType
		reason, message   string
		faultReason, lead string
		faults            []string
	}{
		{kind: corev1.NamespaceDeletionDiscoveryFailure, reason: "ResourcesDiscovered", message: "All resources successfully discovered"},
		{kind: corev1.NamespaceDeletionGVParsingFailure, reason: "ParsedGroupVersions", message: "All legacy kube types successfully parsed"},
		{
			corev1.NamespaceDeletionContentFailure, "ContentDeleted", "All content successfully deleted, may be waiting on finalization",
			"ContentDeletionFailed", fmt.Sprintf("Failed to delete all resource types, %d remaining: ", len(failures)), failures,
		},
		{
			corev1.NamespaceContentRemaining, "ContentRemoved", "All content successfully removed",
			"SomeResourcesRemain", "Some resources are remaining: ", describe("%s has %d resource instances", left.resources),
		},
		{
			corev1.NamespaceFinalizersRemaining, "ContentHasNoFinalizers", "All content-preserving finalizers finished",
			"SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: ", describe("%s in %d resource instances", left.finalizers),
		},
	} {
		condition := corev1.NamespaceCondition{Type: row.kind, Status: corev1.ConditionFalse, Reason: row.reason, Message: row.message, LastTransitionTime: r.Now}
		if len(row.faults) > 0 {
			slices.Sort(row.faults)
			condition.Status, condition.Reason, condition.Message = corev1.ConditionTrue, row.faultReason, row.lead+strings.Join(row.faults, ", ")
		}
		conditions := namespace.Status.Conditions
		i := slices.IndexFunc(conditions, func(other corev1.NamespaceCondition) bool { return other.Type == row.kind })
		if i < 0 {
			namespace.Status.Conditions = append(conditions, condition)
			continue
		}
		if conditions[i].Status == condition.Status {
			condition.LastTransitionTime = conditions[i].LastTransitionTime
		}
		conditions[i] = condition
	}
	return loop.UpdateStatus(r, old, namespace)
}

func describe(format string, counts map[string]int) (lines []string) {
	for name, count := range counts {
		lines = append(lines, fmt.Sprintf(format, name, count))
	}
	return lines
}

func finalize(r *loop.Run, old *corev1.Namespace) error {
	if !slices.Contains(old.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	namespace := old.DeepCopy()
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(name corev1.FinalizerName) bool { return name == corev1.FinalizerKubernetes })
	slices.Sort(namespace.Spec.Finalizers)
	target, _ := r.Target(namespace)
	target.Subresource = "finalize"
	_, err := r.Client.Send(r, http.MethodPut, target, namespace)
	return err
}
