package loop

import (
	"slices"
	"strings"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Index holds the latest entries under each of some keys, sorted by resource, namespace and name.
// A Notice keeps it up to date, so it does not change during a sync.
type Index[K comparable] map[K][]*store.Entry

// Update files a change's object under the keys that keysOf gives for it, and under no others.
func (x Index[K]) Update(change store.Change, keysOf func(*store.Entry) []K) {
	var keys []K
	if change.After != nil {
		keys = keysOf(change.After)
	}
	for _, key := range keys {
		if i, found := x.search(key, change.After); found {
			x[key][i] = change.After
		} else {
			x[key] = slices.Insert(x[key], i, change.After)
		}
	}
	if change.Before == nil {
		return
	}
	for _, key := range keysOf(change.Before) {
		if slices.Contains(keys, key) {
			continue
		}
		if i, found := x.search(key, change.Before); found {
			if x[key] = slices.Delete(x[key], i, i+1); len(x[key]) == 0 {
				delete(x, key)
			}
		}
	}
}

func (x Index[K]) search(key K, entry *store.Entry) (int, bool) {
	return slices.BinarySearchFunc(x[key], entry, func(a, b *store.Entry) int { return compareKeys(a.Key, b.Key) })
}

// Track returns the Notice that keeps the index up to date with the objects of one type.
func Track[T store.Object, K comparable](index Index[K], keysOf func(T) []K) Notice {
	return func(_ Queue, change store.Change) {
		if _, wanted := change.Latest().Object.(T); wanted {
			index.Update(change, func(entry *store.Entry) []K { return keysOf(entry.Object.(T)) })
		}
	}
}

// Only returns the objects of one type among some entries.
func Only[T store.Object](entries []*store.Entry) (objects []T) {
	for _, entry := range entries {
		if object, wanted := entry.Object.(T); wanted {
			objects = append(objects, object)
		}
	}
	return objects
}

func compareKeys(a, b store.Key) int {
	switch {
	case a.Resource != b.Resource:
		return strings.Compare(a.Resource.String(), b.Resource.String())
	case a.Namespace != b.Namespace:
		return strings.Compare(a.Namespace, b.Namespace)
	default:
		return strings.Compare(a.Name, b.Name)
	}
}
