package scheduler

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourceapi "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// These keys stand for groups of waiting Pods. Queuing one in their place keeps a burst of changes from each
// walking through all of them.
var everyWaiting, sociable = store.Key{Name: "all"}, store.Key{Name: "those that depend on other Pods"}

// brood stands for the Pods of one controller on one Node.
type brood struct {
	owner types.UID
	node  string
}

// likeness is all that affinity and spreading see of a Pod. Replicas share one, so a new Pod is compared with
// each workload on a Node and not with each Pod.
type likeness struct {
	node, namespace, labels, affinity string
	isTerminating                     bool
}

func likenessOf(pod *corev1.Pod) []likeness {
	affinity, _ := json.Marshal([]any{affinityOf(pod), antiAffinityOf(pod)}) // A stored Pod always marshals.
	return []likeness{{nodeOf(pod), pod.Namespace, labels.Set(pod.Labels).String(), string(affinity), pod.DeletionTimestamp != nil}}
}

// scheduler is what is known of the Pods. All but the waiting are those that take up room on a Node.
type scheduler struct {
	waiting loop.Index[store.Key]
	placed  loop.Index[string]
	// requested is the sum of their requests, and weighed the same with a small request for each that is missing.
	requested, weighed placement.Usage
	// opinionated is the part of alike with an affinity to other Pods or against them.
	alike, opinionated loop.Index[likeness]
	byClaim            loop.Index[store.Key]
	byOwner            loop.Index[brood]
	byPriority         loop.Index[int32]
	stock              volumes.Stock
}

func newScheduler() (*scheduler, []loop.Notice) {
	s := &scheduler{
		waiting: loop.Index[store.Key]{}, placed: loop.Index[string]{}, requested: placement.Usage{}, weighed: placement.Usage{},
		alike: loop.Index[likeness]{}, opinionated: loop.Index[likeness]{}, stock: volumes.Stock{},
		byClaim: loop.Index[store.Key]{}, byOwner: loop.Index[brood]{}, byPriority: loop.Index[int32]{},
	}
	return s, []loop.Notice{
		loop.Track(s.waiting, groupsOf),
		trackPlaced(s.placed, func(pod *corev1.Pod) []string { return []string{nodeOf(pod)} }),
		trackPlaced(s.alike, likenessOf),
		trackPlaced(s.opinionated, func(pod *corev1.Pod) []likeness {
			if len(leaningsOf(pod))+len(repulsions(pod)) == 0 {
				return nil
			}
			return likenessOf(pod)
		}),
		trackPlaced(s.byClaim, lifecycle.ClaimsOf),
		trackPlaced(s.byPriority, func(pod *corev1.Pod) []int32 { return []int32{scheduling.PodPriority(pod)} }),
		trackPlaced(s.byOwner, func(pod *corev1.Pod) []brood {
			if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && pod.DeletionTimestamp == nil {
				return []brood{{owner.UID, nodeOf(pod)}}
			}
			return nil
		}),
		s.requested.Track(nodeOf, shareOf, func(q loop.Queue, _ string) { q.Add(everyWaiting) }),
		s.weighed.Track(nodeOf, weightOf, func(loop.Queue, string) {}),
		s.stock.Track(), loop.OnChange(noticePod), noticeOthers,
	}
}

func trackPlaced[K comparable](index loop.Index[K], keysOf func(*corev1.Pod) []K) loop.Notice {
	return loop.Track(index, func(pod *corev1.Pod) []K {
		if nodeOf(pod) == "" {
			return nil
		}
		return keysOf(pod)
	})
}

// nodeOf returns the Node on which a Pod takes up room, or is empty.
func nodeOf(pod *corev1.Pod) string {
	switch {
	case pod == nil || podapi.IsPodTerminal(pod):
		return ""
	case isWaiting(pod):
		return pod.Status.NominatedNodeName
	default:
		return pod.Spec.NodeName
	}
}

func isWaiting(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !podapi.IsPodTerminal(pod) &&
		pod.Spec.SchedulerName == corev1.DefaultSchedulerName && len(pod.Spec.SchedulingGates) == 0
}

func groupsOf(pod *corev1.Pod) []store.Key {
	if !isWaiting(pod) {
		return nil
	}
	return append(placement.KeyIf(len(attractions(pod))+len(pod.Spec.TopologySpreadConstraints) > 0, sociable), everyWaiting)
}

// shareOf takes the larger size of a Pod that is being resized.
func shareOf(pod *corev1.Pod) placement.Amounts {
	return placement.Share(resourceapi.PodRequests(pod, resourceapi.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}))
}

var leastRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("200Mi")}

func weightOf(pod *corev1.Pod) placement.Amounts {
	return placement.Share(resourceapi.PodRequests(pod, resourceapi.PodResourcesOptions{NonMissingContainerRequests: leastRequests}))
}

func wasRefusedBinding(pod *corev1.Pod) bool {
	condition := placement.PodCondition(pod, corev1.PodScheduled)
	return condition != nil && condition.Reason == corev1.PodReasonSchedulerError
}

func noticePod(q loop.Queue, before, after *corev1.Pod) {
	// A Binding that was refused is tried again after a back-off, and not for the status that tells of it.
	if isWaiting(after) && (before == nil || !wasRefusedBinding(after)) {
		q.Add(loop.Key[*corev1.Pod](after.Namespace, after.Name))
	}
	switch {
	case nodeOf(after) == "":
	case nodeOf(before) == "":
		q.Add(sociable)
	case before.UID != after.UID || !labels.Equals(before.Labels, after.Labels):
		q.Add(everyWaiting)
	case before.DeletionTimestamp == nil && after.DeletionTimestamp != nil:
		q.Add(sociable)
	}
}

func noticeOthers(q loop.Queue, change store.Change) {
	switch change.Latest().Object.(type) {
	case *corev1.Node, *corev1.Namespace, *corev1.PersistentVolumeClaim, *corev1.PersistentVolume, *resourcev1.ResourceClaim, *resourcev1.DeviceClass,
		*storagev1.StorageClass, *storagev1.CSINode, *storagev1.CSIDriver, *storagev1.CSIStorageCapacity, *storagev1.VolumeAttachment:
		q.Add(everyWaiting)
	}
}
