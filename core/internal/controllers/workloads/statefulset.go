package workloads

import (
	"cmp"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// stateful is one sync of a StatefulSet.
type stateful struct {
	family
	set *appsv1.StatefulSet
	// pods is by ordinal. The set wants those from first up to end.
	pods       map[int]*corev1.Pod
	first, end int
	// current is the revision below the partition, and update the one of the set's template.
	current, update *appsv1.ControllerRevision
}

func (o orphans) statefulSets() loop.Controller {
	selectorOf := func(set *appsv1.StatefulSet) labels.Selector { return loop.Selector(set.Spec.Selector) }
	// A Pod waits for the claims of its predecessor to go, or to be released.
	onClaim := loop.OnChange(func(q loop.Queue, before, after *corev1.PersistentVolumeClaim) {
		if before != nil && (after == nil || len(after.OwnerReferences) < len(before.OwnerReferences)) {
			loop.AddAll[*appsv1.StatefulSet](q, before.Namespace)
		}
	})
	// A set that is being deleted makes its revision again in any sync, as the real one does. If the loss of
	// a revision caused a sync, the set and the collector would never finish.
	onRevision := func(q loop.Queue, change store.Change) {
		if revision, is := change.Latest().Object.(*appsv1.ControllerRevision); is && !isOfDeletedSet(q, revision) {
			onChild[*appsv1.ControllerRevision](selectorOf)(q, change)
			onNameFreed[*appsv1.ControllerRevision, *appsv1.StatefulSet](q, change)
		}
	}
	return loop.For("statefulset-controller", func(r *loop.Run, old *appsv1.StatefulSet) error {
		s := &stateful{family: family{r, o, old, selectorOf(old)}, set: old.DeepCopy(), pods: map[int]*corev1.Pod{}}
		err := s.sync()
		return errors.Join(err, loop.UpdateStatus(r, old, s.set))
	}, onChild[*corev1.Pod](selectorOf), onRevision, onClaim, onNameFreed[*corev1.Pod, *appsv1.StatefulSet])
}

func isOfDeletedSet(q loop.Queue, revision *appsv1.ControllerRevision) bool {
	owner := metav1.GetControllerOfNoCopy(revision)
	if owner == nil {
		return false
	}
	set := loop.Get[*appsv1.StatefulSet](q, revision.Namespace, owner.Name)
	return set != nil && set.UID == owner.UID && set.DeletionTimestamp != nil
}

func (s *stateful) podName(ordinal int) string { return s.set.Name + "-" + strconv.Itoa(ordinal) }

// ordinalOf returns -1 for a Pod that does not have the name of a member.
func (s *stateful) ordinalOf(pod *corev1.Pod) int {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, s.set.Name+"-"))
	if err != nil || pod.Name != s.podName(ordinal) {
		return -1
	}
	return ordinal
}

