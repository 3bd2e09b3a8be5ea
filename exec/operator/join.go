package operator

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// join is a symmetric hash join. A change to one side is paired with the rows that
// the other has under its key, and is kept if the other may yet change.
//
// Pairs go out at once. A row that stands alone (padded, or from a semi or an anti
// join) waits for the barrier, as its partner often comes within the same epoch.
type join struct {
	*plan.HashJoin
	task       *Task
	next       dataflow.Sink
	sides      [2]*joinSide
	buckets    joinBuckets
	residual   *eval.Program
	verdicts   *verdicts // nil unless the join remembers
	watermarks inputWatermarks
	// monotone says that no row ever loses a match.
	monotone bool
	// pager is nil in a plain SELECT.
	pager   *pager
	encoded codec.Encoded
}

func newJoin(n *plan.HashJoin, task *Task, next dataflow.Sink) (_ *join, err error) {
	j := &join{
		HashJoin: n, task: task, next: next, watermarks: newInputWatermarks(2),
		monotone: !n.Sides[0].Retracts && !n.Sides[1].Retracts,
	}
	var tested []*expr.Column
	for i := range j.sides {
		j.sides[i] = newJoinSide(j, i)
		tested = append(tested, j.sides[i].columns[:len(j.sides[i].tested)]...)
	}
	if n.Residual != nil {
		j.residual, err = eval.Compile(task.Eval, tested, n.Residual, nil)
	}
	return j, err
}

func (j *join) Push(input int, b vector.Batch) error {
	s := j.sides[input]
	b = b.Pick(s.positions)
	if s.other().ended {
		return j.pass(s, b)
	}
	kept, passing := s.divide(b)
	if len(passing) == 0 {
		return j.keep(s, b)
	}
	if err := j.pass(s, b.Keep(passing)); err != nil || len(kept) == 0 {
		return err
	}
	return j.keep(s, b.Keep(kept))
}

// pass joins rows that no later change to the other side can match.
func (j *join) pass(s *joinSide, b vector.Batch) error {
	buckets := s.withoutUnmatchable(j.buckets.index.Find(s.keysOf(b)), b)
	p := j.newProbe(s, b, buckets, s.ordersOf(b))
	if err := p.run(); err != nil || !s.alone {
		return err
	}
	var rows []int32
	for row, bucket := range buckets {
		if bucket != state.Missing && j.residual == nil {
			p.matches[row] = j.buckets.all[bucket].sides[s.other().index].total
		}
		if j.standsAlone(p.matches[row]) {
			rows = append(rows, int32(row))
		}
	}
	return j.emitAlone(s, s.shownOf(b).Keep(rows))
}

// keep joins rows, and applies them to the state of their side.
func (j *join) keep(s *joinSide, b vector.Batch) error {
	buckets, orders := j.buckets.upsert(s.keysOf(b)), s.ordersOf(b)
	j.encoded.Reset()
	j.encoded.AddRows(b.Columns, b.Len)
	slots, added := s.store.Upsert(&j.encoded, nil)
	s.link(slots, added, buckets, orders)
	s.touch(slots)
	if s.Retracts {
		b.Weights = s.net(slots, b.Weights)
	}
	for row, slot := range slots {
		s.rows[slot].count += b.Weights.At(row)
	}
	if s.ttl != nil {
		s.ttl.Touch(slots, time.Now())
	}

	if s.alone && j.residual != nil && !j.Kind.Pairs() && !j.Remembers {
		// Only a new row has to count its matches.
		all := buckets
		buckets = slices.Repeat([]state.Slot{state.Missing}, b.Len)
		for _, row := range added {
			buckets[row] = all[row]
		}
	}
	if s.alone && s.Retracts {
		if err := j.reconcile(s, slots, s.copies); err != nil {
			return err
		}
	}
	p := j.newProbe(s, b, buckets, orders)
	if err := p.run(); err != nil {
		return err
	}
	if s.alone {
		for _, row := range added {
			s.standing[slots[row]].matches = p.matches[row]
		}
		j.unsettle(s, slots)
	}
	if s.Retracts {
		s.remove(s.distinct(slots, func(slot state.Slot) bool { return s.rows[slot].count == 0 }))
	}
	return j.settleIfCertain()
}

func (j *join) Advance(input int, watermark int64) error {
	least, rose := j.watermarks.advance(input, watermark)
	if err := j.close(); err != nil || !rose {
		return err
	}
	if least == dataflow.EndOfTime {
		if err := j.settle(); err != nil {
			return err
		}
	}
	return j.next.Advance(least)
}

// close frees the rows that the watermarks have put beyond any further match.
func (j *join) close() error {
	var closed [2][]state.Slot
	for i, s := range j.sides {
		if closed[i] = s.takeClosed(); s.alone {
			if err := j.reconcile(s, closed[i], s.due); err != nil {
				return err
			}
		}
	}
	for i, s := range j.sides {
		s.remove(closed[i])
	}
	return nil
}

func (j *join) Barrier(b dataflow.Barrier) error {
	if err := j.settle(); err != nil {
		return err
	}
	for i, s := range j.sides {
		if s.ttl != nil {
			s.expire(time.Now())
		}
		if j.watermarks[i] == dataflow.EndOfTime && !b.Final && j.Emit == plan.OnChange {
			s.end(b.State)
		}
	}
	if j.verdicts != nil && j.verdicts.haveDoubled() {
		j.verdicts.sweep(j.sides)
	}
	return nil
}

// assemble returns a batch of the output from the shown columns of each side.
func (j *join) assemble(parts [2]vector.Batch, n int, weights vector.Weights) vector.Batch {
	out := vector.Batch{Columns: make([]*vector.Vector, len(j.Output)), Len: n}
	if slices.ContainsFunc(weights, func(w int64) bool { return w != 1 }) {
		out.Weights = weights
	}
	for i, s := range j.sides {
		for c, place := range s.places {
			out.Columns[place] = parts[i].Columns[c]
		}
	}
	return out
}

// push emits b. A stream that is append-only has no weights, so there a row that is kept once for several is repeated.
func (j *join) push(b vector.Batch) error {
	if b.Weights == nil || !j.monotone || slices.ContainsFunc(b.Weights, func(w int64) bool { return w < 0 }) {
		return emit(j.next, b)
	}
	weights := b.Weights
	b.Weights = nil
	var rows []int32
	for row, weight := range weights {
		for range weight {
			if rows = append(rows, int32(row)); len(rows) < j.task.BatchRows {
				continue
			}
			if err := j.next.Push(b.Take(rows)); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return emit(j.next, b.Take(rows))
}
