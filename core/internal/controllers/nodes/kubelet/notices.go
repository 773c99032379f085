package kubelet

import (
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has the objects, other than its Node and its claims, whose changes move a Pod on.

// onAwaited queues a Pod with a container yet to start, when an object that it needs is written.
// It keeps no index by object: every Pod needs kube-root-ca.crt, and few wait for long.
func onAwaited() loop.Notice {
	waiting := sets.New[store.Key]()
	return func(q loop.Queue, change store.Change) {
		entry := change.Latest()
		switch object := entry.Object.(type) {
		case *corev1.Pod:
			if waiting.Delete(entry.Key); change.After != nil && isWaiting(object) {
				waiting.Insert(entry.Key)
			}
		case *corev1.ConfigMap, *corev1.Secret, *corev1.ServiceAccount, *certificatesv1.ClusterTrustBundle:
			concerned := sets.New[store.Key]()
			for key := range waiting {
				if change.After == nil || entry.Namespace != "" && entry.Namespace != key.Namespace {
					continue
				}
				if pod := loop.Get[*corev1.Pod](q, key.Namespace, key.Name); pod != nil && podspec.Needs(pod, entry) {
					concerned.Insert(key)
				}
			}
			for _, key := range loop.SortedKeys(concerned) {
				q.Add(key)
			}
		}
	}
}

func isWaiting(pod *corev1.Pod) bool {
	waits := func(status corev1.ContainerStatus) bool { return status.State.Waiting != nil }
	status := &pod.Status
	return !podapi.IsPodTerminal(pod) && (slices.ContainsFunc(status.ContainerStatuses, waits) ||
		slices.ContainsFunc(status.InitContainerStatuses, waits) || slices.ContainsFunc(status.EphemeralContainerStatuses, waits))
}

// onRules queues the Pods of which the rules for images now ask something else.
func onRules(q loop.Queue, change store.Change) {
	if change.Latest().Key != podspec.ImageRulesKey {
		return
	}
	before, after := podspec.ImageRulesIn(change.Before), podspec.ImageRulesIn(change.After)
	for pod := range loop.List[*corev1.Pod](q, "") {
		for c := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
			if before.Of(pod, c) != after.Of(pod, c) {
				q.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
			}
		}
	}
}

// RulesController returns the controller that warns of bad rules for images.
func RulesController() loop.Controller {
	const mostWarnings = 10
	notice := func(q loop.Queue, change store.Change) {
		if change.After != nil && change.After.Key == podspec.ImageRulesKey {
			q.Add(podspec.ImageRulesKey)
		}
	}
	return loop.Controller{Component: "image-rules", Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		entry := r.View().Get(key)
		faults := podspec.ImageRulesIn(entry).Faults
		for _, fault := range faults[:min(len(faults), mostWarnings)] {
			r.Warn(entry.Object, "InvalidRule", "%s", fault)
		}
		return nil
	}}
}
