package api

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Transact runs each request that may write in a transaction, and holds back its answer until that is
// committed. It first holds the body, up to bodyLimit, so that a slow client cannot keep other writers waiting
// and next can be run again.
func Transact(bodyLimit int64, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead || store.TxOf(r.Context()) != nil || isConnection(r) {
			next.ServeHTTP(w, r)
			return
		}
		answer, err := transact(r, bodyLimit, next)
		if err != nil {
			Fail(w, r, err)
			return
		}
		answer.CopyTo(w)
	})
}

// isConnection is true for a request that may reach into a container. It writes nothing, lasts as long as its client
// likes, and must not be run twice.
func isConnection(r *http.Request) bool {
	info, _ := request.RequestInfoFrom(r.Context())
	return info != nil && info.APIGroup == "" && slices.Contains([]string{"attach", "exec", "portforward", "proxy"}, info.Subresource)
}

var repeatStage = explain.Stage{
	Kind: explain.Storage, Name: "Repeat", IsNotable: true, Message: "This request has been answered before, so it gets that answer again.",
}

func transact(r *http.Request, bodyLimit int64, next http.Handler) (answer *loopback.Answer, err error) {
	r, body, err := limits.Hold(r, bodyLimit)
	if err != nil {
		return nil, err
	}
	request, mayRepeat := identify(r, body)
	trace := explain.Of(r.Context())
	var changes []store.Change
	err = store.Of(r.Context()).Write(r.Context(), func(ctx context.Context) (err error) {
		tx := store.TxOf(ctx)
		trace.Run()
		changes = nil
		if mayRepeat {
			if receipt := tx.Receipt(request); receipt != nil {
				trace.Add(repeatStage, nil, nil)
				answer, err = answerIn(receipt)
				return err
			}
		}
		answer = loopback.NewAnswer()
		// The warnings of a run that is dropped go with its answer.
		ctx = warning.WithWarningRecorder(ctx, &warnings{header: answer.Header(), trace: trace})
		next.ServeHTTP(answer, limits.WithBody(r.WithContext(ctx), body))
		if answer.AbandonIfTimedOut(ctx); mayRepeat && tx.Err() == nil {
			tx.KeepReceipt(receiptOf(answer))
		}
		changes = tx.Changes()
		return nil
	})
	trace.Committed(changes, err)
	return answer, err
}
