package workloads

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// mostDeletions is how many Pods one sync tries to delete, which bounds the work if all are refused.
const mostDeletions = 500

// ageOrder gives the key by which a time of a Pod's is ordered, and the one that decides between different times of one key.
type ageOrder func(pod *corev1.Pod, since time.Time) (key int64, tieBreak string)

type age struct {
	since, key int64
	tieBreak   string
}

func (a *age) compare(b *age) int {
	if a.since == b.since {
		return 0
	}
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return strings.Compare(a.tieBreak, b.tieBreak)
}

// rank holds all that is compared of a Pod, since sorting thousands would otherwise be spent on reaching into them.
type rank struct {
	pod            *corev1.Pod
	standing       [7]int64
	steadiness     [2]int64
	ready, created age
}

func (a *rank) compare(b *rank) int {
	if a.standing != b.standing {
		return slices.Compare(a.standing[:], b.standing[:])
	}
	if order := a.ready.compare(&b.ready); order != 0 {
		return order
	}
	if order := cmp.Or(slices.Compare(a.steadiness[:], b.steadiness[:]), a.created.compare(&b.created)); order != 0 {
		return order
	}
	return strings.Compare(a.pod.Name, b.pod.Name)
}

// byExpendability returns Pods in the order in which they are given up: those that do least for users first.
// Between Pods that have come equally far, the lower worth goes first.
func byExpendability(pods []*corev1.Pod, worth func(*corev1.Pod) (first, second int64), byAge ageOrder) []*corev1.Pod {
	ageOf := func(pod *corev1.Pod, since time.Time) age {
		key, tieBreak := byAge(pod, since)
		return age{since.Unix(), key, tieBreak}
	}
	ranks, order := make([]rank, len(pods)), make([]*rank, len(pods))
	for i, pod := range pods {
		first, second := worth(pod)
		ready := readySince(pod)
		ranks[i], order[i] = rank{
			pod: pod,
			standing: [...]int64{
				oneIf(pod.Spec.NodeName != ""), oneIf(pod.Status.Phase == corev1.PodRunning), oneIf(pod.Status.Phase == corev1.PodUnknown),
				oneIf(podapi.IsPodReady(pod)), first, second, oneIf(!ready.IsZero()),
			},
			steadiness: [...]int64{-mostRestarts(pod.Status.ContainerStatuses), -mostRestarts(sidecarStatuses(pod))},
			ready:      ageOf(pod, ready), created: ageOf(pod, pod.CreationTimestamp.Time),
		}, &ranks[i]
	}
	slices.SortFunc(order, (*rank).compare)
	sorted := make([]*corev1.Pod, len(pods))
	for i, next := range order {
		sorted[i] = next.pod
	}
	return sorted
}

func youngerFirst(_ *corev1.Pod, since time.Time) (key int64, tieBreak string) {
	return -since.Unix(), ""
}

// muchYoungerFirst goes by uid between ages whose nanoseconds have as many binary digits, so that scaling
// down does not just undo the last scaling up.
func (f family) muchYoungerFirst(pod *corev1.Pod, since time.Time) (key int64, tieBreak string) {
	return int64(bits.Len64(uint64(max(0, f.Now.Sub(since))))), string(pod.UID)
}

func equalWorth(*corev1.Pod) (first, second int64) { return 0, 0 }

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func mostRestarts(containers []corev1.ContainerStatus) (most int64) {
	for i := range containers {
		most = max(most, int64(containers[i].RestartCount))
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
