package snapshot

import (
	"context"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

func take(ctx context.Context) (*file, error) {
	view := store.ViewOf(ctx)
	seeds, err := bootstrap.Implied(ctx, store.List[*crd.Definition](view, crd.Definitions.GroupResource(), ""))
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
	isImplied, isRemoved := map[store.Key]bool{}, map[store.Key]bool{}
	noteRemoved := func(key store.Key) {
		if resource := key.Resource.String(); !isRemoved[key] {
			taken.Removed[resource], isRemoved[key] = append(taken.Removed[resource], name{key.Namespace, key.Name}), true
		}
	}
	for _, seed := range seeds {
		if entry := view.Get(seed.Key); entry == nil {
			noteRemoved(seed.Key)
		} else {
			isImplied[seed.Key] = isAsNew(entry, seed) && !isOwner[entry.Object.GetUID()]
		}
	}
	for entry := range view.All() {
		if isImplied[entry.Key] || isUnreachable(view, entry) {
			continue
		}
		if home := namespaceKey(entry.Namespace); entry.Namespace != "" && view.Get(home) == nil {
			noteRemoved(home)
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

// isUnreachable reports whether a custom object has outlived a definition that was forced away, and no new one serves it.
func isUnreachable(view store.View, entry *store.Entry) bool {
	if _, isCustom := entry.Object.(*unstructured.Unstructured); !isCustom {
		return false
	}
	definition := view.Get(definitionOf(entry.Resource))
	return definition == nil || isNamespaced(definition.Object.(*crd.Definition)) != (entry.Namespace != "")
}

func isNamespaced(definition *crd.Definition) bool {
	return definition.Spec.Scope == apiextensionsv1.NamespaceScoped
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
