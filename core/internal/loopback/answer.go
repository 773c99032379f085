package loopback

import (
	"bytes"
	"maps"
	"net/http"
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
