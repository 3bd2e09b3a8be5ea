package meter

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql/vector"
)

// directKind stands for all of a statement that has one row, and needs no dataflow.
const directKind = "Direct"

// Totals sums the operators of queries that come and go, by their kind. Its zero value is ready for concurrent use.
type Totals struct {
	directRows, directBytes atomic.Int64

	mu      sync.Mutex
	running map[*Run]bool
	ended   byKind
}

type byKind map[string]*Counts

// add is Run.sum without what only a reader needs, since every query pays for it.
func (k byKind) add(r *Run) {
	var usual [12]Counts
	all := append(usual[:0], make([]Counts, len(r.operators))...)
	for _, c := range r.allClocks() {
		c.mu.Lock()
		if c.current != nil || c.behind != nil || c.calling != nil || c.isBlocked {
			c.mu.Unlock()
			c.lock()
		}
		for p := c.probes; p != nil; p = p.next {
			all[p.operator.id].add(p.counts())
		}
		c.mu.Unlock()
	}
	for id, o := range r.operators {
		if o.IsHeading {
			continue
		}
		total := k[o.Kind]
		if total == nil {
			total = &Counts{}
			k[o.Kind] = total
		}
		o.complete(&all[id])
		total.add(all[id])
	}
}

// Add counts a run that has begun, from now on.
func (t *Totals) Add(r *Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == nil {
		t.running, t.ended = map[*Run]bool{}, byKind{}
	}
	t.running[r] = true
}

// Retire keeps the counts of a run that has ended, and lets go of the rest.
func (t *Totals) Retire(r *Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.running, r)
	t.ended.add(r)
}

// AddDirect counts the row of a statement without a dataflow. To time that would add too much to it.
func (t *Totals) AddDirect(row vector.Batch) {
	t.directRows.Add(1)
	t.directBytes.Add(int64(row.DataSize()))
}

// Read returns the sums over the runs that have ended, and those that go on.
func (t *Totals) Read() map[string]Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	sums := byKind{}
	for kind, counts := range t.ended {
		sums[kind] = new(*counts)
	}
	for r := range t.running {
		sums.add(r)
	}
	all := make(map[string]Counts, len(sums)+1)
	for kind, counts := range sums {
		all[kind] = *counts
	}
	if rows := t.directRows.Load(); rows > 0 {
		traffic := Traffic{Rows: rows, Bytes: t.directBytes.Load(), Batches: rows}
		all[directKind] = Counts{Received: traffic, Sent: traffic}
	}
	return all
}
