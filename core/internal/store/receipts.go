package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// A browser sends a request again only if it got no answer, and does so at once, so the latest few are all that is needed.
const (
	receiptLimit     = 1024
	receiptByteLimit = 16 << 20
	receiptLifetime  = 10 * time.Minute
)

// Request names a write that may be sent again. Only its sender can work this out: the store keeps neither field.
type Request struct {
	// ID is the sender's name for it.
	ID string
	// Digest covers the ID, the user and all that the request asks for.
	Digest [sha256.Size]byte
}

// record returns the name of the request's receipt in the journal.
func (r *Request) record() string {
	name := sha256.Sum256(r.Digest[:])
	return answerPrefix + hex.EncodeToString(name[:16])
}

// cipher seals the answer, which may hold a Secret that is later deleted.
func (r *Request) cipher() cipher.AEAD { return cipherOf(r.Digest[:]) }

// cipherOf takes a key of 32 bytes.
func cipherOf(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key) // Neither fails for a key of this size.
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

// receipt is the answer to a write, kept so that the same request sent again is not applied again.
type receipt struct {
	record string
	// written is on the wall clock, which a test cannot move.
	written time.Time
	// answer is sealed, unless the receipt is from a journal of version 1.
	answer []byte
}

func (r *receipt) hasExpired() bool { return time.Since(r.written).Abs() > receiptLifetime }

// receipts are in the order of their writes. A list is never changed.
type receipts []*receipt

// find returns the answer that a request was given, or nil.
func (r receipts) find(request *Request) []byte {
	if request == nil {
		return nil
	}
	sealed, plain := request.record(), plainAnswerPrefix+request.ID
	for _, kept := range r {
		switch {
		case kept.record == sealed && !kept.hasExpired():
			answer, _ := request.cipher().Open(nil, nil, kept.answer, nil) // One that is damaged is as good as lost.
			return answer
		case kept.record == plain && !kept.hasExpired():
			return kept.answer
		}
	}
	return nil
}

func (r receipts) has(request *Request) bool { return r.find(request) != nil }

// with returns the receipts that are left once added, which may be nil, is among them.
func (r receipts) with(added *receipt) receipts {
	for len(r) > 0 && r[0].hasExpired() {
		r = r[1:]
	}
	if added == nil {
		return r
	}
	first, bytes := len(r), len(added.answer)
	for first > 0 && len(r)-first+1 < receiptLimit && bytes+len(r[first-1].answer) <= receiptByteLimit {
		first--
		bytes += len(r[first].answer)
	}
	return slices.Concat(r[first:], receipts{added})
}

// Receipt returns the answer that this request was given before. If there is none, it returns nil, and the
// transaction is run again should another sending of the request be committed first.
func (tx *Tx) Receipt(request Request) []byte {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.request = &request
	return tx.view.receipts.find(&request)
}

// KeepReceipt commits the answer to the request that Receipt was asked about, if the transaction changes anything.
func (tx *Tx) KeepReceipt(answer []byte) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.receipt = &receipt{tx.request.record(), time.Now(), tx.request.cipher().Seal(nil, nil, answer, nil)}
}

// ForgetReceipts drops the answers to all earlier writes.
func (tx *Tx) ForgetReceipts() {
	tx.change(func() { tx.view.receipts = nil })
}
