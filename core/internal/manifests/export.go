package manifests

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// systemManagers are the field managers of a cluster's own parts.
var systemManagers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "clusterrole-aggregation-controller"}

// export writes the user's own objects as a file that a real cluster takes.
func export(view store.View) ([]byte, error) {
	seeds, err := bootstrap.Seeds()
	if err != nil {
		return nil, err
	}
	isSeed := map[store.Key]bool{}
	for _, seed := range seeds {
		isSeed[seed.Key] = true
	}
	var objects []*unstructured.Unstructured
	for entry := range view.All() {
		if isSeed[entry.Key] || !isUsersOwn(view, entry) {
			continue
		}
		if served := catalog.FindStored(view, entry); served != nil {
			object, err := clean(entry, served)
			if err != nil {
				return nil, fmt.Errorf("exporting %s: %w", entry.Path(), err)
			}
			objects = append(objects, object)
		}
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rankOf(a), rankOf(b)) })
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

func isUsersOwn(view store.View, entry *store.Entry) bool {
	object := entry.Object
	namespace := store.Get[*corev1.Namespace](view, corev1.Resource("namespaces"), "", entry.Namespace)
	if object.GetDeletionTimestamp() != nil || namespace != nil && namespace.DeletionTimestamp != nil ||
		metav1.GetControllerOfNoCopy(object) != nil || entry.Resource == corev1.Resource("events") {
		return false
	}
	if users, system := managersOf(object); len(users) > 0 || system > 0 {
		return len(users) > 0
	}
	// An object that is only a name has no fields for anyone to manage.
	return entry.Resource != corev1.Resource("serviceaccounts") || entry.Name != "default"
}

// managersOf returns the managed fields of an object's users, and counts the cluster's own. Status counts for neither.
func managersOf(object metav1.Object) (users []metav1.ManagedFieldsEntry, system int) {
	for _, entry := range object.GetManagedFields() {
		switch {
		case entry.Subresource == "status" || entry.FieldsV1 == nil:
		case slices.Contains(systemManagers, entry.Manager):
			system++
		default:
			users = append(users, entry)
		}
	}
	return users, system
}

// clean returns what users wrote of an object. Its managed fields tell that from what defaults, admission,
// allocation and controllers added.
func clean(entry *store.Entry, served *resource.Resource) (*unstructured.Unstructured, error) {
	whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(entry.Object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: whole}
	users, _ := managersOf(entry.Object)
	written := fieldpath.NewSet()
	for _, user := range users {
		// The versions of a built-in kind have different fields, so another version's set says nothing here.
		if !served.Custom && user.APIVersion != object.GetAPIVersion() {
			written = fieldpath.NewSet()
			break
		}
		fields := fieldpath.NewSet()
		if err := fields.FromJSON(user.FieldsV1.GetRawReader()); err != nil {
			return nil, err
		}
		written = written.Union(fields)
	}
	if !written.Empty() {
		// What was written as stringData is stored as data, which then has no manager.
		if served.GroupResource() == corev1.Resource("secrets") && whole["data"] != nil {
			written = written.RecursiveDifference(secretData).Union(secretData)
		}
		object.Object = extract(whole, written).(map[string]any)
	}
	object.SetGroupVersionKind(served.Kind)
	// Whoever creates a Namespace comes to own its defaults.
	if written.Empty() || served.GroupResource() == corev1.Resource("namespaces") {
		dropAllocated(object)
	}
	object.SetName(entry.Name)
	object.SetNamespace(entry.Namespace)
	// An owner's uid means nothing in another cluster, whose garbage collector would delete the object.
	drop(object, []string{"metadata"}, "ownerReferences", "generateName")
	dropServerFields(object, served)
	return object, nil
}

var secretData = fieldpath.NewSet(fieldpath.MakePathOrDie("data"))

// extract returns the parts of a map or a list that are in a set. It needs no schema, since the set names each
// item of a list by its key.
func extract(whole any, set *fieldpath.Set) any {
	part := func(element fieldpath.PathElement, child any) (any, bool) {
		if within, ok := set.Children.Get(element); ok {
			return extract(child, within), true
		}
		return child, set.Members.Has(element)
	}
	switch whole := whole.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, child := range whole {
			if kept, ok := part(fieldpath.PathElement{FieldName: &name}, child); ok {
				fields[name] = kept
			}
		}
		return fields
	case []any:
		elements := slices.AppendSeq(slices.Collect(set.Children.All()), set.Members.All())
		items := []any{}
		for _, item := range whole {
			if i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return names(element, item) }); i >= 0 {
				kept, _ := part(elements[i], item)
				items = append(items, kept)
			}
		}
		return items
	}
	return whole
}

func names(element fieldpath.PathElement, item any) bool {
	if element.Key == nil {
		return element.Value != nil && value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	// A key that the item lacks was given its default.
	return !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return fields[key.Name] != nil && !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
