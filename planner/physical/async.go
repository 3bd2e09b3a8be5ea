package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

// overlap moves the assignments of n that call async functions into an Async over in, and returns that with the columns
// that it adds. An assignment moves whole, so whatever in it keeps a row from a call still does.
func (l *lowering) overlap(in stream, n *plan.Project) (_ stream, added []*expr.Column) {
	node := &plan.Async{}
	var moved []expr.Expr
	for i, a := range n.Assignments {
		if expr.IsAsync(a.Expr) {
			result := l.ids.New(a.Column.Name, a.Column.Typ)
			node.Assignments, moved = append(node.Assignments, plan.Assignment{Column: result, Expr: a.Expr}), append(moved, a.Expr)
			n.Assignments[i].Expr = result
		}
	}
	if len(moved) == 0 {
		return in, nil
	}
	node.Input, node.Overlap = in.exchanged(nil), expr.OverlapOf(moved...)
	// A retraction must not overtake its row, nor any row the order that the query asks for.
	node.Overlap.Ordered = node.Overlap.Ordered || in.Retracts || isSorted(in.Node)
	out := in.then(node)
	out.Single = true
	return out, node.Added()
}

func isSorted(node plan.Node) bool {
	switch node.(type) {
	case *plan.Sort, *plan.ClosingSort, *plan.TopN:
		return true
	}
	return slices.ContainsFunc(node.Inputs(), func(input *plan.Node) bool { return isSorted(*input) })
}

// filterAsync plans a condition that calls async functions. The terms before the first of those stay with the workers.
func (l *lowering) filterAsync(in stream, cond expr.Expr) stream {
	terms := expr.Conjuncts(cond)
	first := slices.IndexFunc(terms, expr.IsAsync)
	if first > 0 {
		in = l.filter(in, expr.And(terms[:first]...))
	}
	return l.filterByColumn(in, expr.And(terms[first:]...))
}
