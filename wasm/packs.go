//go:build js && wasm

package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"strconv"
	"strings"

	"github.com/hack-pad/safejs"
)

// The history must give its room back when storage is full. Chromium frees that of small records only when later writes
// compact its log, which a full store takes none of, and that of a large one at once. So the latest records of history
// are joined into a pack now and then. It has the key of the last of them: the core deletes the oldest first, so the pack
// goes when all of its records have.
const (
	// The keys of the history are from the first up to the second.
	historyStart, historyEnd = "history/", "history0"
	// packedKey holds the key of the latest pack.
	packedKey = "packed"
	// packMark starts a pack. A record of history starts with the high byte of a revision.
	packMark = "\x01"

	// The count covers the records that were written before the engine last started.
	packBytes, packRecords = 512 << 10, 200
)

// LoadHistory returns what Load leaves out.
func (j *journal) LoadHistory(context.Context) (map[string][]byte, error) {
	stored, records := map[string][]byte{}, map[string][]byte{}
	err := j.read(stored, keyRange("bound", historyStart, historyEnd))
	for _, key := range j.deleting {
		delete(stored, key)
	}
	for key, value := range stored {
		if pack, isPack := bytes.CutPrefix(value, []byte(packMark)); isPack {
			maps.Copy(records, unpack(pack))
		} else {
			records[key] = value
		}
	}
	return records, err
}

// unpack returns what comes before any damage. The core notices what is then missing.
func unpack(pack []byte) map[string][]byte {
	records := map[string][]byte{}
	for {
		var fields [2][]byte
		for i := range fields {
			length, n := binary.Uvarint(pack)
			if n <= 0 || length > uint64(len(pack)-n) {
				return records
			}
			fields[i], pack = pack[n:][:length], pack[n:][length:]
		}
		records[string(fields[0])] = fields[1]
	}
}

// packIfDue is given the records of a commit that has been stored.
func (j *journal) packIfDue(records map[string][]byte) {
	for key, value := range records {
		if text, isHistory := strings.CutPrefix(key, historyStart); isHistory && value != nil {
			number, _ := strconv.Atoi(text)
			if j.unpacked += len(value); j.unpacked >= packBytes || (number+1)%packRecords == 0 {
				j.unpacked = 0
				_ = j.pack(key) // The records stay as they are, for the next pack.
			}
		}
	}
}

func (j *journal) pack(last string) error {
	loose, within := map[string][]byte{}, keyRange("bound", max(historyStart, j.packed), historyEnd, true)
	if err := j.read(loose, within); err != nil {
		return err
	}
	pack := []byte(packMark)
	for key, value := range loose {
		pack = append(binary.AppendUvarint(pack, uint64(len(key))), key...)
		pack = append(binary.AppendUvarint(pack, uint64(len(value))), value...)
	}
	err := j.transact(recordsStore, "readwrite", func(store safejs.Value) error {
		_, err := store.Call("delete", within)
		if err == nil {
			_, err = store.Call("put", arrayOf(pack), last)
		}
		if err == nil {
			_, err = store.Call("put", arrayOf([]byte(last)), packedKey)
		}
		return err
	})
	if err == nil {
		j.packed = last
	}
	return err
}
