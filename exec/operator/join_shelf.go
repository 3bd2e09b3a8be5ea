package operator

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// A live join has a shelf for each side, and then one for its verdicts. On a side's, a join key is a unit with
// an entry for each row, so that one row is written without the others. Numbers in values are varints:
//
//	id (8 bytes)  →  count | matches and shown, if rows can stand alone | deadline, or 0 | row
//	totalKey      →  how many rows of the other side have passed, which a job never has
//
// A row that never changes is appended, with a value of its id and then the same.
//
// Beside the shelves, every key group has the number of a side as a key once that side's input has ended.
var totalKey = []byte{0}

const rowIDBytes = 8

// shelvedRows is what a side knows of its shelf.
type shelvedRows struct {
	shelf *shelf
	// ids has, by slot, the id of each row that is on the shelf, or 0.
	ids     []uint64
	unsaved state.SlotSet
	// The ids after firstID, up to lastID, are of rows that have been in memory since they were saved.
	// They start at random, so that a row can be added to a key without a look at those that it has.
	firstID, lastID uint64
}

func newHashJoin(n *plan.HashJoin, task *Task, next dataflow.Sink) (dataflow.Operator, error) {
	if n.Emit == plan.AtEnd {
		return newPlainJoin(n, task, next)
	}
	return newPager(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		j, err := newJoin(n, task, out)
		if j.pager = p; j.takesBackAlone() {
			p.hideInterim()
		}
		for _, s := range j.sides {
			s.shelf, s.firstID = p.newShelf(), rand.Uint64()>>1
			s.shelf.Restore, s.shelf.keys, s.lastID = s.restore, &j.buckets.index, s.firstID
			if s.Expiry != nil {
				s.shelf.until = s.watermark
			} else {
				s.shelf.until = wallClock
			}
		}
		if n.Remembers {
			j.verdicts = newVerdicts(p.newShelf(), &j.buckets.index)
		}
		return j, cmp.Or(err, p.scope.Restore(func(side, _ []byte) error {
			j.sides[side[0]].ended, j.sides[side[0]].endSaved = true, true
			return nil
		}))
	})
}

// goesByTotals reports whether a side's rows stand alone by the number of the other's under their key.
func (s *joinSide) goesByTotals() bool { return s.alone && s.join.residual == nil }

// end frees the other side's rows, now that this one can bring them no more partners. w is nil but for a checkpoint.
func (s *joinSide) end(w state.Writer) {
	pager := s.join.pager
	// Totals are saved only by an eviction, and only those in memory are known.
	if !s.ended && (!s.goesByTotals() || pager.scope.Stored == nil && !pager.gate.cold) {
		s.ended = true
		s.other().remove(s.other().store.Slots())
		s.other().forget()
		s.other().shelf.Clear()
	}
	if !s.ended || s.endSaved || w == nil {
		return
	}
	s.endSaved = true
	for group := range state.Group(state.Groups) {
		if pager.scope.Share.Owns(group) {
			w.Put(pager.scope.Operator, group, []byte{byte(s.index)}, nil)
		}
	}
}

func wallClock() int64 { return time.Now().UnixMicro() }

func (j *join) needs(input int) []need {
	s := j.sides[input]
	keys := func(b vector.Batch) *codec.Encoded { return s.keysOf(b.Pick(s.positions)) }
	needs := []need{{s.other().shelf, keys}}
	// A row needs those of its own side only if it can meet its equal there, or if they are counted by key.
	if s.table != nil || s.AwaitsBoth || s.other().goesByTotals() {
		needs = append(needs, need{s.shelf, keys})
	}
	if j.verdicts != nil {
		needs = append(needs, need{j.verdicts.shelf, keys})
	}
	return needs
}

func (j *join) size() int {
	size := j.buckets.index.Size() + state.SizeOf(j.buckets.all)
	for _, s := range j.sides {
		size += s.store.Size() + state.SizeOf(s.rows) + state.SizeOf(s.standing) + state.SizeOf(s.orders) + state.SizeOf(s.ids) +
			s.columnar.Size() + s.ttl.Size() + s.unsettled.Size() + s.unsaved.Size()
		if s.ordered != nil {
			size += 32 * s.ordered.Len()
		}
		if s.Expiry != nil {
			size += 16 * len(s.rows)
		}
	}
	if j.verdicts != nil {
		size += j.verdicts.size()
	}
	return size
}

func (j *join) save() {
	for _, s := range j.sides {
		s.save()
	}
	if j.verdicts != nil {
		j.verdicts.save()
	}
}

func (j *join) forget() {
	if j.verdicts != nil {
		j.verdicts.sweep(j.sides)
		j.verdicts.forget()
	}
	j.buckets = joinBuckets{}
	for _, s := range j.sides {
		s.forget()
	}
}

// touch notes rows that are to be saved.
func (s *joinSide) touch(slots []state.Slot) {
	if s.shelf != nil && s.shelf.Tracks() {
		s.unsaved.Add(slots)
	}
}

// isPermanent reports whether a row stays as it is once it is kept.
func (s *joinSide) isPermanent() bool {
	return s.table == nil && !s.alone && s.Expiry == nil && s.ttl == nil
}

func (s *joinSide) unit(bucket state.Slot) state.Unit {
	return state.UnitOf(s.join.buckets.index.Key(bucket))
}

func (s *joinSide) save() {
	slots := s.unsaved.Drain()
	if !s.shelf.Tracks() {
		slots = s.store.Slots()
	}
	if s.isPermanent() {
		s.appendRows(slots)
	} else {
		s.putRows(slots)
	}
	if s.ended && s.goesByTotals() {
		var total [binary.MaxVarintLen64]byte
		for _, bucket := range s.join.buckets.index.Slots() {
			s.shelf.Put(s.unit(bucket), totalKey, binary.AppendVarint(total[:0], s.join.buckets.all[bucket].sides[1-s.index].total))
		}
	}
}

