package operator

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// tail has the rows of an unpartitioned top-N that are far from the top, once they have outgrown the memory.
// They are only counted, until so many rows before them are taken back that the next have to be searched for.
//
// On its shelf each row, after tailRowTag, is a unit with its count as a varint. boundUnit has the bound.
type tail struct {
	shelf   *shelf
	columns []types.Type
	// sortedBy has the columns of the order and then, for ties, all of them.
	sortedBy []int
	orders   []codec.Order
	// spare is how many rows are left before the tail, and fetched from it.
	spare int
	// bound is the key of the last row that is not in the tail, or empty while there is no tail.
	bound []byte

	// fail has the pager report a failure.
	fail func(error)
	// changes holds, by unit, what is yet to be added to the counts on the shelf.
	changes state.Index
	weights []int64
	keys    codec.Encoded
}

const tailRowTag = 'r'

var (
	boundUnit = state.UnitOf([]byte{'b'})
	// tailEntry is the key of the one entry of each unit.
	tailEntry = []byte{0}
)

// newTail returns nil for a top-N that cannot have one.
func newTail(n *plan.TopN, p *pager) (*tail, error) {
	if !n.Retracts || n.Emit != plan.OnChange || len(n.Partition) > 0 || n.Ranking != plan.RowNumber || n.End() > maxTailedRows {
		return nil, nil
	}
	columns := n.Input.Columns()
	t := &tail{
		shelf: p.newShelf(), fail: p.fail, columns: expr.TypesOf(columns), spare: 2*int(n.End()) + 4*p.task.BatchRows,
		sortedBy: Positions(n.Input, slices.Concat(n.Order.Columns(), columns)...),
		orders:   slices.Concat(n.Order.Orders(), make([]codec.Order, len(columns))),
	}
	if p.err != nil {
		return nil, p.err
	}
	return t, t.shelf.Load([]state.Unit{boundUnit}, func(_ int, _, bound []byte) error {
		t.bound = slices.Clone(bound)
		return nil
	})
}

// maxTailedRows is the largest N for which there is a tail.
const maxTailedRows = 1 << 24

func (t *tail) exists() bool { return t != nil && len(t.bound) > 0 }

func (t *tail) setBound(bound []byte) {
	t.bound = slices.Clone(bound)
	t.shelf.Put(boundUnit, tailEntry, bound)
}

// keysOf returns keys that order the rows of b as a state.Ordered does.
func (t *tail) keysOf(b vector.Batch) *codec.Encoded {
	t.keys.Reset()
	t.keys.AddKeys(b.Pick(t.sortedBy).Columns, t.orders, b.Len)
	return &t.keys
}

// take counts the rows of b that belong to the tail, and returns the others.
func (t *tail) take(b vector.Batch) vector.Batch {
	var head []int32
	var units codec.Encoded
	var weights []int64
	unit, keys := []byte{tailRowTag}, t.keysOf(b)
	for row := range b.Len {
		if bytes.Compare(keys.At(row), t.bound) <= 0 {
			head = append(head, int32(row))
			continue
		}
		unit, weights = codec.AppendRow(unit[:1], b.Columns, row), append(weights, b.Weights.At(row))
		units.Add(unit)
	}
	slots, _ := t.changes.Upsert(&units, nil)
	t.weights = state.Extend(t.weights, t.changes.Cap())
	for i, slot := range slots {
		t.weights[slot] += weights[i]
	}
	return b.Keep(head)
}

func (t *tail) size() int {
	if t == nil {
		return 0
	}
	return t.changes.Size() + state.SizeOf(t.weights)
}

// save adds the changes to the counts.
func (t *tail) save() {
	if t == nil || t.changes.Len() == 0 {
		return
	}
	// Nothing of the shelf is ever in memory, so all that has been written is to be found by a load.
	t.fail(t.shelf.Evicted())
	changed := slices.DeleteFunc(t.changes.Slots(), func(slot state.Slot) bool { return t.weights[slot] == 0 })
	units := make([]state.Unit, len(changed))
	for i, slot := range changed {
		units[i] = state.UnitOf(t.changes.Key(slot))
	}
	t.fail(t.shelf.Load(units, func(i int, _, value []byte) error {
		count, _ := binary.Varint(value)
		t.weights[changed[i]] += count
		return nil
	}))
	for i, slot := range changed {
		t.put(units[i], t.weights[slot])
	}
	t.changes, t.weights = state.Index{}, nil
}

func (t *tail) put(unit state.Unit, count int64) {
	var value [binary.MaxVarintLen64]byte
	if count > 0 {
		t.shelf.Put(unit, tailEntry, binary.AppendVarint(value[:0], count))
	} else {
		t.shelf.Delete(unit, tailEntry)
	}
}

// cut moves to the tail all but the spare rows of a partition.
func (t *tail) cut(rows *state.Ordered, slot state.Slot) {
	e := rows.At(slot, int64(t.spare))
	if e == state.NoEntry || rows.Next(e) == state.NoEntry {
		return
	}
	keyOf := func(e state.Entry) []byte {
		return t.keysOf(codec.DecodeRows(t.columns, 1, func(int) []byte { return rows.Row(e) })).At(0)
	}
	t.setBound(keyOf(e))
	// Rows can be equal without being the same, as 1.0 and 1.00 are.
	for rows.Next(e) != state.NoEntry && bytes.Equal(keyOf(rows.Next(e)), t.bound) {
		e = rows.Next(e)
	}
	unit := []byte{tailRowTag}
	for last := rows.Last(slot); last != e; last = rows.Last(slot) {
		unit = append(unit[:1], rows.Row(last)...)
		t.put(state.UnitOf(unit), rows.Count(last))
		rows.Remove(last)
	}
}

// refill removes the first rows of the tail, and returns them. It reads them all.
func (t *tail) refill() (vector.Batch, error) {
	t.save()
	var units codec.Encoded
	var first vector.Batch
	var bound []byte
	narrow := func() {
		b := codec.DecodeRows(t.columns, units.Len(), func(i int) []byte { return units.At(i)[1:] })
		b.Weights = first.Weights
		keys := t.keysOf(b)
		sorted := keys.Sorted()
		n := min(t.spare, len(sorted))
		for n < len(sorted) && bytes.Equal(keys.At(int(sorted[n])), keys.At(int(sorted[n-1]))) {
			n++
		}
		if n < len(sorted) {
			bound = slices.Clone(keys.At(int(sorted[n-1])))
		}
		var kept codec.Encoded
		for _, row := range sorted[:n] {
			kept.Add(units.At(int(row)))
		}
		units, first = kept, b.Take(sorted[:n])
	}
	err := t.shelf.Scan(func(unit state.Unit, _, value []byte) error {
		if unit.Key[0] == tailRowTag {
			count, _ := binary.Varint(value)
			units.Add(unit.Key)
			if first.Weights = append(first.Weights, count); units.Len() >= 4*t.spare {
				narrow()
			}
		}
		return nil
	})
	narrow()
	t.setBound(bound)
	for i := range units.Len() {
		t.put(state.UnitOf(units.At(i)), 0)
	}
	return first, err
}

// clear forgets every row.
func (t *tail) clear() {
	if t.exists() {
		t.shelf.Clear()
		t.bound, t.changes, t.weights = nil, state.Index{}, nil
	}
}
