package operator

import (
	"time"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// timing gives the entries of a state.Keyed their deadlines: by a clock, or else by a time to live, or none.
type timing struct {
	clock *plan.Clock
	ttl   time.Duration
}

func newTiming(clock *plan.Clock, mayExpire bool, task *Task) timing {
	if clock != nil || !mayExpire || task.StateTTL == 0 {
		return timing{clock: clock}
	}
	task.WatchClock()
	return timing{ttl: task.StateTTL}
}

// touch schedules the entries of a batch, whose values on the clock are in column. The rows in added began theirs.
func (t timing) touch(table *state.Keyed, column *vector.Vector, slots []state.Slot, added []int32) {
	if t.ttl != 0 {
		table.Schedule(slots, state.ExpiresAt(time.Now(), t.ttl))
	}
	if t.clock == nil || len(added) == 0 {
		return
	}
	column = column.Take(added)
	values, valid, begun := vector.Values[int64](column), column.Validity(), vector.Gather(slots, added)
	for start, end := 0, 0; start < len(begun); start = end {
		closes := closeTime(*t.clock, values, valid, start)
		for end < len(begun) && closeTime(*t.clock, values, valid, end) == closes {
			end++
		}
		table.Schedule(begun[start:end], closes)
	}
}

// end is state.Keyed.Due for the watermark, or for the time of day.
func (t timing) end(table *state.Keyed, watermark int64, end func([]state.Slot) error) error {
	switch {
	case t.clock != nil:
		return table.Due(watermark, end)
	case t.ttl != 0:
		return table.Due(time.Now().UnixMicro(), end)
	}
	return nil
}

// column returns the clock's column among those of b, which are described by columns, or nil.
func (t timing) column(columns []*expr.Column, b vector.Batch) *vector.Vector {
	if t.clock == nil {
		return nil
	}
	return b.Columns[expr.IndexOf(columns, t.clock.Column)]
}
