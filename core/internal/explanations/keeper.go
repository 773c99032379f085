// Package explanations owns which requests are explained, the bounded memory of their explanations, and the routes
// that give them as JSON or as text. Package explain makes them.
package explanations

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/requestlog"
)

const (
	askHeader    = "Kubepen-Explain"
	answerHeader = "Kubepen-Explanation"
	// The oldest explanations make room when there are more, or when they take more bytes.
	countLimit, sizeLimit = 1000, 8 << 20
)

// Keeper holds one cluster's latest explanations. Its zero value is ready for use.
type Keeper struct {
	// explainsAll is set while writes and refused reads are explained unasked.
	explainsAll atomic.Bool

	mu   sync.Mutex
	kept []*kept
	size int
}

type kept struct {
	id    string
	json  []byte
	needs []authorizer.AttributesRecord
	// isListed is false for one from before the last change of explainsAll.
	isListed bool
}

func (k *kept) size() int {
	const needSize = 300
	return len(k.json) + needSize*len(k.needs)
}

// Wrap traces the requests that ask for it. It needs their RequestInfo, and comes before authentication.
func (k *Keeper) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isAsked := r.Header.Get(askHeader) == "true"
		if !isAsked && (!k.explainsAll.Load() || !api.IsAPIPath(r.URL.Path) && r.URL.Path != "/_kubepen/manifests") {
			next.ServeHTTP(w, r)
			return
		}
		ctx, trace := explain.Begin(r.Context())
		// The id is random under a seed too: it must not use up one of the cluster's, or repeat after a restart.
		answer := &ending{ResponseWriter: w, keeper: k, trace: trace, id: rand.Text(), method: r.Method, isAsked: isAsked}
		if isAsked {
			w.Header().Set(answerHeader, identity.ExplanationsPath+answer.id)
		}
		defer answer.end(nil)
		next.ServeHTTP(answer, r.WithContext(ctx))
		if answer.code == 0 && r.Header.Get("Upgrade") == "" {
			answer.code = http.StatusOK
		}
	})
}

// ending keeps an explanation before the client can see the answer, so that it is there to be fetched, even of a watch.
type ending struct {
	http.ResponseWriter
	keeper           *Keeper
	trace            *explain.Trace
	id, method       string
	code             int
	isAsked, isEnded bool
}

func (e *ending) WriteHeader(code int) {
	// A refusal's Status comes in one Write, and no host sends the head of an answer before that.
	if e.code = code; code < http.StatusBadRequest {
		e.end(nil)
	}
	e.ResponseWriter.WriteHeader(code)
}

func (e *ending) Write(data []byte) (int, error) {
	if e.code == 0 {
		e.code = http.StatusOK
	}
	e.end(data)
	return e.ResponseWriter.Write(data)
}

func (e *ending) Flush() {
	_ = http.NewResponseController(e.ResponseWriter).Flush() // A host that cannot stream buffers.
}

func (e *ending) Unwrap() http.ResponseWriter { return e.ResponseWriter }

func (e *ending) end(body []byte) {
	if e.isEnded {
		return
	}
	e.isEnded = true
	isRead := e.method == http.MethodGet || e.method == http.MethodHead
	if !e.isAsked && isRead && e.code != http.StatusUnauthorized && e.code != http.StatusForbidden {
		return
	}
	answer := &loopback.Answer{Code: e.code, Body: *bytes.NewBuffer(body)}
	explanation := e.trace.End(e.method, e.code, answer.Err(), e.Header().Get(requestlog.FaultHeader))
	text, _ := json.Marshal(explanation) // It holds only text, numbers and JSON.
	e.keeper.keep(&kept{e.id, text, explanation.Needs, true})
}

func (k *Keeper) keep(latest *kept) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kept, k.size = append(k.kept, latest), k.size+latest.size()
	for len(k.kept) > countLimit || k.size > sizeLimit && len(k.kept) > 1 {
		k.size -= k.kept[0].size()
		k.kept[0], k.kept = nil, k.kept[1:]
	}
}
