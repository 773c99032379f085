package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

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

// The records of a journal, which docs/formats.md describes. A change to them needs a new version, and
// load must go on reading the older ones.
const (
	journalVersion = 1

	clusterRecord = "cluster"  // JSON: a header
	objectPrefix  = "object/"  // then a key's path: an 8-byte revision and the object as encode gives it
	receiptPrefix = "receipt/" // then a request's id: a line of JSON and the answer's body
)

type header struct {
	Version  int               `json:"version"`
	Revision int64             `json:"revision"`
	Settings map[string]string `json:"settings,omitempty"`
}

func save(ctx context.Context, journal Journal, tx *Tx, dropped receipts) (err error) {
	records := map[string][]byte{}
	if records[clusterRecord], err = json.Marshal(header{journalVersion, tx.view.Revision, tx.view.settings}); err != nil {
		return err
	}
	for i, change := range tx.changes {
		var record []byte
		if change.After != nil {
			record = append(binary.BigEndian.AppendUint64(nil, uint64(change.Revision)), tx.data[i]...)
		}
		records[objectPrefix+change.Latest().path] = record
	}
	for _, receipt := range dropped {
		records[receiptPrefix+receipt.ID] = nil
	}
	if tx.receipt != nil {
		line, err := json.Marshal(tx.receipt)
		if err != nil {
			return err
		}
		records[receiptPrefix+tx.receipt.ID] = slices.Concat(line, []byte("\n"), tx.receipt.Body)
	}
	return journal.Commit(ctx, records)
}

func load(ctx context.Context, journal Journal) (view View, receipts receipts, err error) {
	if journal == nil {
		return View{}, nil, nil
	}
	records, err := journal.Load(ctx)
	if err != nil || len(records) == 0 {
		return View{}, nil, err
	}
	var header header
	if err := json.Unmarshal(records[clusterRecord], &header); err != nil {
		return View{}, nil, unreadable(clusterRecord, err)
	}
	if header.Version > journalVersion {
		return View{}, nil, fmt.Errorf("the stored cluster has format version %d, from a newer release of Kubepen; this release reads version %d", header.Version, journalVersion)
	}
	if header.Version < 1 || header.Revision < 1 {
		return View{}, nil, unreadable(clusterRecord, errors.New("it has no version or no revision"))
	}
	view = View{Revision: header.Revision, settings: header.Settings}
	for name, record := range records {
		if path, ok := strings.CutPrefix(name, objectPrefix); ok {
			entry, err := loadEntry(path, record, header.Revision)
			if err != nil {
				return View{}, nil, unreadable(name, err)
			}
			view = view.with(nil, entry)
		} else if id, ok := strings.CutPrefix(name, receiptPrefix); ok {
			line, body, _ := bytes.Cut(record, []byte("\n"))
			receipt := &Receipt{ID: id, Body: body}
			if err := json.Unmarshal(line, receipt); err != nil {
				return View{}, nil, unreadable(name, err)
			}
			if http.StatusText(receipt.Code) == "" {
				return View{}, nil, unreadable(name, errors.New("it has no status code"))
			}
			receipts = append(receipts, receipt)
		}
	}
	slices.SortFunc(receipts, func(a, b *Receipt) int { return cmp.Compare(a.Revision, b.Revision) })
	return view, receipts, nil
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
