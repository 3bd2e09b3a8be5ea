package exec

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
)

// mayTakeTurns reports whether a plan gains from having a source's partitions read side by side, as it waits
// for the watermark, and whether its result is sure to be the same. A node that is not listed may see the order of rows.
func mayTakeTurns(root plan.Node) bool {
	waits, isBlind := false, true
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.DropLate:
			waits = true
		case *plan.Accumulate:
			isBlind = isBlind && ignoresOrder(&n.Grouping)
		case *plan.Scan:
			isBlind = isBlind && n.Envelope == nil
		case *plan.Exchange, *plan.With, *plan.Shared, *plan.SharedScan, *plan.Filter, *plan.Project,
			*plan.Windows, *plan.Panes, *plan.Spread, *plan.Expand, *plan.Sessions, *plan.Combine, *plan.HashJoin,
			*plan.TopN, *plan.Shortlist, *plan.Sort, *plan.ClosingSort, *plan.Changelog:
		default:
			isBlind = false
		}
	})
	return waits && isBlind
}

// ignoresOrder is false for keys such as 1.0 and 1.00, of which a group shows the first.
func ignoresOrder(g *plan.Grouping) bool {
	return codec.KeysAreExact(expr.TypesOf(g.Keys)) &&
		!slices.ContainsFunc(g.Calls, func(call plan.Accumulation) bool { return call.Func.OrderMatters || call.Func.User != nil })
}
