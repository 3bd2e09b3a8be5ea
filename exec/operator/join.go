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
	// waiting holds the input of a plain SELECT until one side ends. Only that side is then kept.
	waiting *[2][]vector.Batch
	// monotone says that no row ever loses a match.
	monotone     bool
	checkpointed bool
	encoded      codec.Encoded
}

func newJoin(n *plan.HashJoin, task *Task, next dataflow.Sink) (_ *join, err error) {
	scope := task.Scope(n)
	j := &join{
		HashJoin: n, task: task, next: next, watermarks: newInputWatermarks(2),
		monotone: !n.Sides[0].Retracts && !n.Sides[1].Retracts, checkpointed: scope.Stored != nil,
	}
	if n.Emit == plan.AtEnd {
		j.waiting = new([2][]vector.Batch)
	}
	var tested []*expr.Column
	for i := range j.sides {
		j.sides[i] = newJoinSide(j, i, scope)
		tested = append(tested, j.sides[i].columns[:len(j.sides[i].tested)]...)
	}
	if n.Residual != nil {
		if j.residual, err = eval.Compile(task.Eval, tested, n.Residual, nil); err != nil {
			return nil, err
		}
	}
	for _, s := range j.sides {
		if s.table != nil && err == nil {
			err = s.table.Restore()
		}
	}
	if n.Remembers && err == nil {
		j.verdicts = newVerdicts(scope)
		err = j.verdicts.table.Restore()
	}
	return j, err
}

func (j *join) Push(input int, b vector.Batch) error {
	if j.waiting != nil {
		j.waiting[input] = append(j.waiting[input], b)
		return nil
	}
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
	buckets := j.buckets.index.Find(s.keysOf(b))
	if valid := s.matchable(b); valid != nil {
		for row := range buckets {
			if valid.IsNull(row) {
				buckets[row] = state.Missing
			}
		}
	}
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
	if j.waiting != nil && watermark == dataflow.EndOfTime {
		if err := j.build(input); err != nil {
			return err
		}
	}
	if err := j.close(); err != nil || !rose {
		return err
	}
	if least == dataflow.EndOfTime {
		if err := j.finish(); err != nil {
			return err
		}
	}
	return j.next.Advance(least)
}

// build keeps the side that has ended, and passes through it what has come of the other.
func (j *join) build(ended int) error {
	waiting := j.waiting
	j.waiting, j.sides[ended].ended = nil, true
	for _, input := range []int{ended, 1 - ended} {
		for i, b := range waiting[input] {
			waiting[input][i] = vector.Batch{}
			if err := j.Push(input, b); err != nil {
				return err
			}
		}
	}
	return nil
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

// finish gives every row that stands alone, now that both inputs have ended.
func (j *join) finish() error {
	for _, s := range j.sides {
		if s.alone && j.Emit == plan.AtEnd {
			s.unsettled.Add(s.store.Slots())
		}
	}
	return j.settle()
}

func (j *join) Barrier(b dataflow.Barrier) error {
	if err := j.settle(); err != nil {
		return err
	}
	for i, s := range j.sides {
		if s.ttl != nil {
			s.expire(time.Now())
		}
		// A job's input may have more after a restart.
		if j.watermarks[i] == dataflow.EndOfTime && !s.ended && !j.checkpointed && !b.Final && j.Emit == plan.OnChange {
			s.ended = true
			s.other().remove(s.other().store.Slots())
		}
		if b.State != nil && s.table != nil {
			s.table.Checkpoint(&sideWriter{Writer: b.State, side: byte(i)})
		}
	}
	if j.verdicts != nil {
		if j.verdicts.sweep(j.sides); b.State != nil {
			j.verdicts.table.Checkpoint(&sideWriter{Writer: b.State, side: verdictsSide})
		}
	}
	return j.next.Barrier(b)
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
