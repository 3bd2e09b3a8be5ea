package state

import (
	"time"

	"github.com/tidwall/btree"
)

// Expiry finds the slots that have gone without an update for a time. A nil Expiry never finds any.
type Expiry struct {
	ttl time.Duration
	// spans groups slots by their deadlines. A slot counts only in the span of its latest.
	spans     btree.Map[int64, *[]Slot]
	listed    int
	deadlines []int64 // by slot; 0 for one that is not tracked
}

// spansPerTTL sets how late, as a share of the time to live, a slot may expire.
const spansPerTTL = 16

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
		span := max(1, e.ttl.Microseconds()/spansPerTTL)
		e.set(slots, (now.Add(e.ttl).UnixMicro()/span+1)*span)
	}
}

func (e *Expiry) set(slots []Slot, deadline int64) {
	span, _ := e.spans.Get(deadline)
	if span == nil {
		span = new([]Slot)
		e.spans.Set(deadline, span)
	}
	for _, slot := range slots {
		if int(slot) >= len(e.deadlines) {
			e.deadlines = Extend(e.deadlines, int(slot)+1)
		}
		if e.deadlines[slot] != deadline {
			e.deadlines[slot], *span, e.listed = deadline, append(*span, slot), e.listed+1
		}
	}
}

// Deadline returns when a slot expires, in Unix microseconds, or 0 if it never does.
func (e *Expiry) Deadline(slot Slot) int64 {
	if e == nil || int(slot) >= len(e.deadlines) {
		return 0
	}
	return e.deadlines[slot]
}

// Restore gives a slot what Deadline returned.
func (e *Expiry) Restore(slot Slot, deadline int64) {
	if e != nil && deadline != 0 {
		e.set([]Slot{slot}, deadline)
	}
}

// Forget stops tracking slots that have been removed for another reason.
func (e *Expiry) Forget(slots []Slot) {
	for _, slot := range slots {
		if e.Deadline(slot) != 0 {
			e.deadlines[slot] = 0
		}
	}
}

// Take returns the slots whose time is up, and forgets them.
func (e *Expiry) Take(now time.Time) (expired []Slot) {
	if e == nil {
		return nil
	}
	for deadline, span, ok := e.spans.Min(); ok && deadline <= now.UnixMicro(); deadline, span, ok = e.spans.Min() {
		for _, slot := range *span {
			if e.deadlines[slot] == deadline {
				e.deadlines[slot], expired = 0, append(expired, slot)
			}
		}
		e.listed -= len(*span)
		e.spans.Delete(deadline)
	}
	return expired
}

// Size returns about how many bytes of memory e holds.
func (e *Expiry) Size() int {
	if e == nil {
		return 0
	}
	return SizeOf(e.deadlines) + 5*e.listed
}

// Reset forgets every slot, and frees the memory.
func (e *Expiry) Reset() {
	if e != nil {
		*e = Expiry{ttl: e.ttl}
	}
}
