package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

// Journal is durable storage, as core.Journal describes it.
type Journal interface {
	Load(ctx context.Context) (map[string][]byte, error)
	Commit(ctx context.Context, records map[string][]byte) error
}

type commitFunc = func(ctx context.Context, records map[string][]byte) error

// removalsOf returns how a journal commits what makes room in it.
func removalsOf(journal Journal) commitFunc {
	if reserving, ok := journal.(interface {
		CommitRemoval(ctx context.Context, records map[string][]byte) error
	}); ok {
		return reserving.CommitRemoval
	}
	return journal.Commit
}

// The records of a journal, which docs/formats.md describes. A change to them needs a new version, and
// load must go on reading the older ones.
const (
	journalVersion = 3

	clusterRecord = "cluster" // JSON: a header
	objectPrefix  = "object/" // then a key's path: an 8-byte revision and the object as encode gives it
	answerPrefix  = "answer/" // then a hash of a request: 8 bytes of Unix time and the sealed answer
	// Version 1 kept answers as they were sent, under a request's id: a line of JSON and the body.
	plainAnswerPrefix = "receipt/"
)

type header struct {
	Version  int               `json:"version"`
	Revision int64             `json:"revision"`
	Settings map[string]string `json:"settings,omitempty"`
	History  archive           `json:"history"`
}

// save commits the records in which after, the result of tx, differs from what that began with. A history with a gap
// is of no use, so a commit that does not add to it deletes it.
func (s *Store) save(ctx context.Context, commit commitFunc, tx *Tx, after View, keepsHistory bool) (err error) {
	records, archive := map[string][]byte{}, s.archive
	if !keepsHistory {
		archive = archive.emptied(records)
		for name := range s.seals {
			records[name] = nil
		}
	} else if len(tx.changes) > 0 {
		record, err := encodeChanges(tx.changes, s.seals, records)
		if err != nil {
			return err
		}
		archive = archive.with(record, len(tx.changes), records)
	}
	if records[clusterRecord], err = json.Marshal(header{journalVersion, after.Revision, after.settings, archive}); err != nil {
		return err
	}
	for i, change := range tx.changes {
		var record []byte
		if change.After != nil {
			record = append(binary.BigEndian.AppendUint64(nil, uint64(change.Revision)), tx.data[i]...)
		}
		records[objectPrefix+change.Latest().path] = record
	}
	// Receipts go from the start of the list, and come at its end.
	for _, old := range tx.base.receipts {
		if len(after.receipts) > 0 && old == after.receipts[0] {
			break
		}
		records[old.record] = nil
	}
	if added := tx.receipt; added != nil && len(after.receipts) > 0 {
		records[added.record] = append(binary.BigEndian.AppendUint64(nil, uint64(added.written.Unix())), added.answer...)
	}
	if err := commit(ctx, records); err != nil {
		return err
	}
	s.archive = archive
	s.seals.follow(records)
	return nil
}

// load opens a journal that holds these records.
func load(ctx context.Context, config Config, records map[string][]byte) (*Store, error) {
	var header header
	if err := json.Unmarshal(records[clusterRecord], &header); err != nil {
		return nil, unreadable(clusterRecord, err)
	}
	if header.Version > journalVersion {
		return nil, fmt.Errorf("the stored cluster has format version %d, from a newer release of Kubepen; this release reads up to version %d", header.Version, journalVersion)
	}
	if header.Version < 1 || header.Revision < 1 {
		return nil, unreadable(clusterRecord, errors.New("it has no version or no revision"))
	}
	if !header.History.isPossible() {
		return nil, unreadable(clusterRecord, errors.New("it counts the history wrongly"))
	}
	view, err := loadView(ctx, config.Journal, header, records)
	if err != nil {
		return nil, err
	}
	s := newStore(config, view)
	s.archive = header.History
	s.seals.follow(records)
	if len(s.archive.Segments) > 0 {
		kept := &backlog{view: view, archive: s.archive, records: map[string][]byte{}}
		for name, record := range records {
			if strings.HasPrefix(name, historyPrefix) {
				kept.records[name] = record
			}
		}
		s.backlog.Store(kept)
	}
	return s, nil
}

