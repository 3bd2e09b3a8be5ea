package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// keyedRows is an operator's state of at most one encoded row for each key, and its output of such rows.
type keyedRows struct {
	dataflow.Sink
	batchRows  int
	columns    []types.Type
	keyColumns []int
	table      *state.Keyed
	// rows is by slot, and empty where a key has none. held is the sum of their capacities.
	rows [][]byte
	held int
	// round is the deadline of the keys that are held. It rises with each release, since the table
	// takes a deadline that has not changed to have its reminder still.
	round int64

	keys, outgoing codec.Encoded
	weights        vector.Weights
}

func newKeyedRows(n plan.Node, key []*expr.Column, task *Task, next dataflow.Sink) (_ *keyedRows, err error) {
	k := &keyedRows{Sink: next, batchRows: task.BatchRows, columns: expr.TypesOf(n.Columns()), keyColumns: Positions(n, key...)}
	k.table, err = state.NewKeyed(task.Scope(n), k)
	return k, err
}

// find returns the slot of each row of b, which has the node's columns, and the rows whose keys are new.
func (k *keyedRows) find(b vector.Batch) (slots []state.Slot, added []int32, err error) {
	k.keys.Reset()
	k.keys.AddKeys(b.Pick(k.keyColumns).Columns, nil, b.Len)
	slots, added, err = k.table.Upsert(&k.keys, nil)
	k.rows = state.Extend(k.rows, k.table.Cap())
	return slots, added, err
}

func (k *keyedRows) set(slot state.Slot, row []byte) {
	k.held -= cap(k.rows[slot])
	k.rows[slot] = append(k.rows[slot][:0], row...)
	k.held += cap(k.rows[slot])
}

func (k *keyedRows) unset(slot state.Slot) {
	k.held, k.rows[slot] = k.held-cap(k.rows[slot]), nil
}

// add puts a row in the batch that flush gives.
func (k *keyedRows) add(row []byte, weight int64) {
	k.outgoing.Add(row)
	k.weights = append(k.weights, weight)
}

func (k *keyedRows) flush() error {
	out := codec.DecodeRows(k.columns, k.outgoing.Len(), k.outgoing.At)
	for _, weight := range k.weights {
		if weight != 1 {
			out.Weights = k.weights
			break
		}
	}
	k.outgoing.Reset()
	k.weights = nil
	return emit(k.Sink, out)
}

// hold has release find some keys, whether or not they are in memory then.
func (k *keyedRows) hold(slots []state.Slot) { k.table.Schedule(slots, k.round) }

// release gives the rows of the keys that are held, with the given weight, and forgets those keys.
func (k *keyedRows) release(weight int64) error {
	defer func() { k.round++ }()
	return k.table.Due(k.round, func(slots []state.Slot) error {
		for _, slot := range slots {
			k.add(k.rows[slot], weight)
			if k.unset(slot); k.outgoing.Len() < k.batchRows {
				continue
			}
			if err := k.flush(); err != nil {
				return err
			}
		}
		return k.flush()
	})
}

// fit evicts the rows if the budget says so.
func (k *keyedRows) fit() error {
	if !k.table.Over(state.SizeOf(k.rows) + k.held) {
		return nil
	}
	defer func() { k.rows, k.held = nil, 0 }()
	return k.table.Evict()
}

func (k *keyedRows) Barrier(b dataflow.Barrier) error {
	if err := k.table.Checkpoint(b.State); err != nil {
		return err
	}
	if err := k.fit(); err != nil {
		return err
	}
	return k.Sink.Barrier(b)
}

// Save implements state.Values.
func (k *keyedRows) Save(slots []state.Slot, out *codec.Encoded) {
	for _, slot := range slots {
		out.Add(k.rows[slot])
	}
}

// Load implements state.Values.
func (k *keyedRows) Load(slots []state.Slot, saved *codec.Encoded) error {
	k.rows = state.Extend(k.rows, k.table.Cap())
	for i, slot := range slots {
		k.set(slot, saved.At(i))
	}
	return nil
}
