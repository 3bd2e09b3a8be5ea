package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// maxWalkedRows is the largest N for which walking all N rows beats looking up those that changed.
const maxWalkedRows = 32

// topN keeps every row of an input with retractions, and only the top N of an append-only
// one. It knows what it has shown of each entry, and emits the difference when it is due.
type topN struct {
	leaders
	rows *part
	tail *tail
	node *plan.TopN
	out  rowWriter
	// walks says that a partition's difference is found from its first row on. That is
	// the way where one change can alter many rows: their numbers, or their ties.
	walks bool

	shown   []showing // by entry
	tallies []tally   // by partition
	touched state.SlotSet
	// changed holds the entries that the epoch changed, unless there is no use for them.
	changed   state.SlotSet
	number    []byte
	watermark int64
	// restoring says that what is shown has been emitted before.
	restoring bool
}

// showing is the copies of an entry that are in the output, and the number of the first.
type showing struct{ copies, number int64 }

type tally struct {
	// shown counts the rows in the output, and moved those that the epoch added or took back.
	shown, moved int64
}

func newTopN(n *plan.TopN, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		if n.Emit == plan.OnChange {
			p.hideInterim()
		}
		rows := newPart(&n.Partitioned, p, newLifetimes(&n.Partitioned, task))
		t := &topN{
			leaders: newLeaders(n, &rows.partitions), rows: rows, node: n, out: newRowWriter(n, task, out),
			walks:     n.Emit != plan.OnChange || n.Ranking != plan.RowNumber || n.Number != nil || n.End() <= maxWalkedRows,
			watermark: dataflow.StartOfTime,
		}
		if rows.readd, rows.restored = t.readd, t.restored; n.Emit == plan.AtEnd {
			rows.alarm = atEnd
		}
		var err error
		t.tail, err = newTail(n, p)
		return t, err
	})
}

func (t *topN) needs(input int) []need { return t.rows.needs(input) }

func (t *topN) save() {
	t.rows.save()
	t.tail.save()
}

func (t *topN) shed() {
	if t.tail != nil && t.Partitions.Len() > 0 {
		t.tail.cut(t.Ordered, t.Partitions.Slots()[0])
	}
}

func (t *topN) size() int {
	return t.rows.size() + t.tail.size() + state.SizeOf(t.bars) + state.SizeOf(t.shown) + state.SizeOf(t.tallies) + t.touched.Size() + t.changed.Size()
}

func (t *topN) forget() {
	t.rows.forget()
	t.bars, t.shown, t.tallies, t.touched, t.changed = nil, nil, nil, state.SlotSet{}, state.SlotSet{}
}

func (t *topN) readd(b vector.Batch) []state.Entry {
	entries := t.locate(b)
	for row, slot := range entries {
		if !t.node.Retracts {
			t.countValue(slot, t.keys.At(row))
		}
		entries[row] = t.insert(slot, b, row)
	}
	return entries
}

// restored works out what is shown of partitions, which follows from their rows.
func (t *topN) restored(slots []state.Slot) {
	t.shown, t.tallies = state.Extend(t.shown, t.Cap()), state.Extend(t.tallies, t.Partitions.Cap())
	t.restoring = true
	for _, slot := range slots {
		if t.node.Emit == plan.OnChange {
			t.walk(slot)
		}
		if t.bars[slot].cutoff = state.NoEntry; !t.node.Retracts {
			t.trim(slot, t.hide)
		}
	}
	t.restoring = false
}

func (t *topN) Push(_ int, b vector.Batch) error {
	if t.tail.exists() {
		t.locate(b.Slice(0, 1)) // any row renews the time to live
		b = t.tail.take(b)
	}
	if t.end > 0 {
		t.add(b)
	}
	return t.out.flushIfFull()
}

func (t *topN) add(b vector.Batch) {
	slots, evict := t.locate(b), t.hide
	entries, touched := make([]state.Entry, 0, b.Len), slots[:0]
	t.shown, t.tallies = state.Extend(t.shown, t.Cap()+b.Len), state.Extend(t.tallies, t.Partitions.Cap())
	for row, slot := range slots {
		t.warmAhead(slots, row)
		key := t.keys.At(row)
		beaten := t.beaten(slot, key)
		if t.node.Retracts {
			entries = append(entries, t.insert(slot, b, row))
		} else if !beaten {
			t.countValue(slot, key)
			entries = append(entries, t.insert(slot, b, row))
			t.trim(slot, evict)
		}
		if !beaten {
			touched = append(touched, slot)
			t.tallies[slot].moved += max(b.Weights.At(row), -b.Weights.At(row))
		}
	}
	if t.node.Emit == plan.OnChange {
		t.touched.Add(touched)
		if t.node.Retracts || !t.walks {
			t.changed.Add(entries)
		}
	}
}

func (t *topN) hide(e state.Entry) { t.show(e, showing{}) }

