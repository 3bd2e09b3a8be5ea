package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
)

// checkInterval is how often the limits are checked while a guest only calls the host.
const checkInterval = 5 * time.Millisecond

// clock times the current step of a call.
type clock struct {
	limit   time.Duration
	started time.Time

	// due is set by timer, so that most host calls need not read the time.
	due   atomic.Bool
	timer *time.Timer

	// progress is the address of a counter that has reached step and may reach steps.
	progress, step, steps uint32
}

func (c *clock) init(limit time.Duration) {
	c.limit = limit
	c.due.Store(true)
}

func (c *clock) restart() { c.started = time.Now() }

func (c *clock) stop() {
	if c.timer != nil {
		c.timer.Stop()
	}
}

// WatchProgress makes the time limit apply to each step of the calls that
// follow. The guest counts from 0 up to steps in the uint32 at address, and the
// clock restarts when that number rises. With no steps, the limit is for a whole call.
func (in *Instance) WatchProgress(address, steps uint32) {
	in.clock.progress, in.clock.step, in.clock.steps = address, 0, steps
}

// ErrTimeLimit is the cause of the error of a call whose time is up.
var ErrTimeLimit = errors.New("time limit")

// enforceLimits ends the current call if its context has ended or its time is up.
func (in *Instance) enforceLimits() {
	if err := in.call.Err(); err != nil {
		panic(abort{sqlerr.From(err)})
	}
	if left, limit := in.timeLeft(); left <= 0 {
		panic(abort{sqlerr.New(sqlerr.QueryCanceled, "%w of %s exceeded", ErrTimeLimit, limit).
			WithHint("Look for a loop that does not end, or raise the function's timeout option.")})
	}
}

// timeLeft returns the least time that the current call or any of its callers has left, and of which limit.
func (in *Instance) timeLeft() (left, limit time.Duration) {
	now, left := time.Now(), time.Duration(math.MaxInt64)
	for ; in != nil; in = in.caller {
		c := &in.clock
		if c.steps > 0 {
			in.followProgress(now)
		}
		if own := c.limit - now.Sub(c.started); own < left {
			left, limit = own, c.limit
		}
	}
	return left, limit
}

func (in *Instance) followProgress(now time.Time) {
	c := &in.clock
	if counter, err := in.Read(c.progress, 4); err == nil {
		if step := binary.LittleEndian.Uint32(counter); step > c.step && step <= c.steps {
			c.step, c.started = step, now
		}
	}
}

// RestartClock gives the current call its whole time limit again. It is for a host function that ends a step.
func (in *Instance) RestartClock() { in.clock.restart() }

func (in *Instance) enforceLimitsIfDue() {
	c := &in.clock
	if !c.due.Load() {
		return
	}
	c.due.Store(false)
	if c.timer == nil {
		c.timer = time.AfterFunc(checkInterval, func() { c.due.Store(true) })
	} else {
		c.timer.Reset(checkInterval)
	}
	in.enforceLimits()
}

// Wait lets a host function block. The context that it gives to wait ends with the call's
// own, or when the time is up, and the call into the module then ends too.
func (in *Instance) Wait(wait func(ctx context.Context)) {
	in.enforceLimits()
	left, _ := in.timeLeft()
	ctx, cancel := context.WithTimeout(in.call.Context, left)
	defer cancel()
	wait(ctx)
	in.enforceLimits()
}

func (in *Instance) sleep(nanoseconds int64) {
	in.Wait(func(ctx context.Context) {
		_ = wait.Sleep(ctx, time.Duration(nanoseconds)) // Wait enforces the limits
	})
}
