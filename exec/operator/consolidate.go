package operator

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

func newConsolidate(n plan.Node, task *Task, next dataflow.Sink) (*consolidate, error) {
	shelf, err := task.Scope(n).NewScratchShelf()
	if err != nil {
		return nil, err
	}
	shelf.ScanOnly()
	return &consolidate{next: next, batchRows: task.BatchRows, columns: expr.TypesOf(n.Columns()), shelf: shelf, watermark: dataflow.StartOfTime}, nil
}

// consolidate sums the weights of equal rows within an epoch. Between epochs it keeps nothing.
type consolidate struct {
	next      dataflow.Sink
	batchRows int
	columns   []types.Type
	encoded   codec.Encoded
	rows      state.Index
	weights   []int64
	// shelf has a unit for each row that did not fit in memory, with its weights appended.
	shelf     *state.Shelf
	watermark int64
}

func (c *consolidate) Push(b vector.Batch) error {
	c.encoded.Reset()
	c.encoded.AddRows(b.Columns, b.Len)
	slots, _ := c.rows.Upsert(&c.encoded, nil)
	c.weights = state.Extend(c.weights, c.rows.Cap())
	for row, slot := range slots {
		c.weights[slot] += b.Weights.At(row)
	}
	if c.shelf.Over(c.rows.Size() + state.SizeOf(c.weights)) {
		return c.evict()
	}
	return nil
}

func (c *consolidate) evict() error {
	var encoded [binary.MaxVarintLen64]byte
	for slot, weight := range c.weights {
		if weight != 0 {
			c.shelf.Append(state.UnitOf(c.rows.Key(state.Slot(slot))), binary.AppendVarint(encoded[:0], weight))
		}
	}
	c.rows, c.weights = state.Index{}, nil
	return c.shelf.Evicted()
}

func (c *consolidate) Advance(watermark int64) error {
	c.watermark = watermark
	return nil
}

// emit pushes the rows whose weights have the given sign.
func (c *consolidate) emit(sign int64) error {
	var rows codec.Encoded
	var weights vector.Weights
	flush := func() error {
		out := codec.DecodeRows(c.columns, rows.Len(), rows.At)
		out.Weights, weights = weights, nil
		rows.Reset()
		return emit(c.next, out)
	}
	add := func(row []byte, weight int64) error {
		if weight*sign <= 0 {
			return nil
		}
		rows.Add(row)
		if weights = append(weights, weight); len(weights) < c.batchRows {
			return nil
		}
		return flush()
	}
	for slot, weight := range c.weights {
		if err := add(c.rows.Key(state.Slot(slot)), weight); err != nil {
			return err
		}
	}
	var row []byte
	var sum int64
	err := c.shelf.ScanUnits(func(u state.Unit, _, value []byte) error {
		weight, _ := binary.Varint(value)
		row, sum = append(row[:0], u.Key...), sum+weight
		return nil
	}, func(bool) error {
		defer func() { sum = 0 }()
		return add(row, sum)
	})
	if err != nil || len(weights) == 0 {
		return err
	}
	return flush()
}

func (c *consolidate) Barrier(b dataflow.Barrier) error {
	if c.shelf.Cold() {
		if err := c.evict(); err != nil {
			return err
		}
	}
	for _, sign := range [...]int64{-1, 1} {
		if err := c.emit(sign); err != nil {
			return err
		}
	}
	// A large epoch must not leave a large table for every later one to clear.
	c.rows, c.weights = state.Index{}, nil
	c.shelf.Clear()
	c.shelf.Over(0)
	if err := c.next.Advance(c.watermark); err != nil {
		return err
	}
	return c.next.Barrier(b)
}

// newRepeat multiplies weights where the stream has them, and otherwise writes out the rows.
func newRepeat(n *plan.Repeat, task *Task, next dataflow.Sink) dataflow.Sink {
	count, columns := position(n.Input, n.Count), Positions(n.Input, n.Columns()...)
	return stateless{next, func(b vector.Batch) error {
		out := b.Pick(columns)
		out.Weights = make(vector.Weights, b.Len)
		for row, times := range vector.Values[int64](b.Columns[count]) {
			out.Weights[row] = b.Weights.At(row) * times
		}
		return pushWeighted(out, !n.Weighted, task, next)
	}}
}
