package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	labelapi "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	historyAnnotation  = "deployment.kubernetes.io/revision-history"
	desiredAnnotation  = "deployment.kubernetes.io/desired-replicas"
	maximumAnnotation  = "deployment.kubernetes.io/max-replicas"
)

// rollout is one sync of a Deployment.
type rollout struct {
	family
	// d is a copy, whose status and revision are stored at the end.
	d *appsv1.Deployment
	// sets are copies too, oldest first. The latest is the one with the Deployment's template, or nil.
	sets   []*appsv1.ReplicaSet
	latest *appsv1.ReplicaSet
}

func (o orphans) deployments() loop.Controller {
	selectorOf := func(d *appsv1.Deployment) labels.Selector { return loop.Selector(d.Spec.Selector) }
	return loop.For("deployment-controller", func(r *loop.Run, old *appsv1.Deployment) error {
		ro := &rollout{family: family{r, o, old, selectorOf(old)}, d: old.DeepCopy()}
		sets, ok, err := children(ro.family, claim[*appsv1.ReplicaSet]{})
		if !ok {
			return err
		}
		for _, set := range sets {
			ro.sets = append(ro.sets, set.DeepCopy())
		}
		// Under a frozen clock only the revision tells which is older.
		slices.SortStableFunc(ro.sets, func(a, b *appsv1.ReplicaSet) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(revisionOf(a), revisionOf(b)))
		})
		err = ro.sync()
		return errors.Join(err, loop.UpdateStatus(r, old, ro.d))
	}, onChild[*appsv1.ReplicaSet](selectorOf))
}

func (ro *rollout) sync() error {
	if matching := filter(ro.sets, ro.hasTemplate); len(matching) > 0 {
		// The oldest is the one. Between two of an age it must be the one that was, or they would take turns for ever.
		ro.latest = slices.MinFunc(matching, func(a, b *appsv1.ReplicaSet) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(revisionOf(b), revisionOf(a)))
		})
		if err := ro.refreshLatest(); err != nil {
			return err
		}
	}
	if ro.isDeleted() {
		ro.countReplicas()
		return nil
	}
	ro.notePause()
	revision, isRolledBack := ro.rollbackTarget()
	if isRolledBack && !ro.d.Spec.Paused {
		return ro.rollBack(revision)
	}
	isScaled := slices.ContainsFunc(ro.sets, func(set *appsv1.ReplicaSet) bool {
		desired, known := annotatedNumber(set, desiredAnnotation)
		return size(set) > 0 && known && desired != ro.desired()
	})
	if ro.d.Spec.Paused || isScaled {
		err := ro.scale()
		if err == nil && ro.d.Spec.Paused && !isRolledBack {
			err = ro.trimHistory()
		}
		ro.countReplicas()
		return err
	}
	step := ro.roll
	if ro.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		step = ro.recreate
	}
	if err := step(); err != nil {
		return err
	}
	ro.reportProgress()
	if ro.isComplete() {
		return ro.trimHistory()
	}
	return nil
}

func withoutHash(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return template
}

func (ro *rollout) hasTemplate(set *appsv1.ReplicaSet) bool {
	return equality.Semantic.DeepEqual(withoutHash(set.Spec.Template), withoutHash(ro.d.Spec.Template))
}

func (ro *rollout) olderSets() []*appsv1.ReplicaSet {
	return filter(ro.sets, func(set *appsv1.ReplicaSet) bool { return set != ro.latest })
}

func annotatedNumber(set *appsv1.ReplicaSet, annotation string) (int64, bool) {
	number, err := strconv.ParseInt(set.Annotations[annotation], 10, 64)
	return number, err == nil
}

func revisionOf(set *appsv1.ReplicaSet) int64 {
	revision, _ := annotatedNumber(set, revisionAnnotation)
	return revision
}

func annotate(object *metav1.ObjectMeta, annotation string, number int64) {
	metav1.SetMetaDataAnnotation(object, annotation, strconv.FormatInt(number, 10))
}

// isInherited reports whether an annotation passes between a Deployment and its sets.
func isInherited(annotation string) bool {
	own := []string{corev1.LastAppliedConfigAnnotation, revisionAnnotation, historyAnnotation, desiredAnnotation, maximumAnnotation, appsv1.DeprecatedRollbackTo}
	return !slices.Contains(own, annotation)
}

