// Package journal owns a cluster's data folder: a bbolt file that holds the records of a core.Journal.
// docs/formats.md describes it.
package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Both names are a part of the released format.
const (
	fileName = "kubepen.db"
	bucket   = "records"
)

// lockWait lets a process that has just been killed finish dying.
const lockWait = time.Second

// File is an open data folder, which no other process can open until it is closed.
type File struct {
	db   *bbolt.DB
	path string
	// IsNew is true if Load found no cluster in it.
	IsNew bool
	// isWiped is false at first, since the last process may have ended between a commit and its wipe.
	isWiped bool
}

// Open opens a data folder, and makes it if there is none. Without sync, a commit survives the end of the process
// but not of the machine.
func Open(folder string, sync bool) (file *File, err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	path := filepath.Join(folder, fileName)
	err = survive(func() error {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, NoSync: !sync, NoGrowSync: !sync, FreelistType: bbolt.FreelistMapType})
		file = &File{db: db, path: path}
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the data folder %s is in use by another process", folder)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be opened, and is left as it is: %w", path, err)
	}
	return file, nil
}

// survive turns the two ways in which bbolt meets a damaged file, a panic and a fault in its memory map, into an error.
func survive(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return read()
}

// Load returns every record but the history's.
func (f *File) Load(context.Context) (map[string][]byte, error) {
	records, err := f.read(false)
	f.IsNew = err == nil && len(records) == 0
	return records, err
}

// LoadHistory returns what Load leaves out.
func (f *File) LoadHistory(context.Context) (map[string][]byte, error) { return f.read(true) }

func (f *File) read(ofHistory bool) (map[string][]byte, error) {
	records := map[string][]byte{}
	err := survive(func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			stored := tx.Bucket([]byte(bucket))
			if stored == nil {
				return nil
			}
			return stored.ForEach(func(key, value []byte) error {
				if bytes.HasPrefix(key, []byte("history/")) == ofHistory {
					records[string(key)] = bytes.Clone(value)
				}
				return nil
			})
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, and is left as it is: %w", f.path, err)
	}
	return records, nil
}

// Commit stores all of the records or none of them.
func (f *File) Commit(_ context.Context, records map[string][]byte) error {
	err := f.db.Update(func(tx *bbolt.Tx) error {
		stored, err := tx.CreateBucketIfNotExists([]byte(bucket))
		if err != nil {
			return err
		}
		// bbolt splits no page before the commit, so keys that come out of order take quadratic time.
		for _, key := range slices.Sorted(maps.Keys(records)) {
			if records[key] == nil {
				err = stored.Delete([]byte(key))
				f.isWiped = f.isWiped && !strings.HasPrefix(key, "object/secrets/")
			} else {
				err = stored.Put([]byte(key), records[key])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && !f.isWiped {
		f.isWiped = f.wipe() == nil // The commit stands, and the next one tries this again.
	}
	return err
}

// wipe overwrites the pages that bbolt has freed, which would keep a deleted Secret until they are used again.
func (f *File) wipe() error {
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size := f.db.Info().PageSize
	page, zeros := make([]byte, size), make([]byte, size)
	err = f.db.View(func(tx *bbolt.Tx) error {
		for id := range int(tx.Size()) / size {
			info, err := tx.Page(id)
			if err == nil && info.Type == "free" {
				if _, err = file.ReadAt(page, int64(id*size)); err == nil && !bytes.Equal(page, zeros) {
					_, err = file.WriteAt(zeros, int64(id*size))
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || f.db.NoSync {
		return err
	}
	return file.Sync()
}

// Remove deletes the file, which must be closed.
func (f *File) Remove() error { return os.Remove(f.path) }

// Close lets another process open the folder.
func (f *File) Close() error { return f.db.Close() }
