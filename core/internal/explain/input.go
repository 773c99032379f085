package explain

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
	"k8s.io/apiserver/pkg/endpoints/handlers"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// This file follows a body through upstream's handlers, up to admission. They take a decoder and a defaulter, and
// those see the object between the steps.

var (
	decodingStage = Stage{Kind: Decoding, Name: "Decoding", Message: "Fields that the kind does not have are dropped, as are some empty ones, and values take their usual form."}
	defaultsStage = Stage{Kind: Defaults, Name: "Defaults", Message: "Fields that were left out get the kind's defaults."}
	intakeStage   = Stage{Kind: Conversion, Name: "Intake", Message: "The object takes the server's own form and the namespace in the path, and loses what only the server may set."}
)

// Serves notes what the request is for. If it sends an object or a patch, input is the stage that reads that body.
func (t *Trace) Serves(scope *handlers.RequestScope, input *Stage, body []byte) {
	defer t.lock()()
	t.aside(Stage{Kind: Server, Name: "API version"}, nil, nil)
	t.versions, t.input = schema.GroupVersions{scope.Kind.GroupVersion(), scope.Resource.GroupVersion()}, input
	t.body = body
}

// Body returns the stage that reads a whole object.
func Body() *Stage { return new(decodingStage) }

// Defaulter returns one that tells what inner does.
func (t *Trace) Defaulter(inner runtime.ObjectDefaulter) runtime.ObjectDefaulter {
	return defaulter{inner, t}
}

type defaulter struct {
	inner runtime.ObjectDefaulter
	*Trace
}

func (d defaulter) Default(object runtime.Object) {
	defer d.lock()()
	if d.object == nil {
		d.restart(d.whole(object)) // The body was protobuf.
	}
	before := d.documentOf(object)
	d.inner.Default(object)
	after := d.documentOf(object)
	if d.input == nil {
		d.defaulted = append(d.defaulted, [2]document{before, after})
		return
	}
	d.add(*d.input, before, nil)
	d.add(defaultsStage, after, nil)
	d.input = &Stage{Kind: d.input.Kind}
}

// DefaultingSerializer is a custom kind's serializer, whose decoders can be given another defaulter.
type DefaultingSerializer interface {
	DecoderWith(runtime.ObjectDefaulter, runtime.Decoder, runtime.GroupVersioner) runtime.Decoder
}

// Serializer returns one that tells what inner is given to decode, and decodes with defaults.
func (t *Trace) Serializer(inner runtime.NegotiatedSerializer, defaults runtime.ObjectDefaulter) runtime.NegotiatedSerializer {
	return serializer{inner, defaults, t}
}

type serializer struct {
	runtime.NegotiatedSerializer
	defaults runtime.ObjectDefaulter
	trace    *Trace
}

func (s serializer) DecoderToVersion(inner runtime.Decoder, target runtime.GroupVersioner) runtime.Decoder {
	if custom, ok := s.NegotiatedSerializer.(DefaultingSerializer); ok {
		return decoder{custom.DecoderWith(s.defaults, inner, target), s.trace}
	}
	// This is what the built-in kinds' codec factory makes, which has no way to take a defaulter.
	kinds := scheme.Scheme
	return decoder{versioning.NewCodec(nil, inner, runtime.UnsafeObjectConvertor(kinds), kinds, kinds, s.defaults, runtime.DisabledGroupVersioner, target, kinds.Name()), s.trace}
}

type decoder struct {
	inner runtime.Decoder
	*Trace
}

func (d decoder) Decode(text []byte, kind *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	d.reads(text)
	return d.inner.Decode(text, kind, into)
}

// reads is given a body, or the text that a JSON patch or a merge patch has made of the stored object.
func (t *Trace) reads(text []byte) {
	defer t.lock()()
	if t.input == nil {
		return
	}
	if read := t.hide(parse(text)); t.input.Kind == Patch {
		t.add(*t.input, withField("managedFields", t.object, read), nil)
		t.input = Body()
	} else {
		t.restart(read)
	}
}

// Admitting notes the object with which admission begins.
func (t *Trace) Admitting(object runtime.Object) {
	if t == nil {
		return
	}
	defer t.lock()()
	input := t.input
	if t.input = nil; input == nil {
		return
	}
	if input.Name != "" {
		t.add(*input, nil, nil) // An apply that changes nothing gets no defaults.
	}
	// Upstream warns of unknown fields only when the defaults are in.
	for i := len(t.stages) - 1; i >= 0 && len(t.warnings) > 0; i-- {
		if stage := &t.stages[i]; stage.Kind == input.Kind {
			t.takeWarnings(stage)
			t.size += len(encode(stage.Notes))
			stage.shorten()
		}
	}
	t.aside(intakeStage, t.documentOf(object), nil)
}

// Patching notes the object that the request's patch, if it has one, applies to. It is nil if an apply creates it.
func (t *Trace) Patching(old runtime.Object) {
	if t == nil {
		return
	}
	defer t.lock()()
	if t.input == nil || t.current.Load().Verb != "patch" {
		return
	}
	if old != nil {
		t.restart(t.whole(old))
		return
	}
	t.restart(t.hide(parse(t.body)))
	t.input = Body()
	t.input.Message = "There is nothing to merge with, so the apply creates the object. Values take their usual form."
}

// unfinished returns the stage in which a request was, if it has failed before admission.
func (t *Trace) unfinished() *Stage {
	if t.input == nil {
		return nil
	}
	name := cmp.Or(t.input.Name, map[Kind]string{Patch: "Patch", Decoding: decodingStage.Name}[t.input.Kind])
	return &Stage{Kind: t.input.Kind, Name: name, Notes: slices.Clone(t.input.Notes)}
}
