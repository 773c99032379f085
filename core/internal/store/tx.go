package store

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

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

// Tx is a writer's private fork of the store.
type Tx struct {
	store   *Store
	view    View
	changes []Change
	// data holds the stored form of each change's object, or nil for a deletion.
	data    [][]byte
	receipt *Receipt
	random  *rand.ChaCha8

	// start is set until a transaction that began before its turn asks for that, and caughtUp is the content that it
	// then moved to.
	start    *headStart
	caughtUp *View
}

func (s *Store) commit(ctx context.Context, tx *Tx) error {
	if len(tx.changes) == 0 && maps.Equal(tx.view.settings, s.View().settings) {
		return nil
	}
	receipts, dropped := s.receipts.with(tx.receipt)
	if s.config.Journal != nil {
		if err := save(context.WithoutCancel(ctx), s.config.Journal, tx, dropped); err != nil {
			return insufficientStorage("the write could not be stored, and nothing was changed: %v", err)
		}
	}
	s.receipts = receipts
	if len(tx.changes) > 0 {
		s.draws = 0
	}
	s.publish(tx.view, tx.changes)
	return nil
}

// Savepoint returns a function that takes back all that the transaction does from now on.
func (tx *Tx) Savepoint() (undo func()) {
	view, count := tx.view, len(tx.changes)
	return func() {
		if view.reader != nil && tx.caughtUp != nil {
			view = *tx.caughtUp
		}
		tx.view, tx.changes, tx.data = view, tx.changes[:count], tx.data[:count]
	}
}

// Changes returns what the transaction has done so far.
func (tx *Tx) Changes() []Change {
	return tx.changes
}

// Put stores a copy of object, which must be in its storage version and not shared, under a new revision.
// If the stored object is already the same, it changes nothing and returns that one.
func (tx *Tx) Put(key Key, object Object) (*Entry, error) {
	data, err := encode(object)
	if err != nil {
		return nil, err
	}
	before := tx.view.Get(key)
	if before != nil && before.digest == sha256.Sum256(data) {
		return before, nil
	}
	if err := limits.Stored(data, object.GetAnnotations()); err != nil {
		return nil, err
	}
	tx.takeTurn()
	if err := tx.checkLimits(key, before, len(data)); err != nil {
		return nil, err
	}
	after, err := decode(key, tx.view.Revision+1, data)
	if err != nil {
		return nil, err
	}
	tx.record(before, after, data)
	return after, nil
}

// Delete removes the object with this key, if there is one.
func (tx *Tx) Delete(key Key) {
	if before := tx.view.Get(key); before != nil {
		tx.takeTurn()
		tx.record(before, nil, nil)
	}
}

func (tx *Tx) record(before, after *Entry, data []byte) {
	tx.view = tx.view.with(before, after)
	tx.view.Revision++
	tx.changes = append(tx.changes, Change{tx.view.Revision, before, after})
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
	tx.takeTurn()
	settings := map[string]string{}
	maps.Copy(settings, tx.view.settings)
	settings[name] = value
	tx.view.settings = settings
}

// source is seeded by the cluster's seed and revision, so ids do not start over when the cluster is opened
// again, and by draws, so that two dry runs get different ones.
func (tx *Tx) source() *rand.ChaCha8 {
	if tx.random == nil {
		var seed [32]byte
		if fixed := tx.store.config.Seed; fixed != nil {
			tx.takeTurn()
			binary.LittleEndian.PutUint64(seed[:], *fixed)
			binary.LittleEndian.PutUint64(seed[8:], uint64(tx.store.View().Revision))
			binary.LittleEndian.PutUint64(seed[16:], tx.store.draws)
			tx.store.draws++
		} else {
			_, _ = cryptorand.Read(seed[:]) // It never fails.
		}
		tx.random = rand.NewChaCha8(seed)
	}
	return tx.random
}

// Random returns the cluster's source of names, addresses and ports.
func (tx *Tx) Random() *rand.Rand {
	return rand.New(tx.source())
}

// NewUID returns a uid for a new object.
func (tx *Tx) NewUID() types.UID {
	return types.UID(uuid.Must(uuid.NewRandomFromReader(tx.source())).String())
}
