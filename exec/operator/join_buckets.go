package operator

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/storage/state"
)

// joinBuckets has a bucket for each key that either side has rows of, so a row takes one lookup.
type joinBuckets struct {
	index state.Index
	all   []joinBucket
}

type joinBucket struct{ sides [2]rowList }

// rowList is one side's rows of one key, in the order in which they came.
type rowList struct {
	// total is the sum of their counts, in a join that goes by it.
	total       int64
	first, last state.Slot
	length      int32
	// ordered says that the rows are also in their side's tree.
	ordered bool
	// emptied says that total has fallen to zero in this epoch, which the other side has yet to show.
	emptied bool
}

var (
	noRows      = rowList{first: state.Missing, last: state.Missing}
	emptyBucket = joinBucket{sides: [2]rowList{noRows, noRows}}
)

func (b *joinBuckets) upsert(keys *codec.Encoded) []state.Slot {
	slots, added := b.index.Upsert(keys, nil)
	b.all = state.Extend(b.all, b.index.Cap())
	for _, row := range added {
		b.all[slots[row]] = emptyBucket
	}
	return slots
}

// link puts the added rows of a batch in their buckets, with a count of zero.
func (s *joinSide) link(slots []state.Slot, added []int32, buckets []state.Slot, orders []int64) {
	s.rows = state.Extend(s.rows, s.store.Cap())
	if s.alone {
		s.standing = state.Extend(s.standing, len(s.rows))
	}
	if orders != nil {
		s.orders = state.Extend(s.orders, len(s.rows))
	}
	var run []closingRow
	if s.Expiry != nil {
		run = make([]closingRow, 0, len(added))
	}
	for _, row := range added {
		slot, list := slots[row], &s.join.buckets.all[buckets[row]].sides[s.index]
		s.rows[slot] = joinRow{bucket: buckets[row], prev: list.last, next: state.Missing}
		if s.aligned == slot && buckets[row] == slot {
			s.aligned++
		} else {
			s.aligned = state.Missing
		}
		if list.last == state.Missing {
			list.first = slot
		} else {
			s.rows[list.last].next = slot
		}
		list.last = slot
		list.length++
		if orders != nil {
			s.orders[slot] = orders[row]
		}
		if list.ordered {
			s.ordered.Set(s.orderedRow(slot))
		}
		if s.Expiry != nil {
			run = append(run, closingRow{time: shiftOrder(orders[row], s.Expiry.Lag), slot: slot})
		}
	}
	s.closing.add(run)
}

// remove frees rows, each given once, and the buckets that they leave empty.
func (s *joinSide) remove(slots []state.Slot) {
	if len(slots) == 0 {
		return
	}
	s.aligned = state.Missing
	s.unshelve(slots)
	s.store.Remove(slots)
	s.ttl.Forget(slots)
	var empty []state.Slot
	for _, slot := range slots {
		row := &s.rows[slot]
		bucket := &s.join.buckets.all[row.bucket]
		list := &bucket.sides[s.index]
		if row.prev == state.Missing {
			list.first = row.next
		} else {
			s.rows[row.prev].next = row.next
		}
		if row.next == state.Missing {
			list.last = row.prev
		} else {
			s.rows[row.next].prev = row.prev
		}
		if list.ordered {
			s.ordered.Delete(s.orderedRow(slot))
		}
		if list.length--; list.length == 0 && bucket.sides[1-s.index].length == 0 {
			*bucket, empty = emptyBucket, append(empty, row.bucket)
		}
		if row.count = 0; s.alone {
			s.standing[slot] = standing{}
		}
	}
	if len(empty) > 0 {
		s.join.buckets.index.Remove(empty)
	}
}

func (s *joinSide) appendBucket(slots []state.Slot, bucket state.Slot) []state.Slot {
	for slot := s.join.buckets.all[bucket].sides[s.index].first; slot != state.Missing; slot = s.rows[slot].next {
		slots = append(slots, slot)
	}
	return slots
}

// orderedRow is an entry of the tree in which a side's long lists are searched by the band's column.
type orderedRow struct {
	bucket, slot state.Slot
	order        int64
}

func (a orderedRow) less(b orderedRow) bool {
	if a.bucket != b.bucket {
		return a.bucket < b.bucket
	}
	return a.order < b.order || a.order == b.order && a.slot < b.slot
}

func (s *joinSide) orderedRow(slot state.Slot) orderedRow {
	return orderedRow{bucket: s.rows[slot].bucket, slot: slot, order: s.orders[slot]}
}

// minOrderedRows is the length from which a list is cheaper to search than to test whole.
const minOrderedRows = 32

// isOrdered reports whether a bucket can be searched. It is put in the tree when it is first probed with enough rows.
func (s *joinSide) isOrdered(bucket state.Slot) bool {
	list := &s.join.buckets.all[bucket].sides[s.index]
	if !list.ordered && s.ordered != nil && list.length >= minOrderedRows {
		list.ordered = true
		for slot := list.first; slot != state.Missing; slot = s.rows[slot].next {
			s.ordered.Set(s.orderedRow(slot))
		}
	}
	return list.ordered
}

// ascend visits the rows of a bucket whose orders lie between low and high, until visit returns false.
func (s *joinSide) ascend(bucket state.Slot, low, high int64, visit func(state.Slot) bool) {
	s.ordered.Ascend(orderedRow{bucket: bucket, order: low}, func(row orderedRow) bool {
		return row.bucket == bucket && row.order <= high && visit(row.slot)
	})
}

type closingRow struct {
	time int64
	slot state.Slot
}

// closingRuns orders rows by the watermark that frees them. It is a heap of sorted
// runs, one for each batch, as nearly every row can have a time of its own.
type closingRuns [][]closingRow

func (c closingRuns) Len() int           { return len(c) }
func (c closingRuns) Less(i, j int) bool { return c[i][0].time < c[j][0].time }
func (c closingRuns) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *closingRuns) Push(run any)      { *c = append(*c, run.([]closingRow)) }

func (c *closingRuns) Pop() any {
	*c = slices.Delete(*c, len(*c)-1, len(*c))
	return nil
}

func (c *closingRuns) add(run []closingRow) {
	if len(run) > 0 {
		slices.SortFunc(run, func(a, b closingRow) int { return cmp.Compare(a.time, b.time) })
		heap.Push(c, run)
	}
}

// take removes and returns the slots whose time the watermark has reached.
func (c *closingRuns) take(watermark int64) (slots []state.Slot) {
	for len(*c) > 0 && (*c)[0][0].time <= watermark {
		run := (*c)[0]
		for ; len(run) > 0 && run[0].time <= watermark; run = run[1:] {
			slots = append(slots, run[0].slot)
		}
		if len(run) == 0 {
			heap.Pop(c)
		} else {
			(*c)[0] = run
			heap.Fix(c, 0)
		}
	}
	return slots
}
