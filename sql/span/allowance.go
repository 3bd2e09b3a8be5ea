package span

import (
	"sync"
	"time"
)

// name is that of a span, in parts, so that one which is not made costs no string.
type name struct{ verb, object string }

func (n name) String() string {
	if n.object == "" {
		return n.verb
	}
	return n.verb + " " + n.object
}

// rate allows burst spans at once, and then one more in each interval, unless that is zero.
type rate struct {
	burst    int
	interval time.Duration
}

var (
	familyRate  = rate{burst: 32}
	firstOnly   = rate{burst: 1}
	rootRate    = rate{burst: 8, interval: 10 * time.Second}
	messageRate = rate{burst: 128, interval: 100 * time.Millisecond}
)

// allowances has a leaky bucket for each name.
type allowances struct {
	mu      sync.Mutex
	buckets map[name]bucket
}

type bucket struct {
	used int
	// drained is the time up to which used has been lowered.
	drained time.Time
}

// take reports whether there may be another span of a name, and counts it if so.
func (a *allowances) take(n name, limit rate) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := a.buckets[n]
	if limit.interval > 0 {
		now := time.Now()
		if due := now.Sub(b.drained) / limit.interval; int64(due) >= int64(b.used) {
			b = bucket{drained: now}
		} else {
			b = bucket{used: b.used - int(due), drained: b.drained.Add(due * limit.interval)}
		}
	}
	if b.used >= limit.burst {
		return false
	}
	if b.used++; a.buckets == nil {
		a.buckets = map[name]bucket{}
	}
	a.buckets[n] = b
	return true
}
