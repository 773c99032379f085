package tighten

import "encoding/binary"

// reader holds the bytes that are still to be read.
type reader []byte

func (r *reader) take(count int) []byte {
	taken := (*r)[:count:count]
	*r = (*r)[count:]
	return taken
}

func (r *reader) unsigned() int {
	value, width := binary.Uvarint(*r)
	r.take(width)
	return int(value)
}

func (r *reader) signed() (value int64) {
	for shift := 0; ; shift += 7 {
		next := r.take(1)[0]
		if next < 0x80 {
			return value | int64(int8(next<<1)>>1)<<shift
		}
		value |= int64(next&0x7f) << shift
	}
}

// sized reads a length and that many bytes.
func (r *reader) sized() []byte { return r.take(r.unsigned()) }

// skipLocals passes over the start of a function's body, where each group of locals is a count and a type.
func (r *reader) skipLocals() {
	for range r.unsigned() {
		r.unsigned()
		r.take(1)
	}
}

func appendUnsigned(out []byte, value int) []byte { return binary.AppendUvarint(out, uint64(value)) }

func appendSigned(out []byte, value int64) []byte {
	for ; value < -0x40 || value >= 0x40; value >>= 7 {
		out = append(out, byte(value)|0x80)
	}
	return append(out, byte(value)&0x7f)
}

func appendSized(out, content []byte) []byte {
	return append(appendUnsigned(out, len(content)), content...)
}
