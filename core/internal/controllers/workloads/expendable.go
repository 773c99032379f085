package workloads

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// mostDeletions is how many Pods one sync tries to delete, which bounds the work if all are refused.
const mostDeletions = 500

// ageOrder orders two Pods by two times of theirs.
type ageOrder func(a, b *corev1.Pod, ofA, ofB time.Time) int

// byExpendability returns Pods in the order in which they are given up: those that do least for users first.
// Between Pods that have come equally far, the lower worth goes first.
func byExpendability(pods []*corev1.Pod, worth func(*corev1.Pod) (first, second int64), byAge ageOrder) []*corev1.Pod {
	type rank struct {
		standing, steadiness []int64
		ready                time.Time
	}
	ranks := make(map[*corev1.Pod]rank, len(pods))
	for _, pod := range pods {
		first, second := worth(pod)
		ranks[pod] = rank{
			standing: []int64{
				oneIf(pod.Spec.NodeName != ""), oneIf(pod.Status.Phase == corev1.PodRunning), oneIf(pod.Status.Phase == corev1.PodUnknown),
				oneIf(podapi.IsPodReady(pod)), first, second, oneIf(!readySince(pod).IsZero()),
			},
			steadiness: []int64{-mostRestarts(pod.Status.ContainerStatuses), -mostRestarts(sidecarStatuses(pod))},
			ready:      readySince(pod),
		}
	}
	return slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		ofA, ofB := ranks[a], ranks[b]
		return cmp.Or(slices.Compare(ofA.standing, ofB.standing), byAge(a, b, ofA.ready, ofB.ready), slices.Compare(ofA.steadiness, ofB.steadiness),
			byAge(a, b, a.CreationTimestamp.Time, b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

func youngerFirst(_, _ *corev1.Pod, ofA, ofB time.Time) int { return ofB.Compare(ofA) }

// muchYoungerFirst goes by uid between ages whose nanoseconds have as many binary digits, so that scaling
// down does not just undo the last scaling up.
func (f family) muchYoungerFirst(a, b *corev1.Pod, ofA, ofB time.Time) int {
	if ofA.Equal(ofB) {
		return 0
	}
	digits := func(since time.Time) int { return bits.Len64(uint64(max(0, f.Now.Sub(since)))) }
	return cmp.Or(cmp.Compare(digits(ofA), digits(ofB)), cmp.Compare(a.UID, b.UID))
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
