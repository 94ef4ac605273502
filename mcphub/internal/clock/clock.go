// Package clock gives a context a deadline and an idle timeout that can stand
// still while a person is being asked.
package clock

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// ErrStopped is the cause of a context whose work ended in time.
var ErrStopped = errors.New("finished")

// Limits are a clock's timeouts. Zero means none.
type Limits struct {
	Name  string // of the total, for its error
	Total time.Duration
	Idle  time.Duration
}

// A Clock cancels a context when a limit is passed. A nil Clock does nothing.
type Clock struct {
	limits Limits
	outer  *Clock
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	timer   *time.Timer
	started time.Time // moved on by the time spent on hold
	touched time.Time
	held    time.Time
	holds   int
	stopped bool
}

type key struct{}

// Start returns a context that ends with the clock. The caller must stop it.
func Start(ctx context.Context, limits Limits) (context.Context, *Clock) {
	now := time.Now()
	c := &Clock{limits: limits, outer: From(ctx), started: now, touched: now}
	ctx, c.cancel = context.WithCancelCause(context.WithValue(ctx, key{}, c))
	c.check()
	return ctx, c
}

// From returns the innermost clock of ctx, or nil.
func From(ctx context.Context) *Clock {
	c, _ := ctx.Value(key{}).(*Clock)
	return c
}

// check cancels the context if a limit has passed, or else sets the timer for the next.
func (c *Clock) check() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped || c.holds > 0 {
		return
	}
	var next time.Duration
	if total := c.limits.Total; total > 0 {
		if next = total - time.Since(c.started); next <= 0 {
			c.cancel(fmt.Errorf("no answer within the %s timeout of %v", c.limits.Name, total))
			return
		}
	}
	if idle := c.limits.Idle; idle > 0 {
		left := idle - time.Since(c.touched)
		if left <= 0 {
			c.cancel(fmt.Errorf("silent for the idle timeout of %v", idle))
			return
		}
		if next == 0 || left < next {
			next = left
		}
	}
	if c.timer != nil {
		c.timer.Reset(next)
	} else if next > 0 {
		c.timer = time.AfterFunc(next, c.check)
	}
}

// Touch notes a sign of life, here and in the clocks around this one.
func (c *Clock) Touch() {
	for ; c != nil; c = c.outer {
		c.mu.Lock()
		c.touched = time.Now()
		c.mu.Unlock()
	}
}

// Hold makes the clock and those around it stand still until release is called.
func (c *Clock) Hold() (release func()) {
	if c == nil {
		return func() {}
	}
	releaseOuter := c.outer.Hold()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds++; c.holds == 1 {
		c.held = time.Now()
	}
	return func() {
		c.mu.Lock()
		if c.holds--; c.holds == 0 {
			c.started, c.touched = c.started.Add(time.Since(c.held)), time.Now()
		}
		c.mu.Unlock()
		c.check()
		releaseOuter()
	}
}

// Fail ends the context with a cause.
func (c *Clock) Fail(cause error) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	if c.timer != nil {
		c.timer.Stop()
	}
	c.cancel(cause)
}

// Stop ends the context with [ErrStopped].
func (c *Clock) Stop() { c.Fail(ErrStopped) }

// Backoff returns the wait before retry n, counted from 0: first, doubled each
// time up to limit, less up to a fifth so that clients do not move in step.
func Backoff(n int, first, limit time.Duration) time.Duration {
	d := min(first<<min(n, 16), limit)
	return d - rand.N(d/5)
}

// Sleep waits for d, or returns why ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		Wait(ctx.Done(), d)
	}
	return context.Cause(ctx)
}

// Wait reports whether done was closed within d.
func Wait(done <-chan struct{}, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}
