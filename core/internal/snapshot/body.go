package snapshot

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/limits"
)

var errTooLarge = apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit for a snapshot is %d MiB", sizeLimit>>20))

// bounded gives next the body of a PUT, whole, or refuses it for its size.
func bounded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		var err error
		if r.Method == http.MethodPut && r.Body != nil {
			body, err = readBody(r)
		}
		if err != nil {
			control.Answer(w, nil, err)
			return
		}
		next.ServeHTTP(w, limits.WithBody(r, body))
	})
}

// readBody reads in pieces, because a buffer that doubles would take four times the limit to find that a body passes it.
func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength > sizeLimit {
		// Some clients read no answer until they have sent all that they can.
		_, _ = io.CopyN(io.Discard, r.Body, sizeLimit+1)
		return nil, errTooLarge
	}
	const pieceSize = 1 << 20
	var pieces [][]byte
	for len(pieces) <= sizeLimit/pieceSize {
		piece := bytes.NewBuffer(make([]byte, 0, pieceSize+bytes.MinRead))
		size, err := piece.ReadFrom(io.LimitReader(r.Body, pieceSize))
		if err != nil {
			return nil, refuse("the request's body could not be read: %v", err)
		}
		if pieces = append(pieces, piece.Bytes()); size < pieceSize && (len(pieces)-1)*pieceSize+int(size) <= sizeLimit {
			return slices.Concat(pieces...), nil
		}
	}
	return nil, errTooLarge
}
