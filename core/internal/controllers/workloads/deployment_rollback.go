package workloads

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// rollbackTarget reads the annotation that stands for the rollbackTo field of the beta APIs.
func (ro *rollout) rollbackTarget() (revision int64, isAsked bool) {
	revision, err := strconv.ParseInt(ro.d.Annotations[appsv1.DeprecatedRollbackTo], 10, 64)
	return revision, err == nil
}

// rollBack gives the Deployment the template and annotations of a revision. Zero is the one before the latest.
func (ro *rollout) rollBack(revision int64) error {
	const notFound = "DeploymentRollbackRevisionNotFound"
	if err := ro.createLatest(); err != nil {
		return err
	}
	if revision == 0 {
		for _, set := range ro.olderSets() {
			revision = max(revision, revisionOf(set))
		}
	}
	d := ro.d.DeepCopy()
	switch i := slices.IndexFunc(ro.sets, func(set *appsv1.ReplicaSet) bool { return revisionOf(set) == revision }); {
	case revision == 0:
		ro.Warn(d, notFound, "Unable to find last revision.")
	case i < 0:
		ro.Warn(d, notFound, "Unable to find the revision to rollback to.")
	case ro.hasTemplate(ro.sets[i]):
		ro.Warn(d, "DeploymentRollbackTemplateUnchanged", "The rollback revision contains the same template as current deployment %q", d.Name)
	default:
		d.Spec.Template = withoutHash(ro.sets[i].Spec.Template)
		maps.DeleteFunc(d.Annotations, func(name, _ string) bool { return isInherited(name) })
		inherit(&d.ObjectMeta, ro.sets[i].Annotations)
		ro.Normal(d, "DeploymentRollback", "Rolled back deployment %q to revision %d", d.Name, revision)
	}
	delete(d.Annotations, appsv1.DeprecatedRollbackTo)
	stored, err := loop.Update(ro.Run, ro.d, d)
	// The status that is stored next must not bring the old annotations back.
	ro.d.ObjectMeta = *stored.ObjectMeta.DeepCopy()
	return err
}
