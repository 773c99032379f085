package tighten

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// image is a program's memory.
type image []byte

func (m image) half(address int) int { return int(binary.LittleEndian.Uint32(m[address:])) }
func (m image) word(address int) int { return int(binary.LittleEndian.Uint64(m[address:])) } //nolint:gosec // Only addresses and lengths are used.

func (m image) setHalf(address, value int) { binary.LittleEndian.PutUint32(m[address:], uint32(value)) }
func (m image) setWord(address, value int) { binary.LittleEndian.PutUint64(m[address:], uint64(value)) }

func (m image) text(address int) []byte {
	return m[address:][:bytes.IndexByte(m[address:], 0)]
}

// The offsets of the fields of Go 1.26's runtime.moduledata, which says where the linker put everything.
// A slice is an address, a length and a capacity.
const (
	fieldHeader     = 0
	fieldNames      = 8
	fieldPCTables   = 80
	fieldRecords    = 104
	fieldIndex      = 128
	fieldBuckets    = 152
	fieldVariables  = 192
	fieldTypes      = 296
	fieldEndOfTypes = 304
	fieldFuncdata   = 320
	fieldInitTasks  = 472
)

// runtimeData is a program's memory, with the place of its runtime.moduledata.
type runtimeData struct {
	image
	at int
}

func (d runtimeData) field(offset int) int  { return d.word(d.at + offset) }
func (d runtimeData) length(offset int) int { return d.word(d.at + offset + 8) }

func (d runtimeData) setSlice(offset, address, length int) {
	for i, value := range []int{address, length, length} {
		d.setWord(d.at+offset+8*i, value)
	}
}

// findRuntimeData looks for the header of the function tables, and then for the structure that starts with its address.
func findRuntimeData(memory image) (runtimeData, error) {
	const magic, offsetOfNames = "\xf1\xff\xff\xff\x00\x00\x01\x08", 32
	if header := bytes.Index(memory, []byte(magic)); header >= 0 {
		start := make(image, 16)
		start.setWord(fieldHeader, header)
		start.setWord(fieldNames, header+memory.word(header+offsetOfNames))
		if at := bytes.Index(memory, start); at >= 0 {
			return runtimeData{memory, at}, nil
		}
	}
	return runtimeData{}, errors.New("the program's function tables are not those of Go 1.26")
}
