package operator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// asOf keeps both sides in order by key. A left row's match is the last right row that is not after it.
//
// Under plan.OnChange, the note of a left row is what the output has of it: its count as
// a varint, then, if it has a match, a byte and that row. A barrier brings those up to date.
type asOf struct {
	*plan.AsOfJoin
	left, right *part
	out         *changeWriter
	padding     []byte
	watermarks  inputWatermarks
	// waiting holds the left input of a plain SELECT until the right has ended.
	waiting heldRows
	// By side:
	changed [2]state.SlotSet
	closing [2]deadlines

	keys codec.Encoded
	note []byte
}

func newAsOf(n *plan.AsOfJoin, task *Task, next dataflow.Sink) (dataflow.Operator, error) {
	return newPager(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		if n.Emit == plan.OnChange {
			p.hideInterim()
		}
		j := &asOf{
			AsOfJoin: n, padding: nullRow(n.Sides[1].Input), watermarks: newInputWatermarks(2),
			out: newChangeWriter(n.Columns(), n.Emit != plan.OnChange, task, out),
		}
		for i, side := range []**part{&j.left, &j.right} {
			var ttl lifetimes
			if !n.Closes {
				ttl = newLifetimes(&n.Sides[i], task)
			}
			*side = newPart(&n.Sides[i], p, ttl)
			(*side).readd = func(b vector.Batch) []state.Entry { return j.keep(i, b) }
		}
		if n.Closes {
			j.left.alarm, j.right.alarm = j.leftAlarm, j.rightAlarm
		}
		return j, nil
	})
}

func (j *asOf) side(input int) *part { return [2]*part{j.left, j.right}[input] }

func (j *asOf) closesAt(side *part, e state.Entry) int64 {
	return saturatingAdd(side.orderValue(e).Int(), j.Lag)
}

func (j *asOf) leftAlarm(slot state.Slot) (int64, bool) {
	if j.Forward() {
		return atEnd(slot)
	}
	return j.closesAt(j.left, j.left.First(slot)), true
}

// rightAlarm is when the earliest row closes, or, in a backward join, when it is superseded.
func (j *asOf) rightAlarm(slot state.Slot) (int64, bool) {
	e := j.right.Last(slot)
	if !j.Forward() {
		if e = j.right.seekAfter(slot, j.right.Key(j.right.First(slot))); e == state.NoEntry {
			return 0, false
		}
	}
	return j.closesAt(j.right, e), true
}

func (j *asOf) needs(input int) []need {
	keys := j.side(input).partitionKeys
	return []need{{j.right.shelf, keys}, {j.left.shelf, keys}}
}

func (j *asOf) takeWaiting() []vector.Batch { return j.waiting.take() }

func (j *asOf) size() int {
	size := j.waiting.bytes
	for i := range j.Sides {
		size += j.side(i).size() + j.changed[i].Size() + state.SizeOf(j.closing[i])
	}
	return size
}

func (j *asOf) save() {
	j.left.save()
	j.right.save()
}

func (j *asOf) forget() {
	j.left.forget()
	j.right.forget()
	j.changed, j.closing = [2]state.SlotSet{}, [2]deadlines{}
}

func (j *asOf) Push(input int, b vector.Batch) error {
	valid := matchableRows(&j.KeyedJoin, j.side(input), b)
	if valid != nil && input == 0 {
		for row := range b.Len {
			if valid.IsNull(row) {
				j.give(codec.AppendRow(nil, b.Columns, row), nil, false, b.Weights.At(row))
			}
		}
	}
	switch b = keepValid(b, valid); {
	case j.Emit == plan.OnChange:
		j.changed[input].Add(j.keep(input, b))
	case j.Emit == plan.OnClose || input == 1:
		j.keep(input, b)
	default:
		j.waiting.add(b)
	}
	return j.probeWaiting()
}

// keep adds rows to a side, and returns their entries.
func (j *asOf) keep(input int, b vector.Batch) []state.Entry {
	side := j.side(input)
	entries := side.locate(b)
	for row, slot := range entries {
		e := side.insert(slot, b, row)
		entries[row] = e
		// In a forward join, a left row waits for the right row that closes it.
		if j.Closes && side.Count(e) == b.Weights.At(row) && (side == j.right || !j.Forward()) {
			time := vector.Values[int64](b.Columns[side.orderColumns[0]])[row]
			j.closing[input].push(deadline{saturatingAdd(time, j.Lag), e})
		}
	}
	return entries
}

// match returns the right row for a left one with the given order key, in a partition that may be missing.
func (j *asOf) match(slot state.Slot, key []byte) (row []byte, found bool) {
	if slot == state.Missing {
		return nil, false
	}
	var after state.Entry
	if j.Strict {
		after = j.right.Seek(slot, key)
	} else {
		after = j.right.seekAfter(slot, key)
	}
	var e state.Entry
	if after == state.NoEntry {
		e = j.right.Last(slot)
	} else {
		e = j.right.Prev(after)
	}
	if e == state.NoEntry {
		return nil, false
	}
	return j.right.Row(j.firstPeer(e)), true
}

func (j *asOf) firstPeer(e state.Entry) state.Entry {
	if before := j.right.Prev(e); before == state.NoEntry || !j.right.Peers(before, e) {
		return e
	}
	return j.right.Seek(j.right.Partition(e), j.right.Key(e))
}

// firstReached returns the first left row that a right one with the given order key could match.
func (j *asOf) firstReached(slot state.Slot, key []byte) state.Entry {
	switch {
	case slot == state.Missing:
		return state.NoEntry
	case j.Strict:
		return j.left.seekAfter(slot, key)
	}
	return j.left.Seek(slot, key)
}

