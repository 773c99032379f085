package crd

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

func (v *version) endpoint(r *resource.Resource, storage *verbs.Storage) (*resource.Endpoint, error) {
	ignored := resource.IgnoredFields{}
	if v.subresources().Status != nil {
		ignored[v.apiVersion()] = fieldpath.NewSet(verbs.FieldPath("status"))
	}
	return v.newEndpoint(r, storage, ignored)
}

func (v *version) statusEndpoint(r *resource.Resource, storage *verbs.Storage) (*resource.Endpoint, error) {
	ignored := resource.IgnoredFields{}
	for _, other := range v.of.versions {
		if other.subresources().Status != nil {
			ignored[other.apiVersion()] = fieldpath.NewSet(verbs.FieldPath("metadata"), verbs.FieldPath("spec"))
		}
	}
	return v.newEndpoint(r, storage.Subresource(statusStrategy{storage.Strategy.(strategy)}), ignored)
}

func (v *version) apiVersion() fieldpath.APIVersion {
	return fieldpath.APIVersion(v.kind.GroupVersion().String())
}

func (v *version) newEndpoint(r *resource.Resource, storage *verbs.Storage, ignored resource.IgnoredFields) (*resource.Endpoint, error) {
	types, err := v.of.types()
	if err != nil {
		return nil, err
	}
	scope, codecs := r.BaseScope(storage), newCodecs(v.of)
	scope.Serializer, scope.StandardSerializers = codecs, codecs.mediaTypes[:2]
	scope.Creater, scope.Defaulter, scope.Convertor, scope.UnsafeConvertor, scope.Typer = v.of, v.of, v.of, v.of, typer{}
	scope.HubGroupVersion = v.kind.GroupVersion()
	newManager := func(defaulter runtime.ObjectDefaulter) (*managedfields.FieldManager, error) {
		return managedfields.NewDefaultCRDFieldManager(types, v.of, defaulter, v.of,
			v.kind, scope.HubGroupVersion, r.Subresource, fieldpath.NewExcludeFilterSetMap(ignored))
	}
	scope.FieldManager, err = newManager(v.of)
	return &resource.Endpoint{Storage: storage, Scope: scope, Types: types, NewFieldManager: newManager}, err
}

// typer takes a custom object's kind from the object. Anything else, such as a Status or a watch's
// envelope, is the same in every version.
type typer struct{}

func (typer) ObjectKinds(object runtime.Object) ([]schema.GroupVersionKind, bool, error) {
	if _, custom := object.(runtime.Unstructured); custom {
		return crdserverscheme.NewUnstructuredObjectTyper().ObjectKinds(object)
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	return kinds, true, err
}

func (typer) Recognizes(schema.GroupVersionKind) bool { return false }

// codecs is the runtime.NegotiatedSerializer of a custom type.
type codecs struct {
	of *customType
	// mediaTypes ends with protobuf, which can carry a Status or metadata but no custom object.
	mediaTypes []runtime.SerializerInfo
}

func newCodecs(custom *customType) codecs {
	text := func(options json.SerializerOptions) runtime.Serializer {
		return json.NewSerializerWithOptions(json.DefaultMetaFactory, custom, typer{}, options)
	}
	compact := text(json.SerializerOptions{})
	return codecs{custom, []runtime.SerializerInfo{{
		MediaType: runtime.ContentTypeJSON, MediaTypeType: "application", MediaTypeSubType: "json", EncodesAsText: true,
		Serializer: compact, PrettySerializer: text(json.SerializerOptions{Pretty: true}), StrictSerializer: text(json.SerializerOptions{Strict: true}),
		StreamSerializer: &runtime.StreamSerializerInfo{EncodesAsText: true, Serializer: compact, Framer: json.Framer},
	}, {
		MediaType: runtime.ContentTypeYAML, MediaTypeType: "application", MediaTypeSubType: "yaml", EncodesAsText: true,
		Serializer: text(json.SerializerOptions{Yaml: true}), StrictSerializer: text(json.SerializerOptions{Yaml: true, Strict: true}),
	}, {
		MediaType: runtime.ContentTypeProtobuf, MediaTypeType: "application", MediaTypeSubType: "vnd.kubernetes.protobuf",
		Serializer:       protobuf.NewSerializer(custom, typer{}),
		StreamSerializer: &runtime.StreamSerializerInfo{Serializer: protobuf.NewRawSerializer(custom, typer{}), Framer: protobuf.LengthDelimitedFramer},
	}}}
}

func (c codecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

func (c codecs) EncoderForVersion(encoder runtime.Encoder, target runtime.GroupVersioner) runtime.Encoder {
	return versioning.NewCodec(encoder, nil, c.of, scheme.Scheme, typer{}, scheme.Scheme, target, nil, "crdNegotiatedSerializer")
}

func (c codecs) DecoderToVersion(decoder runtime.Decoder, target runtime.GroupVersioner) runtime.Decoder {
	return c.DecoderWith(c.of, decoder, target)
}

// DecoderWith implements explain.DefaultingSerializer.
func (c codecs) DecoderWith(defaulter runtime.ObjectDefaulter, decoder runtime.Decoder, target runtime.GroupVersioner) runtime.Decoder {
	return versioning.NewCodec(nil, pruningDecoder{decoder, c.of}, runtime.UnsafeObjectConvertor(scheme.Scheme),
		scheme.Scheme, scheme.Scheme, defaulter, nil, target, "unstructuredNegotiatedSerializer")
}

// pruningDecoder prunes what it decodes. Over a strict decoder it also reports what it pruned, which is how
// fieldValidation comes to warn of unknown fields or refuse them.
type pruningDecoder struct {
	runtime.Decoder
	of *customType
}

func (d pruningDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	object, kind, err := d.Decoder.Decode(data, defaults, into)
	var faults []error
	if strict, ok := runtime.AsStrictDecodingError(err); ok && object != nil {
		faults = strict.Errors()
	} else if err != nil {
		return nil, kind, err
	}
	if custom, ok := object.(*unstructured.Unstructured); ok {
		unknown, err := d.of.prune(custom, false)
		if err != nil {
			return nil, kind, err
		}
		for _, path := range unknown {
			faults = append(faults, fmt.Errorf(`unknown field "%s"`, path))
		}
	}
	if text, ok := d.Decoder.(*json.Serializer); ok && text.IsStrict() && len(faults) > 0 {
		return object, kind, runtime.NewStrictDecodingError(faults)
	}
	return object, kind, nil
}
