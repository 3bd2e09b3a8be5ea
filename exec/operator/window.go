package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// paneEnds returns, for each time, the ends of the first and the last window that it
// lies in. The first is after the last for a time that is NULL, or between windows.
func paneEnds(grid plan.Grid, times *vector.Vector) (firsts, lasts []int64, err error) {
	valid := times.Validity()
	firsts, lasts = make([]int64, times.Len()), make([]int64, times.Len())
	// Rows near in time mostly share a pane, or lie in the one that was met before it, which spares them the divisions.
	var recent [2]struct{ first, last, from, until int64 }
	for i, t := range vector.Values[int64](times) {
		if valid.IsNull(i) {
			firsts[i] = grid.Slide
			continue
		}
		// The two are kept in order, so that choosing takes no branch, which rows out of order would mispredict.
		later := 0
		if t >= recent[1].from {
			later = 1
		}
		p := &recent[later]
		if t < p.from || t >= p.until {
			lastStart := t - floorMod(t-grid.Offset, grid.Slide)
			last := lastStart + grid.Size
			first := last - (last-t-1)/grid.Slide*grid.Slide
			if last <= t {
				first = last + grid.Slide
			}
			if _, err := datetime.CheckTimestamp(last); err != nil || !datetime.IsFinite(t) {
				return nil, nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: %s has no window", datetime.AppendTimestamp(nil, t))
			}
			if later == 1 {
				recent[0] = recent[1]
			}
			p.first, p.last, p.from, p.until = first, last, max(lastStart, first-grid.Slide), min(lastStart+grid.Slide, first)
		}
		firsts[i], lasts[i] = p.first, p.last
	}
	return firsts, lasts, nil
}

func floorMod(a, b int64) int64 { return (a%b + b) % b }

func newWindows(n *plan.Windows, task *Task, next dataflow.Sink) dataflow.Sink {
	time := position(n.Input, n.Time)
	return stateless{next, func(b vector.Batch) error {
		firsts, ends, err := paneEnds(n.Grid, b.Columns[time])
		if err != nil {
			return err
		}
		if n.Tumbles() {
			return next.Push(withBounds(b, n.End.Typ, n.Size, ends, b.Columns[time].Validity()))
		}
		return spread(b, n.Grid, n.End.Typ, firsts, ends, task.BatchRows, next)
	}}
}

func withBounds(b vector.Batch, t types.Type, size int64, ends []int64, valid vector.Validity) vector.Batch {
	starts := make([]int64, len(ends))
	for i, end := range ends {
		starts[i] = end - size
	}
	return b.With(vector.Of(t, starts, valid), vector.Of(t, ends, valid))
}

// spread pushes each row of b once for every window of its pane, with that window's bounds.
func spread(b vector.Batch, grid plan.Grid, t types.Type, firsts, lasts []int64, batchRows int, next dataflow.Sink) error {
	var rows []int32
	var ends []int64
	for row, last := range lasts {
		for end := firsts[row]; end <= last; end += grid.Slide {
			if rows, ends = append(rows, int32(row)), append(ends, end); len(rows) < batchRows {
				continue
			}
			if err := next.Push(withBounds(b.Take(rows), t, grid.Size, ends, nil)); err != nil {
				return err
			}
			rows, ends = rows[:0], make([]int64, 0, batchRows)
		}
	}
	return emit(next, withBounds(b.Take(rows), t, grid.Size, ends, nil))
}

func newPanes(n *plan.Panes, next dataflow.Sink) dataflow.Sink {
	time := position(n.Input, n.Time)
	return mapBatches(next, func(b vector.Batch) (vector.Batch, error) {
		firsts, lasts, err := paneEnds(n.Grid, b.Columns[time])
		if err != nil {
			return b, err
		}
		b = b.With(vector.Of(n.First.Typ, firsts, nil), vector.Of(n.Last.Typ, lasts, nil))
		if n.Size >= n.Slide && b.Columns[time].Validity() == nil {
			return b, nil
		}
		inWindow := make([]int32, 0, b.Len)
		for row, first := range firsts {
			if first <= lasts[row] {
				inWindow = append(inWindow, int32(row))
			}
		}
		return b.Keep(inWindow), nil
	})
}

func newSpread(n *plan.Spread, task *Task, next dataflow.Sink) dataflow.Sink {
	first, last := position(n.Input, n.First), position(n.Input, n.Last)
	return stateless{next, func(b vector.Batch) error {
		return spread(b, n.Grid, n.End.Typ, vector.Values[int64](b.Columns[first]), vector.Values[int64](b.Columns[last]), task.BatchRows, next)
	}}
}
