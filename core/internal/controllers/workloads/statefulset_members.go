package workloads

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// revisionFor returns the revision that a new Pod gets.
func (s *stateful) revisionFor(ordinal int) *appsv1.ControllerRevision {
	strategy, below := s.set.Spec.UpdateStrategy, s.partition()
	// With no partition, the Pods that a rollout has not reached are told by their number. Not in parallel,
	// where roll would delete such a Pod for being outdated and not yet ready, without end.
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil && s.isOrdered() {
		below += int(s.owner.(*appsv1.StatefulSet).Status.CurrentReplicas)
	}
	if ordinal < below {
		return s.current
	}
	return s.update
}

func (s *stateful) identify(pod *corev1.Pod) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(s.ordinalOf(pod)))
}

func (s *stateful) createMember(ordinal int) error {
	revision := s.revisionFor(ordinal)
	template, err := templateIn(revision)
	if err != nil {
		return err
	}
	pod := s.newPod(template)
	pod.Name, pod.Labels[appsv1.StatefulSetRevisionLabel] = s.podName(ordinal), revision.Name
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.set.Spec.ServiceName
	s.identify(pod)
	s.mountClaims(pod)
	if _, withPod := s.deletesClaims(); withPod && slices.ContainsFunc(s.claimsOf(pod), func(claim *corev1.PersistentVolumeClaim) bool { return hasStaleOwner(claim, pod) }) {
		return nil
	}
	if err := s.createClaims(pod); err != nil {
		return s.note("Create", pod, err)
	}
	// A Pod that is not the set's may have the name. The set then waits for it to go, with no word.
	if loop.Get[*corev1.Pod](s, s.set.Namespace, pod.Name) != nil {
		return nil
	}
	if err := s.applyPolicy(pod); err != nil {
		return s.note("Update", pod, err)
	}
	_, err = create(s.family, pod)
	return s.note("Create", pod, err)
}

// restoreClaims makes the claims of a Pod that has not started again, if they were deleted under it.
func (s *stateful) restoreClaims(pod *corev1.Pod) (done bool, err error) {
	if slices.ContainsFunc(s.claimsOf(pod), func(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }) {
		return false, nil
	}
	if err := s.createClaims(pod); err != nil {
		return false, err
	}
	if err := s.applyPolicy(pod); err != nil {
		return false, s.note("Update", pod, err)
	}
	return true, nil
}

// repairMember gives a Pod back its name label, and its claims their owners. An adopted Pod may lack the claims'
// volumes too. Those cannot be added, and the refusal tells the user so.
func (s *stateful) repairMember(old *corev1.Pod) (err error) {
	isNamed, isMounted, isOwned := old.Labels[appsv1.StatefulSetPodNameLabel] == old.Name, s.mountsClaims(old), s.followsPolicy(old)
	if isNamed && isMounted && isOwned {
		return nil
	}
	pod := old.DeepCopy()
	if !isNamed {
		s.identify(pod)
	}
	if !isMounted {
		s.mountClaims(pod)
		err = s.createClaims(pod)
	}
	if err == nil && !s.followsPolicy(pod) {
		err = s.applyPolicy(pod)
	}
	if err == nil {
		_, err = loop.Update(s.Run, old, pod)
	}
	return s.note("Update", pod, err)
}

func (s *stateful) deleteMember(pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	return s.note("Delete", pod, s.DeleteWith(pod, metav1.DeleteOptions{}))
}

func (s *stateful) note(verb string, pod *corev1.Pod, err error) error {
	if err != nil {
		s.Warn(s.set, "Failed"+verb, "%s Pod %s in StatefulSet %s failed error: %v", verb, pod.Name, s.set.Name, err)
	} else {
		s.Normal(s.set, "Successful"+verb, "%s Pod %s in StatefulSet %s successful", verb, pod.Name, s.set.Name)
	}
	return err
}
