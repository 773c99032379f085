package store

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"
)

// givens is what a write takes from outside the store: its time, its ids and the answers to its calls. Each run of
// the write gets the same, so a webhook is not asked twice, and what it was shown is what is stored.
type givens struct {
	// now is the cluster's time when the write began, and began the wall clock's.
	now, began time.Time

	refusesCalls bool
	// errand is set if the write does not wait long for a call.
	errand *Errand

	mu    sync.Mutex
	seed  *[32]byte
	calls map[[sha256.Size]byte]*call
}

func (s *Store) newGivens() *givens {
	return &givens{now: s.Clock.Now(), began: time.Now()}
}

// Now returns the time on the clock of ctx's cluster. It stands still for the length of a write.
func Now(ctx context.Context) time.Time {
	session := sessionOf(ctx)
	if session.tx != nil {
		return session.tx.givens.now
	}
	return session.store.Clock.Now()
}

// Began returns the wall clock's time when the write was first run.
func (tx *Tx) Began() time.Time { return tx.givens.began }

// draws counts the seeds that were drawn at one revision.
type draws struct {
	revision int64
	count    uint64
}

// newSeed starts from the cluster's seed and revision, so ids do not start over when the cluster is opened
// again, and from a count, so that two dry runs get different ones.
func (s *Store) newSeed() *[32]byte {
	seed := new([32]byte)
	if s.config.Seed == nil {
		_, _ = cryptorand.Read(seed[:]) // It never fails.
		return seed
	}
	s.feed.Lock()
	defer s.feed.Unlock()
	if revision := s.View().Revision; revision != s.draws.revision {
		s.draws = draws{revision: revision}
	}
	binary.LittleEndian.PutUint64(seed[:], *s.config.Seed)
	binary.LittleEndian.PutUint64(seed[8:], uint64(s.draws.revision))
	binary.LittleEndian.PutUint64(seed[16:], s.draws.count)
	s.draws.count++
	return seed
}

func (tx *Tx) source() *rand.ChaCha8 {
	tx.givens.mu.Lock()
	defer tx.givens.mu.Unlock()
	if tx.givens.seed == nil {
		tx.givens.seed = tx.store.newSeed()
	}
	if tx.random == nil {
		tx.random = rand.NewChaCha8(*tx.givens.seed)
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
