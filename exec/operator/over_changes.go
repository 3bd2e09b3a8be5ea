package operator

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// rowsPerCarry is how far apart the entries are from which a running result can be taken up.
const rowsPerCarry = 32

// overChanges keeps every row with the results that it has emitted for each copy. At
// a barrier it evaluates the rows whose frames a change touched, and emits what differs.
type overChanges struct {
	liveOver
	changed state.SlotSet
	width   int // of a row of results
	output  []byte
}

func (o *overChanges) size() int { return o.part.size() + o.changed.Size() }

func (o *overChanges) forget() {
	o.part.forget()
	o.changed = state.SlotSet{}
}

func (o *overChanges) Push(_ int, b vector.Batch) error {
	o.changed.Add(o.insertAll(b))
	return nil
}

func (o *overChanges) Barrier(dataflow.Barrier) error {
	changed := o.changed.Drain()
	o.groupByPartition(changed)
	var touched []state.Slot
	for rest := changed; len(rest) > 0; {
		slot, n := o.Partition(rest[0]), 0
		for ; n < len(rest) && o.Partition(rest[n]) == slot; n++ {
			if o.forgive(rest[n]); o.Count(rest[n]) == 0 {
				o.deliver(rest[n], &codec.Encoded{})
			}
		}
		o.addAffected(slot, rest[:n])
		touched, rest = append(touched, slot), rest[n:]
		if len(o.entries) >= segmentRows || len(rest) == 0 {
			if err := o.evaluate(o.deliver); err != nil {
				return err
			}
		}
	}
	for _, e := range changed {
		if o.Count(e) == 0 {
			o.Remove(e)
		}
	}
	o.dropEmpty(touched)
	o.Drop(o.ended(o.watermark))
	return o.out.advance(o.watermark)
}

func (o *overChanges) groupByPartition(entries []state.Entry) {
	pairs := make([]uint64, len(entries))
	for i, e := range entries {
		pairs[i] = uint64(o.Partition(e))<<32 | uint64(e)
	}
	slices.Sort(pairs)
	for i, pair := range pairs {
		entries[i] = state.Entry(pair)
	}
}

// addAffected adds runs for the rows of a partition whose results the changed entries may have altered.
func (o *overChanges) addAffected(slot state.Slot, changed []state.Entry) {
	calls := o.calls
	if int64(len(changed)) > o.Total(slot)/2 || calls.Ahead.All && calls.Carries {
		o.addStretch(o.First(slot), o.Last(slot))
		return
	}
	before, after := probe{reach: &calls.Ahead, back: true, inward: true}, probe{reach: &calls.Behind, inward: true}
	if calls.Carries {
		o.addStretch(o.farthest(slices.MinFunc(changed, o.Compare), before), o.Last(slot))
		return
	}
	slices.SortFunc(changed, o.Compare)
	first, last := o.farthest(changed[0], before), changed[0]
	for len(changed) > 0 {
		if o.Compare(changed[0], last) > 0 {
			before.stop = last
			if next := o.farthest(changed[0], before); next != last {
				o.addStretch(first, last)
				first = next
			}
			last = changed[0]
		}
		// Of the changes within the stretch, the last reaches farthest.
		for len(changed) > 1 && o.Compare(changed[1], last) <= 0 {
			changed = changed[1:]
		}
		if reached := o.farthest(changed[0], after); o.Compare(reached, last) > 0 {
			last = reached
		}
		changed = changed[1:]
	}
	o.addStretch(first, last)
}

// addStretch adds a run in which the entries from first to last get results.
func (o *overChanges) addStretch(first, last state.Entry) {
	calls := o.calls
	st := stretch{
		first: o.farthest(first, probe{reach: &calls.Behind, back: true}), from: first,
		to: o.Next(last), last: o.farthest(last, probe{reach: &calls.Ahead}),
	}
	for calls.Carries && !o.hasCarry(st.first) && o.Prev(st.first) != state.NoEntry {
		st.first = o.Prev(st.first)
	}
	leavesCarries, wanted := calls.Carries && !calls.CarryGrows && !calls.Ahead.All, false
	var rows int64 // since the last carry
	o.addRun(st, func(e state.Entry, leads bool) bool {
		if !leavesCarries {
			return false
		}
		// A carry stays good until the first entry that gets new results. deliver clears those after it.
		wanted = wanted || o.Compare(e, first) >= 0
		mark := wanted && (e == st.first && o.hasCarry(e) || rows >= rowsPerCarry && (leads || calls.Behind.Groups < 0))
		if mark || !wanted && o.hasCarry(e) {
			rows = 0
		}
		rows += o.Count(e)
		return mark
	})
}

func (o *overChanges) hasCarry(e state.Entry) bool {
	carry, _ := o.readNote(e)
	return len(carry) > 0 && o.Count(e) > 0
}

// deliver replaces what has been emitted for an entry.
func (o *overChanges) deliver(e state.Entry, results *codec.Encoded) {
	_, emitted := o.readNote(e)
	o.output = o.output[:0]
	for i := 0; i < results.Len() || len(emitted) > 0; i++ {
		var now []byte
		if i < results.Len() {
			now = results.At(i)
		}
		was := emitted
		for range o.width {
			_, emitted = codec.ReadValue(emitted)
		}
		if was = was[:len(was)-len(emitted)]; !bytes.Equal(was, now) {
			o.out.write(o.Row(e), was, -int64(min(1, len(was))))
			o.out.write(o.Row(e), now, int64(min(1, len(now))))
		}
		o.output = append(o.output, now...)
	}
	o.writeNote(e, nil, o.output)
}
