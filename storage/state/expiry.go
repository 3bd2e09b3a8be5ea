package state

import (
	"math"
	"time"

	"github.com/tidwall/btree"
)

// deadlines orders slots by a time that each may have.
type deadlines struct {
	// spans groups slots by time. A slot counts only in the span of its latest.
	spans  btree.Map[int64, *[]Slot]
	listed int
	times  []uint64 // by slot, as places; 0 for none
}

// noDeadline is the time whose place is 0.
const noDeadline = math.MinInt64

func (d *deadlines) set(slots []Slot, time int64) {
	time = max(time, noDeadline+1)
	span, _ := d.spans.Get(time)
	if span == nil {
		span = new([]Slot)
		d.spans.Set(time, span)
	}
	for _, slot := range slots {
		if int(slot) >= len(d.times) {
			d.times = Extend(d.times, int(slot)+1)
		}
		if d.times[slot] != placeAt(time) {
			d.times[slot], *span, d.listed = placeAt(time), append(*span, slot), d.listed+1
		}
	}
}

func (d *deadlines) of(slot Slot) int64 {
	if int(slot) >= len(d.times) {
		return noDeadline
	}
	return timeAt(d.times[slot])
}

func (d *deadlines) forget(slots []Slot) {
	for _, slot := range slots {
		if int(slot) < len(d.times) {
			d.times[slot] = 0
		}
	}
}

// take returns the slots that are due, earlier ones first, and forgets them.
func (d *deadlines) take(until int64) (due []Slot) {
	for time, span, ok := d.spans.Min(); ok && time <= until; time, span, ok = d.spans.Min() {
		for _, slot := range *span {
			if d.times[slot] == placeAt(time) {
				d.times[slot], due = 0, append(due, slot)
			}
		}
		d.listed -= len(*span)
		d.spans.Delete(time)
	}
	return due
}

func (d *deadlines) size() int {
	const perSlot, perSpan = 5, 64
	return SizeOf(d.times) + perSlot*d.listed + perSpan*d.spans.Len()
}

// Expiry finds the slots that have gone without an update for a time. A nil Expiry never finds any.
type Expiry struct {
	ttl       time.Duration
	deadlines deadlines
}

// spansPerTTL sets how late, as a share of the time to live, a slot may expire.
const spansPerTTL = 16

// ExpiresAt returns, in Unix microseconds, when what is updated now has outlived ttl. Updates that are near in time share it.
func ExpiresAt(now time.Time, ttl time.Duration) int64 {
	span := max(1, ttl.Microseconds()/spansPerTTL)
	return (now.Add(ttl).UnixMicro()/span + 1) * span
}

// NewExpiry returns an Expiry for the given time to live, or nil if that is zero.
func NewExpiry(ttl time.Duration) *Expiry {
	if ttl == 0 {
		return nil
	}
	return &Expiry{ttl: ttl}
}

// Touch starts the time of slots anew.
func (e *Expiry) Touch(slots []Slot, now time.Time) {
	if e != nil {
		e.deadlines.set(slots, ExpiresAt(now, e.ttl))
	}
}

// Deadline returns when a slot expires, in Unix microseconds, or 0 if it never does.
func (e *Expiry) Deadline(slot Slot) int64 {
	if e == nil {
		return 0
	}
	return max(0, e.deadlines.of(slot))
}

// Restore gives a slot what Deadline returned.
func (e *Expiry) Restore(slot Slot, deadline int64) {
	if e != nil && deadline != 0 {
		e.deadlines.set([]Slot{slot}, deadline)
	}
}

// Forget stops tracking slots that have been removed for another reason.
func (e *Expiry) Forget(slots []Slot) {
	if e != nil {
		e.deadlines.forget(slots)
	}
}

// Take returns the slots whose time is up, and forgets them.
func (e *Expiry) Take(now time.Time) []Slot {
	if e == nil {
		return nil
	}
	return e.deadlines.take(now.UnixMicro())
}

// Size returns about how many bytes of memory e holds.
func (e *Expiry) Size() int {
	if e == nil {
		return 0
	}
	return e.deadlines.size()
}

// Reset forgets every slot, and frees the memory.
func (e *Expiry) Reset() {
	if e != nil {
		e.deadlines = deadlines{}
	}
}
