package limits

import (
	"bytes"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// held is a body that has been read into memory, so that each stage of a request can look at it without a copy.
type held struct {
	*bytes.Reader
	data []byte
}

func (held) Close() error { return nil }

// Hold reads a request's body, unless that has been done, and returns the request with a body that starts afresh.
// It reads up to limit bytes, and one more for a later stage to refuse.
func Hold(r *http.Request, limit int64) (*http.Request, []byte, error) {
	data, isHeld := Held(r)
	if !isHeld && r.Body != nil {
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), limit, 1<<20)+bytes.MinRead))
		if _, err := body.ReadFrom(io.LimitReader(r.Body, limit+1)); err != nil {
			return r, nil, apierrors.NewBadRequest("the request's body could not be read: " + err.Error())
		}
		data = body.Bytes()
	}
	return WithBody(r, data), data, nil
}

// Held returns the whole body of a request that Hold or WithBody returned.
func Held(r *http.Request) (data []byte, isHeld bool) {
	body, isHeld := r.Body.(held)
	return body.data, isHeld
}

// WithBody returns a copy of r that holds this body.
func WithBody(r *http.Request, data []byte) *http.Request {
	copied := *r
	copied.Body = held{bytes.NewReader(data), data}
	return &copied
}