// appendRows saves permanent rows. Those that follow one another in a bucket go together, and so make few records to sort.
func (s *joinSide) appendRows(slots []state.Slot) {
	for _, slot := range slots {
		if row := &s.rows[slot]; row.count != 0 {
			row.mark = 1
		}
	}
	var header []byte
	var values state.Appended
	for _, slot := range slots {
		if s.rows[slot].mark == 0 {
			continue
		}
		unit := s.unit(s.rows[slot].bucket)
		for ; slot != state.Missing && s.rows[slot].mark != 0; slot = s.rows[slot].next {
			s.rows[slot].mark = 0
			s.lastID++
			header = s.appendHeader(header[:0], s.lastID, slot)
			if values.Add(header, s.store.Key(slot)); values.IsFull() {
				s.shelf.AppendAll(unit, &values)
			}
		}
		s.shelf.AppendAll(unit, &values)
	}
}

// putRows saves rows that can change.
func (s *joinSide) putRows(slots []state.Slot) {
	s.ids = state.Extend(s.ids, len(s.rows))
	var entry []byte
	var unit state.Unit
	bucket, reminded := state.Missing, int64(0)
	for _, slot := range slots {
		row := &s.rows[slot]
		if row.count == 0 {
			continue
		}
		if row.bucket != bucket {
			bucket, unit, reminded = row.bucket, s.unit(row.bucket), dataflow.StartOfTime
		}
		due := s.ttl.Deadline(slot)
		if s.ids[slot] == 0 {
			s.lastID++
			if s.ids[slot] = s.lastID; s.Expiry != nil {
				due = shiftOrder(s.orders[slot], s.Expiry.Lag)
			}
		} else if s.ttl == nil {
			due = reminded
		}
		entry = append(s.appendHeader(entry[:0], s.ids[slot], slot), s.store.Key(slot)...)
		s.shelf.Put(unit, entry[:rowIDBytes], entry[rowIDBytes:])
		if due != reminded && (s.Expiry != nil || s.ttl != nil) {
			s.shelf.Remind(unit, due)
			reminded = due
		}
	}
}

// appendHeader writes what is stored before a row.
func (s *joinSide) appendHeader(dst []byte, id uint64, slot state.Slot) []byte {
	dst = binary.AppendVarint(binary.BigEndian.AppendUint64(dst, id), s.rows[slot].count)
	if s.alone {
		dst = binary.AppendVarint(binary.AppendVarint(dst, s.standing[slot].matches), s.standing[slot].shown)
	}
	return binary.AppendVarint(dst, s.ttl.Deadline(slot))
}

// unshelve removes from the shelf rows that are about to leave memory for good.
func (s *joinSide) unshelve(slots []state.Slot) {
	if len(s.ids) == 0 {
		return
	}
	var key [rowIDBytes]byte
	for _, slot := range slots {
		if int(slot) < len(s.ids) && s.ids[slot] != 0 {
			s.shelf.Delete(s.unit(s.rows[slot].bucket), binary.BigEndian.AppendUint64(key[:0], s.ids[slot]))
			s.ids[slot] = 0
		}
	}
}

// savedRow is an entry of a side's shelf, without its row.
type savedRow struct {
	standing
	id              uint64
	count, deadline int64
}

// restore links the rows of loaded keys, but for those that have been in memory since they were saved.
func (s *joinSide) restore(loaded *state.Loaded) {
	var keys, rows, counted codec.Encoded
	saved, totals := make([]savedRow, 0, len(loaded.Units)), []int64(nil)
	for i, unit := range loaded.Units {
		key, value := loaded.Keys.At(i), loaded.Values.At(i)
		next := func() int64 {
			number, size := binary.Varint(value)
			value = value[size:]
			return number
		}
		switch len(key) {
		case len(totalKey):
			counted.Add(unit)
			totals = append(totals, next())
			continue
		case 0:
			key, value = value[:rowIDBytes], value[rowIDBytes:]
		}
		row := savedRow{id: binary.BigEndian.Uint64(key), count: next()}
		if s.alone {
			row.standing = standing{matches: next(), shown: next()}
		}
		if row.deadline = next(); row.id <= s.firstID || row.id > s.lastID {
			keys.Add(unit)
			rows.Add(value)
			saved = append(saved, row)
		}
	}
	s.relink(&keys, &rows, saved)
	for i, bucket := range s.join.buckets.index.Find(&counted) {
		if bucket != state.Missing {
			s.join.buckets.all[bucket].sides[1-s.index].total = totals[i]
		}
	}
}

func (s *joinSide) relink(keys, rows *codec.Encoded, saved []savedRow) {
	buckets := s.join.buckets.upsert(keys)
	slots, added := s.store.Upsert(rows, nil)
	var orders []int64
	if s.join.Band != nil {
		orders = s.ordersOf(s.decodeEach(slots, s.band+1))
	}
	s.link(slots, added, buckets, orders)
	if !s.isPermanent() {
		s.ids = state.Extend(s.ids, len(s.rows))
	}
	for i, slot := range slots {
		s.rows[slot].count = saved[i].count
		s.join.buckets.all[buckets[i]].sides[s.index].total += saved[i].count
		if s.alone {
			s.standing[slot] = saved[i].standing
		}
		if s.ttl.Restore(slot, saved[i].deadline); !s.isPermanent() {
			s.ids[slot] = saved[i].id
		}
	}
}
