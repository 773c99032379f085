package importexport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file tells what users wrote of an object from what the cluster added.

// systemManagers are the field managers of a cluster's own parts.
var systemManagers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "clusterrole-aggregation-controller", "simulated-cloud"}

// managersOf returns the managed fields of an object's users, and counts the cluster's own that are not of its status.
func managersOf(object metav1.Object) (users []metav1.ManagedFieldsEntry, system int) {
	for _, entry := range object.GetManagedFields() {
		switch {
		case entry.FieldsV1 == nil:
		case !slices.Contains(systemManagers, entry.Manager):
			users = append(users, entry)
		case entry.Subresource != "status":
			system++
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
		// For some kinds, a write to the status can change labels and annotations too.
		if user.Subresource == "status" {
			fields = fields.RecursiveDifference(statusFields)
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

var (
	secretData   = fieldpath.NewSet(fieldpath.MakePathOrDie("data"))
	statusFields = fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
)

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
