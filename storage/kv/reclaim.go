package kv

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble"
)

const (
	// reclaimInterval is the least time between two attempts that nothing new was deleted for.
	// It is longer after a failure, since a compaction that does not fit is much work for nothing.
	reclaimInterval, reclaimIntervalOnFailure = 2 * time.Second, time.Minute
	// reclaimPatience is for how long after the start of an attempt a write waits for it, rather than be refused.
	reclaimPatience = 5 * time.Second
)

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

	mu      sync.Mutex
	pending spans
	// done is closed at the end of the attempt that began at triedAt, and then nil.
	done    chan struct{}
	triedAt time.Time
	// stuck is set by stop, and closed when a flush fails after that.
	stuck     chan struct{}
	isStopped bool
}

// note adds to what the next attempt works on.
func (r *reclaimer) note(deleted spans) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range deleted {
		r.pending.add(s.start, s.end)
	}
}

// reclaim starts an attempt, unless one is under way or could free nothing.
func (r *reclaimer) reclaim() {
	r.mu.Lock()
	defer r.mu.Unlock()
	guard := r.store.guard
	isDue := time.Since(r.triedAt) > reclaimInterval && (guard == nil || !guard.struggling(reclaimIntervalOnFailure))
	if r.done == nil && (len(r.pending) > 0 || isDue) {
		r.done, r.triedAt = make(chan struct{}), time.Now()
		go r.work()
	}
}

// await gives the attempt that is under way some time to end.
func (r *reclaimer) await() {
	r.mu.Lock()
	done, deadline := r.done, r.triedAt.Add(reclaimPatience)
	r.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(time.Until(deadline)):
		}
	}
}

func (r *reclaimer) work() {
	db := r.store.db
	// The delay gathers the batches of one statement, and outlasts the snapshots that it held.
	time.Sleep(retryDelay / 4)
	// A flush turns the log into tables, which are smaller.
	r.unlessStopped(func() {
		if db.Metrics().WAL.Size > 0 {
			_ = db.Flush() // Pebble reports a failure to the guard, and tries again
		}
	})
	for taken, more := r.take(), true; more; taken, more = r.next() {
		for _, s := range taken {
			r.unlessStopped(func() { _ = db.Compact(s.start, s.end, true) }) // a later attempt finds what this one leaves
		}
		r.unlessStopped(func() {
			// Pebble removes the old tables a moment later.
			for i := 0; i < 100 && db.Metrics().Table.ObsoleteCount > 0; i++ {
				time.Sleep(retryDelay / 10)
			}
		})
	}
}

// take returns what has been deleted: what is pending, or else the spans of the tables that are mostly deletions.
func (r *reclaimer) take() []span {
	r.mu.Lock()
	taken := slices.Collect(maps.Values(r.pending))
	clear(r.pending)
	r.mu.Unlock()
	if len(taken) > 0 {
		return taken
	}
	r.unlessStopped(func() {
		levels, _ := r.store.db.SSTables(pebble.WithProperties()) // what cannot be read cannot be compacted
		for _, table := range slices.Concat(levels...) {
			if p := table.Properties; p.NumRangeDeletions > 0 || 4*p.NumDeletions > p.NumEntries {
				taken = append(taken, span{table.Smallest.UserKey, Successor(table.Largest.UserKey)})
			}
		}
	})
	return taken
}

// next returns what was deleted during the attempt, or ends that.
func (r *reclaimer) next() (taken []span, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if taken = slices.Collect(maps.Values(r.pending)); len(taken) == 0 {
		close(r.done)
		r.done = nil
	}
	clear(r.pending)
	return taken, len(taken) > 0
}

func (r *reclaimer) unlessStopped(step func()) {
	r.mu.Lock()
	isStopped := r.isStopped
	r.mu.Unlock()
	if !isStopped {
		step()
	}
}

func (r *reclaimer) flushEnded(info pebble.FlushInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if info.Err != nil && r.stuck != nil && !r.isStopped && r.store.guard.struggling(4*retryDelay) {
		r.isStopped = true
		close(r.stuck)
	}
}

// stop waits for the attempt that is under way, unless that is waiting for a flush which keeps failing.
func (r *reclaimer) stop() {
	r.mu.Lock()
	done, stuck := r.done, make(chan struct{})
	r.stuck = stuck
	r.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-stuck:
		}
	}
}
