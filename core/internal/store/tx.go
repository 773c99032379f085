package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/limits"
)

const (
	// DefaultObjectLimit is the most objects that a cluster holds unless its host names another number.
	DefaultObjectLimit = 100_000
	// ByteLimit is the most that a cluster's objects may take in their stored form.
	ByteLimit = 256 << 20

	// A full cluster still takes this many Events, so that it can say why it is full.
	eventReserve = 1000
	// etcd's default limit on one request.
	objectSizeLimit = 1536 << 10
)

// ReasonInsufficientStorage marks a write that the cluster's limits or its journal refused.
const ReasonInsufficientStorage metav1.StatusReason = "InsufficientStorage"

var errFinished = errors.New("the transaction has ended")

// Tx is one run of a write: a private fork of the store.
type Tx struct {
	store  *Store
	claim  *claim
	givens *givens
	random *rand.ChaCha8
	// reads is nil if the run began with the turn.
	reads *reads

	// mu guards the rest, since upstream's handlers leave a verb that times out running.
	mu sync.Mutex
	// base is the committed content that view builds on. view has a reader until the run first has the turn.
	base    *View
	view    View
	changes []Change
	// data holds the stored form of each change's object, or nil for a deletion.
	data    [][]byte
	cause   *Cause
	request *Request
	receipt *receipt

	hasCalled, isOutdated bool
	abandoned             error
}

// Abandon fails the write with err. Nothing that still runs in the transaction can change it or call out.
func (tx *Tx) Abandon(err error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.abandoned == nil {
		tx.abandoned = err
	}
}

// Err returns the error with which the transaction was abandoned, or nil.
func (tx *Tx) Err() error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.abandoned
}

func (tx *Tx) content() View {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.view
}

// change runs apply with the turn held. If the turn cannot be had, the whole write fails, so a caller need not know.
func (tx *Tx) change(apply func()) {
	if tx.takeTurn() != nil {
		return
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.abandoned == nil {
		apply()
	}
}

// TakeTurn keeps other writers out from now on, as a first change does.
func (tx *Tx) TakeTurn() { tx.change(func() {}) }

// Savepoint returns a function that takes back all that the transaction does from now on.
func (tx *Tx) Savepoint() (undo func()) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	view, count := tx.view, len(tx.changes)
	return func() {
		tx.mu.Lock()
		defer tx.mu.Unlock()
		if view.reader != nil && tx.view.reader == nil {
			view = *tx.base // It has had the turn since, and may have moved to later content.
		}
		if tx.abandoned == nil {
			tx.view, tx.changes, tx.data = view, tx.changes[:count], tx.data[:count]
		}
	}
}

// Changes returns what the transaction has done so far.
func (tx *Tx) Changes() []Change {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.changes
}

// Put stores a copy of object, which must be in its storage version and not shared, under a new revision.
// If the stored object is already the same, it changes nothing and returns that one.
func (tx *Tx) Put(key Key, object Object) (after *Entry, err error) {
	data, err := encode(object)
	if err != nil {
		return nil, err
	}
	before := tx.content().Get(key)
	if before != nil && before.digest == sha256.Sum256(data) {
		return before, nil
	}
	if err := limits.Stored(data, object.GetAnnotations()); err != nil {
		return nil, err
	}
	tx.change(func() {
		if err = tx.checkLimits(key, before, len(data)); err == nil {
			after, err = decode(key, tx.view.Revision+1, data)
		}
		if err == nil {
			tx.record(before, after, data)
		}
	})
	return after, cmp.Or(tx.Err(), err)
}

// Delete removes the object with this key, if there is one.
func (tx *Tx) Delete(key Key) {
	if before := tx.content().Get(key); before != nil {
		tx.change(func() { tx.record(before, nil, nil) })
	}
}

func (tx *Tx) record(before, after *Entry, data []byte) {
	tx.view = tx.view.with(before, after)
	tx.view.Revision++
	tx.changes = append(tx.changes, Change{tx.view.Revision, before, after, tx.cause})
	tx.data = append(tx.data, data)
}

func (tx *Tx) checkLimits(key Key, before *Entry, size int) error {
	if size > objectSizeLimit {
		return errors.New("etcdserver: request is too large")
	}
	limit, reserve := tx.store.config.ObjectLimit, 0
	if key.Resource == (schema.GroupResource{Resource: "events"}) {
		reserve = eventReserve
	}
	if before == nil && tx.view.root.len() >= limit+reserve {
		return insufficientStorage("the cluster has reached its limit of %d objects", limit)
	}
	// Small growth is always allowed, or a full cluster could not mark an object as being deleted.
	if before != nil && size <= before.size+1024 {
		return nil
	}
	if tx.view.bytes+size > ByteLimit+reserve*1024 {
		return insufficientStorage("the cluster has reached its limit of %d MiB of objects", ByteLimit>>20)
	}
	return nil
}

func insufficientStorage(format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusInsufficientStorage,
		Reason:  ReasonInsufficientStorage,
		Message: fmt.Sprintf(format, args...),
	}}
}

// SetSetting keeps a value with the cluster. See [View.Setting].
func (tx *Tx) SetSetting(name, value string) {
	tx.change(func() {
		settings := map[string]string{}
		maps.Copy(settings, tx.view.settings)
		settings[name] = value
		tx.view.settings = settings
	})
}
