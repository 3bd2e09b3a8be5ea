package physical

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxShortlist is the largest N for which rows are worth dropping before the exchange.
const maxShortlist = 10_000

func (l *lowering) topN(in stream, n *plan.TopN) stream {
	in = l.partitioned(in, &n.Partitioned)
	if waits := n.Emit == plan.OnClose && n.Clock != nil; len(n.Order) == 0 && !in.Retracts && n.Ranking == plan.RowNumber && !waits {
		in = exchange(in, n.Partition...)
		n.Input = in.Node
		return in.then(&plan.FirstN{TopN: *n})
	}
	if n.Emit == plan.OnClose && n.Clock == nil {
		return l.earliestN(in, n)
	}
	in = exchange(shortlisted(in, n), n.Partition...)
	n.Input = in.Node
	return stream{n, Traits{Retracts: n.Emit == plan.OnChange, Single: in.Single, Lags: l.lagsWith(in, n.Clock)}}
}

// shortlisted has each task drop the rows that cannot be among the top of n, where that pays.
func shortlisted(in stream, n *plan.TopN) stream {
	if in.Retracts || in.Single || n.End() > maxShortlist {
		return in
	}
	shortlist := plan.NewTopN(in.Node, n.Partition, n.Order, 0, n.End(), n.Pos)
	shortlist.Ranking = n.Ranking
	return in.then(&plan.Shortlist{TopN: *shortlist})
}

// partitioned settles when p emits, and whether the watermark closes its partitions. If so, it drops the late rows of in.
func (l *lowering) partitioned(in stream, p *plan.Partitioned) stream {
	p.Emit, p.Retracts, p.Clock = emissions[l.emit], in.Retracts, closingClock(in.Traits, p.Partition)
	if p.Clock == nil || p.Emit == plan.OnChange && p.Clock.Lag == eventTimeLag {
		// A partition by the event time itself asks for no window, so it must lose no row.
		p.Clock = nil
		return in
	}
	return l.dropLate(in, *p.Clock, nil)
}

func errNothingCloses(pos sqlerr.Pos) *sqlerr.Error {
	return sqlerr.New(sqlerr.WindowingError, "EMIT ON WINDOW CLOSE needs partitions or an order that a watermark closes").At(pos).
		WithHint("PARTITION BY window_start or window_end, or ORDER BY the column with the watermark first, ascending.")
}
