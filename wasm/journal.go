//go:build js && wasm

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hack-pad/safejs"
)

// The object stores that web/hosts/database.ts makes.
const recordsStore, settingsStore = "records", "settings"

var errFull = errors.New("the browser's storage for this site is full: delete some objects, reset the cluster, or free some disk space")

// journal keeps a cluster in an open IDBDatabase. Its methods ignore their contexts: a caller that stopped waiting
// for a transaction could not tell whether it committed, and memory would then disagree with the disk.
type journal struct {
	host     host
	database safejs.Value
	// reserved is whether the reserve is known to be stored.
	reserved bool
	// deleting holds the keys of records that count as deleted, and are still stored.
	deleting []string
	// packed is the key of the latest pack of history, and unpacked how many bytes this start has written since.
	packed   string
	unpacked int
}

// Load leaves the history out.
func (j *journal) Load(context.Context) (map[string][]byte, error) {
	records := map[string][]byte{}
	err := j.read(records, keyRange("upperBound", historyStart))
	if err == nil {
		err = j.read(records, keyRange("lowerBound", historyEnd))
	}
	if err != nil {
		return nil, err
	}
	j.packed = min(string(records[packedKey]), historyStart+"9") // Damage must not turn a range round.
	delete(records, packedKey)
	return records, j.dropDeleted(records)
}

// keyRange calls a method of IDBKeyRange.
func keyRange(method string, bounds ...any) safejs.Value {
	return must(must(safejs.Global().Get("IDBKeyRange")).Call(method, bounds...))
}

// read adds the records within a range of keys.
func (j *journal) read(records map[string][]byte, within safejs.Value) error {
	var keysRequest, valuesRequest safejs.Value
	err := j.transact(recordsStore, "readonly", func(store safejs.Value) (err error) {
		if keysRequest, err = store.Call("getAllKeys", within); err == nil {
			valuesRequest, err = store.Call("getAll", within)
		}
		return err
	})
	if err != nil {
		return err
	}
	keys, values := must(keysRequest.Get("result")), must(valuesRequest.Get("result"))
	for i := range must(keys.Length()) {
		key, value := must(keys.Index(i)), must(values.Index(i))
		if key.Type() != safejs.TypeString || !must(value.InstanceOf(uint8Array)) {
			return fmt.Errorf("stored record %d is not bytes under a text key", i+1)
		}
		records[must(key.String())] = bytesOf(value)
	}
	return nil
}

func (j *journal) Commit(_ context.Context, records map[string][]byte) error {
	if err := j.holdReserve(); err != nil {
		return err
	}
	err := j.write(records)
	if err == nil {
		j.packIfDue(records)
	}
	return err
}

func (j *journal) writeAtOnce(records map[string][]byte) error {
	return j.transact(recordsStore, "readwrite", func(store safejs.Value) (err error) {
		for key, value := range records {
			if value == nil {
				_, err = store.Call("delete", key)
			} else {
				_, err = store.Call("put", arrayOf(value), key)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// transact waits for the transaction that fill makes. Fill must not block: the browser commits a transaction as soon
// as control returns to its event loop.
func (j *journal) transact(storeName, mode string, fill func(store safejs.Value) error) error {
	transaction, err := j.database.Call("transaction", storeName, mode)
	if err != nil {
		return fmt.Errorf("the browser's storage cannot be used: %w", err)
	}
	completed := make(chan bool, 1)
	ended := must(safejs.FuncOf(func(_ safejs.Value, args []safejs.Value) any {
		completed <- must(must(args[0].Get("type")).String()) == "complete"
		return nil
	}))
	defer ended.Release()
	err = errors.Join(transaction.Set("oncomplete", ended), transaction.Set("onabort", ended))
	if err == nil {
		err = fill(must(transaction.Call("objectStore", storeName)))
	}
	// Either call throws only if the transaction has ended already, and its event then tells how.
	if err != nil {
		_, _ = transaction.Call("abort")
	} else if mode == "readwrite" {
		// Told to commit a reading, Chromium reports it complete before it has fetched the large records from their files.
		_, _ = transaction.Call("commit")
	}
	if <-completed {
		return nil
	}
	if err == nil {
		return abortCause(must(transaction.Get("error")))
	}
	return fmt.Errorf("the browser's storage refused a record: %w", err)
}

func abortCause(cause safejs.Value) error {
	if cause.IsNull() {
		return errors.New("the browser's storage gave up the transaction")
	}
	name := must(must(cause.Get("name")).String())
	if name == "QuotaExceededError" {
		return errFull
	}
	return fmt.Errorf("the browser's storage failed with %s: %s", name, must(must(cause.Get("message")).String()))
}
