package workloads

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// post is a Node that should run the daemon or has Pods of it. Those that are bound come first, then the oldest.
type post struct {
	node          string
	starts, stays bool
	pods          []*corev1.Pod
}

// plan is the Pods to delete, and the Nodes to give a Pod.
type plan struct {
	unwanted []*corev1.Pod
	empty    []string
}

// noticeNode queues the DaemonSets that a Node's change gives a Pod to make or to delete, or one that may no longer be
// misscheduled. So, as on a real cluster, a new NoSchedule taint shows in a status only at its next sync.
func noticeNode(q loop.Queue, before, after *corev1.Node) {
	if before == nil || after == nil {
		loop.AddAll[*appsv1.DaemonSet](q, "")
		return
	}
	if maps.Equal(before.Labels, after.Labels) && equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints) {
		return
	}
	for set := range loop.List[*appsv1.DaemonSet](q, "") {
		d := &daemons{family: family{owner: set}, set: set}
		d.makeModel()
		starts, stays := d.suits(after)
		hasPod := slices.ContainsFunc(loop.Only[*corev1.Pod](q.Dependents(set.UID)), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == after.Name })
		if starts && !hasPod || hasPod && (!stays || set.Status.NumberMisscheduled > 0) {
			q.Add(loop.Key[*appsv1.DaemonSet](set.Namespace, set.Name))
		}
	}
}

// survey returns the posts, and the Pods that wait for a Node that is gone.
func (d *daemons) survey(pods []*corev1.Pod) (posts []post, stranded []*corev1.Pod) {
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		// Under a frozen clock only the template tells which is older.
		return cmp.Or(cmp.Compare(oneIf(a.Spec.NodeName == ""), oneIf(b.Spec.NodeName == "")),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(oneIf(d.isUpdated(a)), oneIf(d.isUpdated(b))))
	})
	byNode := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		if node := targetOf(pod); node != "" && (pod.DeletionTimestamp == nil || !podapi.IsPodTerminal(pod)) {
			byNode[node] = append(byNode[node], pod)
		}
	}
	for node := range loop.List[*corev1.Node](d, "") {
		at := post{node: node.Name, pods: byNode[node.Name]}
		if at.starts, at.stays = d.suits(node); at.starts || len(at.pods) > 0 {
			posts = append(posts, at)
		}
		delete(byNode, node.Name)
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		stranded = append(stranded, filter(byNode[node], func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && isKept(pod) })...)
	}
	return posts, stranded
}

func (d *daemons) report(posts []post) {
	status := &d.set.Status
	*status = appsv1.DaemonSetStatus{ObservedGeneration: d.set.Generation, CollisionCount: status.CollisionCount, Conditions: status.Conditions}
	for _, at := range posts {
		if !at.starts {
			status.NumberMisscheduled++
			continue
		}
		first := upTo(1, at.pods)
		status.DesiredNumberScheduled++
		status.CurrentNumberScheduled += int32(len(first))
		status.NumberReady += count(first, podapi.IsPodReady)
		status.NumberAvailable += count(first, d.isServing)
		status.UpdatedNumberScheduled += count(first, d.isUpdated)
	}
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
}

// staff plans for a Node to have the one Pod that it should, or two during a surge.
func (d *daemons) staff(at post, p *plan) error {
	if !at.stays {
		p.unwanted = append(p.unwanted, filter(at.pods, isKept)...)
		return nil
	}
	surge, _ := d.limits(1)
	running := filter(at.pods, isActive)
	if at.starts && (len(at.pods) == 0 || surge > 0 && len(running) == 0 && !slices.ContainsFunc(at.pods, isEnded)) {
		p.empty = append(p.empty, at.node)
	}
	updated, older := d.generations(post{pods: running})
	if updated != nil && older != nil && (!podapi.IsPodReady(older) || d.isServing(updated)) {
		older = nil
	}
	for i, pod := range running {
		if surge == 0 && i > 0 || surge > 0 && pod != updated && pod != older {
			p.unwanted = append(p.unwanted, pod)
		}
	}
	for _, pod := range filter(at.pods, isEnded) {
		if err := d.clear(pod, at.node, p); err != nil {
			return err
		}
	}
	return nil
}

func isEnded(pod *corev1.Pod) bool { return podapi.IsPodTerminal(pod) && isKept(pod) }

// clear plans to delete a Pod that has ended. After each failure on a Node it waits longer with the next.
func (d *daemons) clear(pod *corev1.Pod, node string, p *plan) error {
	if pod.Status.Phase == corev1.PodSucceeded {
		d.Normal(d.set, "SucceededDaemonPod", "Found succeeded daemon pod %s/%s on node %s, will try to delete it", pod.Namespace, pod.Name, node)
		p.unwanted = append(p.unwanted, pod)
		return nil
	}
	name := fmt.Sprintf("%s/%d/%s", d.set.UID, d.set.Generation, node)
	earlier := streaks(d.Run)[name]
	if earlier.isOld(d.Now.Time) {
		earlier = streak{}
	}
	if !d.Reached(earlier.end(time.Second, 15*time.Minute)) {
		return nil
	}
	d.Warn(d.set, "FailedDaemonPod", "Found failed daemon pod %s/%s on node %s, will try to kill it", pod.Namespace, pod.Name, node)
	// It goes at once, since a plan may be cut short, and it would then be counted twice.
	if err := d.deletePod(pod); err != nil {
		return err
	}
	return keepStreak(d.Run, name, streak{earlier.Failures + 1, d.Now.Unix()})
}
