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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	hashapi "k8s.io/kubernetes/pkg/util/hash"
	labelapi "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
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
	revisions, ok, err := children[*appsv1.ControllerRevision](f, nil)
	slices.SortStableFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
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
		// The collector is deleting or orphaning the revisions, and must not be given new ones.
		if h.isDeleted() {
			return revision, nil
		}
		if stored, err := create(h.family, revision); !apierrors.IsAlreadyExists(err) {
			return stored, err
		}
		*collisions = new(ptr.Deref(*collisions, 0) + 1)
	}
}

// trim keeps the revisions that are in use, by name or by hash, and the newest of the others.
func (h *history) trim(limit int32, inUse sets.Set[string], pods []*corev1.Pod) error {
	for _, pod := range pods {
		inUse.Insert(pod.Labels[appsv1.ControllerRevisionHashLabelKey])
	}
	inUse.Delete("")
	unused := filter(h.revisions, func(revision *appsv1.ControllerRevision) bool {
		return !inUse.HasAny(revision.Name, revision.Labels[appsv1.ControllerRevisionHashLabelKey])
	})
	for i := 0; limit >= 0 && i < len(unused)-int(limit); i++ {
		if err := h.Delete(unused[i]); err != nil {
			return err
		}
	}
	return nil
}
