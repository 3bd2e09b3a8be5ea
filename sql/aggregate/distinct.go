package aggregate

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// distinct passes on to another accumulator one row of each set of equal ones. Where
// those are written differently, as 1.0 and 1.00 are, it is always the first in item order.
type distinct struct {
	*forest
	inner Accumulator
	args  []types.Type
	items itemizer

	// The changes that inner has yet to see.
	groups  []int32
	rows    codec.Encoded
	weights vector.Weights
	before  item
}

func distinctMethod(inner Method, args []types.Type) Method {
	return Method{State: bagState, Holistic: true, New: func() Accumulator {
		return &distinct{
			forest: newForest(noSummary), inner: inner.New(), args: args,
			items: itemizer{layout: sortedLayout(Call{Args: args}, codec.Order{})},
		}
	}}
}

func (d *distinct) Grow(n int) {
	d.forest.Grow(n)
	d.inner.Grow(n)
}

func (d *distinct) Size() int { return d.forest.Size() + d.inner.Size() }

func (d *distinct) Clear(groups []int32) {
	d.forest.Clear(groups)
	d.inner.Clear(groups)
}

func (d *distinct) put(group int32, it item, count int64) {
	d.before = append(d.before[:0], d.first(group, it.key())...)
	d.add(group, it, count)
	if after := d.first(group, it.key()); !bytes.Equal(d.before, after) {
		d.pass(group, d.before, -1)
		d.pass(group, after, 1)
	}
}

func (d *distinct) pass(group int32, it item, weight int64) {
	if len(it) > 0 {
		d.groups, d.weights = append(d.groups, group), append(d.weights, weight)
		d.rows.Add(it.row())
	}
}

func (d *distinct) flush() error {
	groups, changes := d.groups, codec.DecodeRows(d.args, d.rows.Len(), d.rows.At)
	changes.Weights, d.groups, d.weights = d.weights, nil, nil
	d.rows.Reset()
	return d.inner.Add(groups, changes)
}

func (d *distinct) Add(groups []int32, args vector.Batch) error {
	d.items.read(args)
	for i, g := range groups {
		d.put(g, d.items.item(i), args.Weights.At(i))
	}
	return d.flush()
}

func (d *distinct) State(groups []int32) []*vector.Vector { return listItems(d.forest, groups) }

func (d *distinct) Merge(groups []int32, states []*vector.Vector) error {
	lists := states[0].Strings()
	for i, g := range groups {
		for it, count := range counted(bytesAt(lists, i)) {
			d.put(g, it, count)
		}
	}
	return d.flush()
}

func (d *distinct) Load(groups []int32, items *codec.Encoded, counts []int64) error {
	for i, g := range groups {
		d.put(g, items.At(i), counts[i])
	}
	return d.flush()
}

func (d *distinct) Result(groups []int32) (*vector.Vector, error) { return d.inner.Result(groups) }
