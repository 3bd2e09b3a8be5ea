package kv

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble"
)

// reclaimInterval is the least time between two attempts that nothing new was deleted for.
const reclaimInterval = 2 * time.Second

// span is the keys from start up to end.
type span struct{ start, end []byte }

// spans has the span that covers what was deleted from each space.
type spans map[Space]span

func (s spans) add(start, end []byte) {
	known, ok := s[start[0]]
	if !ok || bytes.Compare(start, known.start) < 0 {
		known.start = slices.Clone(start)
	}
	if !ok || bytes.Compare(end, known.end) > 0 {
		known.end = slices.Clone(end)
	}
	s[start[0]] = known
}

// deletedBy returns what a batch deletes, or nothing if it also stores rows or state.
func deletedBy(batch *pebble.Batch) spans {
	deleted, reader := spans{}, batch.Reader()
	for {
		kind, key, value, ok, _ := reader.Next() // Pebble encoded it just now
		switch {
		case !ok:
			return deleted
		case kind == pebble.InternalKeyKindRangeDelete:
			deleted.add(key, value)
		case kind == pebble.InternalKeyKindDelete:
			deleted.add(key, Successor(key))
		case key[0] == SpaceTables || key[0] == SpaceViews || key[0] == SpaceState:
			return nil
		}
	}
}

// reclaimer gives the disk back what was deleted. Left alone, Pebble does so in the course
// of later writes, and a full disk has none.
type reclaimer struct {
	store *Store
	// stopping is closed by stop. stuck has a value after a flush has failed.
	stopping, stuck chan struct{}

	mu      sync.Mutex
	pending spans
	triedAt time.Time
	done    chan struct{} // nil unless it is at work
}

func newReclaimer(store *Store) *reclaimer {
	return &reclaimer{store: store, stopping: make(chan struct{}), stuck: make(chan struct{}, 1), pending: spans{}}
}

// reclaim sets to work on deleted, and on whatever an earlier attempt left.
func (r *reclaimer) reclaim(deleted spans) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range deleted {
		r.pending.add(s.start, s.end)
	}
	if r.done == nil && (len(deleted) > 0 || time.Since(r.triedAt) > reclaimInterval) {
		r.done = make(chan struct{})
		go r.work()
	}
}

func (r *reclaimer) work() {
	failed := spans{}
	for {
		// The delay gathers the batches of one statement, and outlasts the snapshots that it held.
		select {
		case <-r.stopping:
		case <-time.After(retryDelay / 4):
		}
		r.mu.Lock()
		taken := r.pending
		r.pending = spans{}
		r.mu.Unlock()

		r.flush()
		for _, s := range taken {
			if !r.isStopping() && r.store.db.Compact(s.start, s.end, true) != nil {
				failed.add(s.start, s.end)
			}
		}

		r.mu.Lock()
		if len(r.pending) == 0 {
			close(r.done)
			r.pending, r.triedAt, r.done = failed, time.Now(), nil
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()
	}
}

// flush turns the log into tables, which are smaller, and which compactions can reach.
func (r *reclaimer) flush() {
	if r.isStopping() || r.store.db.Metrics().WAL.Size == 0 {
		return
	}
	if flushed, err := r.store.db.AsyncFlush(); err == nil {
		select {
		case <-flushed:
		case <-r.stopping:
		}
	}
}

func (r *reclaimer) isStopping() bool {
	select {
	case <-r.stopping:
		return true
	default:
		return false
	}
}

func (r *reclaimer) flushEnded(info pebble.FlushInfo) {
	if info.Err != nil && r.isStopping() {
		select {
		case r.stuck <- struct{}{}:
		default:
		}
	}
}

// stop waits for the work in hand, unless that is waiting for a flush which cannot succeed.
func (r *reclaimer) stop() {
	close(r.stopping)
	r.mu.Lock()
	done := r.done
	r.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-r.stuck:
		}
	}
}