func (j *asOf) give(left, right []byte, matched bool, weight int64) {
	if matched {
		j.out.write(left, right, weight)
	} else if j.Kind == plan.LeftJoin {
		j.out.write(left, j.padding, weight)
	}
}

// counterparts returns the partitions of to that have the keys of entries of from.
func (j *asOf) counterparts(from *part, entries []state.Entry, to *part) []state.Slot {
	j.keys.Reset()
	for _, e := range entries {
		j.keys.Add(from.Partitions.Key(from.Partition(e)))
	}
	return to.Partitions.Find(&j.keys)
}

func (j *asOf) probeWaiting() error {
	if j.watermarks[1] < dataflow.EndOfTime {
		return j.out.flush()
	}
	return cmp.Or(j.waiting.drain(j.probe), j.out.flush())
}

func (j *asOf) probe(b vector.Batch) error {
	slots := j.right.Partitions.Find(j.left.partitionKeys(b))
	j.keys.Reset()
	j.keys.AddKeys(b.Pick(j.left.orderColumns).Columns, j.left.orders, b.Len)
	for row, slot := range slots {
		right, found := j.match(slot, j.keys.At(row))
		j.note = codec.AppendRow(j.note[:0], b.Columns, row)
		j.give(j.note, right, found, 1)
	}
	return j.out.err
}

// settle brings the output up to date with a left row, and reports whether the row after it may be out of date too.
func (j *asOf) settle(e state.Entry, rightSlot state.Slot) bool {
	row, count := j.left.Row(e), max(j.left.Count(e), 0)
	right, found := j.match(rightSlot, j.left.Key(e))
	shown, size := binary.Varint(j.left.Note(e))
	was, wasFound := bytes.CutPrefix(j.left.Note(e)[size:], []byte{1})
	moved := found != wasFound || !bytes.Equal(was, right)
	switch {
	case moved:
		j.give(row, was, wasFound, -shown)
		j.give(row, right, found, count)
	case count == shown && size > 0:
		return false
	default:
		j.give(row, right, found, count-shown)
	}
	if j.note = binary.AppendVarint(j.note[:0], count); found {
		j.note = append(append(j.note, 1), right...)
	}
	j.left.SetNote(e, j.note)
	return moved || size == 0
}

// settleChanges visits the left rows that have changed, and those that a change to the right has given another match.
func (j *asOf) settleChanges() {
	lefts, rights := j.changed[0].Drain(), j.changed[1].Drain()
	var starts []state.Entry
	for i, slot := range j.counterparts(j.right, rights, j.left) {
		if e := j.firstReached(slot, j.right.Key(rights[i])); e != state.NoEntry {
			starts = append(starts, e)
		}
	}
	j.right.discard(rights, j.right.isSpent)
	for i, slot := range j.counterparts(j.left, starts, j.right) {
		for e := starts[i]; e != state.NoEntry && j.out.err == nil && j.settle(e, slot); {
			e = j.left.Next(e)
		}
	}
	for i, slot := range j.counterparts(j.left, lefts, j.right) {
		j.settle(lefts[i], slot)
	}
	j.left.discard(lefts, j.left.isSpent)
}

// retire frees left rows whose matches are final.
func (j *asOf) retire(entries []state.Entry) {
	if j.Emit == plan.OnClose {
		for i, slot := range j.counterparts(j.left, entries, j.right) {
			right, found := j.match(slot, j.left.Key(entries[i]))
			j.give(j.left.Row(entries[i]), right, found, j.left.Count(entries[i]))
		}
	}
	j.left.discard(entries, anyEntry)
}

// closeBackward retires the left rows that have closed, and frees the right ones that a closed row has superseded.
func (j *asOf) closeBackward(watermark int64) {
	j.retire(j.closing[0].take(watermark))
	for _, e := range j.closing[1].take(watermark) {
		slot := j.right.Partition(e)
		for first := j.right.First(slot); !j.right.Peers(first, e); first = j.right.First(slot) {
			j.right.Remove(first)
		}
	}
}

// closeForward retires the left rows that a closed right row matches. No later one can match that.
func (j *asOf) closeForward(watermark int64) {
	closed := j.closing[1].take(watermark)
	seen := &j.changed[0]
	for i, slot := range j.counterparts(j.right, closed, j.left) {
		for e := j.firstReached(slot, j.right.Key(closed[i])); e != state.NoEntry && len(seen.Add([]state.Entry{e})) > 0; {
			e = j.left.Next(e)
		}
	}
	j.retire(seen.Drain())
	j.right.discard(closed, anyEntry)
	if watermark < dataflow.EndOfTime {
		return
	}
	var unmatched []state.Entry
	for _, slot := range j.left.Partitions.Slots() {
		for e := j.left.First(slot); e != state.NoEntry; e = j.left.Next(e) {
			unmatched = append(unmatched, e)
		}
	}
	j.retire(unmatched)
}

// close gives what is final, and passes on the watermark.
func (j *asOf) close() error {
	watermark := slices.Min(j.watermarks)
	if j.Forward() && j.Closes {
		j.closeForward(watermark)
	} else if j.Closes {
		j.closeBackward(watermark)
	}
	return j.out.advance(watermark)
}

func (j *asOf) Advance(input int, watermark int64) error {
	j.watermarks.advance(input, watermark)
	if err := j.probeWaiting(); err != nil || j.Emit == plan.OnChange {
		return err
	}
	return j.close()
}

func (j *asOf) Barrier(dataflow.Barrier) error {
	if j.Emit == plan.OnChange {
		j.settleChanges()
		if err := j.close(); err != nil {
			return err
		}
	}
	j.left.expire()
	j.right.expire()
	return nil
}
