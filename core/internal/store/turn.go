package store

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrTimedOut ends a write whose request has ended, in the real server's words.
var ErrTimedOut = apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0)

// claim is one write's hold on the writer's turn. It is locked because upstream's handlers leave a verb that
// times out running, and because webhooks are called side by side.
type claim struct {
	turn chan struct{}
	// request ends the wait for the turn.
	request context.Context

	mu           sync.Mutex
	held, closed bool
}

// take waits for the turn, and reports whether the claim did not hold it before.
func (c *claim) take() (isNew bool, err error) {
	c.mu.Lock()
	held := c.held
	c.mu.Unlock()
	if held {
		return false, nil
	}
	select {
	case c.turn <- struct{}{}: // A write that need not wait is finished whether or not its client is still there.
	default:
		select {
		case c.turn <- struct{}{}:
		case <-c.request.Done():
			return false, ErrTimedOut
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		<-c.turn
		return false, ErrTimedOut
	}
	c.held = true
	return true, nil
}

// release passes the turn on, if the claim holds it.
func (c *claim) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held {
		c.held = false
		<-c.turn
	}
}

// close passes the turn on for good.
func (c *claim) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.release()
}
