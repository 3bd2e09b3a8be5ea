package operator

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// overClosing emits each row once: when its partition closes, or when no row that is on
// time can enter its frames any more. In that case a partition keeps only the rows that
// frames still need, the first of them with the carry of all before.
type overClosing struct {
	liveOver
	time *plan.Clock

	waits []wait // by partition
	// alarms holds partitions by the watermark at which they have work. It may name some that have none.
	alarms     closingSlots
	newAlarms  []state.Slot
	alarmTimes []int64
	// holding counts the partitions by their waits' held. The output's watermark stays below all of those.
	holding btree.Map[int64, int]
	// spent holds the entries that are not needed once the segment has been evaluated.
	spent []state.Entry
	key   []byte

	// alarmShelf and holdShelf have only reminders, and rescheduled the partitions whose waits are not among those.
	alarmShelf, holdShelf *shelf
	rescheduled           state.SlotSet
}

type wait struct {
	// alarm is the partition's earliest, and held is when the first row closed that waits for later ones.
	alarm, held         int64
	hasAlarm, isHolding bool
}

// emitted is the output that an entry's note has once its rows have left.
var emitted = []byte{1}

func newOverClosing(live liveOver, time *plan.Clock, p *pager) *overClosing {
	o := &overClosing{liveOver: live, time: time, alarmShelf: p.newShelf(), holdShelf: p.newShelf()}
	o.readd, o.alarmShelf.until = o.add, p.watermark
	return o
}

func (o *overClosing) holds() *shelf { return o.holdShelf }

func (o *overClosing) size() int {
	const alarmBytes = 64
	return o.part.size() + state.SizeOf(o.waits) + o.rescheduled.Size() + alarmBytes*(o.alarms.byTime.Len()+o.holding.Len())
}

func (o *overClosing) save() {
	o.part.save()
	for _, slot := range o.rescheduled.Drain() {
		if o.First(slot) == state.NoEntry {
			continue
		}
		if o.waits[slot].hasAlarm {
			o.alarmShelf.Remind(o.Unit(slot), o.waits[slot].alarm)
		}
		if o.waits[slot].isHolding {
			o.holdShelf.Remind(o.Unit(slot), o.waits[slot].held)
		}
	}
}

func (o *overClosing) forget() {
	o.part.forget()
	*o = overClosing{liveOver: o.liveOver, time: o.time, alarmShelf: o.alarmShelf, holdShelf: o.holdShelf}
}

func (o *overClosing) add(b vector.Batch) []state.Entry {
	entries := o.insertAll(b)
	o.waits = state.Extend(o.waits, o.Partitions.Cap())
	if o.time != nil {
		column := b.Columns[o.orderColumns[0]]
		values, valid := vector.Values[int64](column), column.Validity()
		for row, e := range entries {
			o.setAlarm(o.Partition(e), closeTime(*o.time, values, valid, row))
		}
	}
	return entries
}

func (o *overClosing) Push(_ int, b vector.Batch) error {
	o.add(b)
	return nil
}

func (o *overClosing) setAlarm(slot state.Slot, at int64) {
	if w := &o.waits[slot]; !w.hasAlarm || at < w.alarm {
		w.alarm, w.hasAlarm = at, true
		o.rescheduled.Add([]state.Slot{slot})
		o.newAlarms, o.alarmTimes = append(o.newAlarms, slot), append(o.alarmTimes, at)
	}
}

// due returns the partitions whose alarm the watermark has reached.
func (o *overClosing) due() (slots []state.Slot) {
	o.alarms.add(plan.Clock{}, vector.Of(types.BigInt, o.alarmTimes, nil), o.newAlarms)
	o.newAlarms, o.alarmTimes = nil, nil
	for _, slot := range o.alarms.take(o.watermark) {
		if w := &o.waits[slot]; w.hasAlarm && w.alarm <= o.watermark {
			w.hasAlarm, slots = false, append(slots, slot)
		}
	}
	return slots
}

func (o *overClosing) Barrier(dataflow.Barrier) error {
	due := o.due()
	if o.time != nil && o.watermark != dataflow.EndOfTime {
		if err := o.visit(due, o.advance); err != nil {
			return err
		}
		o.dropEmpty(due)
	}
	ended := o.endedPartitions()
	if err := o.visit(ended, o.finish); err != nil {
		return err
	}
	o.Drop(ended)
	watermark := o.watermark
	if held, _, ok := o.holding.Min(); ok {
		watermark = min(watermark, held-1)
	}
	return o.out.advance(watermark)
}

// endedPartitions returns those that get no more rows. One does not expire while it has rows that have yet to close.
func (o *overClosing) endedPartitions() (ended []state.Slot) {
	if o.time != nil && o.watermark == dataflow.EndOfTime {
		return o.Partitions.Slots()
	}
	for _, slot := range o.ended(o.watermark) {
		if o.time != nil && o.closesAt(o.Last(slot), o.time.Lag) > o.watermark {
			o.expiry.Touch([]state.Slot{slot}, time.Now())
			o.renewed.Add([]state.Slot{slot})
		} else {
			ended = append(ended, slot)
		}
	}
	return ended
}

