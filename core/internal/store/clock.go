package store

import (
	"sync"
	"time"
)

// clockSetting holds the time at which the clock is stopped, or the duration by which it is ahead of the host's.
const clockSetting = "clock"

// Clock is a cluster's time. It follows the host's clock until it is set, advanced or frozen.
type Clock struct {
	host func() time.Time

	mu      sync.Mutex
	setting string
	offset  time.Duration
	frozen  *time.Time
	moved   chan struct{}
}

func newClock(host func() time.Time, setting string) *Clock {
	if host == nil {
		host = time.Now
	}
	clock := &Clock{host: host, moved: make(chan struct{})}
	clock.follow(setting)
	return clock
}

// Now returns the cluster's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen != nil {
		return *c.frozen
	}
	return c.host().Add(c.offset).UTC()
}

// Frozen reports whether the clock is stopped.
func (c *Clock) Frozen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frozen != nil
}

// SetClock moves the clock to now once the transaction is committed, and either stops it there or lets it run on.
func (tx *Tx) SetClock(now time.Time, frozen bool) {
	if frozen {
		tx.SetSetting(clockSetting, now.UTC().Format(time.RFC3339Nano))
	} else {
		tx.SetSetting(clockSetting, now.Sub(tx.store.Clock.host()).String())
	}
}

func (c *Clock) follow(setting string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if setting == c.setting {
		return
	}
	c.setting, c.frozen = setting, nil
	c.offset, _ = time.ParseDuration(setting) // It is zero for a time.
	if stopped, err := time.Parse(time.RFC3339Nano, setting); err == nil {
		c.frozen = &stopped
	}
	close(c.moved)
	c.moved = make(chan struct{})
}

// Moved returns a channel that is closed when the clock is next set, for those who wait for a time.
func (c *Clock) Moved() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.moved
}
