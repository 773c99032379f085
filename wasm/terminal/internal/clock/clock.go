//go:build wasip1

// Package clock is the terminal's time: the host's, or for a repeatable shell the cluster's, which waiting moves on.
package clock

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/network"
	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// Clock is the host's until it is Repeatable and has found the cluster's clock frozen.
type Clock struct {
	Network    *network.Network
	Repeatable bool

	frozen atomic.Pointer[time.Time]
}

// Now gives the time in UTC.
func (c *Clock) Now() time.Time {
	if now := c.frozen.Load(); now != nil {
		return *now
	}
	return time.Now().UTC()
}

// IsFrozen says that time passes only through Advance.
func (c *Clock) IsFrozen() bool { return c.frozen.Load() != nil }

// Settle, in a repeatable shell, waits for the controllers and reads the cluster's clock.
func (c *Clock) Settle(ctx context.Context) error {
	if !c.Repeatable {
		return nil
	}
	if _, err := c.control(ctx, http.MethodGet, "settled?timeoutSeconds=60", ""); err != nil {
		return err
	}
	answer, err := c.control(ctx, http.MethodGet, "clock", "")
	if err != nil {
		return err
	}
	var state struct {
		Now    *time.Time
		Frozen bool
	}
	if err = json.Unmarshal(answer, &state); !state.Frozen {
		state.Now = nil
	}
	c.frozen.Store(state.Now)
	return err
}

// Advance moves the cluster's clock on, and settles.
func (c *Clock) Advance(ctx context.Context, by time.Duration) error {
	if _, err := c.control(ctx, http.MethodPost, "clock", fmt.Sprintf(`{"advance": %q}`, by)); err != nil {
		return err
	}
	return c.Settle(ctx)
}

// Sleep moves a frozen clock on in steps, so that what is due meanwhile, such as a CronJob's runs, happens in turn.
func (c *Clock) Sleep(ctx context.Context, duration time.Duration) error {
	if err := c.Settle(ctx); err != nil {
		return err
	}
	if !c.IsFrozen() || command.InBackground(ctx) {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	for step := max(5*time.Second, (duration / 60).Round(time.Second)); duration > 0; duration -= step {
		if err := c.Advance(ctx, min(step, duration)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clock) control(ctx context.Context, method, route, body string) ([]byte, error) {
	own := network.WithOrigin(ctx, network.Origin{})
	request, err := http.NewRequestWithContext(own, method, "https://"+system.ClusterHost+"/_kubepen/"+route, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.Network.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		var status struct{ Message string }
		_ = json.Unmarshal(answer, &status) // The code is said in any case.
		err = fmt.Errorf("waiting for the cluster: %s: %s", response.Status, status.Message)
	}
	return answer, err
}
