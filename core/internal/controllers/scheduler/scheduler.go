// Package scheduler owns the choice of a Node for each Pod.
package scheduler

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourceapi "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// These keys stand for groups of waiting Pods. Queuing one in their place keeps a burst of changes from each
// walking through all of them.
var everyWaiting, sociable = store.Key{Name: "all"}, store.Key{Name: "those that depend on other Pods"}

type scheduler struct {
	waiting loop.Index[store.Key]
	// placed holds the Pods that take up room, by Node, and requested is their sum.
	placed    loop.Index[string]
	requested map[string]corev1.ResourceList
	// repellent holds those of them that have a required anti-affinity, under the empty key.
	repellent loop.Index[string]
}

// Controller returns the default scheduler.
func Controller() loop.Controller {
	s := &scheduler{loop.Index[store.Key]{}, loop.Index[string]{}, map[string]corev1.ResourceList{}, loop.Index[string]{}}
	return loop.Controller{Component: corev1.DefaultSchedulerName, Manager: "kube-scheduler", Sync: s.sync, Notices: []loop.Notice{
		loop.Track(s.waiting, groupsOf),
		loop.Track(s.placed, func(pod *corev1.Pod) []string { return keyIf(isPlaced(pod), pod.Spec.NodeName) }),
		loop.Track(s.repellent, func(pod *corev1.Pod) []string { return keyIf(isPlaced(pod) && len(repulsions(pod)) > 0, "") }),
		loop.OnChange(s.noticePod),
		func(q loop.Queue, change store.Change) {
			switch change.Latest().Object.(type) {
			case *corev1.Node, *corev1.PersistentVolumeClaim, *corev1.PersistentVolume, *storagev1.StorageClass:
				q.Add(everyWaiting)
			}
		},
	}}
}

func keyIf[K any](wanted bool, key K) []K {
	if !wanted {
		return nil
	}
	return []K{key}
}

func isPlaced(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && !podapi.IsPodTerminal(pod)
}

func isWaiting(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !podapi.IsPodTerminal(pod) &&
		pod.Spec.SchedulerName == corev1.DefaultSchedulerName && len(pod.Spec.SchedulingGates) == 0
}

func groupsOf(pod *corev1.Pod) []store.Key {
	if !isWaiting(pod) {
		return nil
	}
	return append(keyIf(len(attractions(pod))+len(pod.Spec.TopologySpreadConstraints) > 0, sociable), everyWaiting)
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resourceapi.PodRequests(pod, resourceapi.PodResourcesOptions{})
}

func (s *scheduler) noticePod(q loop.Queue, before, after *corev1.Pod) {
	if isWaiting(after) {
		q.Add(loop.Key[*corev1.Pod](after.Namespace, after.Name))
	}
	if isPlaced(before) && isPlaced(after) && before.UID == after.UID && before.Spec.NodeName == after.Spec.NodeName &&
		before.Generation == after.Generation && labels.Equals(before.Labels, after.Labels) {
		return
	}
	if isPlaced(after) {
		s.requested[after.Spec.NodeName] = quota.Add(s.requested[after.Spec.NodeName], requestsOf(after))
		q.Add(sociable)
	}
	if isPlaced(before) {
		node := before.Spec.NodeName
		if s.requested[node] = quota.Subtract(s.requested[node], requestsOf(before)); len(s.placed[node]) == 0 {
			delete(s.requested, node)
		}
		q.Add(everyWaiting)
	}
}

func (s *scheduler) sync(r *loop.Run, key store.Key) error {
	if key == everyWaiting || key == sociable {
		pods := loop.Only[*corev1.Pod](s.waiting[key])
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
			return cmp.Or(cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
		})
		for _, pod := range pods {
			r.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
		}
		return nil
	}
	pod := loop.Get[*corev1.Pod](r, key.Namespace, key.Name)
	if !isWaiting(pod) {
		return nil
	}
	node, refusal := s.choose(r, pod)
	if node == nil {
		return refuse(r, pod, refusal)
	}
	// The Pod is queued again as its claims change.
	if isBound, err := volumes.Reserve(r, pod, node); !isBound || err != nil {
		return err
	}
	target, _ := r.Target(pod)
	target.Subresource = "binding"
	_, err := r.Client.Send(r, http.MethodPost, target, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: node.Name},
	})
	if err == nil {
		r.Normal(pod, "Scheduled", "Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node.Name)
	}
	return err
}

// choose returns the best Node for a Pod, or says why there is none.
func (s *scheduler) choose(r *loop.Run, pod *corev1.Pod) (best *corev1.Node, refusal string) {
	all := slices.Collect(loop.List[*corev1.Node](r, ""))
	if len(all) == 0 {
		return nil, "no nodes available to schedule pods"
	}
	if obstacle := volumes.Obstacle(r, pod); obstacle != "" {
		return nil, explain(len(all), map[string]int{}, obstacle, 0)
	}
	fit := s.newFit(r, pod, all)
	reasons, crowded := map[string]int{}, 0
	var bestScore []int64
	for _, node := range all {
		faults, isCrowded := fit.faults(node)
		for _, fault := range faults {
			reasons[fault]++
		}
		if isCrowded {
			crowded++
		}
		if len(faults) > 0 {
			continue
		}
		if score := fit.score(node); slices.Compare(score, bestScore) > 0 {
			best, bestScore = node, score
		}
	}
	if best != nil {
		return best, ""
	}
	return nil, explain(len(all), reasons, "", crowded)
}

// explain words a refusal as the real scheduler does. Crowded Nodes are those that evicting Pods might free.
func explain(total int, reasons map[string]int, obstacle string, crowded int) string {
	tally := func(counts map[string]int) string {
		var parts []string
		for reason, count := range counts {
			if count > 0 {
				parts = append(parts, fmt.Sprintf("%d %s", count, reason))
			}
		}
		slices.Sort(parts)
		return strings.Join(parts, ", ")
	}
	if obstacle != "" {
		return fmt.Sprintf("0/%d nodes are available: %s. not found", total, obstacle)
	}
	preemption := map[string]int{"No preemption victims found for incoming pod": crowded, "Preemption is not helpful for scheduling": total - crowded}
	return fmt.Sprintf("0/%d nodes are available: %s. preemption: 0/%[1]d nodes are available: %[3]s.", total, tally(reasons), tally(preemption))
}

func refuse(r *loop.Run, old *corev1.Pod, message string) error {
	if _, condition := podapi.GetPodCondition(&old.Status, corev1.PodScheduled); condition != nil && condition.Message == message {
		return nil
	}
	pod := old.DeepCopy()
	nodes.SetPodCondition(r, pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message})
	r.Warn(pod, "FailedScheduling", "%s", message)
	return loop.UpdateStatus(r, old, pod)
}
