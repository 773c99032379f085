package limits

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

var (
	protobufPrefix = []byte("k8s\x00")
	protobufCodec  = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
)

// One level of JSON is between half a message and two, and the envelope adds a few.
const (
	surelyShallow = Depth / 2
	surelyDeep    = 2*Depth + 8
)

// protobufBody measures an object as JSON, so that the limit is the same in every encoding. The wire format
// cannot tell a message from a string, but it does show that nearly every object is far from the limit.
func protobufBody(body []byte) error {
	var wire wireDepths
	wire.measure(bytes.TrimPrefix(body, protobufPrefix), 0)
	if wire.messages > surelyDeep {
		return ErrTooDeep
	}
	if wire.withJSON <= surelyShallow {
		return nil
	}
	object, _, err := protobufCodec.Decode(body, nil, nil)
	if err != nil {
		return nil // The handler reports it.
	}
	text, err := json.Marshal(object)
	if err != nil {
		// Embedded JSON that cannot be measured must not reach a decoder either.
		if wire.withJSON > Depth {
			return ErrTooDeep
		}
		return nil
	}
	return JSON(text, Depth)
}

// wireDepths are upper bounds: of messages within messages, and of those and the JSON that a field holds,
// as managed fields and a schema's defaults do.
type wireDepths struct{ messages, withJSON int }

func (w *wireDepths) measure(message []byte, depth int) {
	w.messages, w.withJSON = max(w.messages, depth), max(w.withJSON, depth)
	if text := bytes.TrimLeft(message, jsonSpace); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		w.withJSON = max(w.withJSON, depth+jsonDepth(text))
	}
	for len(message) > 0 && depth <= surelyDeep {
		tag, size := protowire.ConsumeVarint(message)
		if size < 0 {
			return
		}
		message = message[size:]
		switch kind := protowire.Type(tag & 7); kind {
		case protowire.StartGroupType, protowire.EndGroupType:
			size = 0 // Upstream's decoders step over a group without recursing.
		case protowire.BytesType:
			var field []byte
			if field, size = protowire.ConsumeBytes(message); size >= 0 {
				w.measure(field, depth+1)
			}
		default:
			size = protowire.ConsumeFieldValue(1, kind, message)
		}
		if size < 0 {
			return
		}
		message = message[size:]
	}
}
