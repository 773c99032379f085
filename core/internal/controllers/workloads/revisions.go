package workloads

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash"
	"hash/fnv"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	hashapi "k8s.io/kubernetes/pkg/util/hash"
	labelapi "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/scheme"
)

// The hashes are upstream's, so that ReplicaSets and revisions get the names that a real cluster gives them.

func templateHash(template *corev1.PodTemplateSpec, collisions *int32) string {
	hasher := fnv.New32a()
	hashapi.DeepHashObject(hasher, *template)
	if collisions != nil {
		hasher.Write(binary.LittleEndian.AppendUint64(nil, uint64(uint32(*collisions))))
	}
	return hashText(hasher)
}

func patchHash(patch []byte, collisions *int32) string {
	hasher := fnv.New32()
	hasher.Write(patch)
	fmt.Fprint(hasher, ptr.Deref(collisions, 0))
	return hashText(hasher)
}

func hashText(hasher hash.Hash32) string {
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hasher.Sum32()), 10))
}

// history is the ControllerRevisions of a StatefulSet or DaemonSet, oldest first.
type history struct {
	family
	revisions []*appsv1.ControllerRevision
}

func (f family) history() (history, bool, error) {
	_, isStateful := f.owner.(*appsv1.StatefulSet)
	revisions, ok, err := children(f, claim[*appsv1.ControllerRevision]{keepsStrays: isStateful})
	slices.SortStableFunc(revisions, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return history{f, revisions}, ok, err
}

// templatePatch returns a revision's data: the patch with which `kubectl rollout undo` restores a template.
func templatePatch(template *corev1.PodTemplateSpec) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, err
	}
	fields["$patch"] = "replace"
	return json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
}

func templateIn(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	var patch appsv1.StatefulSet
	return &patch.Spec.Template, json.Unmarshal(revision.Data.Raw, &patch)
}

// latestLike returns the latest revision if it differs from a template only as another release writes or defaults it.
func (h *history) latestLike(template *corev1.PodTemplateSpec) *appsv1.ControllerRevision {
	if len(h.revisions) == 0 {
		return nil
	}
	var set appsv1.StatefulSet
	latest := h.revisions[len(h.revisions)-1]
	if json.Unmarshal(latest.Data.Raw, &set) != nil {
		return nil
	}
	if scheme.Scheme.Default(&set); !equality.Semantic.DeepEqual(&set.Spec.Template, template) {
		return nil
	}
	return latest
}

// record makes the revision of a template the latest, and returns it. It counts up collisions if a name is taken.
func (h *history) record(template *corev1.PodTemplateSpec, collisions **int32, hashLabel string, hashOf func(patch []byte) string) (*appsv1.ControllerRevision, error) {
	const longestPrefix = 223
	patch, err := templatePatch(template)
	if err != nil {
		return nil, err
	}
	next := int64(1)
	for i, old := range slices.Backward(h.revisions) {
		next = max(next, old.Revision+1)
		switch {
		case !bytes.Equal(old.Data.Raw, patch):
		case i == len(h.revisions)-1:
			return old, nil
		default:
			revision := old.DeepCopy()
			revision.Revision = next
			return loop.Update(h.Run, old, revision)
		}
	}
	for {
		name, hash := h.owner.GetName(), hashOf(patch)
		revision := &appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: patch}, Revision: next, ObjectMeta: metav1.ObjectMeta{
			Name: name[:min(len(name), longestPrefix)] + "-" + hash, Annotations: h.owner.GetAnnotations(),
			Labels: labelapi.CloneAndAddLabel(template.Labels, hashLabel, hash),
		}}
		if stored, err := create(h.family, revision); !apierrors.IsAlreadyExists(err) {
			return stored, err
		}
		if taken := loop.Get[*appsv1.ControllerRevision](h, h.owner.GetNamespace(), revision.Name); bytes.Equal(taken.Data.Raw, patch) {
			return taken, nil
		}
		*collisions = new(ptr.Deref(*collisions, 0) + 1)
	}
}

// trim deletes the oldest revisions beyond a limit, but for the current ones and those that Pods have.
// A StatefulSet counts only the unused against its limit, and a DaemonSet all but the current.
func (h *history) trim(limit int32, pods []*corev1.Pod, current ...*appsv1.ControllerRevision) error {
	inUse := sets.New[string]()
	for _, pod := range pods {
		inUse.Insert(pod.Labels[appsv1.ControllerRevisionHashLabelKey])
	}
	inUse.Delete("")
	counted := filter(h.revisions, func(revision *appsv1.ControllerRevision) bool {
		return !slices.ContainsFunc(current, func(other *appsv1.ControllerRevision) bool { return other.Name == revision.Name })
	})
	unused := filter(counted, func(revision *appsv1.ControllerRevision) bool {
		return !inUse.HasAny(revision.Name, revision.Labels[appsv1.ControllerRevisionHashLabelKey])
	})
	if _, isStateful := h.owner.(*appsv1.StatefulSet); isStateful {
		counted = unused
	}
	if limit < 0 {
		return nil
	}
	for _, revision := range upTo(len(counted)-int(limit), unused) {
		if err := h.Delete(revision); err != nil {
			return err
		}
	}
	return nil
}
