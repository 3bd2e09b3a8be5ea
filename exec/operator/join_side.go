package operator

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// joinSide is the rows that a join keeps of one input.
type joinSide struct {
	plan.JoinSide
	joinLayout
	join  *join
	index int
	// alone says that a row can be output without a partner.
	alone bool
	// isThreshold says that a row does nothing but bound the other side's.
	isThreshold bool
	// ended says that no more rows come, and endSaved that a checkpoint says so.
	ended, endSaved bool

	shelvedRows
	store rowStore
	table *state.Index // the store, if that finds equal rows
	// By slot:
	rows     []joinRow
	standing []standing // if alone
	orders   []int64    // if the join has a band
	// aligned counts the rows for as long as each is alone in the bucket of its own slot's number, as when a table is
	// joined by its key. A probe then needs neither buckets nor links. Otherwise it is Missing.
	aligned state.Slot

	// columnar has every row by slot, once the input has ended and reads have made that worthwhile.
	columnar vector.Batch
	reads    int
	warmed   byte

	ordered   *btree.BTreeG[orderedRow]
	closing   closingRuns
	ttl       *state.Expiry
	unsettled state.SlotSet
	// emptied holds the buckets that have lost their last row in this epoch.
	emptied []state.Slot
}

// joinRow is a link in the list of its bucket.
type joinRow struct {
	count              int64
	bucket, prev, next state.Slot
	// mark is scratch space, and zero between uses.
	mark int32
}

func newJoinSide(j *join, index int) *joinSide {
	s := &joinSide{JoinSide: j.Sides[index], joinLayout: newJoinLayout(j.HashJoin, index), join: j, index: index, alone: j.Kind.Alone(index)}
	s.isThreshold = j.Band != nil && j.Band.Whole && s.Retracts && !s.alone && len(s.shown) == 0
	if s.Expiry == nil && j.Emit != plan.AtEnd && j.task.StateTTL != 0 {
		s.ttl = state.NewExpiry(j.task.StateTTL)
		j.task.WatchClock()
	}
	s.forget()
	return s
}

// forget empties the side's memory.
func (s *joinSide) forget() {
	j := s.join
	if onlyCounts := !j.Kind.Pairs() && !s.alone; s.Retracts || j.Remembers || onlyCounts {
		s.table = &state.Index{}
		s.store = s.table
	} else {
		s.store = &rowLog{}
	}
	if j.Band != nil && j.Residual != nil {
		s.ordered = btree.NewBTreeGOptions(orderedRow.less, btree.Options{NoLocks: true})
	}
	s.rows, s.standing, s.orders, s.closing, s.unsettled = nil, nil, nil, nil, state.SlotSet{}
	s.columnar, s.reads, s.aligned = vector.Batch{}, 0, 0
	s.shelvedRows = shelvedRows{shelf: s.shelf, firstID: s.lastID, lastID: s.lastID}
	s.ttl.Reset()
}

func (s *joinSide) other() *joinSide { return s.join.sides[1-s.index] }

func (s *joinSide) keysOf(b vector.Batch) *codec.Encoded {
	keys := &s.join.encoded
	keys.Reset()
	keys.AddKeys(b.Pick(s.keys).Columns, nil, b.Len)
	return keys
}

// ordersOf returns the orders of the band's column, if the join has one.
func (s *joinSide) ordersOf(b vector.Batch) []int64 {
	if s.join.Band == nil {
		return nil
	}
	return ordersOf(b.Columns[s.band], &s.join.encoded)
}

