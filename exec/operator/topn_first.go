package operator

import (
	"cmp"
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// firstN counts the rows of each partition.
type firstN struct {
	dataflow.Sink
	timing     timing
	node       *plan.FirstN
	keyColumns []int
	keys       codec.Encoded
	table      *state.Keyed
	seen       []int64
	watermark  int64
}

func newFirstN(n *plan.FirstN, task *Task, next dataflow.Sink) (_ *firstN, err error) {
	f := &firstN{
		Sink: next, timing: newTiming(n.Clock, n.Emit != plan.AtEnd, task), node: n,
		keyColumns: Positions(n.Input, n.Partition...), watermark: dataflow.StartOfTime,
	}
	f.table, err = state.NewKeyed(task.Scope(n), f)
	return f, err
}

func (f *firstN) Push(b vector.Batch) error {
	f.keys.Reset()
	f.keys.AddKeys(b.Pick(f.keyColumns).Columns, nil, b.Len)
	slots, added, err := f.table.Upsert(&f.keys, nil)
	if err != nil {
		return err
	}
	f.timing.touch(f.table, f.timing.column(f.node.Input.Columns(), b), slots, added)
	f.seen = state.Extend(f.seen, f.table.Cap())
	var rows []int32
	var numbers []int64
	end := f.node.End()
	for row, slot := range slots {
		for range min(b.Weights.At(row), end-f.seen[slot]) {
			if f.seen[slot]++; f.seen[slot] > f.node.Offset {
				rows, numbers = append(rows, int32(row)), append(numbers, f.seen[slot])
			}
		}
	}
	b.Weights = nil
	if b = b.Take(rows); f.node.Number != nil {
		b = b.With(vector.Of(types.BigInt, numbers, nil))
	}
	return cmp.Or(emit(f.Sink, b), f.fit())
}

// fit evicts the counts if the budget says so.
func (f *firstN) fit() error {
	if !f.table.Over(state.SizeOf(f.seen)) {
		return nil
	}
	defer func() { f.seen = nil }()
	return f.table.Evict()
}

func (f *firstN) Advance(watermark int64) error {
	f.watermark = watermark
	return f.Sink.Advance(watermark)
}

func (f *firstN) Barrier(b dataflow.Barrier) error {
	err := f.timing.end(f.table, f.watermark, func(ended []state.Slot) error {
		for _, slot := range ended {
			f.seen[slot] = 0
		}
		return nil
	})
	if err == nil {
		err = cmp.Or(f.table.Checkpoint(b.State), f.fit())
	}
	if err != nil {
		return err
	}
	return f.Sink.Barrier(b)
}

// Save implements state.Values.
func (f *firstN) Save(slots []state.Slot, out *codec.Encoded) {
	var saved [binary.MaxVarintLen64]byte
	for _, slot := range slots {
		out.Add(binary.AppendVarint(saved[:0], f.seen[slot]))
	}
}

// Load implements state.Values.
func (f *firstN) Load(slots []state.Slot, saved *codec.Encoded) error {
	f.seen = state.Extend(f.seen, f.table.Cap())
	for i, slot := range slots {
		f.seen[slot], _ = binary.Varint(saved.At(i))
	}
	return nil
}
