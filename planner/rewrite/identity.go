package rewrite

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/storage/connector"
)

// identityNeeded returns the columns that a logical node must see, though it may not read them, because it calls
// a function that can be upgraded. Two rows with the same arguments may then have had different results, and
// only those columns tell a retraction which of the two it is for.
func identityNeeded(node plan.Node) (columns []*expr.Column) {
	switch node.(type) {
	case *plan.Project, *plan.Filter, *plan.ApplyFunctions, *plan.Join, *plan.TemporalJoin:
		if !slices.ContainsFunc(plan.UserFunctionsOf(node), func(f *expr.UserFunc) bool { return f.Upgradable }) {
			return nil
		}
		for _, input := range node.Inputs() {
			if mayRetract(*input) {
				columns = append(columns, identity(*input)...)
			}
		}
	}
	return columns
}

func mayRetract(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Retracts
	case *plan.SharedScan:
		return mayRetract(n.Of)
	case *plan.Aggregate, *plan.GroupingSets, *plan.TopN, *plan.OverWindow, *plan.Limit, *plan.Sessions, *plan.Upsert:
		return true
	case *plan.Join:
		if n.Kind != plan.InnerJoin {
			return true
		}
	case *plan.Filter:
		if expr.AnyReadsClock(n.Cond) {
			return true
		}
	}
	return slices.ContainsFunc(node.Inputs(), func(input *plan.Node) bool { return mayRetract(*input) })
}

// identity returns columns of node such that rows which agree in them are taken back together. It makes projections pass those on.
func identity(node plan.Node) []*expr.Column {
	switch n := node.(type) {
	case *plan.Scan:
		return identityOfScan(n)
	case *plan.Aggregate:
		return n.Keys
	case *plan.Upsert:
		return n.Key
	case *plan.With:
		return identity(n.Body)
	case *plan.Project:
		columns := identity(n.Input)
		for _, c := range columns {
			if expr.IndexOf(n.Columns(), c) < 0 {
				n.Pass(c)
			}
		}
		return columns
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.TopN, *plan.OverWindow, *plan.Windows, *plan.ApplyFunctions, *plan.Join, *plan.TemporalJoin:
		telling := plan.ColumnsRead(n)
		for _, input := range n.Inputs() {
			for _, c := range identity(*input) {
				telling.Add(c)
			}
		}
		return slices.DeleteFunc(slices.Clone(n.Columns()), func(c *expr.Column) bool { return !telling[c.ID] })
	case *plan.Union, *plan.SharedScan, *plan.GroupingSets, *plan.Sessions, *plan.Consolidate, *plan.Repeat, *plan.AsOfJoin:
		if mayRetract(n) {
			return n.Columns()
		}
	}
	return nil
}

func identityOfScan(scan *plan.Scan) (columns []*expr.Column) {
	var key []int
	if seeker, ok := scan.Source.(connector.Seeker); ok {
		key = seeker.KeyColumns()
	}
	for _, d := range scan.Decoded {
		if scan.Retracts && (len(key) == 0 || slices.Contains(key, d.Index)) {
			columns = append(columns, d.Column)
		}
	}
	return columns
}

// markPerValue marks the calls in a correlated subplan whose arguments are not those of one of its own rows.
// Outer holds the outer columns that it reads, and gains the columns that follow from those or from nothing.
func markPerValue(node plan.Node, outer expr.ColumnSet) {
	given := expr.ColumnSet{}
	for _, input := range node.Inputs() {
		markPerValue(*input, outer)
		maps.Copy(given, expr.SetOf((*input).Columns()...))
	}
	isOuter := func(e expr.Expr) bool { return outer.Meets(e) || len(expr.SetOf(e)) == 0 }
	if _, isScan := node.(*plan.Scan); isScan {
		return
	}
	for _, e := range plan.ExprsOf(node) {
		expr.Any(*e, func(part expr.Expr) bool {
			if call, ok := part.(*expr.UserCall); ok && call.Func.Upgradable && isOuter(call) {
				call.Func.PerValue = true
			}
			return false
		})
	}
	switch n := node.(type) {
	case *plan.SharedScan:
		return
	case *plan.Project:
		for _, a := range n.Assignments {
			outer[a.Column.ID] = isOuter(a.Expr)
		}
		return
	case *plan.ApplyFunctions:
		for _, call := range n.Calls {
			if f := call.Func.User; f != nil && f.Upgradable && (len(call.Args) == 0 || slices.ContainsFunc(call.Args, func(c *expr.Column) bool { return outer[c.ID] })) {
				f.PerValue = true
			}
		}
	}
	for _, c := range node.Columns() {
		outer[c.ID] = outer[c.ID] || !given[c.ID]
	}
}
