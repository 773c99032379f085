package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
)

// The history in a journal is a record for each commit, which holds the causes of its changes and the objects that
// they replaced. What they wrote is in a later record, or is the object itself. docs/formats.md has the bytes.
const (
	historyPrefix = "history/"

	// Records are deleted a segment at a time, so that few commits delete any, and none has to read them.
	segmentChanges, segmentBytes = 1000, 2 << 20
)

// archive says which records of history a journal has. It is a part of the journal's header, and is never changed.
type archive struct {
	// Next is the number of the next record. The segments, oldest first, end just before it.
	Next     int64     `json:"next"`
	Segments []segment `json:"segments,omitempty"`
}

type segment struct {
	Records int64 `json:"records"`
	Changes int   `json:"changes"`
	Bytes   int   `json:"bytes"`
}

func historyRecord(number int64) string { return fmt.Sprintf("%s%012d", historyPrefix, number) }

func (a archive) total() (sum segment) {
	for _, part := range a.Segments {
		sum = segment{sum.Records + part.Records, sum.Changes + part.Changes, sum.Bytes + part.Bytes}
	}
	return sum
}

// isPossible guards against a damaged header, whose counts could keep a commit busy for ever.
func (a archive) isPossible() bool {
	return !slices.ContainsFunc(a.Segments, func(s segment) bool { return s.Records < 1 || s.Records > segmentChanges })
}

// withoutOldest deletes the oldest segment in records, and returns what is left.
func (a archive) withoutOldest(records map[string][]byte) archive {
	first := a.Next - a.total().Records
	for i := range a.Segments[0].Records {
		records[historyRecord(first+i)] = nil
	}
	return archive{a.Next, a.Segments[1:]}
}

// emptied deletes all of the history in records.
func (a archive) emptied(records map[string][]byte) archive {
	for len(a.Segments) > 0 {
		a = a.withoutOldest(records)
	}
	return a
}

// with adds a commit's record to records, and deletes there what is then past the limits.
func (a archive) with(record []byte, changes int, records map[string][]byte) archive {
	records[historyRecord(a.Next)] = record
	a = archive{a.Next + 1, slices.Clone(a.Segments)}
	if n := len(a.Segments); n == 0 || a.Segments[n-1].Changes >= segmentChanges || a.Segments[n-1].Bytes >= segmentBytes {
		a.Segments = append(a.Segments, segment{})
	}
	last := &a.Segments[len(a.Segments)-1]
	*last = segment{last.Records + 1, last.Changes + changes, last.Bytes + len(record)}
	for len(a.Segments) > 0 && (a.total().Bytes > historyByteLimit || a.total().Changes-a.Segments[0].Changes >= HistoryLimit) {
		a = a.withoutOldest(records)
	}
	return a
}

// encodeChanges returns the record of a commit. It adds to records what the keys of Secrets need.
func encodeChanges(changes []Change, seals seals, records map[string][]byte) ([]byte, error) {
	record := binary.BigEndian.AppendUint64(nil, uint64(changes[0].Revision))
	for i, change := range changes {
		var cause, before, sealed []byte
		var err error
		if i == 0 || change.Cause != changes[i-1].Cause {
			if cause, err = json.Marshal(change.Cause); err != nil {
				return nil, err
			}
		}
		if change.Before != nil {
			if before, err = change.Before.Withheld().record(); err == nil && change.Before.Resource == secrets {
				sealed, err = seals.seal(change, records)
			}
			if err != nil {
				return nil, err
			}
		}
		for _, field := range [...][]byte{cause, []byte(change.Latest().path), before, sealed} {
			record = append(binary.AppendUvarint(record, uint64(len(field))), field...)
		}
	}
	return record, nil
}

// record returns the entry as the journal holds an object.
func (e *Entry) record() ([]byte, error) {
	data, err := encode(e.Object.DeepCopyObject().(Object))
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(data)), uint64(e.Revision)), data...), err
}

// storedChange is a change as its record has it.
type storedChange struct {
	revision       int64
	cause          *Cause
	path           string
	before, sealed []byte
}

// decodeChanges returns nothing for a record that is missing or damaged.
func decodeChanges(record []byte) (changes []storedChange) {
	if len(record) < 8 {
		return nil
	}
	var cause *Cause
	for revision, rest := int64(binary.BigEndian.Uint64(record)), record[8:]; len(rest) > 0; revision++ {
		var fields [4][]byte
		for i := range fields {
			length, n := binary.Uvarint(rest)
			if n <= 0 || length > uint64(len(rest)-n) {
				return nil
			}
			fields[i], rest = rest[n:][:length], rest[n:][length:]
		}
		if len(fields[0]) > 0 || cause == nil {
			if cause = new(Cause); json.Unmarshal(fields[0], cause) != nil {
				return nil
			}
		}
		changes = append(changes, storedChange{revision, cause, string(fields[1]), fields[2], fields[3]})
	}
	return changes
}
