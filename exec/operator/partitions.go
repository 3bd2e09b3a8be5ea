package operator

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// lifetimes says when the partitions of a plan.Partitioned end: as their clock closes, or else as their time to live runs out.
type lifetimes struct {
	clock   *plan.Clock
	column  int
	closing closingSlots
	expiry  *state.Expiry
}

func newLifetimes(n *plan.Partitioned, task *Task) lifetimes {
	l := lifetimes{clock: n.Clock}
	if n.Clock != nil {
		l.column = position(n.Input, n.Clock.Column)
	} else if n.Emit != plan.AtEnd && task.StateTTL > 0 {
		l.expiry = state.NewExpiry(task.StateTTL)
		task.WatchClock()
	}
	return l
}

// touch notes the partition of each row of b. The rows in added began theirs.
func (l *lifetimes) touch(b vector.Batch, slots []state.Slot, added []int32) {
	if l.clock != nil {
		l.closing.add(*l.clock, b.Columns[l.column].Take(added), vector.Gather(slots, added))
	} else if l.expiry != nil {
		l.expiry.Touch(slots, time.Now())
	}
}

// ended returns, once, the partitions that have ended.
func (l *lifetimes) ended(watermark int64) []state.Slot {
	if l.clock != nil {
		return l.closing.take(watermark)
	}
	return l.expiry.Take(time.Now())
}

// partitions holds rows of a plan.Partitioned's input in order.
type partitions struct {
	*state.Ordered
	lifetimes
	partitionColumns, orderColumns []int
	orders                         []codec.Order
	// located is the last batch that was, and keys holds the order of each of its rows.
	located codec.Rows
	keys    codec.Encoded
	row     []byte

	// unitsOf, unless it is nil, stands in for the partition columns. began then sees each new partition.
	unitsOf func(b vector.Batch) *codec.Encoded
	began   func(state.Slot)
	// lingers says that a partition stays when it is empty, as one does that waits for its clock.
	lingers bool
	// renewed holds the partitions whose time to live has begun anew since they were saved.
	renewed *state.SlotSet
}

func newPartitions(n *plan.Partitioned, shelf *state.Shelf, lifetimes lifetimes) partitions {
	return partitions{
		Ordered: state.NewOrdered(shelf, expr.TypesOf(n.Input.Columns())), lifetimes: lifetimes, lingers: lifetimes.clock != nil,
		partitionColumns: Positions(n.Input, n.Partition...), orderColumns: Positions(n.Input, n.Order.Columns()...), orders: n.Order.Orders(),
	}
}

// partitionKeys returns the key of the partition of each row of b.
func (p *partitions) partitionKeys(b vector.Batch) *codec.Encoded {
	if p.unitsOf != nil {
		return p.unitsOf(b)
	}
	p.keys.Reset()
	p.keys.AddKeys(b.Pick(p.partitionColumns).Columns, nil, b.Len)
	return &p.keys
}

// locate returns the partition of each row of b.
func (p *partitions) locate(b vector.Batch) []state.Slot {
	var slots []state.Slot
	var added []int32
	if len(p.partitionColumns) == 0 && p.unitsOf == nil && b.Len > 0 {
		slots, added = p.Partitions.Upsert(p.partitionKeys(vector.Batch{Len: 1}), nil)
		slots = slices.Repeat(slots, b.Len)
	} else {
		slots, added = p.Partitions.Upsert(p.partitionKeys(b), nil)
	}
	if p.touch(b, slots, added); p.renewed != nil {
		p.renewed.Add(slots)
	}
	for i := 0; p.began != nil && i < len(added); i++ {
		p.began(slots[added[i]])
	}
	p.keys.Reset()
	p.keys.AddKeys(b.Pick(p.orderColumns).Columns, p.orders, b.Len)
	p.located = codec.RowsOf(b.Columns)
	return slots
}

// insert adds a row of the batch that was last located.
func (p *partitions) insert(slot state.Slot, b vector.Batch, row int) state.Entry {
	p.row = p.located.Append(p.row[:0], row)
	return p.Add(slot, p.keys.At(row), p.row, b.Weights.At(row))
}

// valueAt returns one column of an encoded row.
func valueAt(row []byte, column int) (value types.Datum) {
	for range column + 1 {
		value, row = codec.ReadValue(row)
	}
	return value
}

// orderValue returns the first value that an entry is ordered by.
func (p *partitions) orderValue(e state.Entry) types.Datum {
	return valueAt(p.Row(e), p.orderColumns[0])
}

// closesAt returns the watermark that closes an entry's orderValue, which has the given lag.
func (p *partitions) closesAt(e state.Entry, lag int64) int64 { return closingOf(p.orderValue(e), lag) }

func closingOf(value types.Datum, lag int64) int64 {
	if value.Null {
		return dataflow.EndOfTime
	}
	return closeTime(plan.Clock{Lag: lag}, []int64{value.Int()}, nil, 0)
}

// forgive clears the count of an entry that was taken back after its partition had expired.
func (p *partitions) forgive(e state.Entry) {
	if count := p.Count(e); count < 0 {
		p.Adjust(e, -count)
	}
}

// dropEmpty drops those of slots that have no entry, unless they linger.
func (p *partitions) dropEmpty(slots []state.Slot) {
	var empty []state.Slot
	for _, slot := range slots {
		if !p.lingers && p.First(slot) == state.NoEntry {
			empty = append(empty, slot)
		}
	}
	p.expiry.Forget(empty)
	p.Drop(empty)
}

// insertAll adds every row of b, and returns their entries.
func (p *partitions) insertAll(b vector.Batch) []state.Entry {
	entries := p.locate(b)
	for row, slot := range entries {
		entries[row] = p.insert(slot, b, row)
	}
	return entries
}

// discard removes those of entries that are still there and meet a test, and the partitions that this empties.
func (p *partitions) discard(entries []state.Entry, test func(state.Entry) bool) {
	var slots []state.Slot
	for _, e := range entries {
		if slot := p.Partition(e); slot != state.Missing && test(e) {
			slots = append(slots, slot)
			p.Remove(e)
		}
	}
	slices.Sort(slots)
	p.dropEmpty(slices.Compact(slots))
}

func (p *partitions) isSpent(e state.Entry) bool { return p.Count(e) <= 0 }

func anyEntry(state.Entry) bool { return true }

// seekAfter returns the first entry of a partition whose key is greater than key.
func (p *partitions) seekAfter(slot state.Slot, key []byte) state.Entry {
	p.row = append(append(p.row[:0], key...), 0)
	return p.Seek(slot, p.row)
}

// matchableRows returns which rows of one side of j have no NULL that rules out a match.
func matchableRows(j *plan.KeyedJoin, p *part, b vector.Batch) vector.Validity {
	strict := slices.Clone(p.orderColumns)
	for i, column := range p.partitionColumns {
		if !j.NullSafe[i] {
			strict = append(strict, column)
		}
	}
	return vector.AllValid(b.Len, b.Pick(strict).Columns...)
}

// keepValid returns the rows of b that are not NULL in valid.
func keepValid(b vector.Batch, valid vector.Validity) vector.Batch {
	if valid == nil {
		return b
	}
	return b.Keep(vector.Bitmap(valid).Indices(b.Len))
}
