//go:build wasip1

package process

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// marks are the seconds of a command's waiting at which the cluster's clock catches up. They do not depend on the
// process's own timers, so the same command always leaves the clock at the same time.
var marks = []time.Duration{1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 360, 480, 600}

// followLimit ends a command that only Ctrl-C would end.
const followLimit = time.Minute

// lull is the real time in which a settled cluster's watch events are sure to have arrived.
const lull = 100 * time.Millisecond

// virtualTime is the time of a process whose cluster's clock is frozen. It passes only while the process waits and the
// cluster has nothing to do, so that kubectl wait sees a Pod get ready, and --timeout is counted in the cluster's time.
type virtualTime struct {
	*process
	interrupt func()
	// unanswered counts the requests and questions in flight, and streaming the watches, followed logs and connections.
	unanswered, streaming atomic.Int32

	// origin is the monotonic time at its start.
	origin int64
	// passed is the process's time, and reached the cluster's.
	passed, reached time.Duration
	// readings keeps the process's clock from standing quite still.
	readings time.Duration
	// isQuiet says that nothing has happened since the last lull.
	isQuiet    atomic.Bool
	hasGivenUp bool
	failure    error
}

func newVirtualTime(p *process, interrupt func()) *virtualTime {
	return &virtualTime{process: p, interrupt: interrupt, origin: nanotime()}
}

func (v *virtualTime) now() int64 {
	v.readings++
	return v.origin + int64(v.passed+v.readings)
}

// wait returns when the process is to be stepped, or the context has ended. timer is when the process wants that, or 0.
func (v *virtualTime) wait(ctx context.Context, timer time.Duration) {
	due := v.passed + timer
	for {
		isStreaming := v.streaming.Load() > 0
		if v.unanswered.Load() > 0 || !isStreaming && (timer == 0 || v.open[0].(*input).isAwaited.Load()) {
			v.pause(ctx, nil)
			return
		}
		if !v.isQuiet.Swap(true) {
			// Meanwhile the shell's goroutines take up what the process has sent, so all is looked at again.
			if v.fail(ctx, v.Clock.Settle(ctx)) || isStreaming && !v.pause(ctx, time.After(lull)) || v.takeNews() {
				v.stir()
				return
			}
			continue
		}
		mark, goesOn := v.nextMark()
		// A timer for the very time of a mark comes after it, though the readings have brought it a little closer.
		if timer > 0 && due < mark-time.Millisecond {
			v.passed = max(v.passed, due)
			return
		}
		if !goesOn {
			v.hasGivenUp = true
			v.interrupt()
			return
		}
		if v.isWatched() && !v.pause(ctx, time.After(mark-v.passed)) {
			return
		}
		if v.fail(ctx, v.Clock.Advance(ctx, mark-v.reached)) {
			return
		}
		v.passed, v.reached = mark, mark
		v.stir()
	}
}

// isWatched says that a person is at the terminal, for whom time passes at its own pace and without a limit.
func (v *virtualTime) isWatched() bool { return HasTerminal(v.ctx) }

func (v *virtualTime) nextMark() (mark time.Duration, goesOn bool) {
	if v.isWatched() {
		return v.reached + time.Second, true
	}
	i := slices.IndexFunc(marks, func(seconds time.Duration) bool { return seconds*time.Second > v.reached })
	if i < 0 || v.reached >= followLimit && follows(v.call) {
		return v.reached + time.Second, false
	}
	return marks[i] * time.Second, true
}

// pause reports whether the time has passed with no news.
func (v *virtualTime) pause(ctx context.Context, passed <-chan time.Time) bool {
	select {
	case <-passed:
		return !v.takeNews()
	case <-v.news:
	case <-ctx.Done():
	}
	return false
}

func (v *virtualTime) takeNews() bool {
	select {
	case <-v.news:
		return true
	default:
		return false
	}
}

// stir notes that something has happened, which the cluster may answer.
func (p *process) stir() {
	if p.virtual != nil {
		p.virtual.isQuiet.Store(false)
	}
}

func (v *virtualTime) fail(ctx context.Context, err error) bool {
	if err != nil && ctx.Err() == nil {
		v.hasGivenUp, v.failure = true, err
		v.interrupt()
	}
	return err != nil
}

func follows(call *command.Call) bool {
	flags := []string{"-w", "--watch", "--watch=true", "--watch-only", "--follow", "--follow=true", "attach", "proxy"}
	if slices.Contains(call.Args, "logs") {
		flags = append(flags, "-f")
	}
	return slices.ContainsFunc(call.Args, func(arg string) bool { return slices.Contains(flags, arg) })
}

// ending gives the status of a process that was given up.
func (v *virtualTime) ending() int {
	switch {
	case v.failure != nil:
		fmt.Fprintf(v.call.Stderr, "%s: %v\n", v.call.Args[0], v.failure)
		return 1
	case follows(v.call):
		return 0
	}
	fmt.Fprintf(v.call.Stderr, "%s was still waiting after %v of the cluster's time, and has been stopped.\n", v.call.Args[0], v.reached)
	return interrupted
}

// count adds one to a counter of a process with virtual time, and gives the function that takes it away.
func (p *process) count(counter func(*virtualTime) *atomic.Int32) (done func()) {
	if p.virtual == nil {
		return func() {}
	}
	p.stir()
	counter(p.virtual).Add(1)
	return func() {
		counter(p.virtual).Add(-1)
		p.stir()
		p.wake()
	}
}

func unanswered(v *virtualTime) *atomic.Int32 { return &v.unanswered }
func streaming(v *virtualTime) *atomic.Int32  { return &v.streaming }

type terminalKey struct{}

// WithTerminal marks the context of a job that a person has typed.
func WithTerminal(ctx context.Context) context.Context {
	return context.WithValue(ctx, terminalKey{}, true)
}

// HasTerminal finds that mark.
func HasTerminal(ctx context.Context) bool { return ctx.Value(terminalKey{}) != nil }
