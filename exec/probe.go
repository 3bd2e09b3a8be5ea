package exec

import (
	"context"
	"sync"
	"time"
)

const (
	// probePatience is how long a system table waits for figures that take a look at a disk or a server.
	probePatience = 250 * time.Millisecond
	// probeShare keeps the looks at one thing to a part of the time, up to maxProbeRest between two.
	probeShare, maxProbeRest = 20, 30 * time.Second
)

// probe is a figure that may be slow to get. One goroutine at a time gets it, and those who cannot wait take the last.
type probe[T any] struct {
	mu sync.Mutex
	// last is nil if the last look has failed.
	last *T
	// looking is closed when the look that is under way has ended.
	looking chan struct{}
	due     time.Time
}

// refresh starts a look, unless one is under way or was taken too lately.
func (p *probe[T]) refresh(start func(func()), look func() (T, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	began := time.Now()
	if p.looking != nil || began.Before(p.due) {
		return
	}
	p.looking = make(chan struct{})
	start(func() {
		value, err := look()
		p.mu.Lock()
		defer p.mu.Unlock()
		close(p.looking)
		if p.last, p.looking = &value, nil; err != nil {
			p.last = nil
		}
		p.due = time.Now().Add(min(probeShare*time.Since(began), maxProbeRest))
	})
}

// await returns the figure once no look is under way, or ctx has ended. It is nil if it is not known.
func (p *probe[T]) await(ctx context.Context) *T {
	p.mu.Lock()
	looking := p.looking
	p.mu.Unlock()
	if looking != nil {
		select {
		case <-looking:
		case <-ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}
