package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// tableRowBytes is about what a joinTable takes for a row, beside the values.
const tableRowBytes = 48

// joinTable is the side of a plain join that has ended. No row of it is ever added or taken back,
// so its rows stay in columns, and a key leads straight to the first of them.
type joinTable struct {
	side *joinSide
	keys keyNumbers
	// rows has the columns that are tested or shown.
	rows vector.Batch
	// first is by key, or nil if each row has the key of its own number. next is by row, or nil if no key repeats.
	first, next []int32
	// matched is by row, if the side's rows can stand alone.
	matched []bool
}

// suitsTable reports whether a side can be a joinTable. Other joins search within a key, or count their matches by pair.
func (s *joinSide) suitsTable(held *heldRows) bool {
	j := s.join
	byKey := j.Residual == nil || j.Kind == plan.InnerJoin && j.Band == nil
	return byKey && j.monotone && held.rows > 0 && held.bytes <= vector.MaxHeapBytes
}

func newJoinTable(s *joinSide, held *heldRows) *joinTable {
	count := held.rows
	batches := held.take()
	for i, b := range batches {
		batches[i] = b.Pick(s.positions)
	}
	t, numbers := &joinTable{side: s, keys: newKeyNumbers(s, batches, count)}, make([]state.Slot, 0, count)
	for i, b := range batches {
		numbers = append(numbers, s.withoutUnmatchable(t.keys.add(s, b), b)...)
		batches[i].Columns = b.Columns[:s.decoded]
	}
	t.rows = vector.InterleaveBatches(batches, refsOf(batches, count))
	if s.alone {
		t.matched = make([]bool, count)
	}
	if !isWhole(numbers, t.keys.Cap()) {
		t.link(numbers)
	}
	return t
}

// link chains the rows of each key, in the order in which they came.
func (t *joinTable) link(numbers []state.Slot) {
	t.first = vector.Allocate[int32](t.keys.Cap())
	for key := range t.first {
		t.first[key] = state.Missing
	}
	for row, key := range slices.Backward(numbers) {
		if key != state.Missing {
			numbers[row], t.first[key] = t.first[key], int32(row)
		}
	}
	if slices.Max(numbers) != state.Missing {
		t.next = numbers
	}
}

func (t *joinTable) after(row int32) int32 {
	if t.next == nil {
		return state.Missing
	}
	return t.next[row]
}

func (t *joinTable) size() int {
	return t.rows.Size() + t.keys.Size() + state.SizeOf(t.first) + state.SizeOf(t.next) + len(t.matched)
}

// pass joins a batch of the other side.
func (t *joinTable) pass(b vector.Batch) error {
	j, from := t.side.join, t.side.other()
	b = b.Pick(from.positions)
	heads := from.withoutUnmatchable(t.keys.find(from, b), b)
	for row := 0; t.first != nil && row < len(heads); row++ {
		if key := heads[row]; key != state.Missing {
			heads[row] = t.first[key]
		}
	}
	if j.Kind.Pairs() {
		if err := t.pairAll(b, heads); err != nil {
			return err
		}
	}
	if t.side.alone {
		if err := t.match(heads); err != nil {
			return err
		}
	}
	if !from.alone {
		return nil
	}
	rows := make([]int32, 0, len(heads))
	for row, head := range heads {
		if j.standsAlone(int64(head - state.Missing)) {
			rows = append(rows, int32(row))
		}
	}
	return j.emitAlone(from, from.shownOf(b).Keep(rows))
}

func (t *joinTable) pairAll(b vector.Batch, heads []int32) error {
	most := t.side.join.task.BatchRows
	rows, partners := make([]int32, 0, b.Len), make([]int32, 0, b.Len)
	for row, partner := range heads {
		for ; partner != state.Missing; partner = t.after(partner) {
			if rows, partners = append(rows, int32(row)), append(partners, partner); len(rows) < most {
				continue
			}
			if err := t.pair(b, rows, partners); err != nil {
				return err
			}
			rows, partners = rows[:0], partners[:0]
		}
	}
	return t.pair(b, rows, partners)
}

// pair tests candidates, and emits those that match.
func (t *joinTable) pair(b vector.Batch, rows, partners []int32) error {
	j, from := t.side.join, t.side.other()
	if err := j.task.Eval.Env.Context.Err(); err != nil || len(rows) == 0 {
		return err
	}
	var parts [2]vector.Batch
	if j.residual != nil {
		parts[from.index], parts[t.side.index] = b.Pick(from.tested).Take(rows), t.rows.Pick(t.side.tested).Take(partners)
		met, err := j.residual.Matches(parts[0].With(parts[1].Columns...))
		if err != nil {
			return err
		}
		rows, partners = vector.Gather(rows, met), vector.Gather(partners, met)
	}
	parts[from.index], parts[t.side.index] = from.shownOf(b), t.side.shownOf(t.rows).Take(partners)
	if !isWhole(rows, b.Len) {
		parts[from.index] = parts[from.index].Take(rows)
	}
	return emit(j.next, j.assemble(parts, len(rows), nil))
}

// match marks the rows that have a partner. A semi join gives them at once.
func (t *joinTable) match(heads []int32) error {
	var fresh []int32
	for _, row := range heads {
		for ; row != state.Missing && !t.matched[row]; row = t.after(row) {
			t.matched[row], fresh = true, append(fresh, row)
		}
	}
	if t.side.join.Kind != plan.SemiJoin {
		return nil
	}
	return t.emitAlone(fresh)
}

// finish gives the rows that have found no partner, if the join wants those.
func (t *joinTable) finish() error {
	if !t.side.join.standsAlone(0) {
		return nil
	}
	var rows []int32
	for row, matched := range t.matched {
		if !matched {
			rows = append(rows, int32(row))
		}
	}
	return t.emitAlone(rows)
}

func (t *joinTable) emitAlone(rows []int32) error {
	j := t.side.join
	for some := range slices.Chunk(rows, j.task.BatchRows) {
		if err := j.emitAlone(t.side, t.side.shownOf(t.rows).Take(some)); err != nil {
			return err
		}
	}
	return nil
}
