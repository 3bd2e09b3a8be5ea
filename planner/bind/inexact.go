package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// inexactFunctions are the functions and aggregates that choose where to cut a NUMERIC result short.
var inexactFunctions = []string{
	"/", "^", "pow", "power", "sqrt", "exp", "ln", "log", "log10",
	"avg", "stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp",
}

// inexactColumns returns the indexes of a query's NUMERIC columns that have no scale, and come of an inexact function.
func (b *Binder) inexactColumns(query *Query) (indexes []int) {
	trace := inexactTrace{binder: b, found: expr.ColumnSet{}, seen: map[plan.Node]bool{}}
	for i, column := range query.Columns {
		if !hasNoScale(column.Typ) {
			continue
		}
		if trace.visit(query.Root); trace.found[column.ID] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func hasNoScale(t types.Type) bool { return t.Kind == types.KindNumeric && !t.Constrained }

// inexactTrace follows inexact values up a plan.
type inexactTrace struct {
	binder *Binder
	found  expr.ColumnSet
	seen   map[plan.Node]bool
}

func (t inexactTrace) visit(node plan.Node) {
	if t.seen[node] {
		return
	}
	t.seen[node] = true
	for _, input := range node.Inputs() {
		t.visit(*input)
	}
	switch n := node.(type) {
	case *plan.Scan:
		if view := t.binder.Catalog.Relation(n.Name); view != nil && view.Kind == catalog.KindMaterializedView {
			for _, c := range n.Decoded {
				t.found[c.ID] = slices.Contains(view.Inexact, c.Index)
			}
		}
		t.assign(n.Computed)
	case *plan.Project:
		t.assign(n.Assignments)
	case *plan.Aggregate:
		for _, call := range n.Calls {
			t.derive(call.Result, call.Func.Name, call.Args...)
		}
	case *plan.OverWindow:
		for _, call := range n.Calls {
			t.derive(call.Result, call.Name, call.Args...)
		}
	case *plan.Union:
		for _, sources := range n.Sources {
			t.pass(sources, n.Output)
		}
	case *plan.SharedScan:
		t.visit(n.Of)
		t.pass(n.Sources, n.Output)
	}
}

func (t inexactTrace) assign(assignments []plan.Assignment) {
	for _, a := range assignments {
		t.found[a.Column.ID] = t.isInexact(a.Expr)
	}
}

func (t inexactTrace) pass(from, to []*expr.Column) {
	for i, column := range to {
		t.derive(column, "", from[i])
	}
}

func (t inexactTrace) derive(result *expr.Column, function string, args ...*expr.Column) {
	if slices.Contains(inexactFunctions, function) || slices.ContainsFunc(args, func(c *expr.Column) bool { return t.found[c.ID] }) {
		t.found[result.ID] = hasNoScale(result.Typ)
	}
}

func (t inexactTrace) isInexact(e expr.Expr) bool {
	if !hasNoScale(e.Type()) {
		return false
	}
	if subquery := plan.SubqueryOf(e); subquery != nil && subquery.Value != nil {
		t.visit(subquery.Root)
		return t.found[subquery.Value.ID]
	}
	switch e := e.(type) {
	case *expr.Column:
		return t.found[e.ID]
	case *expr.Call:
		if e.Func.Name == "round" || e.Func.Name == "trunc" {
			return false // the user has chosen the places
		}
		if slices.Contains(inexactFunctions, e.Func.Name) {
			return true
		}
	}
	return slices.ContainsFunc(expr.Children(e), t.isInexact)
}
