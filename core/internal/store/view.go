package store

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// View is a cluster's content at one revision. It never changes, and costs nothing to take or to keep.
type View struct {
	Revision int64
	root     *node
	bytes    int
	settings map[string]string
	receipts receipts
	// horizon is the revision at which the history was last forgotten.
	horizon int64
	// reader is told of each read, if a transaction started on this view before its turn.
	reader *reads
}

// pastEveryName sorts after any path's remainder, since no UTF-8 text holds this byte.
const pastEveryName = "\xff"

// Get returns the entry with this key, or nil.
func (v View) Get(key Key) *Entry {
	path := key.Path()
	v.reader.note(path, false)
	return v.root.get(path)
}

// List yields a resource's entries in one namespace, or in all if it is empty, ordered by path.
func (v View) List(resource schema.GroupResource, namespace string) iter.Seq[*Entry] {
	prefix := Prefix(resource, namespace)
	return v.Range(prefix, prefix)
}

// All yields every entry, ordered by path.
func (v View) All() iter.Seq[*Entry] {
	return v.Range("", "")
}

// Range yields the entries whose path starts with prefix and is not before from.
func (v View) Range(prefix, from string) iter.Seq[*Entry] {
	v.reader.note(prefix, true)
	return func(yield func(*Entry) bool) { v.root.walk(from, prefix+pastEveryName, yield) }
}

// Count is the number of entries that Range yields. It does not visit them.
func (v View) Count(prefix, from string) int {
	v.reader.note(prefix, true)
	return v.root.countBefore(prefix+pastEveryName) - v.root.countBefore(from)
}

// Setting returns a value that is kept with the cluster but is no API object, or "".
func (v View) Setting(name string) string {
	return v.settings[name]
}

func (v View) hasSettingsOf(other *View) bool { return maps.Equal(v.settings, other.settings) }

// with returns the view in which after has taken the place of before. Either may be nil.
func (v View) with(before, after *Entry) View {
	if before != nil {
		v.bytes -= before.size
	}
	if after == nil {
		v.root = v.root.remove(before.path)
	} else {
		v.root, v.bytes = v.root.put(after), v.bytes+after.size
	}
	return v
}

// Get returns a stored object as its Go type, such as *corev1.Pod, or nil. The caller must not change it.
func Get[T Object](view View, resource schema.GroupResource, namespace, name string) (object T) {
	if entry := view.Get(Key{resource, namespace, name}); entry != nil {
		object = entry.Object.(T)
	}
	return object
}

// List yields stored objects as their Go type. The caller must not change them.
func List[T Object](view View, resource schema.GroupResource, namespace string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for entry := range view.List(resource, namespace) {
			if !yield(entry.Object.(T)) {
				return
			}
		}
	}
}
