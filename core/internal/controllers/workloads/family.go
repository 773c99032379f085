// Package workloads owns the controllers that make Pods, and those that make their owners.
package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Controllers returns the workload controllers.
func Controllers() []loop.Controller {
	o := orphans{}
	return []loop.Controller{
		{Notices: []loop.Notice{o.notice}},
		o.replicaSets(), o.replicationControllers(), o.deployments(), o.statefulSets(), o.daemonSets(),
		o.jobs(), untrackedPods(), expiredJobs(), cronJobs(),
	}
}

// orphans holds the objects that have no controller and could be adopted, under a key with no name.
type orphans loop.Index[store.Key]

func (o orphans) notice(_ loop.Queue, change store.Change) {
	loop.Index[store.Key](o).Update(change, func(entry *store.Entry) []store.Key {
		switch entry.Object.(type) {
		case *corev1.Pod, *appsv1.ReplicaSet, *appsv1.ControllerRevision:
			if metav1.GetControllerOfNoCopy(entry.Object) == nil && entry.Object.GetDeletionTimestamp() == nil {
				return []store.Key{{Resource: entry.Resource, Namespace: entry.Namespace}}
			}
		}
		return nil
	})
}

// onChild queues the controller of a Child that changes, or every Owner that could adopt it if it has none.
func onChild[Child, Owner store.Object](selectorOf func(Owner) labels.Selector) loop.Notice {
	return loop.On(func(q loop.Queue, child Child) {
		if loop.AddController[Owner](q, child) {
			return
		}
		for owner := range loop.List[Owner](q, child.GetNamespace()) {
			if selectorOf(owner).Matches(labels.Set(child.GetLabels())) {
				q.Add(loop.Key[Owner](owner.GetNamespace(), owner.GetName()))
			}
		}
	})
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

// children returns the family's objects of one type, for which belongs, if given, must hold too. It first adopts
// and releases what it should, and is not ok if there were any: those writes queue the owner again.
func children[T store.Object](f family, belongs func(T) bool) (owned []T, ok bool, err error) {
	matches := func(child T) bool {
		return f.selector.Matches(labels.Set(child.GetLabels())) && (belongs == nil || belongs(child))
	}
	before := f.View().Revision
	for _, child := range loop.Only[T](f.Dependents(f.owner.GetUID())) {
		switch {
		case !metav1.IsControlledBy(child, f.owner) || child.GetNamespace() != f.owner.GetNamespace():
		case matches(child):
			owned = append(owned, child)
		case !f.isDeleted() && !f.Spent(0):
			err = errors.Join(err, f.RemoveOwners(child, f.owner.GetUID()))
		}
	}
	for _, child := range loop.Only[T](f.orphans[loop.Key[T](f.owner.GetNamespace(), "")]) {
		if !f.isDeleted() && matches(child) && !f.Spent(0) {
			others := slices.DeleteFunc(slices.Clone(child.GetOwnerReferences()), func(owner metav1.OwnerReference) bool { return owner.UID == f.owner.GetUID() })
			err = errors.Join(err, f.SetOwners(child, slices.Insert(others, 0, f.reference())))
		}
	}
	return owned, err == nil && f.View().Revision == before, err
}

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
	err := f.DeleteWith(pod, metav1.DeleteOptions{})
	if err != nil {
		f.Warn(f.owner, "FailedDelete", "Error deleting: %v", err)
	} else {
		f.Normal(f.owner, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
	}
	return err
}

// isAvailable reports whether a Pod has been ready for long enough, and has the owner synced when it will have been.
func (f family) isAvailable(pod *corev1.Pod, minReadySeconds int32) bool {
	return podapi.IsPodReady(pod) && (minReadySeconds == 0 || f.Reached(readySince(pod).Add(seconds(minReadySeconds))))
}

func readySince(pod *corev1.Pod) time.Time {
	if !podapi.IsPodReady(pod) {
		return time.Time{}
	}
	return podapi.GetPodReadyCondition(pod.Status).LastTransitionTime.Time
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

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

func count[T any](all []T, wanted func(T) bool) (total int32) {
	for _, one := range all {
		if wanted(one) {
			total++
		}
	}
	return total
}

// byExpendability returns Pods in the order in which they are given up: those that do least for users first.
func byExpendability(pods []*corev1.Pod) []*corev1.Pod {
	type ranked struct {
		pod  *corev1.Pod
		rank [6]int64
	}
	neighbours := map[string]int64{}
	for _, pod := range pods {
		neighbours[pod.Spec.NodeName]++
	}
	all := make([]ranked, len(pods))
	for i, pod := range pods {
		var stage, restarts int64
		for _, reached := range []bool{pod.Spec.NodeName != "", pod.Status.Phase == corev1.PodRunning, podapi.IsPodReady(pod)} {
			if reached {
				stage++
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			restarts = max(restarts, int64(container.RestartCount))
		}
		cost, _ := helper.GetDeletionCostFromPodAnnotations(pod.Annotations)
		all[i] = ranked{pod, [...]int64{stage, int64(cost), -neighbours[pod.Spec.NodeName], -readySince(pod).Unix(), -restarts, -pod.CreationTimestamp.Unix()}}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if order := slices.Compare(a.rank[:], b.rank[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.pod.Name, b.pod.Name)
	})
	sorted := make([]*corev1.Pod, len(all))
	for i := range all {
		sorted[i] = all[i].pod
	}
	return sorted
}
