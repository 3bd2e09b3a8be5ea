package meter

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Traffic is what has passed one way. A row that is taken back counts as one.
type Traffic struct{ Rows, Bytes, Batches int64 }

func trafficOf(b vector.Batch) Traffic {
	return Traffic{Rows: int64(b.Len), Bytes: int64(b.DataSize()), Batches: 1}
}

func (t *Traffic) add(more Traffic) {
	t.Rows, t.Bytes, t.Batches = t.Rows+more.Rows, t.Bytes+more.Bytes, t.Batches+more.Batches
}

// Counts are an operator's, summed over its tasks. They never fall.
type Counts struct {
	Received, Sent Traffic
	// Unreadable counts the rows that a source could not decode.
	Unreadable int64
	// Busy is its own time, without that of the operators that it sends to. Blocked is what its tasks have waited for room.
	Busy, Blocked time.Duration
	// InFunctions is the time of its calls. It exceeds Busy where they overlap.
	InFunctions time.Duration
}

func (c *Counts) add(more Counts) {
	c.Received.add(more.Received)
	c.Sent.add(more.Sent)
	c.Unreadable += more.Unreadable
	c.Busy, c.Blocked, c.InFunctions = c.Busy+more.Busy, c.Blocked+more.Blocked, c.InFunctions+more.InFunctions
}

// Reading is where an operator stands.
type Reading struct {
	ID        int
	Kind      string
	Depth     int
	IsHeading bool
	Inputs    []int
	Tasks     int
	Counts
	// QueueFill is that of the fullest queue of an exchange, or of the exchanges that the operator reads.
	QueueFill float64
	// StateBytes is what it holds in memory, and StoredBytes on disk.
	StateBytes, PeakStateBytes, StoredBytes int64
	Functions                               []FunctionReading
	// Load is the share of the time for which its busiest task has held up the flow.
	Load         float64
	IsBottleneck bool

	node      fmt.Stringer
	watermark int64
	// heldAll and heldRecently are what the bottleneck is chosen by.
	heldAll, heldRecently holding
}

// Merge adds the same operator of another shard.
func (r *Reading) Merge(other Reading) {
	r.add(other.Counts)
	if r.Tasks == 0 || other.Tasks > 0 && other.watermark < r.watermark {
		r.watermark = other.watermark
	}
	r.Tasks, r.QueueFill, r.Load = r.Tasks+other.Tasks, max(r.QueueFill, other.QueueFill), max(r.Load, other.Load)
	r.StateBytes, r.PeakStateBytes, r.StoredBytes = r.StateBytes+other.StateBytes, r.PeakStateBytes+other.PeakStateBytes, r.StoredBytes+other.StoredBytes
	r.IsBottleneck = r.IsBottleneck || other.IsBottleneck
}

// FunctionReading is what one operator has had of one revision.
type FunctionReading struct {
	*catalog.Function
	Rows int64
	Time time.Duration
}

// Detail returns the operator's line of EXPLAIN, which may have paths and constants.
func (r Reading) Detail() string { return r.node.String() }

// Watermark returns the lowest that the operator's tasks have received, or zero if its input has none or has ended.
func (r Reading) Watermark() time.Time {
	if r.watermark == noWatermark || r.watermark == lastWatermark {
		return time.Time{}
	}
	return time.UnixMicro(r.watermark).UTC()
}

// Read returns each operator, by ID, and marks the bottleneck of the given span.
func (r *Run) Read(span Span) []Reading {
	all := r.sum()
	if all == nil {
		return nil
	}
	r.readQueues(all)
	r.markBottleneck(all, span)
	return all
}

// sum adds up the probes of each operator.
func (r *Run) sum() []Reading {
	if r == nil {
		return nil
	}
	all := make([]Reading, len(r.operators))
	for id, o := range r.operators {
		all[id] = Reading{ID: id, Kind: o.Kind, Depth: o.Depth, IsHeading: o.IsHeading, Inputs: o.Inputs, node: o.Node, watermark: lastWatermark}
		reading := &all[id]
		reading.StateBytes, reading.PeakStateBytes, reading.StoredBytes = o.state.Read()
		for _, f := range o.Functions {
			reading.Functions = append(reading.Functions, FunctionReading{Function: f})
		}
	}
	for _, c := range r.allClocks() {
		c.lock()
		for p := c.probes; p != nil; p = p.next {
			all[p.operator.id].addProbe(p)
		}
		c.mu.Unlock()
	}
	for id, o := range r.operators {
		o.complete(&all[id].Counts)
		if id < len(r.earlier) && r.earlier[id].Kind == o.Kind {
			all[id].addEarlier(r.earlier[id])
		}
	}
	return all
}

func (r *Run) allClocks() []*Clock {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clocks
}

// complete adds what no probe counts. A source has received the rows that it sent, and those that it could not read.
func (o *Operator) complete(counts *Counts) {
	if len(o.Inputs) == 0 {
		counts.Unreadable, counts.Received = o.unreadable.Load(), counts.Sent
		counts.Received.Rows += counts.Unreadable
	}
}

// counts is for a caller that holds the clock's lock.
func (p *Probe) counts() Counts {
	counts := Counts{Received: p.received, Sent: p.sent, Busy: p.busy}
	if !p.isOutflow {
		counts.Blocked = p.clock.blocked
	}
	for _, c := range p.calls {
		counts.InFunctions += c.time
	}
	return counts
}

func (r *Reading) addProbe(p *Probe) {
	r.add(p.counts())
	r.heldAll.add(p.held)
	r.heldRecently.add(p.held - p.marks[0])
	for _, c := range p.calls {
		f := r.function(c.function)
		if f == nil {
			r.Functions = append(r.Functions, FunctionReading{Function: c.function})
			f = &r.Functions[len(r.Functions)-1]
		}
		f.Rows, f.Time = f.Rows+c.rows, f.Time+c.time
	}
	if !p.clock.isTask || p.isOutflow {
		return
	}
	if r.Tasks++; p.clock.source != nil {
		r.watermark = min(r.watermark, p.clock.source.watermark.Load())
	} else {
		r.watermark = min(r.watermark, p.watermark)
	}
}

// addEarlier leaves out the revisions that the job has moved on from.
func (r *Reading) addEarlier(earlier Reading) {
	r.add(earlier.Counts)
	r.PeakStateBytes = max(r.PeakStateBytes, earlier.PeakStateBytes)
	for _, before := range earlier.Functions {
		if f := r.function(before.Function); f != nil {
			f.Rows, f.Time = f.Rows+before.Rows, f.Time+before.Time
		}
	}
}

func (r *Reading) function(wanted *catalog.Function) *FunctionReading {
	at := slices.IndexFunc(r.Functions, func(f FunctionReading) bool {
		return f.Function == wanted || f.Revision == wanted.Revision && f.Signature().Equal(wanted.Signature())
	})
	if at < 0 {
		return nil
	}
	return &r.Functions[at]
}

func (r *Run) readQueues(all []Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.queues {
		fill := q.fill()
		for i := range all {
			if i == q.of.id || slices.Contains(all[i].Inputs, q.of.id) {
				all[i].QueueFill = max(all[i].QueueFill, fill)
			}
		}
	}
}
