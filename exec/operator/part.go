package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// part is partitions that a paged operator keeps on a shelf.
type part struct {
	partitions
	shelf *shelf
	// alarm, unless it is nil, returns the next watermark at which there is work for a partition that has rows.
	alarm func(state.Slot) (watermark int64, ok bool)
	// readd takes rows from the shelf, and returns their entries. restored, unless it is nil, then sees their partitions.
	readd    func(vector.Batch) []state.Entry
	restored func([]state.Slot)
}

func newPart(n *plan.Partitioned, pager *pager, lifetimes lifetimes) *part {
	p := &part{shelf: pager.newShelf()}
	p.partitions, p.readd = newPartitions(n, p.shelf.Shelf, lifetimes), p.insertAll
	p.shelf.keys, p.shelf.until = &p.Partitions, pager.watermark
	p.shelf.Restore = func(loaded *state.Loaded) {
		if slots := p.Restore(loaded, p.expiry, p.readd); p.restored != nil {
			p.restored(slots)
		}
	}
	switch {
	case p.clock != nil:
		p.alarm = func(slot state.Slot) (int64, bool) {
			return closingOf(valueAt(p.Row(p.First(slot)), p.column), p.clock.Lag), true
		}
	case p.expiry != nil:
		p.shelf.until, p.renewed = wallClock, new(state.SlotSet)
	}
	return p
}

// atEnd is the alarm of partitions that wait for the end of the input.
func atEnd(state.Slot) (int64, bool) { return dataflow.EndOfTime, true }

// needs is that of an operator that has only this part.
func (p *part) needs(int) []need { return []need{{p.shelf, p.partitionKeys}} }

func (p *part) size() int {
	size := p.Size() + p.expiry.Size()
	if p.lingers || p.renewed != nil {
		size += 8 * p.Partitions.Cap()
	}
	return size
}

func (p *part) save() {
	for _, slot := range p.Save() {
		if p.alarm == nil {
			break
		}
		if watermark, ok := p.alarm(slot); ok {
			p.Remind(slot, watermark)
		}
	}
	if p.renewed != nil {
		for _, slot := range p.renewed.Drain() {
			p.SaveDeadline(slot, p.expiry.Deadline(slot))
		}
	}
}

func (p *part) forget() {
	p.Forget()
	p.expiry.Reset()
	if p.closing = (closingSlots{}); p.renewed != nil {
		p.renewed = new(state.SlotSet)
	}
}

// expire drops the partitions whose time to live has run out.
func (p *part) expire() { p.Drop(p.ended(dataflow.StartOfTime)) }
