package containers

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	// mostCatchUp is about how many commands a Pod runs to catch up with a clock that has jumped. Then its time jumps too.
	mostCatchUp = 100_000
	// pauseCost is what a pause for the kubelet counts as, since each leads to writes.
	pauseCost = 500
	// mostRounds bounds how often containers can wake each other at one time.
	mostRounds = 1000
	// keptRuns is of each container: the previous, the present, and one that is not yet in the Pod's status.
	keptRuns = 3
)

// Sandbox holds one Pod's containers. Its methods, and theirs, are for the caller of Open until it calls Close.
//
// A sandbox has a time of its own, which follows the cluster's from one happening to the next. So after the clock is
// advanced by an hour, every line, probe and restart of that hour has the time at which it would have come.
type Sandbox struct {
	runtime  *Runtime
	uid      types.UID
	key      store.Key
	revision int64

	mu   sync.Mutex
	runs []*Container
	now  time.Time
	// alarm is a time that the sandbox must not pass before the kubelet has looked at it, or zero.
	alarm time.Time
	// spent is the work since the sandbox was last level with the clock.
	spent int
	// Notes are the Events that the kubelet has yet to record.
	Notes []Note

	isStepping, isStirred atomic.Bool
}

// Note is an Event about a container.
type Note struct{ Container, Type, Reason, Message string }

// Close unlocks the sandbox.
func (s *Sandbox) Close() { s.mu.Unlock() }

// Find returns one run of a container, or nil.
func (s *Sandbox) Find(name, id string) *Container {
	if i := slices.IndexFunc(s.runs, func(c *Container) bool { return c.config.Spec.Name == name && c.config.ID == id }); i >= 0 {
		return s.runs[i]
	}
	return nil
}

func (s *Sandbox) add(c *Container) {
	others := 0
	for i, old := range slices.Backward(s.runs) {
		if old.config.Spec.Name != c.config.Spec.Name {
			continue
		}
		if others++; others >= keptRuns || old.config.ID == c.config.ID {
			old.Kill()
			s.runs = slices.Delete(s.runs, i, i+1)
		}
	}
	s.runs = append(s.runs, c)
}

func (s *Sandbox) halt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.runs {
		c.Kill()
	}
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// PauseAt has Advance stop at a time for which the kubelet waits.
func (s *Sandbox) PauseAt(due time.Time) { s.alarm = earliest(s.alarm, due) }

// Next returns when something next happens by itself, or zero.
func (s *Sandbox) Next() (next time.Time) {
	for _, c := range s.runs {
		next = earliest(next, c.next())
	}
	return next
}

// Advance runs the containers up to now, which is a whole second, and returns the time that they have reached.
// That is an earlier second if there is something for the kubelet to do then.
func (s *Sandbox) Advance(now time.Time) time.Time {
	goal := earliest(now, s.alarm)
	if s.alarm = (time.Time{}); s.spent > mostCatchUp {
		goal = now
	}
	for s.now = earliest(s.now, goal); ; {
		if s.step() {
			goal = earliest(goal, s.now.Add(time.Second-1).Truncate(time.Second))
		}
		if !s.now.Before(goal) {
			break
		}
		if s.now = earliest(s.Next(), goal); s.spent > mostCatchUp && s.now.Before(now) {
			s.skipTo(now)
			goal = now
		}
	}
	if s.spent += pauseCost; s.now.Equal(now) {
		s.spent = 0
	}
	return s.now
}

func (s *Sandbox) skipTo(now time.Time) {
	s.now = now
	for _, c := range s.runs {
		if c.main != nil && c.Ending == nil && !c.main.status.WakeAt.IsZero() {
			c.log.say(now, "kubepen: the clock has moved further than a simulated container catches up with, so one sleep has lasted until now")
		}
	}
}

// step does all that is due at the sandbox's time, and reports whether any of it concerns the kubelet.
func (s *Sandbox) step() (isNews bool) {
	notes := len(s.Notes)
	for range mostRounds {
		s.isStepping.Store(true)
		s.isStirred.Store(false)
		for _, c := range s.runs {
			before := c.State
			c.step()
			isNews = isNews || c.State != before && c.until.IsZero()
		}
		if s.isStepping.Store(false); !s.isStirred.Load() {
			break
		}
	}
	s.spent++
	return isNews || len(s.Notes) > notes
}

// stir is called, from any goroutine, when a process has been given work.
func (s *Sandbox) stir() {
	if s.isStirred.Store(true); !s.isStepping.Load() {
		s.runtime.wake(s.key)
	}
}
