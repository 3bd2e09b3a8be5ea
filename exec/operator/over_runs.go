package operator

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/analytic"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
)

// evaluatedRowBytes is about what evaluating takes for a row, beside its values.
const evaluatedRowBytes = 96

// spill moves the held rows to a run. A key there is that of the partition, that of the order, and what orders ties.
func (o *overAtEnd) spill() error {
	held, orders := o.held.takeAsItCame(), append(make([]codec.Order, len(o.node.Partition)), o.node.Order.Orders()...)
	o.bytes = 0
	var keys codec.Encoded
	for _, b := range held {
		columns := b.Pick(o.sortedBy).Columns
		if o.ordersTies() {
			columns = append(columns, o.tieColumns(b)...)
		}
		keys.AddKeys(columns, slices.Concat(orders, make([]codec.Order, len(columns)-len(orders))), b.Len)
	}
	sorted := keys.Sorted()
	defer o.account.Over(0)
	return o.runs.add(held, newRowFinder(held).refs(sorted), func(i int) []byte { return keys.At(int(sorted[i])) })
}

// mergeRuns visits every row in order. starts says that it is the first of its partition, and leads the first of its peers.
func (o *overAtEnd) mergeRuns(visit func(row []byte, starts, leads bool) error) error {
	if err := o.spill(); err != nil {
		return err
	}
	columns, orders := expr.TypesOf(o.node.Input.Columns()), o.node.Order.Orders()
	// These are the start of the last row's key.
	var partition, peers []byte
	first := true
	for key, row, ok := o.runs.first(); ok; key, row, ok = o.runs.first() {
		leads := first || !bytes.HasPrefix(key, peers)
		starts := first || leads && !bytes.HasPrefix(key, partition)
		if first = false; starts {
			partition = partition[:0]
			for _, column := range o.sortedBy[:len(o.node.Partition)] {
				partition = codec.AppendKey(partition, columns[column], valueAt(row, column), codec.Order{})
			}
		}
		switch {
		case !leads:
		case o.ordersTies():
			peers = append(peers[:0], partition...)
			for i, column := range o.sortedBy[len(o.node.Partition):] {
				peers = codec.AppendKey(peers, columns[column], valueAt(row, column), orders[i])
			}
		default:
			peers = append(peers[:0], key...)
		}
		if err := visit(row, starts, leads); err != nil {
			return err
		}
		o.runs.skip()
	}
	return o.runs.spool.err
}

// overStream evaluates rows that come in order. Of a partition that goes on, it
// keeps only the rows that frames still need, and a carry for those before.
type overStream struct {
	*overAtEnd
	columns []types.Type
	// rows, their leads, and runs are the segment so far. The last run's partition may go on.
	rows  codec.Encoded
	leads []bool
	runs  []analytic.Run
	// nextRows and nextBytes are the sizes at which the segment is evaluated.
	nextRows, nextBytes int
}

// evaluateRuns is finish for an input that has gone to disk.
func (o *overAtEnd) evaluateRuns() error {
	s := &overStream{overAtEnd: o, columns: expr.TypesOf(o.node.Input.Columns())}
	if err := o.mergeRuns(s.add); err != nil {
		return err
	}
	return s.evaluate(true)
}

func (s *overStream) add(row []byte, starts, leads bool) error {
	at := int32(s.rows.Len())
	if starts {
		s.runs = append(s.runs, analytic.Run{Start: at, From: at})
	}
	s.rows.Add(row)
	last := &s.runs[len(s.runs)-1]
	s.leads, last.To, last.End = append(s.leads, leads), at+1, at+1
	if s.rows.Len() > max(s.nextRows, s.task.BatchRows) || s.rows.Size() > max(s.nextBytes, replayBytes) {
		return s.evaluate(false)
	}
	return nil
}

