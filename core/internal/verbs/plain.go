package verbs

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/store"
)

// A stored object never changes, so it is converted and encoded once and not for each reader. Upstream's
// encoders ask a runtime.CacheableObject for its bytes, and the types in this file answer from the entry.

func (s *Storage) present(entry *store.Entry) (runtime.Object, error) {
	if s.isPlain() {
		return plainObject{s, entry}, nil
	}
	return s.Load(entry.Object)
}

func (s *Storage) isPlain() bool { return s.reader.WantsPlain && !s.LoadVaries }

type encodeFunc = func(runtime.Object, io.Writer) error

type plainObject struct {
	storage *Storage
	entry   *store.Entry
}

var _ runtime.CacheableObject = plainObject{}

func (p plainObject) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (p plainObject) DeepCopyObject() runtime.Object   { return p }
func (p plainObject) GetObject() runtime.Object        { return p.entry.Object.DeepCopyObject() }

func (p plainObject) CacheEncode(id runtime.Identifier, encode encodeFunc, w io.Writer) error {
	data, err := p.encoded(encoding{p.storage.Form, id}, encode)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// encoding is the key under which an entry remembers its bytes.
type encoding struct {
	form Form
	id   runtime.Identifier
}

func (p plainObject) encoded(key any, encode encodeFunc) ([]byte, error) {
	p.entry.Encoding.Lock()
	defer p.entry.Encoding.Unlock()
	return store.Remember(&p.entry.Encoded, key, func() ([]byte, error) {
		object, err := p.storage.Load(p.entry.Object)
		if err != nil {
			return nil, err
		}
		var buffer bytes.Buffer
		err = encode(object, &buffer)
		return buffer.Bytes(), err
	})
}

var listWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

type plainList struct{ page *page }

var _ runtime.CacheableObject = plainList{}

func (p plainList) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (p plainList) DeepCopyObject() runtime.Object   { return p }
func (p plainList) GetObject() runtime.Object        { return p }

// CacheEncode splices the items' cached encodings into an empty list. That works for compact JSON alone.
func (p plainList) CacheEncode(id runtime.Identifier, encode encodeFunc, w io.Writer) error {
	empty, err := p.page.listOf([]runtime.Object{})
	if err != nil {
		return err
	}
	var frame bytes.Buffer
	if err := encode(empty, &frame); err != nil {
		return err
	}
	head, tail, isCompactJSON := bytes.Cut(frame.Bytes(), []byte(`"items":[]`))
	if !isCompactJSON {
		list, err := p.page.load()
		if err != nil {
			return err
		}
		return encode(list, w)
	}
	_, isCustom := empty.(*unstructured.UnstructuredList)
	// Every item is encoded before the first is sent, so that an error can still be the answer.
	items := make([][]byte, len(p.page.entries))
	key := any(encoding{p.page.storage.Form, id})
	for i, entry := range p.page.entries {
		item, err := plainObject{p.page.storage, entry}.encoded(key, encode)
		if err != nil {
			return err
		}
		start := len("{")
		if !isCustom {
			// The items of a built-in list do not repeat their kind and apiVersion, which come first.
			start = bytes.Index(item, []byte(`"metadata":`))
		}
		items[i] = bytes.TrimSpace(item[start:])
	}
	out := listWriters.Get().(*bufio.Writer)
	defer listWriters.Put(out)
	defer out.Reset(nil)
	// The writer keeps its first error for Flush.
	out.Reset(w)
	_, _ = out.Write(head)
	_, _ = out.WriteString(`"items":[`)
	opening := "{"
	for _, item := range items {
		_, _ = out.WriteString(opening)
		_, _ = out.Write(item)
		opening = ",{"
	}
	_, _ = out.WriteString("]")
	_, _ = out.Write(tail)
	return out.Flush()
}
