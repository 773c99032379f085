// Package workloads owns the controllers that make Pods, and those that make their owners.
package workloads

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Controllers returns the workload controllers.
func Controllers() []loop.Controller {
	o, c := orphans{}, census{}
	return []loop.Controller{
		{Notices: []loop.Notice{o.notice, loop.OnChange(c.notice)}},
		o.replicaSets(c).As("replicaset-controller"),
		o.replicationControllers(c).As("replication-controller"),
		o.deployments().As("deployment-controller"),
		o.statefulSets().As("statefulset-controller"),
		o.daemonSets().As("daemon-set-controller"),
		o.jobs().As("job-controller"),
		untrackedPods().As("job-controller"),
		expiredJobs().As("ttl-after-finished-controller"),
		cronJobs().As("cronjob-controller"),
	}
}

// family is one sync of an object that controls those which its selector matches.
type family struct {
	*loop.Run
	orphans  orphans
	owner    store.Object
	selector labels.Selector
}

func (f family) reference() metav1.OwnerReference {
	return *metav1.NewControllerRef(f.owner, loop.KindOf(f.owner))
}

func (f family) isDeleted() bool { return f.owner.GetDeletionTimestamp() != nil }

// create stores a child. One that the selector does not match would be released and made again without end.
func create[T store.Object](f family, child T) (T, error) {
	if !f.selector.Matches(labels.Set(child.GetLabels())) {
		return child, fmt.Errorf("the selector %q does not match the labels that the controller sets, %q", f.selector, labels.Set(child.GetLabels()))
	}
	child.SetNamespace(f.owner.GetNamespace())
	child.SetOwnerReferences([]metav1.OwnerReference{f.reference()})
	return loop.Create(f.Run, child)
}

// newPod returns a Pod of a template, with labels and annotations that can be written to.
func (f family) newPod(template *corev1.PodTemplateSpec) *corev1.Pod {
	prefix := f.owner.GetName() + "-"
	if len(validation.ValidatePodName(prefix, true)) > 0 {
		prefix = f.owner.GetName()
	}
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix, Labels: map[string]string{}, Annotations: map[string]string{}, Finalizers: slices.Clone(template.Finalizers),
	}}
	maps.Copy(pod.Labels, template.Labels)
	maps.Copy(pod.Annotations, template.Annotations)
	return pod
}

func (f family) createPod(pod *corev1.Pod) error {
	created, err := create(f, pod)
	if err != nil {
		f.Warn(f.owner, "FailedCreate", "Error creating: %v", err)
	} else {
		f.Normal(f.owner, "SuccessfulCreate", "Created pod: %s", created.Name)
	}
	return err
}

func (f family) deletePod(pod *corev1.Pod) error {
	if err := f.DeleteWith(pod, metav1.DeleteOptions{}); err != nil {
		f.Warn(f.owner, "FailedDelete", "Error deleting: %v", err)
		return fmt.Errorf("unable to delete pods: %w", err)
	}
	f.Normal(f.owner, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
	return nil
}

// isAvailable reports whether a Pod has been ready for long enough, and has the owner synced when it will have been.
func (f family) isAvailable(pod *corev1.Pod, minReadySeconds int32) bool {
	since := readySince(pod)
	return podapi.IsPodReady(pod) && (minReadySeconds == 0 || !since.IsZero() && f.Reached(since.Add(seconds(minReadySeconds))))
}

func readySince(pod *corev1.Pod) time.Time {
	if !podapi.IsPodReady(pod) {
		return time.Time{}
	}
	return podapi.GetPodReadyCondition(pod.Status).LastTransitionTime.Time
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

func isKept(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

func isActive(pod *corev1.Pod) bool {
	return !podapi.IsPodTerminal(pod) && pod.DeletionTimestamp == nil
}

func isTerminating(pod *corev1.Pod) bool {
	return !podapi.IsPodTerminal(pod) && pod.DeletionTimestamp != nil
}

func filter[T any](all []T, wanted func(T) bool) (kept []T) {
	for _, one := range all {
		if wanted(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// upTo returns the first few of a list. The limit may be negative.
func upTo[T any](limit int, all []T) []T { return all[:max(0, min(limit, len(all)))] }

func count[T any](all []T, wanted func(T) bool) (total int32) {
	for _, one := range all {
		if wanted(one) {
			total++
		}
	}
	return total
}
