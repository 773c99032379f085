package snapshot

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

func take(view store.View) (*file, error) {
	seeds, err := bootstrap.Seeds()
	if err != nil {
		return nil, err
	}
	// A new cluster's object has another uid in each cluster, so one that owns others must travel with them.
	isOwner := map[types.UID]bool{}
	for entry := range view.All() {
		for _, reference := range entry.Object.GetOwnerReferences() {
			isOwner[reference.UID] = true
		}
	}
	taken := &file{header{format, version}, map[string][]json.RawMessage{}, map[string][]name{}}
	isImplied := map[store.Key]bool{}
	for _, seed := range seeds {
		if entry := view.Get(seed.Key); entry == nil {
			resource := seed.Key.Resource.String()
			taken.Removed[resource] = append(taken.Removed[resource], name{seed.Key.Namespace, seed.Key.Name})
		} else {
			isImplied[seed.Key] = isAsNew(entry, seed) && !isOwner[entry.Object.GetUID()]
		}
	}
	for entry := range view.All() {
		// A custom object outlives a definition that was forced away, but nothing can reach it.
		if _, isCustom := entry.Object.(*unstructured.Unstructured); isImplied[entry.Key] || isCustom && view.Get(definitionOf(entry.Resource)) == nil {
			continue
		}
		object := entry.Object.DeepCopyObject().(store.Object)
		object.SetResourceVersion("")
		text, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		taken.Objects[entry.Resource.String()] = append(taken.Objects[entry.Resource.String()], text)
	}
	return taken, nil
}

// isAsNew reports whether a stored object differs from its seed only in what differs between new clusters.
func isAsNew(entry *store.Entry, seed bootstrap.Seed) bool {
	expected := seed.Object.DeepCopyObject().(store.Object)
	expected.GetObjectKind().SetGroupVersionKind(entry.Object.GetObjectKind().GroupVersionKind())
	expected.SetUID(entry.Object.GetUID())
	expected.SetResourceVersion(entry.Object.GetResourceVersion())
	bootstrap.Stamp(expected, entry.Object.GetCreationTimestamp())
	return equality.Semantic.DeepEqual(expected, entry.Object)
}

// definitionOf returns the key of the definition whose objects would be stored under a resource. Its name is
// empty if there can be none: a definition in a built-in group has its objects stored under GROUP.custom.
func definitionOf(stored schema.GroupResource) store.Key {
	key := store.Key{Resource: crd.Definitions.GroupResource()}
	if group, _ := strings.CutSuffix(stored.Group, ".custom"); !scheme.Scheme.IsGroupRegistered(group) {
		key.Name = stored.String()
	} else if group != stored.Group {
		key.Name = stored.Resource + "." + group
	}
	return key
}
