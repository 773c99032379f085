package verbs

import (
	"bytes"
	"context"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/store"
)

// A stored object never changes, so it is converted and encoded once and not for each reader. Upstream's
// encoders ask a runtime.CacheableObject for its bytes, and the types in this file answer from the entry.

type plainKey struct{}

// WithPlainAnswer marks a read whose result goes straight to an encoder, and not into a Table or the like.
func WithPlainAnswer(ctx context.Context) context.Context {
	return context.WithValue(ctx, plainKey{}, true)
}

func wantsPlain(ctx context.Context) bool {
	return ctx.Value(plainKey{}) != nil
}

func (s *Storage) present(ctx context.Context, entry *store.Entry) (runtime.Object, error) {
	if wantsPlain(ctx) {
		return plainObject{s, entry}, nil
	}
	return s.Load(entry.Object)
}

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
	data, err := p.encoded(id, encode)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func (p plainObject) encoded(id runtime.Identifier, encode encodeFunc) ([]byte, error) {
	type key struct {
		form Form
		id   runtime.Identifier
	}
	return store.Remember(&p.entry.Encoded, key{p.storage.Form, id}, func() ([]byte, error) {
		object, err := p.storage.Load(p.entry.Object)
		if err != nil {
			return nil, err
		}
		var buffer bytes.Buffer
		err = encode(object, &buffer)
		return buffer.Bytes(), err
	})
}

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
	parts := append(make([][]byte, 0, 2*len(p.page.entries)+4), head, []byte(`"items":[`))
	opening, nextOpening := []byte("{"), []byte(",{")
	for _, entry := range p.page.entries {
		item, err := plainObject{p.page.storage, entry}.encoded(id, encode)
		if err != nil {
			return err
		}
		start := len("{")
		if !isCustom {
			// The items of a built-in list do not repeat their kind and apiVersion, which come first.
			start = bytes.Index(item, []byte(`"metadata":`))
		}
		parts = append(parts, opening, bytes.TrimSpace(item[start:]))
		opening = nextOpening
	}
	_, err = w.Write(bytes.Join(append(parts, []byte("]"), tail), nil))
	return err
}
