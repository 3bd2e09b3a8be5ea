package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/analytic"
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// overAtEnd holds its input as it came, and at the end sorts it a cluster at a time. What does not fit in memory goes to disk in sorted runs.
type overAtEnd struct {
	dataflow.Sink
	node  *plan.OverWindow
	task  *Task
	calls *analytic.Evaluator
	// sortedBy has the columns of the partition, and then those of the order.
	sortedBy []int
	// settlesTies says that the order of peers never depends on that of the input.
	settlesTies bool
	// finishRuns takes the place of finish once rows have gone to disk.
	finishRuns func() error

	held    partitionedRows
	bytes   int
	account *state.Account
	runs    sortedRuns
	// cluster is the rows that are being evaluated, and keys has their order.
	cluster []vector.Batch
	keys    codec.Encoded
}

func newOverAtEnd(n *plan.OverWindow, memory *state.Lease, task *Task, next dataflow.Sink) *overAtEnd {
	o := &overAtEnd{
		Sink: next, node: n, task: task, calls: analytic.New(n, task.Eval.Env), sortedBy: Positions(n.Input, n.Partitioned.Reads()...),
		held: newPartitionedRows(&n.Partitioned), account: memory.NewAccount(), runs: sortedRuns{spool: spool{memory: memory}},
	}
	o.finishRuns = o.evaluateRuns
	return o
}

func (o *overAtEnd) Push(b vector.Batch) error {
	if o.hold(o.held.numbered(b)); o.account.Over(o.bytes) {
		return o.spill()
	}
	return nil
}

func (o *overAtEnd) hold(numbered vector.Batch) {
	if numbered.Len > 0 {
		o.held.add(numbered)
		// Evaluating one large partition takes about as much again as its rows do.
		o.bytes += 2*numbered.Size() + keyBytes(numbered, o.sortedBy)
	}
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
		o.held.reset()
		o.account.Over(0)
	}
	return o.Sink.Advance(watermark)
}

// finish emits the held rows, a partition after another.
func (o *overAtEnd) finish() error {
	clusters := o.held.takeClusters(clusterRows)
	defer func() { o.cluster, o.keys = nil, codec.Encoded{} }()
	o.bytes = 0
	for i := range clusters {
		o.cluster, clusters[i] = clusters[i], nil
		if err := o.finishCluster(); err != nil {
			return err
		}
	}
	return nil
}

func (o *overAtEnd) finishCluster() error {
	slots := o.sortKeys()
	finder := newRowFinder(o.cluster)
	sorted, leads := o.keys.SortedWithLeads()
	slots = vector.Gather(slots, sorted)
	var runs []analytic.Run
	for len(sorted) > 0 {
		at := 0
		// Small partitions fill a batch, which then leaves without being cut.
		for runs = runs[:0]; at < len(sorted); {
			end := at + 1
			for end < len(sorted) && slots[end] == slots[at] {
				end++
			}
			if at > 0 && end > o.task.BatchRows {
				break
			}
			runs, at = append(runs, analytic.Run{Start: int32(at), From: int32(at), To: int32(end), End: int32(end)}), end
		}
		if err := o.evaluate(analytic.Segment{Leads: leads[:at:at], Runs: runs}, finder.refs(sorted[:at])); err != nil {
			return err
		}
		sorted, slots, leads = sorted[at:], slots[at:], leads[at:]
	}
	return nil
}

// sortKeys gives each row of the cluster a key that starts with the number of its partition. It returns those numbers, and takes them off the rows.
func (o *overAtEnd) sortKeys() (slots []state.Slot) {
	n := o.node
	columns := append([]int{len(n.Input.Columns())}, o.sortedBy[len(n.Partition):]...)
	orders := append([]codec.Order{{}}, n.Order.Orders()...)
	rows := rowsIn(o.cluster)
	slots = make([]state.Slot, 0, rows)
	o.keys.Reset()
	for i, b := range o.cluster {
		if i == 1 {
			reserveKeys(&o.keys, rows)
		}
		o.held.warm(b)
		o.keys.AddKeys(b.Pick(columns).Columns, orders, b.Len)
		slots, o.cluster[i] = append(slots, partitionsOf(b)...), withoutPartitions(b)
	}
	return slots
}

// ordersTies reports whether orderTies is called for. Without ORDER BY, rows stay as they came, which is what one expects of an ordered subquery.
func (o *overAtEnd) ordersTies() bool {
	return o.settlesTies || o.calls.SeesTies && len(o.node.Order) > 0
}

// tieColumns returns what orders the peers among the rows of b.
func (o *overAtEnd) tieColumns(b vector.Batch) []*vector.Vector {
	if !o.settlesTies || !slices.ContainsFunc(o.node.Input.Columns(), func(c *expr.Column) bool { return !c.Typ.EqualMeansIdentical() }) {
		return b.Columns
	}
	// Only their encodings tell 1.0 from 1.00.
	var rows codec.Encoded
	rows.AddRows(b.Columns, b.Len)
	return b.With(vector.Collect(types.Bytea, b.Len, func(i int) types.Datum { return types.NewString(vector.View(rows.At(i))) })).Columns
}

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
	keys.AddKeys(append([]*vector.Vector{vector.Of(types.Integer, groups, nil)}, o.tieColumns(vector.InterleaveBatches(o.cluster, was))...), nil, len(was))
	for i, from := range keys.Sorted() {
		refs[tied[i]] = was[from]
	}
}

func (o *overAtEnd) evaluate(s analytic.Segment, refs []vector.Ref) error {
	if o.ordersTies() {
		o.orderTies(refs, s.Leads)
	}
	var rows vector.Batch
	if inputs := Positions(o.node.Input, o.calls.Inputs...); len(refs) <= o.task.BatchRows {
		rows = vector.InterleaveBatches(o.cluster, refs)
		s.Batch = rows.Pick(inputs)
	} else {
		narrow := slices.Clone(o.cluster)
		for i, b := range narrow {
			narrow[i] = b.Pick(inputs)
		}
		s.Batch = vector.InterleaveBatches(narrow, refs)
	}
	columns, err := o.calls.Evaluate(s)
	results := vector.Batch{Columns: columns, Len: len(refs)}
	for start := 0; start < len(refs) && err == nil; start += o.task.BatchRows {
		end := min(start+o.task.BatchRows, len(refs))
		if len(refs) > o.task.BatchRows {
			rows = vector.InterleaveBatches(o.cluster, refs[start:end])
		}
		if err = o.Sink.Push(rows.With(results.Slice(start, end).Columns...)); err == nil {
			err = o.task.Eval.Env.Context.Err()
		}
	}
	return err
}
