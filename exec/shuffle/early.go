package shuffle

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

// early takes barriers round a stage's operators until the job's first input can have reached them.
// An aggregate would otherwise give its result for no rows, which one process never does if there are any.
type early struct {
	dataflow.Sink
	around dataflow.Sink
	inbox  *Inbox
	// round is that of the input which the last checkpoint has brought this far.
	round    int64
	hasInput bool
}

// UntilInput returns the Sink for the operators that read an edge, from first up to but not including out.
func (in *Inbox) UntilInput(edge *Edge, first, out dataflow.Sink) dataflow.Sink {
	round := in.From.Round - int64(edge.Level)
	if in.hasBegun(round) {
		return first
	}
	e := &early{Sink: first, around: out, inbox: in, round: round}
	if background, ok := first.(dataflow.Background); ok {
		return struct {
			dataflow.Sink
			dataflow.Background
		}{e, background}
	}
	return e
}

func (in *Inbox) hasBegun(round int64) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.began > 0 && round >= in.began
}

func (e *early) Push(b vector.Batch) error {
	e.hasInput = true
	return e.Sink.Push(b)
}

func (e *early) Advance(watermark int64) error {
	e.hasInput = true
	return e.Sink.Advance(watermark)
}

func (e *early) Barrier(b dataflow.Barrier) error {
	if b.State != nil {
		e.round++
	}
	if e.hasInput || e.inbox.hasBegun(e.round) {
		return e.Sink.Barrier(b)
	}
	return e.around.Barrier(b)
}
