package workloads

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// census counts the Pods of each controller that have not ended. Replicas are alike, so a sync that goes by these
// counts takes no longer for 10,000 of them than for 100.
type census map[household]map[trait]cohort

type household struct {
	namespace  string
	controller types.UID
}

// trait is all that counting sees of a Pod.
type trait struct {
	labels, node      string
	isActive, isReady bool
}

// cohort is the Pods that share a trait.
type cohort struct {
	labels labels.Set
	size   int32
}

func (c census) of(owner store.Object) map[trait]cohort {
	return c[household{owner.GetNamespace(), owner.GetUID()}]
}

func (c census) notice(_ loop.Queue, before, after *corev1.Pod) {
	c.add(after, 1)
	c.add(before, -1)
}

func (c census) add(pod *corev1.Pod, change int32) {
	if pod == nil || podapi.IsPodTerminal(pod) {
		return
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	home, key := household{pod.Namespace, owner.UID}, trait{labels.Set(pod.Labels).String(), pod.Spec.NodeName, isActive(pod), podapi.IsPodReady(pod)}
	if c[home] == nil {
		c[home] = map[trait]cohort{}
	}
	cohorts := c[home]
	if cohorts[key] = (cohort{pod.Labels, cohorts[key].size + change}); cohorts[key].size == 0 {
		delete(cohorts, key)
	}
	if len(cohorts) == 0 {
		delete(c, home)
	}
}