func inherit(object *metav1.ObjectMeta, annotations map[string]string) {
	for name, value := range annotations {
		if isInherited(name) {
			metav1.SetMetaDataAnnotation(object, name, value)
		}
	}
}

// markAsLatest gives a set the Deployment's annotations and a revision above all others. For a set that
// had one before, this is what a rollback amounts to.
func (ro *rollout) markAsLatest(set *appsv1.ReplicaSet) {
	const historyLength = 2000
	inherit(&set.ObjectMeta, ro.d.Annotations)
	set.Spec.MinReadySeconds = ro.d.Spec.MinReadySeconds
	next := int64(1)
	for _, older := range ro.olderSets() {
		next = max(next, revisionOf(older)+1)
	}
	if revisionOf(set) >= next {
		return
	}
	if earlier, had := set.Annotations[revisionAnnotation]; had {
		history := strings.TrimPrefix(set.Annotations[historyAnnotation]+","+earlier, ",")
		for len(history) > historyLength {
			_, history, _ = strings.Cut(history, ",")
		}
		set.Annotations[historyAnnotation] = history
	}
	annotate(&set.ObjectMeta, revisionAnnotation, next)
}

func (ro *rollout) refreshLatest() error {
	if err := ro.change(ro.latest, ro.markAsLatest); err != nil {
		return err
	}
	annotate(&ro.d.ObjectMeta, revisionAnnotation, revisionOf(ro.latest))
	if ro.condition(appsv1.DeploymentProgressing) == nil {
		ro.setProgress(corev1.ConditionTrue, "FoundNewReplicaSet", fmt.Sprintf("Found new replica set %q", ro.latest.Name))
	}
	return nil
}

// change stores an edit to one of the sets, and keeps the copy in step.
func (ro *rollout) change(set *appsv1.ReplicaSet, edit func(*appsv1.ReplicaSet)) error {
	edited := set.DeepCopy()
	edit(edited)
	stored, err := loop.Update(ro.Run, set, edited)
	*set = *stored
	return err
}

// createLatest makes the set for the Deployment's template, unless there is one.
func (ro *rollout) createLatest() error {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	replicas := ro.firstSize()
	for ro.latest == nil {
		hash := templateHash(&ro.d.Spec.Template, ro.d.Status.CollisionCount)
		set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{
			Selector: labelapi.CloneSelectorAndAddLabel(ro.d.Spec.Selector, hashLabel, hash), Template: *ro.d.Spec.Template.DeepCopy(),
		}}
		set.Name = ro.d.Name[:min(len(ro.d.Name), validation.DNS1123SubdomainMaxLength-1-len(hash))] + "-" + hash
		set.Labels = labelapi.CloneAndAddLabel(ro.d.Spec.Template.Labels, hashLabel, hash)
		set.Spec.Template.Labels = set.Labels
		ro.markAsLatest(set)
		ro.setSize(set, replicas)
		stored, err := create(ro.family, set)
		switch {
		case apierrors.IsAlreadyExists(err):
			ro.d.Status.CollisionCount = new(ptr.Deref(ro.d.Status.CollisionCount, 0) + 1)
			continue
		case isNamespaceEnding(err):
			return err
		case err != nil:
			message := fmt.Sprintf("Failed to create new replica set %q: %v", set.Name, err)
			ro.setProgress(corev1.ConditionFalse, "ReplicaSetCreateError", message)
			ro.Warn(ro.d, "ReplicaSetCreateError", "%s", message)
			return err
		case replicas > 0:
			ro.Normal(ro.d, "ScalingReplicaSet", "Scaled up replica set %s from 0 to %d", set.Name, replicas)
		}
		ro.latest, ro.sets = stored, append(ro.sets, stored)
		annotate(&ro.d.ObjectMeta, revisionAnnotation, revisionOf(stored))
		ro.setProgress(corev1.ConditionTrue, "NewReplicaSetCreated", fmt.Sprintf("Created new replica set %q", set.Name))
	}
	return nil
}

func (ro *rollout) trimHistory() error {
	older := filter(ro.olderSets(), func(set *appsv1.ReplicaSet) bool { return set.DeletionTimestamp == nil })
	slices.SortStableFunc(older, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	for _, set := range older[:max(0, len(older)-int(*ro.d.Spec.RevisionHistoryLimit))] {
		if size(set) == 0 && set.Status.Replicas == 0 && set.Status.ObservedGeneration >= set.Generation {
			if err := ro.Delete(set); err != nil {
				return err
			}
		}
	}
	return nil
}
