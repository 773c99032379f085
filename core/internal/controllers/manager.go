// Package controllers owns what a cluster does by itself: which controllers each mode has, the goroutine that
// runs them, and the routes that set the mode and wait for them.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	// A cluster of up to smallCluster objects does up to firstBatches of its work before it serves. So a new one
	// is complete for its first request, and that request cannot change the order of the work.
	smallCluster, firstBatches = 500, 8

	mostEvents = 1000

	// The waits between attempts while the journal refuses writes.
	firstRetry, longestRetry = 100 * time.Millisecond, 30 * time.Second
)

// Manager runs the controllers of one cluster.
type Manager struct {
	// Containers are those that its kubelets start.
	Containers *containers.Runtime

	store      *store.Store
	stop       context.CancelFunc
	stopped    chan struct{}
	poked      chan struct{}
	eventLimit int

	mu sync.Mutex
	// asked is answered once the controllers are next found to be settled or stuck. It is nil if nobody has asked.
	asked *question
	// stuck is why the controllers cannot do their work, or nil.
	stuck error

	// The rest belongs to the goroutine. The loop is nil if the mode has no controllers, and after an error.
	mode string
	loop *loop.Loop
}

// question is whether the controllers have settled. Its error is set once done is closed.
type question struct {
	done chan struct{}
	err  error
}

// Start runs the controllers that the mode of ctx's cluster names. The object limit is zero for the default.
func Start(ctx context.Context, objectLimit int) *Manager {
	ctx, stop := context.WithCancel(ctx)
	m := &Manager{store: store.Of(ctx), stop: stop, stopped: make(chan struct{}), poked: make(chan struct{}, 1)}
	m.Containers = containers.NewRuntime(m.poke)
	// Events count as objects, and must not fill a small cluster by themselves.
	m.eventLimit = min(mostEvents, 1+cmp.Or(objectLimit, store.DefaultObjectLimit)/10)
	if m.store.View().Count("", "") <= smallCluster {
		for range firstBatches {
			// A webhook may need the cluster's API, which is not served yet.
			if worked, err := m.step(ctx, func() {}); !worked || err != nil || m.loop.IsWaiting() {
				break
			}
		}
	}
	go m.run(ctx)
	return m
}

// Stop ends the controllers, and returns once they have ended.
func (m *Manager) Stop() {
	m.stop()
	<-m.stopped
	m.Containers.Close()
}

// settled returns a question that is answered once the controllers have done all that is called for by now, or cannot.
func (m *Manager) settled() *question {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.asked == nil {
		m.asked = &question{done: make(chan struct{})}
	}
	m.poke()
	return m.asked
}

// report answers those who wait. A cluster has no log, so this is also how an error comes to be seen.
func (m *Manager) report(waiting []*question, err error) {
	m.mu.Lock()
	m.stuck = err
	m.mu.Unlock()
	for _, asked := range waiting {
		asked.err = err
		close(asked.done)
	}
}

func (m *Manager) poke() {
	select {
	case m.poked <- struct{}{}:
	default:
	}
}

func (m *Manager) run(ctx context.Context) {
	defer close(m.stopped)
	defer m.dropLoop()
	var waiting []*question
	retry := firstRetry
	for ctx.Err() == nil {
		// Only those who asked before a step may be answered by it.
		m.mu.Lock()
		if m.asked != nil {
			waiting, m.asked = append(waiting, m.asked), nil
		}
		m.mu.Unlock()
		moved := m.store.Clock.Moved()
		switch worked, err := m.step(ctx, yield); {
		case errors.Is(err, store.ErrBehind) || errors.Is(err, loop.ErrUnwanted) || ctx.Err() != nil:
		case err != nil:
			m.report(waiting, err)
			waiting = nil
			m.sleep(ctx, nil, retry)
			retry = min(2*retry, longestRetry)
		case worked:
			retry = firstRetry
		case m.loop == nil:
			m.report(waiting, nil)
			waiting = nil
			m.sleep(ctx, nil, 0)
		default:
			if !m.loop.IsWaiting() {
				m.report(waiting, m.loop.Panic())
				waiting = nil
			}
			m.sleep(ctx, moved, m.untilDue())
		}
	}
}

// step does one transaction's worth of work, if there is any.
func (m *Manager) step(ctx context.Context, beforeWork func()) (worked bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = control.Panic(cause)
		}
		if err != nil {
			m.dropLoop()
		}
	}()
	if mode := m.store.View().Setting(modes.Setting); mode != m.mode {
		m.dropLoop()
		if m.mode = mode; !modes.Simulates(m.store.View()) {
			m.Containers.Clear()
		}
	}
	if m.loop == nil {
		controllers := controllersOf(m.mode, m.Containers)
		if len(controllers) == 0 {
			return false, nil
		}
		isWanted := func(view store.View) bool { return view.Setting(modes.Setting) == m.mode }
		m.loop = loop.New(m.store, controllers, loop.Host{EventLimit: m.eventLimit, IsWanted: isWanted, Wake: m.poke})
	}
	if hasWork, err := m.loop.HasWork(); !hasWork {
		return false, err
	}
	beforeWork()
	return true, m.loop.Step(ctx)
}

func (m *Manager) dropLoop() {
	if m.loop != nil {
		m.loop.Close()
		m.loop = nil
	}
}

// yield lets a JavaScript host deliver answers and new requests, which it can do only while every goroutine waits.
func yield() {
	if runtime.GOOS == "js" {
		time.Sleep(time.Millisecond)
	}
}

// untilDue returns how long it is until a controller's next time comes by itself, or zero if none will.
func (m *Manager) untilDue() time.Duration {
	if m.store.Clock.Frozen() {
		return 0
	}
	due, waits := m.loop.NextDue()
	if !waits {
		return 0
	}
	return max(due.Sub(m.store.Clock.Now()), time.Millisecond)
}

// sleep waits for a reason to look for work. It sets no timer for a limit of zero, so an idle cluster lets Node exit.
func (m *Manager) sleep(ctx context.Context, clockMoved <-chan struct{}, limit time.Duration) {
	var changed <-chan struct{}
	if m.loop != nil {
		changed = m.loop.Changed()
	}
	var expired <-chan time.Time
	if limit > 0 {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-ctx.Done():
	case <-m.poked:
	case <-changed:
	case <-clockMoved:
	case <-expired:
	}
}
