package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/analytic"
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// segmentRows is how many rows of small partitions are evaluated together.
const segmentRows = 8192

func newOverWindow(n *plan.OverWindow, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	if n.Emit == plan.AtEnd {
		return newOverAtEnd(n, task, next), nil
	}
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		if n.Emit == plan.OnChange {
			p.hideInterim()
		}
		live := newLiveOver(n, p, task, out)
		if n.Emit == plan.OnClose {
			return newOverClosing(live, n.Time, p), nil
		}
		return &overChanges{liveOver: live, width: len(n.Calls)}, nil
	})
}

// overAtEnd holds its input as it came, and sorts it once. What does not fit in memory goes to disk in sorted runs.
type overAtEnd struct {
	dataflow.Sink
	node  *plan.OverWindow
	task  *Task
	calls *analytic.Evaluator
	// sortedBy has the columns of the partition, and then those of the order.
	sortedBy []int
	held     []vector.Batch
	bytes    int
	account  *state.Account
	runs     sortedRuns
}

func newOverAtEnd(n *plan.OverWindow, task *Task, next dataflow.Sink) *overAtEnd {
	memory := task.Scope(n).Memory
	return &overAtEnd{
		Sink: next, node: n, task: task, calls: analytic.New(n, task.Eval.Env), sortedBy: Positions(n.Input, n.Partitioned.Reads()...),
		account: memory.NewAccount(), runs: sortedRuns{spool: spool{memory: memory}},
	}
}

func (o *overAtEnd) Push(b vector.Batch) error {
	// Evaluating one large partition takes about as much again as its rows do.
	if o.held, o.bytes = append(o.held, b), o.bytes+2*b.Size()+keyBytes(b, o.sortedBy); o.account.Over(o.bytes) {
		return o.spill()
	}
	return nil
}

func (o *overAtEnd) Advance(watermark int64) error {
	if watermark == dataflow.EndOfTime {
		finish := o.finish
		if o.runs.made > 0 {
			finish = o.finishRuns
		}
		if err := finish(); err != nil {
			return err
		}
		o.held = nil
		o.account.Over(0)
	}
	return o.Sink.Advance(watermark)
}

func (o *overAtEnd) finish() error {
	keys, slots, unsorted := o.sortKeys()
	sorted, leads := keys.SortedWithLeads()
	slots = vector.Gather(slots, sorted)
	for len(sorted) > 0 {
		var s analytic.Segment
		at := 0
		for at < len(sorted) && at < segmentRows {
			start := int32(at)
			for at < len(sorted) && slots[at] == slots[start] {
				at++
			}
			s.Runs = append(s.Runs, analytic.Run{Start: start, From: start, To: int32(at), End: int32(at)})
		}
		s.Leads = leads[:at:at]
		if err := o.evaluate(s, vector.Gather(unsorted, sorted[:at])); err != nil {
			return err
		}
		sorted, slots, leads = sorted[at:], slots[at:], leads[at:]
	}
	return nil
}

// sortKeys returns, for each held row, a key that starts with the number of its partition, that number, and where the row is.
func (o *overAtEnd) sortKeys() (keys *codec.Encoded, slots []state.Slot, refs []vector.Ref) {
	n := o.node
	partition, order := Positions(n.Input, n.Partition...), Positions(n.Input, n.Order.Columns()...)
	orders := append([]codec.Order{{}}, n.Order.Orders()...)
	var index state.Index
	var encoded codec.Encoded
	keys, rows := new(codec.Encoded), 0
	for _, b := range o.held {
		rows += b.Len
	}
	slots = make([]state.Slot, 0, rows)
	for i, b := range o.held {
		if i == 1 {
			// A few long keys at the start must not reserve their length for every row.
			const usualKeyBytes = 64
			keys.Grow(rows, min(keys.Size()/max(keys.Len(), 1), usualKeyBytes)*rows)
		}
		encoded.Reset()
		encoded.AddKeys(b.Pick(partition).Columns, nil, b.Len)
		found, _ := index.Upsert(&encoded, nil)
		keys.AddKeys(append([]*vector.Vector{vector.Of(types.Integer, found, nil)}, b.Pick(order).Columns...), orders, b.Len)
		slots = append(slots, found...)
	}
	return keys, slots, refsOf(o.held, len(slots))
}

// ordersTies reports whether orderTies is called for. Without ORDER BY, rows stay as they came, which is what one expects of an ordered subquery.
func (o *overAtEnd) ordersTies() bool { return o.calls.SeesTies && len(o.node.Order) > 0 }

// orderTies puts peers in the order of their columns, as a live query has them.
func (o *overAtEnd) orderTies(refs []vector.Ref, leads []bool) {
	var tied, groups []int32
	var group int32
	for row, lead := range leads {
		if lead {
			group++
		}
		if !lead || row+1 < len(leads) && !leads[row+1] {
			tied, groups = append(tied, int32(row)), append(groups, group)
		}
	}
	if len(tied) == 0 {
		return
	}
	was := vector.Gather(refs, tied)
	var keys codec.Encoded
	keys.AddKeys(append([]*vector.Vector{vector.Of(types.Integer, groups, nil)}, vector.InterleaveBatches(o.held, was).Columns...), nil, len(was))
	for i, from := range keys.Sorted() {
		refs[tied[i]] = was[from]
	}
}

func (o *overAtEnd) evaluate(s analytic.Segment, refs []vector.Ref) error {
	if o.ordersTies() {
		o.orderTies(refs, s.Leads)
	}
	rows := vector.InterleaveBatches(o.held, refs[:min(len(refs), 2*segmentRows)])
	inputs := Positions(o.node.Input, o.calls.Inputs...)
	if s.Batch = rows.Pick(inputs); rows.Len < len(refs) {
		narrow := slices.Clone(o.held)
		for i, b := range narrow {
			narrow[i] = b.Pick(inputs)
		}
		s.Batch = vector.InterleaveBatches(narrow, refs)
	}
	columns, err := o.calls.Evaluate(s)
	results := vector.Batch{Columns: columns, Len: len(refs)}
	for start := 0; start < len(refs) && err == nil; start += o.task.BatchRows {
		end := min(start+o.task.BatchRows, len(refs))
		var out vector.Batch
		if end <= rows.Len {
			out = rows.Slice(start, end)
		} else {
			out = vector.InterleaveBatches(o.held, refs[start:end])
		}
		if err = o.Sink.Push(out.With(results.Slice(start, end).Columns...)); err == nil {
			err = o.task.Eval.Env.Context.Err()
		}
	}
	return err
}
