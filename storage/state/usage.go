package state

import "sync/atomic"

// Usage is the size of one operator's state, over all of its tasks. It is safe for concurrent use.
type Usage struct{ memory, peak, stored atomic.Int64 }

// Read returns the bytes in memory, the most that there have been, and about how many the operator's shelves have.
func (u *Usage) Read() (memory, peak, stored int64) {
	return u.memory.Load(), u.peak.Load(), u.stored.Load()
}

func (u *Usage) addMemory(bytes int) {
	if u == nil {
		return
	}
	now := u.memory.Add(int64(bytes))
	for peak := u.peak.Load(); now > peak && !u.peak.CompareAndSwap(peak, now); {
		peak = u.peak.Load()
	}
}

// Counting returns a view of l whose accounts and shelves are counted in usage too, unless that is nil. It closes with l.
func (l *Lease) Counting(usage *Usage) *Lease {
	if usage == nil {
		return l
	}
	return &Lease{budget: l.budget, whole: l, usage: usage}
}

// countStored brings the shelf's part of its Usage up to date.
func (s *Shelf) countStored() {
	if s.account.usage == nil {
		return
	}
	var stored int64
	for _, e := range s.entries.extents {
		// After a change of the number of workers, several tasks have a part of one run.
		groups := int64(groupAt(e.run.Last)) - int64(groupAt(e.run.First)) + 1
		stored += e.run.End * min(groups, int64(e.To-e.From)) / groups
	}
	s.account.usage.stored.Add(stored - s.stored)
	s.stored = stored
}
