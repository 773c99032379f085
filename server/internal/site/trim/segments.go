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

type segment struct {
	address        int
	encodedAddress []byte
	data           []byte
}

func readSegments(section *bytes.Buffer) ([]segment, error) {
	number := func() (value int, encoded []byte) {
		// An address is signed, but reads the same while it is positive.
		parsed, width := binary.Uvarint(section.Bytes())
		return int(parsed), section.Next(width)
	}
	count, _ := number()
	segments := make([]segment, count)
	for i := range segments {
		start := section.Next(len(segmentStart))
		address, encodedAddress := number()
		if !bytes.Equal(start, segmentStart) || !bytes.Equal(section.Next(len(segmentMiddle)), segmentMiddle) {
			return nil, errors.New("the engine has a kind of data segment that cannot be joined")
		}
		length, _ := number()
		segments[i] = segment{address, encodedAddress, slices.Clip(section.Next(length))}
	}
	return segments, nil
}

func joinSegments(section *bytes.Buffer) ([]byte, error) {
	pieces, err := readSegments(section)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(pieces, func(a, b segment) int { return a.address - b.address })
	segments := []segment{pieces[0]}
	for _, piece := range pieces[1:] {
		last := &segments[len(segments)-1]
		if gap := piece.address - last.address - len(last.data); gap > longestGap {
			segments = append(segments, piece)
		} else {
			last.data = append(append(last.data, make([]byte, gap)...), piece.data...)
		}
	}
	joined := binary.AppendUvarint(nil, uint64(len(segments)))
	for _, s := range segments {
		joined = slices.Concat(joined, segmentStart, s.encodedAddress, segmentMiddle, binary.AppendUvarint(nil, uint64(len(s.data))), s.data)
	}
	return joined, nil
}
