package operator

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// stretchMicros is how much time a partition of a timeline spans: about a second.
const stretchMicros = 1 << 20

// timeline holds rows in one order, of which only the start is ever taken. Its partitions
// are stretches of that order, so the rest need not be in memory. A partition's key is where it starts.
type timeline struct {
	*part
	// starts holds the partitions that are in memory.
	starts deadlines
	mask   int64
}

func newTimeline(input plan.Unary, order plan.Ordering, p *pager) *timeline {
	t := &timeline{part: newPart(&plan.Partitioned{Unary: input, Order: order}, p, lifetimes{}), mask: -1}
	if order[0].Column.Typ.IsTimestamp() {
		t.mask = -stretchMicros
	}
	t.shelf.until, t.lingers = nil, true
	t.unitsOf, t.alarm = t.stretchesOf, func(slot state.Slot) (int64, bool) { return t.start(slot), true }
	t.began = func(slot state.Slot) { t.starts.push(deadline{t.start(slot), slot}) }
	return t
}

func (t *timeline) start(slot state.Slot) int64 {
	return int64(binary.BigEndian.Uint64(t.Partitions.Key(slot)))
}

func (t *timeline) stretchesOf(b vector.Batch) *codec.Encoded {
	column := b.Columns[t.orderColumns[0]]
	orders := ordersOf(column, &t.keys)
	t.keys.Reset()
	var key [8]byte
	for row, order := range orders {
		if column.IsNull(row) {
			order = math.MaxInt64
		}
		t.keys.Add(binary.BigEndian.AppendUint64(key[:0], uint64(order&t.mask)))
	}
	return &t.keys
}

// reach visits, in order, the partitions that can have rows up to the given value, and drops those that visit empties.
func (t *timeline) reach(typ types.Type, value types.Datum, visit func(state.Slot) error) error {
	until := ordersOf(vector.Constant(typ, value, 1).Flat(), &t.keys)[0]
	var unfinished []state.Slot
	visitUpTo := func(start int64) error {
		for d, ok := t.starts.pop(start); ok; d, ok = t.starts.pop(start) {
			if err := visit(d.id); err != nil {
				return err
			}
			if t.First(d.id) == state.NoEntry {
				t.Drop([]state.Slot{d.id})
			} else {
				unfinished = append(unfinished, d.id)
			}
		}
		return nil
	}
	var key codec.Encoded
	err := t.shelf.Due(until, func(units []state.Unit, _ int64) error {
		for _, unit := range units {
			key.Reset()
			key.Add(unit.Key)
			fetched, err := t.shelf.Fetch(&key)
			if err != nil {
				return err
			}
			fetched.Admit(fetched.Has)
			if err := visitUpTo(int64(binary.BigEndian.Uint64(unit.Key))); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = visitUpTo(until)
	}
	for _, slot := range unfinished {
		t.Renew(slot)
		t.began(slot)
	}
	return err
}

func (t *timeline) size() int { return t.part.size() + state.SizeOf(t.starts) }

func (t *timeline) forget() {
	t.part.forget()
	t.starts = nil
}