func loadView(ctx context.Context, journal Journal, header header, records map[string][]byte) (View, error) {
	view, mended := View{Revision: header.Revision, settings: header.Settings}, map[string][]byte{}
	entries := make([]*Entry, 0, len(records))
	// In this order the objects come to lie in memory as a list walks them.
	for _, name := range slices.Sorted(maps.Keys(records)) {
		record := records[name]
		if current := currentName(name, record); current != name {
			if mended[name] = nil; records[current] != nil {
				continue
			}
			name, mended[current] = current, record
		}
		if path, ok := strings.CutPrefix(name, objectPrefix); ok {
			entry, err := loadEntry(path, record, header.Revision)
			if err != nil {
				return View{}, unreadable(name, err)
			}
			entries, view.bytes = append(entries, entry), view.bytes+entry.size
		} else if isPlain := strings.HasPrefix(name, plainAnswerPrefix); isPlain || strings.HasPrefix(name, answerPrefix) {
			kept, err := loadReceipt(name, record, isPlain)
			if err != nil {
				return View{}, unreadable(name, err)
			}
			// A plain answer may hold a deleted Secret, so it lives on only in memory.
			if view.receipts = append(view.receipts, kept); isPlain || kept.hasExpired() {
				mended[name] = nil
			}
		}
	}
	// A record's name is not always its path, as when it has just been renamed.
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.path, b.path) })
	view.root = treeOf(slices.CompactFunc(entries, func(a, b *Entry) bool { return a.path == b.path }))
	slices.SortFunc(view.receipts, func(a, b *receipt) int { return a.written.Compare(b.written) })
	if len(mended) > 0 {
		// A cluster must open even if it cannot be written. The records then go with a later commit, as they expire.
		_ = removalsOf(journal)(ctx, mended)
	}
	return view, nil
}

func loadReceipt(name string, record []byte, isPlain bool) (*receipt, error) {
	if !isPlain {
		if len(record) < 8 {
			return nil, errors.New("it is cut short")
		}
		return &receipt{name, time.Unix(int64(binary.BigEndian.Uint64(record)), 0), record[8:]}, nil
	}
	var head struct{ Code int }
	line, _, _ := bytes.Cut(record, []byte("\n"))
	if err := json.Unmarshal(line, &head); err != nil {
		return nil, err
	}
	if http.StatusText(head.Code) == "" {
		return nil, errors.New("it has no status code")
	}
	return &receipt{name, time.Now(), record}, nil
}

func loadEntry(path string, record []byte, latest int64) (*Entry, error) {
	resource, rest, ok := strings.Cut(path, "/")
	if !ok || len(record) < 8 {
		return nil, errors.New("it is cut short")
	}
	key := Key{Resource: schema.ParseGroupResource(resource), Name: rest}
	if namespace, name, ok := strings.Cut(rest, "/"); ok {
		key.Namespace, key.Name = namespace, name
	}
	revision := int64(binary.BigEndian.Uint64(record))
	if revision < 1 || revision > latest {
		return nil, fmt.Errorf("its revision, %d, is not one of the cluster's", revision)
	}
	entry, err := decode(key, revision, record[8:])
	if err == nil && !entry.fitsKey() {
		err = errors.New("it holds another object than the one that it is named for")
	}
	return entry, err
}

// fitsKey guards the code that takes an object's Go type from its resource.
func (e *Entry) fitsKey() bool {
	if e.Object.GetNamespace() != e.Namespace || e.Object.GetName() != e.Name {
		return false
	}
	if _, isCustom := e.Object.(runtime.Unstructured); isCustom {
		return !scheme.Scheme.IsGroupRegistered(e.Resource.Group)
	}
	kind := e.Object.GetObjectKind().GroupVersionKind()
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return plural.GroupResource() == e.Resource
}

func unreadable(record string, err error) error {
	return fmt.Errorf("the stored cluster cannot be read: record %q: %w", record, err)
}
