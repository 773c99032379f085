package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

// RequestIDHeader names a write, so that it is applied once however often it is sent.
const RequestIDHeader = "Kubepen-Request-Id"

// identify reports false for a request with no id. One that only shares its id with another is a request of its own.
func identify(r *http.Request, body []byte) (store.Request, bool) {
	id := r.Header.Get(RequestIDHeader)
	if id == "" {
		return store.Request{}, false
	}
	parts := []string{id, r.Method, r.URL.RequestURI(), r.Header.Get("Content-Type"), r.Header.Get("Accept")}
	if user, ok := request.UserFrom(r.Context()); ok {
		parts = append(append(parts, user.GetName()), user.GetGroups()...)
	}
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q", parts) // A hash takes all that it is given.
	digest.Write(body)
	return store.Request{ID: id, Digest: [sha256.Size]byte(digest.Sum(nil))}, true
}

// receiptHead is the first line of a receipt. The answer's body follows it.
type receiptHead struct {
	Code   int         `json:"code"`
	Header http.Header `json:"header"`
}

func receiptOf(answer *loopback.Answer) []byte {
	line, _ := json.Marshal(receiptHead{answer.Code, answer.Header()}) // Numbers and text can always be encoded.
	return slices.Concat(line, []byte("\n"), answer.Body.Bytes())
}

func answerIn(receipt []byte) (*loopback.Answer, error) {
	line, body, _ := bytes.Cut(receipt, []byte("\n"))
	var head receiptHead
	err := json.Unmarshal(line, &head)
	answer := loopback.NewAnswer()
	maps.Copy(answer.Header(), head.Header)
	answer.Code = head.Code
	answer.Body.Write(body)
	return answer, err
}
