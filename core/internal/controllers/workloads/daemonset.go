package workloads

import (
	"cmp"
	"errors"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

const generationLabel = "pod-template-generation"

// daemons is one sync of a DaemonSet.
type daemons struct {
	family
	set  *appsv1.DaemonSet
	hash string
	// model is the Pod that each Node gets, before it is tied to one.
	model *corev1.Pod
}

func (o orphans) daemonSets() loop.Controller {
	selectorOf := func(set *appsv1.DaemonSet) labels.Selector { return loop.Selector(set.Spec.Selector) }
	return loop.For("daemonset-controller", func(r *loop.Run, old *appsv1.DaemonSet) error {
		if old.DeletionTimestamp != nil {
			return nil
		}
		d := &daemons{family: family{r, o, old, selectorOf(old)}, set: old.DeepCopy()}
		err := d.sync()
		return errors.Join(err, loop.UpdateStatus(r, old, d.set))
	}, onChild[*corev1.Pod](selectorOf), onChild[*appsv1.ControllerRevision](selectorOf), loop.OnChange(noticeNode),
		onNameFreed[*appsv1.ControllerRevision, *appsv1.DaemonSet])
}

func (d *daemons) sync() error {
	pods, ok, err := children(d.family, claim[*corev1.Pod]{})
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
	d.hash = cmp.Or(latest.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], latest.Name)
	d.makeModel()
	posts, stranded := d.survey(pods)
	d.report(posts)
	return errors.Join(d.act(posts, plan{unwanted: stranded}), history.trim(*d.set.Spec.RevisionHistoryLimit, pods, latest))
}

// act puts the Nodes right, and only when they all are takes the update further.
func (d *daemons) act(posts []post, p plan) error {
	before := d.View().Revision
	for _, at := range posts {
		if err := d.staff(at, &p); err != nil || d.Spent(len(posts)) {
			return err
		}
	}
	if len(p.unwanted)+len(p.empty) == 0 && d.View().Revision == before {
		p = d.planUpdate(posts)
	}
	var refusal error
	for _, pod := range upTo(mostDeletions, p.unwanted) {
		if refusal = cmp.Or(refusal, d.deletePod(pod)); d.Spent(len(posts)) {
			return refusal
		}
	}
	for _, node := range p.empty {
		if err := d.createPod(d.podFor(node)); err != nil || d.Spent(len(posts)) {
			return cmp.Or(refusal, err)
		}
	}
	return refusal
}

func (d *daemons) makeModel() {
	d.model = d.newPod(&d.set.Spec.Template)
	d.model.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] = d.hash
	if generation, known := d.set.Annotations[appsv1.DeprecatedTemplateGeneration]; known {
		d.model.Labels[generationLabel] = generation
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

func (d *daemons) isUpdated(pod *corev1.Pod) bool {
	generation, known := d.set.Annotations[appsv1.DeprecatedTemplateGeneration]
	return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == d.hash || known && pod.Labels[generationLabel] == generation
}

func (d *daemons) isServing(pod *corev1.Pod) bool {
	return pod != nil && d.isAvailable(pod, d.set.Spec.MinReadySeconds)
}
