package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// RequestIDHeader names a write, so that it is applied once however often it is sent.
const RequestIDHeader = "Kubepen-Request-Id"

// errTimedOut means that upstream's handler has given up on a verb that is still running, and still writing.
var errTimedOut = errors.New("the write timed out")

// Transact runs each request that may write in a transaction, and holds back its answer until that is
// committed. It first reads up to bodyLimit bytes, and one more for next to refuse, so that a slow client
// cannot keep other writers waiting.
func Transact(bodyLimit int64, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead || store.TxOf(r.Context()) != nil {
			next.ServeHTTP(w, r)
			return
		}
		var body bytes.Buffer
		if r.Body != nil {
			if _, err := body.ReadFrom(io.LimitReader(r.Body, bodyLimit+1)); err != nil {
				Fail(w, r, apierrors.NewBadRequest("the request's body could not be read: "+err.Error()))
				return
			}
		}
		var answer *loopback.Answer
		id := r.Header.Get(RequestIDHeader)
		err := store.Of(r.Context()).WriteAhead(r.Context(), func(ctx context.Context) error {
			answer = loopback.NewAnswer()
			tx := store.TxOf(ctx)
			if id != "" {
				if receipt := tx.Receipt(id); receipt != nil {
					maps.Copy(answer.Header(), receipt.Header)
					answer.WriteHeader(receipt.Code)
					_, err := answer.Write(receipt.Body)
					return err
				}
			}
			// The warnings of a run that is dropped go with its answer.
			inside := r.WithContext(warning.WithWarningRecorder(ctx, &warnings{header: answer.Header()}))
			inside.Body = io.NopCloser(bytes.NewReader(body.Bytes()))
			next.ServeHTTP(answer, inside)
			if answer.Code == http.StatusGatewayTimeout {
				return errTimedOut
			}
			if id != "" {
				tx.KeepReceipt(store.Receipt{ID: id, Code: answer.Code, Header: answer.Header().Clone(), Body: answer.Body.Bytes()})
			}
			return nil
		})
		if err != nil && !errors.Is(err, errTimedOut) {
			Fail(w, r, err)
			return
		}
		answer.CopyTo(w)
	})
}
