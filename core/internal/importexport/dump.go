package importexport

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// dump is those of a request's manifests that were read from a cluster.
type dump struct {
	byUID map[types.UID]*manifest
	// isLive says that they hold an owner with what it owns. Nobody writes such files, so they stand for the
	// state of a cluster, and not for the manifests that it was given.
	isLive bool
	// successors are the uids that they have in this cluster.
	successors map[types.UID]types.UID
	// names holds each one's kind and name, which say enough of a Node or a PersistentVolume.
	names map[[2]string]bool
}

func newDump(manifests []*manifest) dump {
	d := dump{byUID: map[types.UID]*manifest{}, successors: map[types.UID]types.UID{}, names: map[[2]string]bool{}}
	for _, manifest := range manifests {
		if uid := manifest.GetUID(); uid != "" {
			d.byUID[uid], d.names[[2]string{manifest.GetKind(), manifest.GetName()}] = manifest, true
		}
	}
	for _, manifest := range d.byUID {
		d.isLive = d.isLive || slices.ContainsFunc(manifest.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return d.byUID[owner.UID] != nil && owner.UID != manifest.GetUID()
		})
	}
	return d
}

// inOrder puts first what others need: their prerequisites by kind, and the dumped objects whose uids they hold.
func (d dump) inOrder(manifests []*manifest) []*manifest {
	needs := map[*manifest][]*manifest{}
	for _, manifest := range d.byUID {
		for name, part := range manifest.Object {
			if name == "status" {
				continue // It is written last.
			}
			eachScalar(part, func(value any) any {
				if text, _ := value.(string); d.byUID[types.UID(text)] != nil && d.byUID[types.UID(text)] != manifest {
					needs[manifest] = append(needs[manifest], d.byUID[types.UID(text)])
				}
				return value
			})
		}
	}
	// Real chains of owners are short, and a cycle has no order.
	const longestChain = 8
	generation := map[*manifest]int{}
	for pass := 0; pass < longestChain && len(needs) > 0; pass++ {
		for _, manifest := range manifests {
			for _, needed := range needs[manifest] {
				generation[manifest] = max(generation[manifest], generation[needed]+1)
			}
		}
	}
	ranks := make(map[*manifest]int, len(manifests))
	for _, manifest := range manifests {
		ranks[manifest] = rankOf(&manifest.Unstructured)
	}
	return slices.SortedStableFunc(slices.Values(manifests), func(a, b *manifest) int {
		return cmp.Or(
			cmp.Compare(min(ranks[a], foundations), min(ranks[b], foundations)),
			cmp.Compare(max(ranks[a], len(prerequisites)), max(ranks[b], len(prerequisites))),
			cmp.Compare(generation[a], generation[b]),
			cmp.Compare(ranks[a], ranks[b]),
		)
	})
}

func (d dump) arrived(manifest *manifest, stored *unstructured.Unstructured) {
	if uid := manifest.GetUID(); uid != "" {
		d.successors[uid] = stored.GetUID()
	}
}

// renumber replaces the uids of the objects that have arrived, in references, labels and anywhere else.
func (d dump) renumber(value any) any {
	return eachScalar(value, func(value any) any {
		if text, ok := value.(string); ok {
			return cmp.Or(string(d.successors[types.UID(text)]), text)
		}
		return value
	})
}

// move fits a dumped object to this cluster, and returns the owners that it has lost.
func (d dump) move(view store.View, object *unstructured.Unstructured) []metav1.OwnerReference {
	if d.keepsTies(view, object) {
		drop(object, spec, ephemeralContainers)
	} else {
		dropAllocated(object)
	}
	d.renumber(object.Object)
	return adoptOwners(view, object)
}

// keepsTies says whether what dropAllocated would take from an object still means something here.
func (d dump) keepsTies(view store.View, object *unstructured.Unstructured) bool {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(object.Object, path...)
		return value
	}
	has := func(kind, resource, name string) bool {
		return name == "" || d.names[[2]string{kind, name}] || view.Get(store.Key{Resource: corev1.Resource(resource), Name: name}) != nil
	}
	if !d.isLive {
		return false
	}
	switch object.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "Service":
		return true
	case "Pod":
		// Only the simulated cluster minds a Pod whose Node is gone.
		return has("Node", "nodes", text("spec", "nodeName")) || !modes.Simulates(view)
	case "PersistentVolumeClaim":
		return has("PersistentVolume", "persistentvolumes", text("spec", "volumeName"))
	case "PersistentVolume":
		claim := types.UID(text("spec", "claimRef", "uid"))
		return claim == "" || d.byUID[claim] != nil || text("status", "phase") != string(corev1.VolumeBound)
	}
	return false
}

// adoptOwners points an object's owner references at this cluster's objects of the same names. Left as
// they are, they would have the garbage collector delete the object at once.
func adoptOwners(view store.View, object *unstructured.Unstructured) (lost []metav1.OwnerReference) {
	var kept []metav1.OwnerReference
	for _, reference := range object.GetOwnerReferences() {
		var owner *store.Entry
		if served := catalog.FindKind(view, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)); served != nil {
			key := store.Key{Resource: served.StoredAs, Name: reference.Name}
			if served.Namespaced {
				key.Namespace = object.GetNamespace()
			}
			owner = view.Get(key)
		}
		if owner == nil {
			lost = append(lost, reference)
			continue
		}
		reference.UID = owner.Object.GetUID()
		kept = append(kept, reference)
	}
	object.SetOwnerReferences(kept)
	return lost
}
