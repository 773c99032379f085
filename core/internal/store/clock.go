package store

import (
	"sync"
	"time"
)

// Clock is a cluster's time. It follows the host's clock until it is set, advanced or frozen.
type Clock struct {
	host func() time.Time

	mu     sync.Mutex
	offset time.Duration
	frozen *time.Time
	moved  chan struct{}
}

func newClock(host func() time.Time) *Clock {
	return &Clock{host: host, moved: make(chan struct{})}
}

func (c *Clock) fork() *Clock {
	c.mu.Lock()
	defer c.mu.Unlock()
	fork := newClock(c.host)
	fork.offset, fork.frozen = c.offset, c.frozen
	return fork
}

func (c *Clock) hostNow() time.Time {
	if c.host == nil {
		return time.Now()
	}
	return c.host()
}

// Now returns the cluster's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen != nil {
		return *c.frozen
	}
	return c.hostNow().Add(c.offset).UTC()
}

// Frozen reports whether Set has stopped the clock.
func (c *Clock) Frozen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frozen != nil
}

// IsWall reports whether the cluster's time is the wall clock's, so that upstream's own stamps are right.
func (c *Clock) IsWall() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.host == nil && c.frozen == nil && c.offset == 0
}

// Set moves the clock to now, and either stops it there or lets it run on.
func (c *Clock) Set(now time.Time, frozen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset, c.frozen = now.Sub(c.hostNow()), nil
	if frozen {
		c.frozen = new(now.UTC())
	}
	close(c.moved)
	c.moved = make(chan struct{})
}

// Moved returns a channel that is closed by the next Set, for those who wait for a time.
func (c *Clock) Moved() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.moved
}
