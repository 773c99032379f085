//go:build js && wasm

package main

import (
	"encoding/json"
	"maps"
)

// Chromium copies each record that a transaction deletes into an undo log, which counts toward the quota, and only a
// transaction that puts nothing is excused from that. So a commit that deletes many records is made in two. The first puts
// its other records and a list of the keys, after which those count as deleted. The second deletes them, and the list.
const (
	deletingKey = "deleting"
	// mostAtOnce is how many records the reserve has room to undo. Chromium keeps those over 64 KiB in files, which it does not copy.
	mostAtOnce = 3
)

// write commits records, of which a nil one is deleted.
func (j *journal) write(records map[string][]byte) error {
	if err := j.finishDeleting(); err != nil {
		return err
	}
	var keys []string
	for key, value := range records {
		if value == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) <= mostAtOnce || len(keys) == len(records) {
		return j.writeAtOnce(records)
	}
	first := maps.Clone(records)
	maps.DeleteFunc(first, func(_ string, value []byte) bool { return value == nil })
	first[deletingKey] = must(json.Marshal(keys))
	if err := j.writeAtOnce(first); err != nil {
		return err
	}
	j.deleting = keys
	_ = j.finishDeleting() // The commit stands, and the next write tries this again.
	return nil
}

func (j *journal) finishDeleting() error {
	if j.deleting == nil {
		return nil
	}
	records := map[string][]byte{deletingKey: nil}
	for _, key := range j.deleting {
		records[key] = nil
	}
	err := j.writeAtOnce(records)
	if err == nil {
		j.deleting = nil
	}
	return err
}

// dropDeleted takes out of the stored records those that a commit was cut off from deleting.
func (j *journal) dropDeleted(records map[string][]byte) error {
	list, has := records[deletingKey]
	if !has {
		return nil
	}
	if err := json.Unmarshal(list, &j.deleting); err != nil {
		return err
	}
	for _, key := range j.deleting {
		delete(records, key)
	}
	delete(records, deletingKey)
	_ = j.finishDeleting() // The next write tries this again.
	return nil
}