// visit emits the runs that prepare adds for each of slots.
func (o *overClosing) visit(slots []state.Slot, prepare func(state.Slot)) error {
	for i, slot := range slots {
		if prepare(slot); len(o.entries) < segmentRows && i+1 < len(slots) {
			continue
		}
		if err := o.evaluate(o.deliver); err != nil {
			return err
		}
		for _, e := range o.spent {
			o.Remove(e)
		}
		o.spent = o.spent[:0]
	}
	return nil
}

func (o *overClosing) deliver(e state.Entry, results *codec.Encoded) {
	for i := range results.Len() {
		o.out.write(o.Row(e), results.At(i), 1)
	}
	if o.time != nil {
		carry, _ := o.readNote(e)
		o.writeNote(e, carry, emitted)
	}
}

// firstUnemitted returns the first entry from e on whose rows have not left.
func (o *overClosing) firstUnemitted(e state.Entry) state.Entry {
	for e != state.NoEntry && o.hasLeft(e) {
		e = o.Next(e)
	}
	return e
}

func (o *overClosing) hasLeft(e state.Entry) bool {
	_, output := o.readNote(e)
	return len(output) > 0
}

// finish adds the run of a partition that has ended.
func (o *overClosing) finish(slot state.Slot) {
	o.hold(slot, state.NoEntry)
	o.waits[slot] = wait{}
	first := o.First(slot)
	if from := o.firstUnemitted(first); from != state.NoEntry {
		o.addRun(stretch{first: first, from: from, last: o.Last(slot)}, func(state.Entry, bool) bool { return false })
	}
}

// advance adds a run for the rows of a partition that are complete, and notes those that no frame needs after that.
func (o *overClosing) advance(slot state.Slot) {
	// No row to come is earlier than horizon.
	horizon := types.NewInt(o.watermark - o.time.Lag + 1)
	o.key = codec.AppendKey(o.key[:0], o.time.Column.Typ, horizon, codec.Order{})
	open, closed := o.Seek(slot, o.key), o.Last(slot)
	if open != state.NoEntry {
		closed = o.Prev(open)
		o.setAlarm(slot, o.closesAt(open, o.time.Lag))
	}
	if closed == state.NoEntry {
		return
	}
	ahead, behind := &o.calls.Ahead, &o.calls.Behind
	waiting := o.farthestFrom(state.NoEntry, horizon, closed, probe{reach: ahead, back: true, inward: true})
	o.hold(slot, waiting)
	st, kept := stretch{first: o.First(slot), to: open, last: closed}, open
	if waiting != state.NoEntry {
		st.to, kept = waiting, o.farthest(waiting, probe{reach: behind, back: true})
		if ahead.Near(o.orderValue(waiting), horizon) {
			o.setAlarm(slot, max(o.watermark+1, o.closesAt(waiting, o.time.Lag+ahead.Micros)))
		}
	} else if needed := o.farthestFrom(state.NoEntry, horizon, closed, probe{reach: behind, back: true}); needed != state.NoEntry {
		if kept = needed; behind.Near(horizon, o.orderValue(closed)) {
			o.setAlarm(slot, max(o.watermark+1, o.closesAt(closed, o.time.Lag+behind.Micros)))
		}
	}
	if o.calls.Carries {
		kept = o.carrier(kept, open, closed)
	}

	for st.from = st.first; st.from != st.to && o.hasLeft(st.from); {
		st.from = o.Next(st.from)
	}
	if st.from != st.to || o.calls.Carries && kept != st.first {
		o.addRun(st, func(e state.Entry, _ bool) bool { return o.calls.Carries && e == kept && e != st.first })
	}
	for e := st.first; e != kept; e = o.Next(e) {
		o.spent = append(o.spent, e)
	}
}

// carrier returns the entry that is to hold the carry: the first that is kept, or one before. No row to come can get ahead of it.
func (o *overClosing) carrier(kept, open, closed state.Entry) state.Entry {
	if kept == open {
		kept = closed
	}
	for o.calls.Behind.Groups >= 0 && o.Prev(kept) != state.NoEntry && o.Peers(o.Prev(kept), kept) {
		kept = o.Prev(kept)
	}
	return kept
}

// hold notes the first closed entry of a partition that waits for later rows, or that there is none.
func (o *overClosing) hold(slot state.Slot, waiting state.Entry) {
	count := func(at int64, change int) {
		if n, _ := o.holding.Get(at); n+change == 0 {
			o.holding.Delete(at)
		} else {
			o.holding.Set(at, n+change)
		}
	}
	w := &o.waits[slot]
	if w.isHolding {
		count(w.held, -1)
	}
	if w.isHolding = waiting != state.NoEntry; w.isHolding {
		w.held = o.closesAt(waiting, o.time.Lag)
		count(w.held, 1)
		o.rescheduled.Add([]state.Slot{slot})
	}
}
