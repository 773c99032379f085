package store

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// Object is an API object with metadata.
type Object interface {
	runtime.Object
	metav1.Object
}

// Key names a stored object. Namespace is empty for a cluster-scoped one.
type Key struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// Path is the key as text. Objects are listed in the order of their paths, as etcd lists them.
func (k Key) Path() string {
	return Prefix(k.Resource, k.Namespace) + k.Name
}

// Prefix starts the path of every object of a resource in a namespace, or in all of them if it is empty.
func Prefix(resource schema.GroupResource, namespace string) string {
	if namespace == "" {
		return resource.String() + "/"
	}
	return resource.String() + "/" + namespace + "/"
}

// Entry is one revision of one object. Entries are shared between requests and between clusters, so
// neither an entry nor its object may be changed.
type Entry struct {
	Key
	Revision int64

	// Object is in its storage version, with its kind and resourceVersion set: a k8s.io/api type for a
	// built-in kind, and *unstructured.Unstructured for a custom one.
	Object Object

	// Derived holds the latest thing that was computed from the object alone, such as a compiled schema.
	Derived Memo
	// Encoded holds the latest encoding of the object that was sent to a client.
	Encoded Memo
	// Encoding is held around a use of Encoded, so that the watchers of a change share one encoding.
	Encoding sync.Mutex

	path   string
	size   int
	digest [sha256.Size]byte
}

// At returns the same object under another revision, as a watcher sees it when it goes away.
func (e *Entry) At(revision int64) *Entry {
	object := e.Object.DeepCopyObject().(Object)
	object.SetResourceVersion(strconv.FormatInt(revision, 10))
	return &Entry{Key: e.Key, Revision: revision, Object: object, path: e.path, size: e.size, digest: e.digest}
}

// Memo remembers one value. Keeping only the latest bounds what a cache can add to an entry's size.
type Memo struct {
	latest atomic.Pointer[memoValue]
}

type memoValue struct{ key, value any }

// Remember returns the value that memo holds for key, and computes it if there is none.
func Remember[T any](memo *Memo, key any, compute func() (T, error)) (T, error) {
	if latest := memo.latest.Load(); latest != nil && latest.key == key {
		return latest.value.(T), nil
	}
	value, err := compute()
	if err == nil {
		memo.latest.Store(&memoValue{key, value})
	}
	return value, err
}

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// encode gives the bytes that kube-apiserver would write to etcd: protobuf for a built-in kind, JSON for a
// custom one. Passing through them has effects that clients see: empty lists vanish and times lose their fractions.
func encode(object Object) ([]byte, error) {
	defer object.SetResourceVersion(object.GetResourceVersion())
	object.SetResourceVersion("")
	if custom, ok := object.(*unstructured.Unstructured); ok {
		return custom.MarshalJSON()
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	return runtime.Encode(protobufCodec, object)
}

func decode(key Key, revision int64, data []byte) (*Entry, error) {
	var object Object
	if bytes.HasPrefix(data, []byte("{")) {
		custom := &unstructured.Unstructured{}
		if err := custom.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		object = custom
	} else {
		decoded, kind, err := protobufCodec.Decode(data, nil, nil)
		if err != nil {
			return nil, err
		}
		var ok bool
		if object, ok = decoded.(Object); !ok {
			return nil, fmt.Errorf("%s is not a kind that can be stored", kind)
		}
		scheme.Scheme.Default(object)
		object.GetObjectKind().SetGroupVersionKind(*kind)
	}
	object.SetResourceVersion(strconv.FormatInt(revision, 10))
	return &Entry{Key: key, Revision: revision, Object: object, path: key.Path(), size: len(data), digest: sha256.Sum256(data)}, nil
}
