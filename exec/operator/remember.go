package operator

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// remember is a projection whose retractions carry what it emitted. Its table maps
// an input row to a stack of output rows, one for each time that it was added.
type remember struct {
	dataflow.Sink
	program     *eval.Program
	key, output []types.Type
	encoded     codec.Encoded
	table       *state.Keyed
	stacks      [][]string
	// stacked is about the size of the rows in the stacks.
	stacked int

	node      *plan.Remember
	watermark int64
	timing    timing
}

func newRemember(n *plan.Remember, task *Task, next dataflow.Sink) (_ *remember, err error) {
	r := &remember{Sink: next, node: n, watermark: dataflow.StartOfTime, key: expr.TypesOf(n.Key()), output: expr.TypesOf(n.Columns())}
	if r.program, err = eval.Compile(task.Eval, n.Input.Columns(), nil, n.Expressions()); err != nil {
		return nil, err
	}
	r.timing = newTiming(n.Clock, false, task)
	r.table, err = state.NewKeyed(task.Scope(n), r)
	return r, err
}

func (r *remember) Push(b vector.Batch) error {
	var added []int32
	for row := range b.Len {
		for range b.Weights.At(row) {
			added = append(added, int32(row))
		}
	}
	computed, err := r.program.Run(b.Take(added))
	if err != nil {
		return err
	}
	r.encoded.Reset()
	r.encoded.AddRows(b.Columns[:len(r.key)], b.Len)
	slots, begun, err := r.table.Upsert(&r.encoded, nil)
	if err != nil {
		return err
	}
	r.timing.touch(r.table, r.timing.column(r.node.Input.Columns(), b), slots, begun)
	r.grow()

	var rows []string
	var weights vector.Weights
	used := 0
	for row, slot := range slots {
		stack := r.stacks[slot]
		for range b.Weights.At(row) {
			stack = append(stack, vector.View(codec.AppendRow(nil, computed.Columns, used)))
			rows, weights, used = append(rows, stack[len(stack)-1]), append(weights, 1), used+1
		}
		for range -b.Weights.At(row) {
			if len(stack) == 0 {
				return sqlerr.New(sqlerr.InternalError, "a row was taken back that had never been added")
			}
			rows, weights, stack = append(rows, stack[len(stack)-1]), append(weights, -1), stack[:len(stack)-1]
		}
		r.stacks[slot] = stack
	}
	for i, row := range rows {
		r.stacked += int(weights[i]) * stackedSize(row)
	}
	var empty state.SlotSet
	for _, slot := range slots {
		if len(r.stacks[slot]) == 0 {
			r.stacks[slot] = nil
			empty.Add([]state.Slot{slot})
		}
	}
	r.table.Remove(empty.Drain())

	out := codec.DecodeRows(r.output, len(rows), func(i int) []byte { return []byte(rows[i]) })
	out.Weights = weights
	return cmp.Or(emit(r.Sink, out), r.fit())
}

// fit evicts the rows if the budget says so.
func (r *remember) fit() error {
	if !r.table.Over(state.SizeOf(r.stacks) + r.stacked) {
		return nil
	}
	defer func() { r.stacks, r.stacked = nil, 0 }()
	return r.table.Evict()
}

// stackedSize allows for the row's place in its stack, and for the room that appending has left.
func stackedSize(row string) int { return 32 + len(row)*3/2 }

func (r *remember) grow() {
	r.stacks = state.Extend(r.stacks, r.table.Cap())
}

func (r *remember) Advance(watermark int64) error {
	r.watermark = watermark
	return r.Sink.Advance(watermark)
}

// forget frees rows that the watermark has closed, as none of those can be taken back.
func (r *remember) forget(closed []state.Slot) error {
	for _, slot := range closed {
		for _, row := range r.stacks[slot] {
			r.stacked -= stackedSize(row)
		}
		r.stacks[slot] = nil
	}
	return nil
}

func (r *remember) Barrier(b dataflow.Barrier) error {
	err := r.timing.end(r.table, r.watermark, r.forget)
	if err == nil {
		err = cmp.Or(r.table.Checkpoint(b.State), r.fit())
	}
	if err != nil {
		return err
	}
	return r.Sink.Barrier(b)
}

// Save implements state.Values.
func (r *remember) Save(slots []state.Slot, out *codec.Encoded) {
	var saved []byte
	for _, slot := range slots {
		saved = saved[:0]
		for _, row := range r.stacks[slot] {
			saved = codec.AppendValue(saved, types.Bytea, types.NewString(row))
		}
		out.Add(saved)
	}
}

// Load implements state.Values.
func (r *remember) Load(slots []state.Slot, saved *codec.Encoded) error {
	r.grow()
	for i, slot := range slots {
		for rest := slices.Clone(saved.At(i)); len(rest) > 0; {
			var row types.Datum
			row, rest = codec.ReadValue(rest)
			r.stacks[slot], r.stacked = append(r.stacks[slot], row.Bytes), r.stacked+stackedSize(row.Bytes)
		}
	}
	return nil
}
