package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
)

// segmentRows is how many rows of small partitions are evaluated together in a live query.
const segmentRows = 8192

func newOverWindow(n *plan.OverWindow, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	if n.Emit == plan.AtEnd {
		return newOverAtEnd(n, task.Scope(n).Memory, task, next), nil
	}
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		if n.Emit == plan.OnChange {
			p.hideInterim()
		}
		live := newLiveOver(n, p, task, out)
		if n.Emit == plan.OnClose {
			return newOverClosing(live, n.Time, p), nil
		}
		return &overChanges{liveOver: live, width: len(n.Calls)}, nil
	})
}