func (s *stateful) sync() error {
	pods, ok, err := children(s.family, claim[*corev1.Pod]{belongs: func(pod *corev1.Pod) bool { return s.ordinalOf(pod) >= 0 }})
	if !ok {
		return err
	}
	history, ok, err := s.history()
	if !ok {
		return err
	}
	status := &s.set.Status
	status.CollisionCount = new(ptr.Deref(status.CollisionCount, 0))
	hashOf := func(patch []byte) string { return patchHash(patch, status.CollisionCount) }
	if s.update = history.latestLike(&s.set.Spec.Template); s.update == nil {
		if s.update, err = history.record(&s.set.Spec.Template, &status.CollisionCount, "controller.kubernetes.io/hash", hashOf); err != nil {
			return err
		}
	}
	s.current = s.update
	if i := slices.IndexFunc(history.revisions, func(revision *appsv1.ControllerRevision) bool { return revision.Name == status.CurrentRevision }); i >= 0 {
		s.current = history.revisions[i]
	}
	s.first = int(ptr.Deref(s.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	s.end = s.first + int(*s.set.Spec.Replicas)
	for _, pod := range pods {
		s.pods[s.ordinalOf(pod)] = pod
	}
	s.report(pods)
	if s.isDeleted() {
		return nil
	}
	done := true
	for _, stage := range []func() (bool, error){s.fill, s.retire, s.roll} {
		if done && err == nil {
			done, err = stage()
		}
	}
	return errors.Join(err, history.trim(*s.set.Spec.RevisionHistoryLimit, pods, s.current, s.update))
}

func isUp(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && podapi.IsPodReady(pod)
}

func hasRevision(pod *corev1.Pod, revision *appsv1.ControllerRevision) bool {
	return pod.Labels[appsv1.StatefulSetRevisionLabel] == revision.Name
}

func (s *stateful) report(pods []*corev1.Pod) {
	at := func(revision *appsv1.ControllerRevision) int32 {
		return count(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && hasRevision(pod, revision) })
	}
	status, desired := &s.set.Status, *s.set.Spec.Replicas
	status.ObservedGeneration, status.Replicas, status.ReadyReplicas = s.set.Generation, int32(len(pods)), count(pods, isUp)
	status.AvailableReplicas = count(pods, func(pod *corev1.Pod) bool { return isUp(pod) && s.isAvailable(pod, s.set.Spec.MinReadySeconds) })
	if at(s.update) >= desired && status.ReadyReplicas >= desired && status.Replicas <= desired {
		s.current = s.update
	}
	status.CurrentRevision, status.CurrentReplicas = s.current.Name, at(s.current)
	status.UpdateRevision, status.UpdatedReplicas = s.update.Name, at(s.update)
}

func (s *stateful) isOrdered() bool {
	return s.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s *stateful) isWanted(ordinal int) bool { return ordinal >= s.first && ordinal < s.end }

func (s *stateful) isServing(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && s.isAvailable(pod, s.set.Spec.MinReadySeconds)
}

// fill creates and mends the wanted Pods, from the lowest. Each stage reports whether the next may go ahead.
func (s *stateful) fill() (done bool, err error) {
	done = true
	for ordinal := s.first; ordinal < s.end; ordinal++ {
		// In parallel the Pods go in batches of 1, 2, 4 and so on, and a failure holds up only the later batches.
		if startsBatch := bits.OnesCount(uint(ordinal-s.first+1)) == 1; startsBatch && (!done || err != nil) || s.Spent(len(s.pods)) {
			return false, err
		}
		pod := s.pods[ordinal]
		waits := s.isOrdered() && (!s.isServing(pod) || !isUp(pod))
		isUnhindered, failure := s.tend(ordinal, waits)
		if done, err = done && isUnhindered, cmp.Or(err, failure); waits || s.isOrdered() && err != nil {
			return false, err
		}
	}
	return done, err
}

// tend creates or mends one wanted Pod. It reports whether it could, without waiting for another object to go.
func (s *stateful) tend(ordinal int, waits bool) (isUnhindered bool, err error) {
	pod := s.pods[ordinal]
	if pod != nil && pod.Status.Phase == corev1.PodPending {
		if hasClaims, err := s.restoreClaims(pod); !hasClaims {
			return false, err
		}
	}
	switch {
	case pod == nil:
		isFree := loop.Get[*corev1.Pod](s, s.set.Namespace, s.podName(ordinal)) == nil
		return isFree, s.createMember(ordinal)
	case podapi.IsPodTerminal(pod):
		return true, s.deleteMember(pod)
	case waits:
		return true, nil
	default:
		return true, s.repairMember(pod)
	}
}

// retire deletes the Pods that the set no longer wants, from the highest.
func (s *stateful) retire() (done bool, err error) {
	extra := filter(slices.Sorted(maps.Keys(s.pods)), func(ordinal int) bool { return !s.isWanted(ordinal) })
	for _, ordinal := range extra {
		if pod := s.pods[ordinal]; !s.followsPolicy(pod) {
			if err := s.applyPolicy(pod); err != nil || s.Spent(len(s.pods)) {
				return false, err
			}
		}
	}
	for i, ordinal := range slices.Backward(extra) {
		// In order, a Pod that is down waits for any lower one that is down too.
		waits := s.isOrdered() && !s.isServing(s.pods[ordinal]) && slices.ContainsFunc(extra[:i], func(lower int) bool { return !s.isServing(s.pods[lower]) })
		if waits || s.Spent(len(s.pods)) {
			return false, nil
		}
		if err := s.deleteMember(s.pods[ordinal]); err != nil || s.isOrdered() {
			return false, err
		}
	}
	return true, nil
}

// partition returns the lowest ordinal that gets the set's template.
func (s *stateful) partition() int {
	if strategy := s.set.Spec.UpdateStrategy.RollingUpdate; strategy != nil {
		return s.first + int(ptr.Deref(strategy.Partition, 0))
	}
	return s.first
}

// roll deletes outdated Pods, from the highest, for fill to replace.
func (s *stateful) roll() (done bool, err error) {
	if s.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return true, nil
	}
	budget := 1
	if strategy := s.set.Spec.UpdateStrategy.RollingUpdate; strategy != nil {
		budget = max(1, share(strategy.MaxUnavailable, s.end-s.first, false))
	}
	for ordinal := s.first; ordinal < s.end; ordinal++ {
		if !s.isServing(s.pods[ordinal]) {
			budget--
		}
	}
	for ordinal := s.end - 1; ordinal >= s.partition() && err == nil; ordinal-- {
		pod := s.pods[ordinal]
		if pod == nil || !isActive(pod) || hasRevision(pod, s.update) || s.isServing(pod) && budget <= 0 {
			continue
		}
		if s.isServing(pod) {
			budget--
		}
		// The Pod may be gone before the next sync, whose choice of a revision goes by this count.
		if err = s.deleteMember(pod); err == nil && hasRevision(pod, s.current) {
			s.set.Status.CurrentReplicas--
		}
	}
	return true, err
}
