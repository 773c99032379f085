package loopback

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Answer is an http.ResponseWriter that keeps what it is given.
type Answer struct {
	Code   int
	Body   bytes.Buffer
	header http.Header
}

// NewAnswer returns an empty answer with the code 200.
func NewAnswer() *Answer {
	return &Answer{Code: http.StatusOK, header: http.Header{}}
}

func (a *Answer) Header() http.Header { return a.header }

func (a *Answer) WriteHeader(code int) { a.Code = code }

func (a *Answer) Write(data []byte) (int, error) { return a.Body.Write(data) }

// CopyTo sends the answer to w.
func (a *Answer) CopyTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(a.Code)
	_, _ = w.Write(a.Body.Bytes()) // A client that has left cannot be told.
}

// AbandonIfTimedOut fails the whole transaction of ctx, if it has one, when the answer is a 504. Upstream's handler has
// then given up on a verb that is still running, and would go on writing.
func (a *Answer) AbandonIfTimedOut(ctx context.Context) {
	if tx := store.TxOf(ctx); tx != nil && a.Code == http.StatusGatewayTimeout {
		if deadline, has := ctx.Deadline(); has && !time.Now().Before(deadline) {
			tx.Abandon(store.ErrTimedOut)
		}
		tx.Abandon(a.Err())
	}
}
