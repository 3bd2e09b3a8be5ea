// Package meter counts what the operators of a query do.
//
// Each goroutine of a dataflow has a Clock, and on that a Probe for each of its operators. As a batch passes
// from one operator to the next, the clock counts it for both, and charges the time since the last such step
// to the first. So an operator's time is its own, and nothing is done for a row. A reader adds up the probes,
// with the time of the calls that have not returned.
//
// A query that is not metered has a nil Run, whose operators, clocks and probes are nil, and do nothing.
package meter

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/state"
)

// The watermarks of a stream that has not begun, and of one that has ended.
const noWatermark, lastWatermark = math.MinInt64, math.MaxInt64

// Operator is a node of a plan, or the output that reads its root. Its fields are set before its Run begins.
type Operator struct {
	Kind string
	// Node gives the operator's line of EXPLAIN, and Depth is how far that is indented.
	Node  fmt.Stringer
	Depth int
	// IsHeading says that it is only such a line, and handles no rows.
	IsHeading bool
	// Inputs has the IDs of the operators that it reads.
	Inputs []int
	// Functions has the revisions that it calls.
	Functions []*catalog.Function

	id         int
	inputs     [2]int // room for Inputs
	state      state.Usage
	unreadable atomic.Int64
	// watermark is a source's, and holds for all the operators of its workers.
	watermark atomic.Int64
	// failure is the first error that it has returned.
	failure atomic.Pointer[sqlerr.Error]
}

// outputID is that of the operator which reads the root of the plan.
const outputID = 0

// State returns where the operator's state is to be counted.
func (o *Operator) State() *state.Usage {
	if o == nil {
		return nil
	}
	return &o.state
}

// CountUnreadable counts a row that a source could not decode.
func (o *Operator) CountUnreadable() {
	if o != nil {
		o.unreadable.Add(1)
	}
}

// Advance raises the watermark of a source.
func (o *Operator) Advance(watermark int64) {
	if o != nil {
		o.watermark.Store(watermark)
	}
}

// Run is one dataflow, from its planning on. It is safe for concurrent use once it has begun.
type Run struct {
	// now is the time since origin. Tests have their own.
	now       func() time.Duration
	output    Operator
	operators []*Operator // by ID
	began     time.Duration
	// earlier has, by ID, what the job's earlier runs have counted.
	earlier []Reading

	mu     sync.Mutex
	clocks []*Clock
	queues []queue
	// ended is zero while it runs.
	ended time.Duration
}

// queue holds rows that wait for an operator.
type queue struct {
	of   *Operator
	fill func() float64
}

var origin = time.Now()

func sinceOrigin() time.Duration { return time.Since(origin) }

// NewRun returns a run that has only its output.
func NewRun() *Run {
	const usualOperators, usualClocks = 8, 8
	r := &Run{now: sinceOrigin, clocks: make([]*Clock, 0, usualClocks)}
	r.operators = append(make([]*Operator, 0, usualOperators), &r.output)
	return r
}

// Output returns the operator that reads the root of the plan. Its ID is 0.
func (r *Run) Output() *Operator { return r.Operator(outputID) }

// Add adds n operators, with the next IDs.
func (r *Run) Add(n int) {
	added := make([]Operator, n)
	for i := range added {
		added[i].id, added[i].Inputs = len(r.operators), added[i].inputs[:0]
		added[i].watermark.Store(noWatermark)
		r.operators = append(r.operators, &added[i])
	}
}

// Operator returns the one with the given ID.
func (r *Run) Operator(id int) *Operator {
	if r == nil {
		return nil
	}
	return r.operators[id]
}

// AddQueue notes a queue of an exchange. Any goroutine may call fill, which returns from 0 to 1.
func (r *Run) AddQueue(of *Operator, fill func() float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queues = append(r.queues, queue{of, fill})
}

// Begin starts the run. Unless previous is nil, the operators that are still the same go on from its counts.
func (r *Run) Begin(previous *Run) {
	r.began, r.earlier = r.now(), previous.sum()
}

// End notes that the dataflow has stopped. Its output may yet commit.
func (r *Run) End() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended, r.queues = r.now(), nil
}

// Elapsed returns how long the dataflow has run.
func (r *Run) Elapsed() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == 0 {
		return r.now() - r.began
	}
	return r.ended - r.began
}
