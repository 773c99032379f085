package loop

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Controllers name a built-in kind by its Go type, such as *corev1.Pod.

type names struct {
	kind     schema.GroupVersionKind
	resource schema.GroupVersionResource
}

var namesByType sync.Map

// namesOf takes a nil pointer too.
func namesOf(object runtime.Object) names {
	pointer := reflect.TypeOf(object)
	if known, ok := namesByType.Load(pointer); ok {
		return known.(names)
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(reflect.New(pointer.Elem()).Interface().(runtime.Object))
	if err != nil {
		panic(err)
	}
	resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
	namesByType.Store(pointer, names{kinds[0], resource})
	return names{kinds[0], resource}
}

// KindOf returns the kind of a built-in object, which may be a nil pointer.
func KindOf(object runtime.Object) schema.GroupVersionKind { return namesOf(object).kind }

// Key returns the key of an object of type T.
func Key[T store.Object](namespace, name string) store.Key {
	var none T
	return store.Key{Resource: namesOf(none).resource.GroupResource(), Namespace: namespace, Name: name}
}

// Reader is a Queue or a Run.
type Reader interface{ View() store.View }

// Get returns a stored object, which must not be changed, or nil.
func Get[T store.Object](reader Reader, namespace, name string) T {
	return store.Get[T](reader.View(), Key[T]("", "").Resource, namespace, name)
}

// List yields the stored objects of a namespace, or of all if it is empty. They must not be changed.
func List[T store.Object](reader Reader, namespace string) iter.Seq[T] {
	return store.List[T](reader.View(), Key[T]("", "").Resource, namespace)
}

// For returns a controller that syncs each object of type T when it changes or a notice queues it, while it exists.
func For[T store.Object](component string, sync func(*Run, T) error, notices ...Notice) Controller {
	own := func(q Queue, change store.Change) {
		if _, wanted := change.Latest().Object.(T); wanted {
			q.Add(change.Latest().Key)
		}
	}
	return Controller{Component: component, Notices: append(notices, own), Sync: func(r *Run, key store.Key) error {
		if entry := r.View().Get(key); entry != nil {
			return sync(r, entry.Object.(T))
		}
		return nil
	}}
}

// OnChange returns a Notice for objects of type T. Before is nil for a creation, and after for a deletion.
func OnChange[T store.Object](notice func(q Queue, before, after T)) Notice {
	return func(q Queue, change store.Change) {
		if _, wanted := change.Latest().Object.(T); !wanted {
			return
		}
		var before, after T
		if change.Before != nil {
			before = change.Before.Object.(T)
		}
		if change.After != nil {
			after = change.After.Object.(T)
		}
		notice(q, before, after)
	}
}

// On returns a Notice that is given an object of type T as it was before a change, and again as it is after it.
func On[T store.Object](notice func(q Queue, object T)) Notice {
	return func(q Queue, change store.Change) {
		for _, entry := range [...]*store.Entry{change.Before, change.After} {
			if entry == nil {
				continue
			}
			if object, wanted := entry.Object.(T); wanted {
				notice(q, object)
			}
		}
	}
}

// AddAll queues every object of type T in a namespace, or in all if it is empty.
func AddAll[T store.Object](q Queue, namespace string) {
	for entry := range q.View().List(Key[T]("", "").Resource, namespace) {
		q.Add(entry.Key)
	}
}

// AddController queues an object's controller if that is of type T, and reports whether it has any controller.
func AddController[T store.Object](q Queue, object store.Object) bool {
	var none T
	owner := metav1.GetControllerOfNoCopy(object)
	if owner != nil && owner.Kind == KindOf(none).Kind {
		q.Add(Key[T](object.GetNamespace(), owner.Name))
	}
	return owner != nil
}

// Selector converts a stored selector. Validation has passed it, and if it is invalid all the same it selects nothing.
func Selector(selector *metav1.LabelSelector) labels.Selector {
	converted, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return converted
}

// SortedKeys returns the members of a set of keys in the order of an Index.
func SortedKeys(keys sets.Set[store.Key]) []store.Key {
	return slices.SortedFunc(maps.Keys(keys), compareKeys)
}
