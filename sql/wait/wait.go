// Package wait has the ways of waiting that end with a context: for a time, and for a state to come about.
package wait

import (
	"context"
	"sync"
	"time"
)

// Sleep returns nil after d, or the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Mutex is a lock on a state for which goroutines can wait. The zero value is ready for use.
type Mutex struct {
	sync.Mutex
	// changed is made by a waiter, so that a change which nobody awaits allocates nothing.
	changed chan struct{}
}

// Update runs change under the lock, and wakes the waiters.
func (m *Mutex) Update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	m.Notify()
}

// Notify wakes the waiters. The caller has the lock.
func (m *Mutex) Notify() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Await calls done under the lock, at once and after each change, until it returns true or the context ends.
func (m *Mutex) Await(ctx context.Context, done func() bool) error {
	return m.AwaitTimed(ctx, func() (bool, time.Time) { return done(), time.Time{} })
}

// AwaitTimed is Await for a condition that depends on the clock too: done is also called at the time that it last gave, unless that is zero.
func (m *Mutex) AwaitTimed(ctx context.Context, done func() (isDone bool, again time.Time)) error {
	for {
		changed, again := m.check(done)
		if changed == nil {
			return nil
		}
		var due <-chan time.Time
		if !again.IsZero() {
			due = time.After(time.Until(again))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// check returns what to wait for, or nil if there is no need.
func (m *Mutex) check(done func() (bool, time.Time)) (changed <-chan struct{}, again time.Time) {
	m.Lock()
	defer m.Unlock()
	isDone, again := done()
	if isDone {
		return nil, again
	}
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed, again
}
