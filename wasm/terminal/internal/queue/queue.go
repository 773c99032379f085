// Package queue holds bytes between a writer that must never wait and a reader that may.
package queue

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// Queue is empty and open as its zero value.
type Queue struct {
	mutex sync.Mutex
	held  bytes.Buffer
	end   error
	// news is closed when there are more bytes or an end. It is nil while no reader waits.
	news chan struct{}
}

// Write fails once the queue has ended.
func (q *Queue) Write(data []byte) (int, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.end != nil {
		return 0, io.ErrClosedPipe
	}
	q.tell()
	return q.held.Write(data)
}

// End gives readers this error, such as io.EOF, after the bytes that are held. Only the first call counts.
func (q *Queue) End(err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.end == nil {
		q.end = err
		q.tell()
	}
}

func (q *Queue) tell() {
	if q.news != nil {
		close(q.news)
		q.news = nil
	}
}

// Len is the number of bytes that are held.
func (q *Queue) Len() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.held.Len()
}

// Take does not wait. If there is nothing yet, it gives a channel that is closed when there is.
func (q *Queue) Take(most int) (data []byte, later <-chan struct{}, end error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.held.Len() > 0 {
		return bytes.Clone(q.held.Next(most)), nil, nil
	}
	if q.end != nil {
		return nil, nil, q.end
	}
	if q.news == nil {
		q.news = make(chan struct{})
	}
	return nil, q.news, nil
}

// ReadContext waits for bytes, for the end or for the context.
func (q *Queue) ReadContext(ctx context.Context, into []byte) (int, error) {
	for ctx.Err() == nil {
		data, later, err := q.Take(len(into))
		if later == nil {
			return copy(into, data), err
		}
		select {
		case <-later:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

func (q *Queue) Read(into []byte) (int, error) { return q.ReadContext(context.Background(), into) }
