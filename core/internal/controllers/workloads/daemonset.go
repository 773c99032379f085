package workloads

import (
	"errors"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// daemons is one sync of a DaemonSet.
type daemons struct {
	family
	set  *appsv1.DaemonSet
	hash string
	// model is the Pod that each Node gets, before it is tied to one.
	model *corev1.Pod
}

// post is a Node that should run the daemon, with its Pod of the latest template and of an older one, if any.
type post struct {
	node           string
	updated, older *corev1.Pod
}

func (o orphans) daemonSets() loop.Controller {
	selectorOf := func(set *appsv1.DaemonSet) labels.Selector { return loop.Selector(set.Spec.Selector) }
	onNode := loop.OnChange(func(q loop.Queue, _, _ *corev1.Node) { loop.AddAll[*appsv1.DaemonSet](q, "") })
	return loop.For("daemonset-controller", func(r *loop.Run, old *appsv1.DaemonSet) error {
		if old.DeletionTimestamp != nil {
			return nil
		}
		d := &daemons{family: family{r, o, old, selectorOf(old)}, set: old.DeepCopy()}
		err := d.sync()
		return errors.Join(err, loop.UpdateStatus(r, old, d.set))
	}, onChild[*corev1.Pod](selectorOf), onChild[*appsv1.ControllerRevision](selectorOf), onNode)
}

func (d *daemons) sync() error {
	pods, ok, err := children[*corev1.Pod](d.family, nil)
	if !ok {
		return err
	}
	history, ok, err := d.history()
	if !ok {
		return err
	}
	hashOf := func([]byte) string { return templateHash(&d.set.Spec.Template, d.set.Status.CollisionCount) }
	latest, err := history.record(&d.set.Spec.Template, &d.set.Status.CollisionCount, appsv1.DefaultDaemonSetUniqueLabelKey, hashOf)
	if err != nil {
		return err
	}
	d.hash = latest.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	d.makeModel()
	posts, unwanted, empty := d.survey(pods)
	replace, precede := d.planUpdate(posts)
	for _, pod := range slices.Concat(unwanted, replace) {
		if err := d.deletePod(pod); err != nil || d.Spent(len(pods)) {
			return err
		}
	}
	for _, node := range slices.Concat(empty, precede) {
		if err := d.createPod(d.podFor(node)); err != nil || d.Spent(len(pods)) {
			return err
		}
	}
	return history.trim(*d.set.Spec.RevisionHistoryLimit, sets.New(latest.Name), pods)
}

func (d *daemons) makeModel() {
	d.model = d.newPod(&d.set.Spec.Template)
	d.model.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] = d.hash
	if generation, known := d.set.Annotations[appsv1.DeprecatedTemplateGeneration]; known {
		d.model.Labels["pod-template-generation"] = generation
	}
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			helper.AddOrUpdateTolerationInPodSpec(&d.model.Spec, &corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if d.model.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

// podFor ties the model to a Node by affinity, and leaves the binding to the scheduler.
func (d *daemons) podFor(node string) *corev1.Pod {
	pod := d.model.DeepCopy()
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	affinity.NodeAffinity = new(ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{}))
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	pod.Spec.Affinity = &affinity
	return pod
}

// targetOf is the inverse of podFor.
func targetOf(pod *corev1.Pod) string {
	affinity := ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	for _, term := range ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if pod.Spec.NodeName == "" && field.Operator == corev1.NodeSelectorOpIn {
				return field.Values[0]
			}
		}
	}
	return pod.Spec.NodeName
}

// suits reports whether a Node should be given the daemon, and whether it may keep one that it has.
func (d *daemons) suits(node *corev1.Node) (starts, stays bool) {
	tolerates := func(effect corev1.TaintEffect) bool {
		_, refused := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, d.model.Spec.Tolerations,
			func(taint *corev1.Taint) bool { return taint.Effect == effect }, false)
		return !refused
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(d.model).Match(node)
	stays = matches && (d.model.Spec.NodeName == "" || d.model.Spec.NodeName == node.Name) && tolerates(corev1.TaintEffectNoExecute)
	return stays && tolerates(corev1.TaintEffectNoSchedule), stays
}

// survey sets the status, and returns the Nodes that have the daemon, the Pods that should go and the Nodes that lack one.
func (d *daemons) survey(pods []*corev1.Pod) (posts []post, unwanted []*corev1.Pod, empty []string) {
	byNode := map[string][]*corev1.Pod{}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, pod := range pods {
		byNode[targetOf(pod)] = append(byNode[targetOf(pod)], pod)
	}
	status := &d.set.Status
	*status = appsv1.DaemonSetStatus{ObservedGeneration: d.set.Generation, CollisionCount: status.CollisionCount, Conditions: status.Conditions}
	kept := sets.New[*corev1.Pod]()
	for node := range loop.List[*corev1.Node](d, "") {
		here, at := byNode[node.Name], post{node: node.Name}
		starts, stays := d.suits(node)
		for _, pod := range slices.Backward(filter(here, isActive)) {
			if d.isUpdated(pod) {
				at.updated = pod
			} else {
				at.older = pod
			}
		}
		if stays {
			kept.Insert(at.updated, at.older)
		}
		if !starts {
			status.NumberMisscheduled += int32(min(1, len(here)))
			continue
		}
		status.DesiredNumberScheduled++
		if len(here) == 0 {
			empty = append(empty, node.Name)
			continue
		}
		posts = append(posts, at)
		status.CurrentNumberScheduled++
		status.NumberReady += count(here[:1], podapi.IsPodReady)
		status.NumberAvailable += count(here[:1], d.isServing)
		status.UpdatedNumberScheduled += count(here[:1], d.isUpdated)
	}
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	return posts, filter(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !kept.Has(pod) }), empty
}

func (d *daemons) isUpdated(pod *corev1.Pod) bool {
	return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == d.hash
}

func (d *daemons) isServing(pod *corev1.Pod) bool {
	return pod != nil && d.isAvailable(pod, d.set.Spec.MinReadySeconds)
}

// planUpdate returns the older Pods to delete now, and the Nodes that get their new Pod before the older one goes.
func (d *daemons) planUpdate(posts []post) (replace []*corev1.Pod, precede []string) {
	strategy, desired := d.set.Spec.UpdateStrategy.RollingUpdate, int(d.set.Status.DesiredNumberScheduled)
	isRolling := d.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType && strategy != nil
	var surge, unavailable int
	if isRolling {
		surge, unavailable = share(strategy.MaxSurge, desired, true), max(1, share(strategy.MaxUnavailable, desired, true))
	}
	surges := surge > 0
	unavailable -= desired - int(count(posts, func(at post) bool { return d.isServing(at.updated) || d.isServing(at.older) }))
	surge -= int(count(posts, func(at post) bool { return at.updated != nil && at.older != nil }))
	for _, at := range posts {
		switch {
		case at.older == nil:
		case at.updated != nil:
			if !surges || d.isServing(at.updated) || !d.isServing(at.older) {
				replace = append(replace, at.older)
			}
		case !isRolling:
		case surges && !d.isServing(at.older):
			precede = append(precede, at.node)
		case surges && surge > 0:
			precede, surge = append(precede, at.node), surge-1
		case !surges && !d.isServing(at.older):
			replace = append(replace, at.older)
		case !surges && unavailable > 0:
			replace, unavailable = append(replace, at.older), unavailable-1
		}
	}
	return replace, precede
}
