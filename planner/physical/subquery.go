package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

func (l *lowering) oneSuffices(n *plan.OneSuffices) stream {
	if l.live() {
		return l.lower(n.Input)
	}
	return l.lower(&plan.Limit{Unary: n.Unary, Count: 1})
}

func (l *lowering) repeat(n *plan.Repeat) stream {
	in := l.lower(n.Input)
	n.Input, n.Weighted = in.Node, in.Retracts
	return in.then(n)
}

func (l *lowering) consolidate(n *plan.Consolidate) stream {
	in := l.lower(n.Input)
	if !in.Retracts {
		return in
	}
	return in.consolidated(n)
}

func (s stream) consolidated(by *plan.Consolidate) stream {
	by.Input, s.Unsettled = s.Node, false
	return s.then(by)
}

// settled returns s with only the rows of consistent states.
func (s stream) settled() stream {
	if s.Unsettled {
		return s.consolidated(&plan.Consolidate{})
	}
	return s
}

// settledFor is settled if any of the expressions can fail.
func (s stream) settledFor(exprs ...expr.Expr) stream {
	if slices.ContainsFunc(exprs, func(e expr.Expr) bool { return !plan.IsTame(e) }) {
		return s.settled()
	}
	return s
}

// loweredScan is a reader of a shared subplan whose traits are known.
type loweredScan struct {
	*plan.SharedScan
	out stream
	// fixed is what isFixed says of the subplan.
	fixed bool
}

// with lowers each shared subplan once, before its readers. A row's lateness is judged by the
// source that it came from, so a subplan whose rows are yet to be judged is copied where it may be.
func (l *lowering) with(n *plan.With) stream {
	traits, fixed := map[*plan.Shared]Traits{}, map[*plan.Shared]bool{}
	var resolve func(plan.Node) plan.Node
	resolve = func(root plan.Node) plan.Node {
		return plan.ReplaceSharedScans(root, func(scan *plan.SharedScan) plan.Node {
			if of, isShared := traits[scan.Of]; isShared {
				return &loweredScan{scan, l.sharedScan(scan, of), fixed[scan.Of]}
			}
			return resolve(scan.Inline(l.ids))
		})
	}
	n.Shared = slices.DeleteFunc(n.Shared, func(node plan.Node) bool {
		shared := node.(*plan.Shared)
		if l.live() && !shared.Once {
			if trial := resolve(plan.NewCopier(l.ids).Node(shared.Input)); !isFixed(trial) && l.lower(trial).Unjudged {
				return true
			}
		}
		input := resolve(shared.Input)
		fixed[shared] = isFixed(input)
		out := l.lowerAs(input, fixed[shared])
		shared.Input, traits[shared] = out.Node, out.Traits
		return false
	})
	body := l.lower(resolve(n.Body))
	if len(n.Shared) == 0 {
		return body
	}
	n.Body = body.Node
	return body.then(n)
}

// sharedScan gathers the rows of a shared subplan on one task.
func (l *lowering) sharedScan(scan *plan.SharedScan, of Traits) stream {
	if of.Unjudged && scan.Of.Untimed {
		of.Unjudged, of.Lags = false, nil
	}
	out := stream{scan, Traits{Retracts: of.Retracts, Unsettled: of.Unsettled, Unjudged: of.Unjudged, Single: true, Lags: map[expr.ColumnID]int64{}}}
	for i, source := range scan.Sources {
		if lag, ok := of.Lags[source.ID]; ok {
			out.Lags[scan.Output[i].ID] = lag
			l.setSpacing(scan.Output[i], l.spacings[source.ID])
			if other := l.otherBounds[source.ID]; other != nil && expr.IndexOf(scan.Sources, other) >= 0 {
				l.setOtherBound(scan.Output[i], scan.Output[expr.IndexOf(scan.Sources, other)])
			}
		}
	}
	return out
}
