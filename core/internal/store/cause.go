package store

import (
	"context"
	"time"
)

// Cause is why a change was made: a request, or a controller. The changes of one request or one sync share it, and
// it must not be changed. Its JSON is a part of the stored history.
type Cause struct {
	Time time.Time `json:"time"`

	User      string `json:"user,omitempty"`
	Verb      string `json:"verb,omitempty"`
	Path      string `json:"path,omitempty"`
	UserAgent string `json:"userAgent,omitempty"`
	// Command and Session are kubectl's headers. The requests of one command have the same session.
	Command string `json:"command,omitempty"`
	Session string `json:"session,omitempty"`

	Controller string `json:"controller,omitempty"`
	// WokenBy is the revision of the change that gave the controller this work, or zero if it found the work by itself.
	WokenBy int64 `json:"wokenBy,omitempty"`

	// RewindsTo is the revision whose objects a rewind brings back.
	RewindsTo int64 `json:"rewindsTo,omitempty"`
}

type causeKey struct{}

// WithCause returns a context whose writes have this cause. Each write gives it its own time.
func WithCause(ctx context.Context, cause Cause) context.Context {
	return context.WithValue(ctx, causeKey{}, cause)
}

// CauseOf returns what WithCause was given.
func CauseOf(ctx context.Context) Cause {
	cause, _ := ctx.Value(causeKey{}).(Cause)
	return cause
}

// SetCause names the cause of the transaction's changes from now on.
func (tx *Tx) SetCause(cause Cause) {
	cause.Time = tx.givens.now
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.cause = &cause
}
