package api

import (
	"net/http"
	"sync"
	"time"
)

// A client gets this long to read the last events of a watch that has ended.
const lastEventsTime = 2 * time.Second

// stallGuard cuts off the client of a watch that has ended, if it does not read. Upstream's handler would wait in a
// write for ever, and keep the unsent events in memory.
type stallGuard struct {
	w http.ResponseWriter

	mu       sync.Mutex
	timer    *time.Timer
	returned bool
}

// watchEnded may be called in any goroutine.
func (g *stallGuard) watchEnded() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.returned {
		g.timer = time.AfterFunc(lastEventsTime, g.cutOff)
	}
}

func (g *stallGuard) cutOff() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.returned {
		_ = http.NewResponseController(g.w).SetWriteDeadline(time.Now()) // A writer with no deadlines cannot be made to stop.
	}
}

// handlerReturned keeps the guard away from a connection that goes on to serve other requests.
func (g *stallGuard) handlerReturned() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.returned = true; g.timer != nil {
		g.timer.Stop()
	}
}