// reached returns the first row of the last run that frames connect with origin, which is later.
// inward looks for the rows whose frames hold origin, and not for those that its own do.
func (s *overStream) reached(origin int32, reach *analytic.Reach, inward bool) int32 {
	start := s.runs[len(s.runs)-1].Start
	near := func(row int32) bool {
		column := s.sortedBy[len(s.node.Partition)]
		from, to := valueAt(s.rows.At(int(origin)), column), valueAt(s.rows.At(int(row)), column)
		if inward {
			from, to = to, from
		}
		return reach.Near(from, to)
	}
	var groups int64
	found := origin
	for ; found > start; found-- {
		if s.leads[found] {
			groups++
		}
		if !reach.All && int64(origin-found) >= reach.Rows && groups > reach.Groups && (!reach.Ranges() || !near(found-1)) {
			break
		}
	}
	return found
}

// evaluate emits the rows whose frames are complete, and drops those that no other frame needs.
func (s *overStream) evaluate(ended bool) error {
	if len(s.runs) == 0 {
		return nil
	}
	open := &s.runs[len(s.runs)-1]
	next := *open
	if !ended {
		next.From = max(open.From, s.reached(open.End-1, &s.calls.Ahead, true))
		next.Start = s.reached(next.From, &s.calls.Behind, false)
		for s.calls.Carries && s.calls.Behind.Groups >= 0 && !s.leads[next.Start] {
			next.Start--
		}
		open.To = next.From
	}
	segment := analytic.Segment{Leads: s.leads, Runs: s.runs}
	switch {
	case open.From == open.To:
		next.Start, segment.Runs, segment.Leads = open.Start, s.runs[:len(s.runs)-1], s.leads[:open.Start]
	case s.calls.Carries && next.Start > open.Start:
		segment.Marks = []analytic.Mark{{Run: int32(len(s.runs) - 1), Row: next.Start}}
	}
	next.Carry = slices.Clone(next.Carry)
	if err := s.emit(segment); err != nil || ended {
		return err
	}
	if segment.Marks != nil {
		next.Carry = segment.Marks[0].Carry
	}
	return s.keep(next)
}

func (s *overStream) emit(segment analytic.Segment) error {
	if len(segment.Runs) == 0 {
		return nil
	}
	rows := codec.DecodeRows(s.columns, len(segment.Leads), s.rows.At)
	segment.Batch = rows.Pick(Positions(s.node.Input, s.calls.Inputs...))
	// Only the first run can start with rows that have left, and only the last can end with some that wait.
	from, to := int(segment.Runs[0].From), int(segment.Runs[len(segment.Runs)-1].To)
	results, err := s.calls.Evaluate(segment)
	out := rows.Slice(from, to).With(results...)
	for start := 0; start < out.Len && err == nil; start += s.task.BatchRows {
		if err = s.Sink.Push(out.Slice(start, min(start+s.task.BatchRows, out.Len))); err == nil {
			err = s.task.Eval.Env.Context.Err()
		}
	}
	return err
}

// keep starts the next segment with a run of this one. That is evaluated once it has grown by half, so no row is gone over often.
func (s *overStream) keep(run analytic.Run) error {
	if run.Start > 0 {
		var rows codec.Encoded
		for row := run.Start; row < run.End; row++ {
			rows.Add(s.rows.At(int(row)))
		}
		s.rows, s.leads = rows, slices.Clone(s.leads[run.Start:])
	}
	s.leads[0] = true
	end := run.End - run.Start
	s.runs = append(s.runs[:0], analytic.Run{From: run.From - run.Start, To: end, End: end, Carry: run.Carry})
	s.nextRows, s.nextBytes = 3*s.rows.Len()/2+len(run.Carry)/8, 3*s.rows.Size()/2
	size, memory := 2*s.rows.Size()+evaluatedRowBytes*s.rows.Len()+len(run.Carry), s.overAtEnd.runs.spool.memory
	if s.account.Over(size); size > memory.UnitLimit() {
		return memory.UnitTooLarge(s.node.String())
	}
	return nil
}
