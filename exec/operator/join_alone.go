package operator

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// standing is kept for each row of a side whose rows can be output without a partner.
type standing struct {
	// matches counts the row's partners, if the join has a residual. Otherwise its bucket does.
	matches int64
	// shown is how many copies of the row stand alone in the output so far.
	shown int64
}

func (j *join) standsAlone(matches int64) bool { return (matches > 0) == (j.Kind == plan.SemiJoin) }

// takesBackAlone reports whether a row that stands alone in the output can cease to.
func (j *join) takesBackAlone() bool {
	return j.Emit == plan.OnChange && j.Kind != plan.InnerJoin && (j.Kind != plan.SemiJoin || !j.monotone)
}

// due returns how many copies of a row should stand alone.
func (s *joinSide) due(slot state.Slot) int64 {
	row, matches := &s.rows[slot], s.standing[slot].matches
	if row.count > 0 && s.join.residual == nil {
		matches = s.join.buckets.all[row.bucket].sides[s.other().index].total
	}
	if s.join.standsAlone(matches) {
		return row.count
	}
	return 0
}

// copies is what stands alone of a row, less any copies that it no longer has.
func (s *joinSide) copies(slot state.Slot) int64 {
	return min(s.standing[slot].shown, s.rows[slot].count)
}

// reconcile emits what it takes for each row to stand alone as often as target says.
func (j *join) reconcile(s *joinSide, slots []state.Slot, target func(state.Slot) int64) error {
	var changed []state.Slot
	var weights vector.Weights
	for i, slot := range slots {
		if change := target(slot) - s.standing[slot].shown; change != 0 {
			s.standing[slot].shown += change
			changed, weights = append(changed, slot), append(weights, change)
		}
		if len(changed) == j.task.BatchRows || len(changed) > 0 && i == len(slots)-1 {
			s.touch(changed)
			rows := s.decodeShown(changed)
			rows.Weights = weights
			if err := j.emitAlone(s, rows); err != nil {
				return err
			}
			changed, weights = changed[:0], nil
		}
	}
	return nil
}

// emitAlone emits the shown columns of one side, with NULL for those of the other.
func (j *join) emitAlone(s *joinSide, rows vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	var parts [2]vector.Batch
	parts[s.index] = rows
	for _, place := range s.other().places {
		padding := &parts[s.other().index]
		padding.Columns = append(padding.Columns, vector.Constant(j.Output[place].Typ, types.Null, rows.Len).Flat())
	}
	return j.push(j.assemble(parts, rows.Len, rows.Weights))
}

// unsettle notes rows that may stand alone more or less often than they should.
func (j *join) unsettle(s *joinSide, slots []state.Slot) {
	if j.Emit == plan.OnChange || j.Kind == plan.SemiJoin {
		s.unsettled.Add(slots)
	}
}

// matched deals with rows that have just got their first partner.
func (j *join) matched(s *joinSide, slots []state.Slot) error {
	j.unsettle(s, slots)
	if j.Kind == plan.SemiJoin {
		return nil
	}
	return j.reconcile(s, slots, func(state.Slot) int64 { return 0 })
}

// settle brings up to date every row that stands alone.
func (j *join) settle() error {
	for _, s := range j.sides {
		for _, bucket := range s.other().emptied {
			if list := &j.buckets.all[bucket].sides[s.other().index]; list.emptied {
				if list.emptied = false; list.total == 0 {
					s.unsettled.Add(s.appendBucket(nil, bucket))
				}
			}
		}
		s.other().emptied = nil
		if err := j.reconcile(s, s.unsettled.Drain(), s.due); err != nil {
			return err
		}
	}
	return nil
}

// settleIfCertain has a semi join emit and forget its matched rows at once, if a match is for good.
func (j *join) settleIfCertain() error {
	if j.Kind != plan.SemiJoin || !j.monotone {
		return nil
	}
	left := j.sides[0]
	slots := left.unsettled.Drain()
	if err := j.reconcile(left, slots, left.due); err != nil {
		return err
	}
	left.remove(left.distinct(slots, func(slot state.Slot) bool { return left.standing[slot].shown > 0 }))
	return nil
}

// countByKey applies a batch to the totals of its buckets, which tell a join without a residual what has a match.
func (j *join) countByKey(s *joinSide, buckets []state.Slot, weights vector.Weights) error {
	var first []state.Slot
	for row, bucket := range buckets {
		if bucket == state.Missing || weights.At(row) == 0 {
			continue
		}
		list := &j.buckets.all[bucket].sides[s.index]
		before := list.total
		list.total += weights.At(row)
		switch {
		case list.emptied || !s.other().alone:
		case before == 0:
			first = s.other().appendBucket(first, bucket)
		case list.total == 0:
			list.emptied, s.emptied = true, append(s.emptied, bucket)
		}
	}
	return j.matched(s.other(), first)
}
