package trim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	moduleHeaderSize = 8
	dataSection      = 11
	// longestGap is the most zeros that are written out to join two segments.
	longestGap = 4096
)

// JoinData merges a module's data segments. Go's linker cuts the data at every short run of zeros, into as many as
// 100,000 segments, and their addresses compress far worse than the zeros that they save.
func JoinData(module []byte) ([]byte, error) {
	for at := moduleHeaderSize; at < len(module); {
		size, width := binary.Uvarint(module[at+1:])
		end := at + 1 + width + int(size)
		if module[at] == dataSection {
			joined, err := joinSegments(bytes.NewBuffer(module[at+1+width : end]))
			return slices.Concat(module[:at+1], binary.AppendUvarint(nil, uint64(len(joined))), joined, module[end:]), err
		}
		at = end
	}
	return nil, errors.New("the engine has no data section")
}

// Each segment is this, its address, segmentMiddle, its length and its bytes.
var segmentStart, segmentMiddle = []byte{0, 0x41}, []byte{0x0b}

func joinSegments(section *bytes.Buffer) ([]byte, error) {
	type segment struct {
		address        int
		encodedAddress []byte
		data           []byte
	}
	number := func() (value int, encoded []byte) {
		// An address is signed, but reads the same while it is positive.
		parsed, width := binary.Uvarint(section.Bytes())
		return int(parsed), section.Next(width)
	}
	var segments []*segment
	last := &segment{address: -2 * longestGap}
	count, _ := number()
	for range count {
		start := section.Next(len(segmentStart))
		address, encodedAddress := number()
		gap := address - last.address - len(last.data)
		if !bytes.Equal(start, segmentStart) || !bytes.Equal(section.Next(len(segmentMiddle)), segmentMiddle) || gap < 0 {
			return nil, errors.New("the engine's data segments are not laid out as Go's linker used to lay them out")
		}
		if gap > longestGap {
			last, gap = &segment{address: address, encodedAddress: encodedAddress}, 0
			segments = append(segments, last)
		}
		length, _ := number()
		last.data = append(append(last.data, make([]byte, gap)...), section.Next(length)...)
	}
	joined := binary.AppendUvarint(nil, uint64(len(segments)))
	for _, s := range segments {
		joined = slices.Concat(joined, segmentStart, s.encodedAddress, segmentMiddle, binary.AppendUvarint(nil, uint64(len(s.data))), s.data)
	}
	return joined, nil
}
