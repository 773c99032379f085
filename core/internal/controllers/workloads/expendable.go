package workloads

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// byExpendability returns Pods in the order in which they are given up: those that do least for users first.
// Between Pods that have come equally far, the lower worth goes first.
func byExpendability(pods []*corev1.Pod, worth func(*corev1.Pod) (first, second int64)) []*corev1.Pod {
	ranks := make(map[*corev1.Pod][]int64, len(pods))
	for _, pod := range pods {
		first, second := worth(pod)
		ranks[pod] = []int64{
			oneIf(pod.Spec.NodeName != ""), oneIf(pod.Status.Phase == corev1.PodRunning), oneIf(pod.Status.Phase == corev1.PodUnknown),
			oneIf(podapi.IsPodReady(pod)), first, second, -readySince(pod).Unix(),
			-mostRestarts(pod.Status.ContainerStatuses), -mostRestarts(sidecarStatuses(pod)), -pod.CreationTimestamp.Unix(),
		}
	}
	return slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(slices.Compare(ranks[a], ranks[b]), cmp.Compare(a.Name, b.Name))
	})
}

func equalWorth(*corev1.Pod) (first, second int64) { return 0, 0 }

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func mostRestarts(containers []corev1.ContainerStatus) (most int64) {
	for _, container := range containers {
		most = max(most, int64(container.RestartCount))
	}
	return most
}

func sidecarStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return filter(pod.Status.InitContainerStatuses, func(status corev1.ContainerStatus) bool {
		return slices.ContainsFunc(pod.Spec.InitContainers, func(container corev1.Container) bool {
			return container.Name == status.Name && podapi.IsRestartableInitContainer(&container)
		})
	})
}