// show writes the difference between what is shown of an entry, and now.
func (t *topN) show(e state.Entry, now showing) {
	was := t.shown[e]
	if t.node.Number == nil || now.copies == 0 {
		now.number = 0
	}
	if was == now {
		return
	}
	t.shown[e] = now
	t.tallies[t.Partition(e)].shown += now.copies - was.copies
	switch {
	case t.restoring:
	case t.node.Number == nil:
		t.out.write(t.Row(e), nil, now.copies-was.copies)
	default:
		t.writeNumbered(e, was, now, -1)
		t.writeNumbered(e, now, was, 1)
	}
}

// writeNumbered writes the copies of an entry that are in these and not in those.
func (t *topN) writeNumbered(e state.Entry, these, those showing, weight int64) {
	for i := range these.copies {
		number, shared := these.number, these.number == those.number && i < those.copies
		if t.ranking == plan.RowNumber {
			number += i
			shared = number >= those.number && number < those.number+those.copies
		}
		if !shared {
			t.number = codec.AppendValue(t.number[:0], types.BigInt, types.NewInt(number))
			t.out.write(t.Row(e), t.number, weight)
		}
	}
}

// due returns what is to be shown of an entry that has the given rows before it, and the given number.
func (t *topN) due(e state.Entry, before, number int64) showing {
	from, to := max(before, t.node.Offset), before+t.Count(e)
	if t.ranking == plan.RowNumber {
		number, to = from+1, min(to, t.end)
	}
	if number > t.end || to <= from {
		return showing{}
	}
	return showing{to - from, number}
}

// walk brings a partition's output up to date, from its first row to the last that is or was shown.
func (t *topN) walk(slot state.Slot) {
	var before, number int64
	previous, cutoff, unvisited := state.NoEntry, state.NoEntry, t.tallies[slot].shown
	for e := t.First(slot); e != state.NoEntry && (number <= t.end || unvisited > 0); e = t.Next(e) {
		unvisited -= t.shown[e].copies
		if t.Count(e) <= 0 {
			t.hide(e)
			continue
		}
		if previous == state.NoEntry || t.ranking == plan.RowNumber || !t.Peers(previous, e) {
			if number++; t.ranking != plan.DenseRank {
				number = before + 1
			}
		}
		t.show(e, t.due(e, before, number))
		before, previous = before+t.Count(e), e
		if number == t.end || number < t.end && before >= t.end && t.ranking != plan.DenseRank {
			cutoff = e
		}
	}
	t.bars[slot].cutoff = cutoff
}

// revisitEdges updates the rows that the epoch may have moved across either end of a partition's output.
func (t *topN) revisitEdges(slot state.Slot) {
	moved := t.tallies[slot].moved
	for _, edge := range [...]int64{t.node.Offset, t.end} {
		e := t.At(slot, max(0, edge-moved))
		if e == state.NoEntry || edge == 0 {
			continue
		}
		for before := t.Position(e); e != state.NoEntry && before-moved < edge; e = t.Next(e) {
			t.show(e, t.due(e, before, 0))
			before += t.Count(e)
		}
	}
}

// flush emits the epoch's changes.
func (t *topN) flush() error {
	changed, touched := t.changed.Drain(), t.touched.Drain()
	for _, e := range changed {
		t.forgive(e)
	}
	for _, e := range changed {
		if !t.walks && t.Partition(e) != state.Missing {
			t.show(e, t.due(e, t.Position(e), 0))
		}
	}
	for i, slot := range touched {
		if t.warmAhead(touched, i); t.walks {
			t.walk(slot)
		} else {
			t.revisitEdges(slot)
		}
		t.tallies[slot].moved = 0
		if err := t.out.flushIfFull(); err != nil {
			return err
		}
	}
	if t.node.Retracts {
		for _, e := range changed {
			if t.Count(e) == 0 {
				t.Remove(e)
			}
		}
		t.dropEmpty(touched)
	}
	return t.out.flush()
}

func (t *topN) drop(slots []state.Slot) {
	for _, slot := range slots {
		for e := t.First(slot); e != state.NoEntry; e = t.Next(e) {
			t.shown[e] = showing{}
		}
		t.bars[slot], t.tallies[slot] = bar{}, tally{}
	}
	t.Drop(slots)
}

func (t *topN) Advance(_ int, watermark int64) error {
	if t.watermark = watermark; t.node.Emit == plan.OnChange {
		return nil
	}
	closed := t.ended(watermark)
	if t.clock == nil && watermark == dataflow.EndOfTime {
		closed = t.Partitions.Slots()
	}
	for i, slot := range closed {
		t.warmAhead(closed, i)
		t.walk(slot)
		if err := t.out.flushIfFull(); err != nil {
			return err
		}
	}
	t.drop(closed)
	return t.out.advance(watermark)
}

func (t *topN) Barrier(dataflow.Barrier) error {
	if t.node.Emit != plan.OnChange {
		return nil
	}
	if t.tail.exists() && t.Partitions.Len() > 0 && t.Total(t.Partitions.Slots()[0]) < t.end {
		rows, err := t.tail.refill()
		if err != nil {
			return err
		}
		t.add(rows)
	}
	if err := t.flush(); err != nil {
		return err
	}
	if ended := t.ended(t.watermark); len(ended) > 0 {
		t.drop(ended)
		t.tail.clear()
	}
	return t.out.advance(t.watermark)
}