// ordersOf returns for each row a number that never falls as its value rises. For a timestamp,
// a date or an integer it is the value. keys is scratch space.
func ordersOf(column *vector.Vector, keys *codec.Encoded) []int64 {
	switch column.Type().Layout() {
	case types.LayoutInt64:
		return vector.Values[int64](column)
	case types.LayoutInt32:
		return widened(vector.Values[int32](column))
	case types.LayoutInt16:
		return widened(vector.Values[int16](column))
	}
	orders := make([]int64, column.Len())
	keys.Reset()
	keys.AddKeys([]*vector.Vector{column}, nil, len(orders))
	for row := range orders {
		var start [8]byte
		copy(start[:], keys.At(row)[1:])
		orders[row] = int64(binary.BigEndian.Uint64(start[:])) ^ math.MinInt64
	}
	return orders
}

func widened[T int16 | int32](values []T) []int64 {
	out := make([]int64, len(values))
	for i, value := range values {
		out[i] = int64(value)
	}
	return out
}

// matchable returns which rows have no NULL that rules out a match.
func (s *joinSide) matchable(b vector.Batch) vector.Validity {
	return vector.AllValid(b.Len, b.Pick(s.strict).Columns...)
}

// withoutUnmatchable returns slots, with Missing for each row of b that is not matchable.
func (s *joinSide) withoutUnmatchable(slots []state.Slot, b vector.Batch) []state.Slot {
	eachNull(s.matchable(b), len(slots), func(row int) { slots[row] = state.Missing })
	return slots
}

// divide separates the rows that have to be kept from those that no later row can match.
func (s *joinSide) divide(b vector.Batch) (kept, passing []int32) {
	valid := s.matchable(b)
	var times []int64
	if s.Expiry != nil {
		times = s.ordersOf(b)
	} else if valid == nil {
		return nil, nil
	}
	watermark := s.watermark()
	for row := range b.Len {
		if valid.IsNull(row) || times != nil && shiftOrder(times[row], s.Expiry.Lag) <= watermark && watermark > math.MinInt64 {
			passing = append(passing, int32(row))
		} else {
			kept = append(kept, int32(row))
		}
	}
	return kept, passing
}

// watermark returns the one that frees this side's rows.
func (s *joinSide) watermark() int64 {
	if s.AwaitsBoth {
		return slices.Min(s.join.watermarks)
	}
	return s.join.watermarks[1-s.index]
}

// net gives the first of a batch's equal rows their whole weight, and the others
// none. It ignores the retraction of a row whose time to live has run out.
func (s *joinSide) net(slots []state.Slot, weights vector.Weights) vector.Weights {
	net := make(vector.Weights, len(slots))
	for row, slot := range slots {
		if s.rows[slot].mark == 0 {
			s.rows[slot].mark = int32(row) + 1
		}
		first := s.rows[slot].mark - 1
		net[first] = max(net[first]+weights.At(row), -s.rows[slot].count)
	}
	for _, slot := range slots {
		s.rows[slot].mark = 0
	}
	return net
}

// distinct returns, once each, the slots that pass a test.
func (s *joinSide) distinct(slots []state.Slot, test func(state.Slot) bool) (found []state.Slot) {
	for _, slot := range slots {
		if s.rows[slot].mark == 0 && test(slot) {
			s.rows[slot].mark, found = 1, append(found, slot)
		}
	}
	for _, slot := range found {
		s.rows[slot].mark = 0
	}
	return found
}

// takeClosed returns the rows that the watermark frees.
func (s *joinSide) takeClosed() []state.Slot {
	if s.Expiry == nil {
		return nil
	}
	watermark := s.watermark()
	// A slot may have been taken back, and given to another row, since it was listed.
	return s.distinct(s.closing.take(watermark), func(slot state.Slot) bool {
		return s.rows[slot].count > 0 && shiftOrder(s.orders[slot], s.Expiry.Lag) <= watermark
	})
}

// expire forgets the rows whose time to live has run out. What they have given stays in the output.
func (s *joinSide) expire(now time.Time) {
	slots := s.ttl.Take(now)
	for _, slot := range slots {
		s.join.buckets.all[s.rows[slot].bucket].sides[s.index].total -= s.rows[slot].count
	}
	s.remove(slots)
}
