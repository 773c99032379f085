//go:build js && wasm

package main

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hack-pad/safejs"
)

// When storage is full, Chromium refuses any transaction that puts a record, however much it also deletes, and every
// commit puts the cluster's revision. So the journal keeps a record of no meaning, and deletes it to make room for
// removals. It is large enough for a reset, and for Chromium to keep in a file of its own, whose room is free at once.
const (
	reserveKey  = "reserve"
	reserveSize = 512 << 10
)

// holdReserve makes sure that the reserve is stored, so that an ordinary write cannot take its room.
func (j *journal) holdReserve() error {
	if j.reserved {
		return nil
	}
	var count safejs.Value
	err := j.transact(settingsStore, "readonly", func(store safejs.Value) (err error) {
		count, err = store.Call("count", reserveKey)
		return err
	})
	if err == nil && must(must(count.Get("result")).Int()) == 0 {
		noise := make([]byte, reserveSize) // The browser compresses what it stores.
		_, _ = rand.Read(noise)            // It never fails.
		err = j.transact(settingsStore, "readwrite", func(store safejs.Value) error {
			_, err := store.Call("put", arrayOf(noise), reserveKey)
			return err
		})
	}
	j.reserved = err == nil
	return err
}

// CommitRemoval is Commit for a write that makes room. If the reserve is not enough, or is spent, the host gives up
// its copy of the engine too.
func (j *journal) CommitRemoval(_ context.Context, records map[string][]byte) error {
	err := j.write(records)
	if errors.Is(err, errFull) {
		j.reserved = false
		err = j.transact(settingsStore, "readwrite", func(store safejs.Value) error {
			_, err := store.Call("delete", reserveKey)
			return err
		})
		if err == nil {
			err = j.write(records)
		}
	}
	if errors.Is(err, errFull) {
		j.host.freeStorage()
		err = j.write(records)
	}
	return err
}
