package store

import (
	"net/http"
	"slices"
)

// A browser sends a request again only if it got no answer, so the latest few are all that is needed.
const (
	receiptLimit     = 1024
	receiptByteLimit = 16 << 20
)

// Receipt is the answer to a write, kept so that the same request sent again is not applied again.
type Receipt struct {
	ID       string      `json:"-"`
	Revision int64       `json:"revision"`
	Code     int         `json:"code"`
	Header   http.Header `json:"header"`
	Body     []byte      `json:"-"`
}

// receipts are in the order of their writes.
type receipts []*Receipt

// with returns the receipts once added is among them, and those that had to make room. It leaves r as it is.
func (r receipts) with(added *Receipt) (kept, dropped receipts) {
	if added == nil {
		return r, nil
	}
	first, bytes := len(r), len(added.Body)
	for first > 0 && len(r)-first+1 < receiptLimit && bytes+len(r[first-1].Body) <= receiptByteLimit {
		first--
		bytes += len(r[first].Body)
	}
	return slices.Concat(r[first:], receipts{added}), r[:first]
}

// Receipt returns the answer that was given to the request with this id, or nil.
func (tx *Tx) Receipt(id string) *Receipt {
	tx.takeTurn()
	for _, receipt := range tx.store.receipts {
		if receipt.ID == id {
			return receipt
		}
	}
	return nil
}

// KeepReceipt commits receipt with the transaction, if the transaction changes anything.
func (tx *Tx) KeepReceipt(receipt Receipt) {
	receipt.Revision = tx.view.Revision
	tx.receipt = &receipt
}
