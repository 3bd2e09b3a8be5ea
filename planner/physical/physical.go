// Package physical decides how a logical plan runs: where rows are exchanged,
// which operators hold state and when they emit, and where late rows are dropped.
//
// It works from the leaves up, and tracks the Traits of each stream on the way.
package physical

import (
	"maps"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Traits is what is known of a stream.
type Traits struct {
	// Retracts says that rows may be taken back. Otherwise the stream is append-only.
	Retracts bool
	// Unsettled says that within an epoch it may give, and take back, rows that no state of its input has:
	// a join pairs one side's new rows with the other's old ones.
	Unsettled bool
	// Lags holds the Clock.Lag of each column that is tied to the watermark.
	Lags map[expr.ColumnID]int64
	// Unjudged says that the stream may hold late rows, as no operator has closed on it yet.
	Unjudged bool
	// Single says that one task runs the node.
	Single bool
}

// stream is a physical node with its traits.
type stream struct {
	plan.Node
	Traits
}

// then returns node, which reads s and leaves its traits as they are.
func (s stream) then(node plan.Node) stream { return stream{node, s.Traits} }

// clock returns c's tie to the watermark, or nil.
func (t Traits) clock(c *expr.Column) *plan.Clock {
	if lag, ok := t.Lags[c.ID]; ok {
		return &plan.Clock{Column: c, Lag: lag}
	}
	return nil
}

// lowering turns one query's logical plan into a physical one. It reports a
// fault by panicking with a *sqlerr.Error, which its entry points recover.
type lowering struct {
	ids      *plan.IDs
	emit     ast.Emit
	pos      sqlerr.Pos
	spacings map[expr.ColumnID]plan.Spacing
	// otherBounds pairs the start and the end of each window of a fixed size.
	otherBounds map[expr.ColumnID]*expr.Column
	// untied, unless it is empty, is a hint on why the watermark has been lost on the way.
	untied string
}

func (l *lowering) live() bool { return l.emit != ast.EmitOnce }

func (l *lowering) lower(node plan.Node) stream {
	switch n := node.(type) {
	case *plan.Values, *plan.FunctionScan:
		return stream{n, Traits{}}
	case *plan.Scan:
		return l.scan(n)
	case *plan.Upsert:
		return l.upsert(n)
	case *plan.Filter:
		return l.filterWithClock(l.lower(n.Input), n.Cond)
	case *plan.Project:
		return l.project(l.lower(n.Input), n)
	case *plan.Windows:
		return l.windows(l.lower(n.Input), n)
	case *plan.Aggregate:
		return l.aggregate(n)
	case *plan.Union:
		return l.union(n)
	case *plan.GroupingSets:
		return l.aggregateSets(n)
	case *plan.Cumulate:
		return l.cumulate(n)
	case *plan.Sessions:
		return l.sessions(n)
	case *plan.Join:
		return l.join(n)
	case *plan.TemporalJoin:
		return l.temporalJoin(n)
	case *plan.AsOfJoin:
		return l.asOfJoin(n)
	case *plan.Sort:
		return l.innerSort(n)
	case *plan.Limit:
		return l.innerLimit(n)
	case *plan.TopN:
		return l.topN(l.lower(n.Input), n)
	case *plan.OverWindow:
		return l.over(l.lower(n.Input), n)
	case *plan.ApplyFunctions:
		return l.applyFunctions(n)
	case *plan.OneSuffices:
		return l.oneSuffices(n)
	case *plan.Repeat:
		return l.repeat(n)
	case *plan.Consolidate:
		return l.consolidate(n)
	case *plan.With:
		return l.with(n)
	case *loweredScan:
		return n.out
	}
	panic(sqlerr.New(sqlerr.InternalError, "no way to run %s", node))
}

func (l *lowering) scan(n *plan.Scan) stream {
	traits := Traits{Retracts: l.live() && n.Retracts, Unjudged: l.live() && n.Unjudged, Lags: map[expr.ColumnID]int64{}}
	for _, clock := range n.Clocks {
		if l.live() {
			traits.Lags[clock.Column.ID] = clock.Lag
			l.setSpacing(clock.Column, clock.Spacing)
		}
	}
	if l.live() && n.Watermark != nil {
		traits.Lags, traits.Unjudged = map[expr.ColumnID]int64{n.Watermark.EventTime.ID: eventTimeLag}, true
	}
	return stream{n, traits}
}

func (l *lowering) filter(in stream, cond expr.Expr) stream {
	switch in = in.settledFor(cond); {
	case expr.IsAsync(cond):
		return l.filterAsync(in, cond)
	case in.Retracts && isUnrepeatable(cond):
		return l.filterByColumn(in, cond)
	}
	return in.then(plan.Where(in.Node, cond))
}

// filterByColumn has a projection decide cond.
func (l *lowering) filterByColumn(in stream, cond expr.Expr) stream {
	decide := plan.Select(in.Node, in.Columns()...)
	cond = decide.Add(l.ids, "", cond)
	in = l.project(in, decide)
	return in.then(plan.Where(in.Node, cond))
}

func (l *lowering) project(in stream, n *plan.Project) stream {
	var out stream
	in = in.settledFor(n.Expressions()...)
	remembers := in.Retracts && slices.ContainsFunc(n.Expressions(), isUnrepeatable)
	in, awaited := l.overlap(in, n)
	if remembers {
		in = exchange(in)
		if in.Unjudged {
			// A row and its retraction arrive under different watermarks, so neither can be judged past this point.
			in.Unjudged, in.Lags = false, nil
		}
		project := plan.Project{Unary: plan.Over(in.Node), Assignments: n.Assignments}
		out = in.then(&plan.Remember{Project: project, Awaited: awaited, Clock: closingClock(in.Traits, in.Columns())})
	} else {
		n.Input = in.Node
		out = in.then(n)
	}
	out.Lags = map[expr.ColumnID]int64{}
	for _, a := range n.Assignments {
		if lag, ok := in.lagOf(a.Expr); ok {
			out.Lags[a.Column.ID] = lag
		}
	}
	return out
}

// lagOf returns the lag of a column, or of the first of several that is not NULL, as a FULL JOIN's USING makes.
func (t Traits) lagOf(e expr.Expr) (lag int64, ok bool) {
	switch e := e.(type) {
	case *expr.Column:
		lag, ok = t.Lags[e.ID]
	case *expr.Coalesce:
		lag = math.MinInt64
		for _, arg := range e.Args {
			var own int64
			if own, ok = t.lagOf(arg); !ok {
				break
			}
			lag = max(lag, own)
		}
	}
	return lag, ok
}

// isUnrepeatable reports whether, in a live query, e may not give for a row's
// retraction what it gave for the row. A stable function sees the clock move.
func isUnrepeatable(e expr.Expr) bool {
	return expr.Any(e, func(part expr.Expr) bool {
		call, isBuiltin := part.(*expr.Call)
		return expr.Is[*expr.UserCall](part) || isBuiltin && (call.Func.Volatility == builtin.Volatile || expr.ReadsClock(call))
	})
}

func (l *lowering) windows(in stream, n *plan.Windows) stream {
	n.Input = in.Node
	out := in.then(n)
	if clock := in.clock(n.Time); clock != nil {
		out.Lags = maps.Clone(in.Lags)
		out.Lags[n.End.ID] = clock.Lag - l.lastStep(n)
		out.Lags[n.Start.ID] = out.Lags[n.End.ID] + n.Size
	}
	l.setOtherBound(n.Start, n.End)
	l.setSpacing(n.Start, plan.Spacing{Step: n.Slide, Offset: n.Offset})
	l.setSpacing(n.End, plan.Spacing{Step: n.Slide, Offset: n.Offset + n.Size})
	return out
}

// lastStep returns how far before a window's end its last time lies. Where the times are
// themselves the bounds of smaller windows, that lets it close as soon as the last of those does.
func (l *lowering) lastStep(n *plan.Windows) int64 {
	if s := l.spacings[n.Time.ID]; s.Step > 0 && n.Tumbles() && n.Size%s.Step == 0 && (n.Offset-s.Offset)%s.Step == 0 {
		return s.Step
	}
	return eventTimeLag
}

func (l *lowering) setSpacing(c *expr.Column, spacing plan.Spacing) {
	if l.spacings == nil {
		l.spacings = map[expr.ColumnID]plan.Spacing{}
	}
	l.spacings[c.ID] = spacing
}

func (l *lowering) union(n *plan.Union) stream {
	out := stream{n, Traits{Single: true, Lags: map[expr.ColumnID]int64{}}}
	branches := make([]stream, len(n.Branches))
	for b, branch := range n.Branches {
		branches[b] = l.lower(branch)
		n.Branches[b] = branches[b].exchanged(nil)
		out.Retracts = out.Retracts || branches[b].Retracts
		out.Unjudged = out.Unjudged || branches[b].Unjudged
		out.Unsettled = out.Unsettled || branches[b].Unsettled
	}
	for i, c := range n.Output {
		var lags []int64
		for b, branch := range branches {
			if clock := branch.clock(n.Sources[b][i]); clock != nil {
				lags = append(lags, clock.Lag)
			}
		}
		if len(lags) == len(branches) {
			out.Lags[c.ID] = slices.Max(lags)
		}
	}
	return out
}

func (s stream) exchanged(keys []*expr.Column) *plan.Exchange {
	return &plan.Exchange{Unary: plan.Over(s.Node), Keys: keys, Retracts: s.Retracts}
}

// exchange brings the rows of in that have equal keys to one task; without keys, all of them.
func exchange(in stream, keys ...*expr.Column) stream {
	if in.Single && len(keys) == 0 {
		return in
	}
	out := in.then(in.exchanged(keys))
	out.Single = len(keys) == 0
	return out
}
