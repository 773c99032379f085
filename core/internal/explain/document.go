package explain

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// document is an object as a client would see it in JSON. It is never changed once it is made.
type document = map[string]any

func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // What cannot be encoded is left out of the explanation, and must not fail its request.
	return bytes.TrimSpace(text.Bytes())
}

// parse returns nil for what is no object in JSON or YAML.
func parse(text []byte) (parsed document) {
	if !json.Valid(text) {
		text, _ = yaml.YAMLToJSON(text)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed)
	return parsed
}

func isSame(a, b any) bool { return reflect.DeepEqual(a, b) }

// whole converts only an object of an internal type: the conversion of a custom one could call a webhook.
func (t *Trace) whole(object runtime.Object) document {
	if object == nil || t.isCut {
		return nil
	}
	if _, isCustom := object.(runtime.Unstructured); isCustom {
		return t.hide(parse(encode(object)))
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil
	}
	kind := object.GetObjectKind().GroupVersionKind()
	if kinds[0].Version == runtime.APIVersionInternal {
		if object, err = scheme.Scheme.ConvertToVersion(object, t.versions); err != nil {
			return nil
		}
		kind = object.GetObjectKind().GroupVersionKind()
	} else if kind.Version == "" || kind.Kind == "" {
		kind = kinds[0]
	}
	parsed := parse(encode(object))
	if parsed != nil {
		parsed["apiVersion"], parsed["kind"] = kind.ToAPIVersionAndKind()
	}
	return t.hide(parsed)
}

// documentOf leaves the managed fields as they were at the start. Upstream takes them off and puts them back at several
// points, and the stage Owners tells of them once.
func (t *Trace) documentOf(object runtime.Object) document {
	return withField("managedFields", t.object, t.whole(object))
}

func metadataOf(d document) document {
	metadata, _ := d["metadata"].(document)
	return metadata
}

// withField returns d with one field of its metadata as source has it.
func withField(name string, source, d document) document {
	value, has := metadataOf(source)[name]
	if d == nil || metadataOf(d) == nil {
		return d
	}
	d, metadata := maps.Clone(d), maps.Clone(metadataOf(d))
	if delete(metadata, name); has {
		metadata[name] = value
	}
	d["metadata"] = metadata
	return d
}

// restart makes the next stages tell of another object.
func (t *Trace) restart(start document) {
	t.object, t.start, t.isFresh = start, encode(start), start != nil
}
