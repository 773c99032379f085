package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

func (c *call) duration(text string) time.Duration {
	unit := 1.0
	if end := len(text) - 1; end > 0 && strings.Contains("smhd", text[end:]) {
		unit = map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 86400}[text[end]]
	}
	seconds, err := strconv.ParseFloat(text[:len(text)-one(unit > 1 || strings.HasSuffix(text, "s"))], 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) {
		c.fatal("invalid time interval '%s'\nTry '%s --help' for more information.", text, c.name)
	}
	const century = 100 * 365 * 86400
	return time.Duration(min(seconds*unit, century) * float64(time.Second))
}

// deadline is timeout's, on the world's clock, which sleeping may move faster than timers run.
type deadline struct {
	at     time.Time
	expire func()
}

type deadlineKey struct{}

var errTimedOut = errors.New("timed out")

// wait sleeps, and ends the tool if it is stopped.
func (c *call) wait(length time.Duration) {
	c.flush()
	limit, expires := c.ctx.Value(deadlineKey{}).(deadline)
	if expires = expires && limit.at.Sub(c.Now()) <= length; expires {
		length = max(limit.at.Sub(c.Now()), 0)
	}
	err := c.Sleep(c.ctx, length)
	if expires && err == nil {
		limit.expire()
	}
	if c.pause(); err != nil {
		c.fatal("%v", err)
	}
}

func sleep(c *call) {
	c.needs(1, -1)
	var total time.Duration
	for _, text := range c.operands {
		total = max(total, total+c.duration(text))
	}
	c.wait(total)
}

func timeout(c *call) {
	c.needs(2, -1)
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	if length := c.duration(c.operands[0]); length > 0 {
		own := deadline{c.Now().Add(length), func() { stop(errTimedOut) }}
		defer time.AfterFunc(length, own.expire).Stop()
		if outer, ok := ctx.Value(deadlineKey{}).(deadline); !ok || own.at.Before(outer.at) {
			ctx = context.WithValue(ctx, deadlineKey{}, own)
		}
	}
	inner := *c.Call
	inner.Args = c.operands[1:]
	if c.status = c.Start(ctx, &inner); errors.Is(context.Cause(ctx), errTimedOut) {
		c.status = 124
	}
}

const clearScreen = "\x1b[H\x1b[2J"

func watch(c *call) {
	c.needs(1, -1)
	interval, args := max(c.duration(c.value("n", "2")), 100*time.Millisecond), c.operands
	if !c.has("x") {
		args = []string{"sh", "-c", strings.Join(args, " ")}
	}
	for first := ""; ; c.wait(interval) {
		var output screen
		c.start(args, func(inner *command.Call) {
			inner.Stdin, inner.Stdout, inner.Stderr = strings.NewReader(""), &output, &output
		})
		text := output.text.String()
		if !c.has("t") {
			text = "Every " + strconv.FormatFloat(interval.Seconds(), 'f', 1, 64) + "s: " + strings.Join(c.operands, " ") + "\n\n" + text
		}
		if terminal, ok := c.Stdout.(command.Terminal); ok {
			_, rows, _ := terminal.Size()
			lines := strings.SplitAfter(text, "\n")
			c.print(clearScreen, strings.Join(lines[:min(len(lines), max(rows-1, 1))], ""))
		} else {
			c.print(text)
		}
		if first = cmp.Or(first, "="+text); c.has("g") && first != "="+text {
			return
		}
	}
}

// screen keeps the start of what a command's processes write.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.text.Len() > 1<<20 {
		return len(data), nil
	}
	return s.text.Write(data)
}
