package endpoint

import (
	"net/http"
	"time"
)

// A flush costs both ends system calls and a TLS record, so with many busy watches much of the time would go on those.
// A stream whose events have begun to queue pauses after each flush, and those that arrive meanwhile go together.
// A client that waits for each event before it writes again never builds such a queue.
const (
	pause = 20 * time.Millisecond
	// A batch of queuedWrites shows a queue, and one of fullWrites is large enough without a pause.
	queuedWrites, fullWrites = 4, 32
	// A batch of this many bytes is sent without waiting for its flush.
	batchBytes = 64 << 10
)

// batchStreams sends the events of a busy watch in batches. Those of any other watch are not held up.
func batchStreams(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := &batcher{ResponseWriter: w}
		next.ServeHTTP(answer, r)
		_ = answer.send() // A client that has left cannot be told.
	})
}

type batcher struct {
	http.ResponseWriter
	isStream bool
	batch    []byte
	writes   int
	// wasFull is true after a full batch. What is left of its queue comes next, and shows a queue however small it is.
	wasFull bool
}

func (b *batcher) Write(data []byte) (int, error) {
	if !b.isStream {
		return b.ResponseWriter.Write(data)
	}
	b.batch = append(b.batch, data...)
	b.writes++
	if len(b.batch) < batchBytes {
		return len(data), nil
	}
	return len(data), b.send()
}

func (b *batcher) send() (err error) {
	if len(b.batch) > 0 {
		_, err = b.ResponseWriter.Write(b.batch)
	}
	if b.batch = b.batch[:0]; cap(b.batch) > 2*batchBytes {
		b.batch = nil // An idle watch must not keep the room that one large object took.
	}
	return err
}

// Flush waits after sending and not before, so that the handler finds the next events queued when it returns.
func (b *batcher) Flush() {
	// If the client has left, the request's context ends the stream.
	_ = b.send()
	_ = http.NewResponseController(b.ResponseWriter).Flush()
	isFull := b.writes >= fullWrites
	if !isFull && (b.writes >= queuedWrites || b.wasFull) {
		time.Sleep(pause)
	}
	b.isStream, b.writes, b.wasFull = true, 0, isFull
}

func (b *batcher) Unwrap() http.ResponseWriter { return b.ResponseWriter }
