package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// storedSorter is the sorter of a job, which holds rows until its clock closes them, and so must checkpoint them.
type storedSorter struct {
	*timeline
	clock plan.Clock
	out   rowWriter
}

func newClosingSort(n *plan.ClosingSort, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	if task.Scope(n).Stored == nil {
		return newSort(&n.Sort, task.Scope(n).Memory, task, next), nil
	}
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		return &storedSorter{timeline: newTimeline(n.Unary, n.Keys, p), clock: *n.Clock, out: newRowWriter(n, task, out)}, nil
	})
}

func (s *storedSorter) Push(_ int, b vector.Batch) error {
	s.insertAll(b)
	return nil
}

func (s *storedSorter) Advance(_ int, watermark int64) error {
	closed := types.NewInt(shiftOrder(watermark, -s.clock.Lag))
	err := s.reach(types.BigInt, closed, func(slot state.Slot) error {
		for e := s.First(slot); e != state.NoEntry && s.closesAt(e, s.clock.Lag) <= watermark; e = s.First(slot) {
			s.out.write(s.Row(e), nil, s.Count(e))
			s.Remove(e)
			if err := s.out.flushIfFull(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.out.advance(watermark)
}

func (*storedSorter) Barrier(dataflow.Barrier) error { return nil }
