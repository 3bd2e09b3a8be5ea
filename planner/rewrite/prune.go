package rewrite

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

// Prune returns root with exactly the given columns, and removes from every node
// the columns that those do not depend on. It works on physical plans too.
func Prune(root plan.Node, columns []*expr.Column) plan.Node {
	return narrow(prune(root, expr.SetOf(columns...)), columns)
}

// prune returns a node with at least the needed columns of node.
func prune(node plan.Node, needed expr.ColumnSet) plan.Node {
	if with, ok := node.(*plan.With); ok {
		return pruneWith(with, needed)
	}
	if pruner, ok := node.(plan.Pruner); ok {
		pruner.Prune(needed)
	}
	fromInputs := plan.ColumnsRead(node)
	for _, c := range identityNeeded(node) {
		fromInputs.Add(c)
	}
	for _, c := range node.Columns() {
		if needed[c.ID] {
			fromInputs[c.ID] = true
		}
	}

	switch n := node.(type) {
	case *plan.Project:
		n.Input = prune(n.Input, fromInputs)
		return simplify(n)
	case *plan.Filter, *plan.DropLate, *plan.Panes, *plan.Combine, *plan.Accumulate, *plan.Aggregate:
		// These neither copy nor keep the columns that they do not need.
		return rewriteInputs(n, func(input plan.Node) plan.Node { return prune(input, fromInputs) })
	}
	return rewriteInputs(node, func(input plan.Node) plan.Node {
		input = prune(input, fromInputs)
		wanted := maps.Clone(fromInputs)
		return narrow(input, slices.DeleteFunc(slices.Clone(input.Columns()), func(c *expr.Column) bool {
			first := wanted[c.ID]
			wanted[c.ID] = false
			return !first
		}))
	})
}

// narrow returns node with exactly the given columns.
func narrow(node plan.Node, columns []*expr.Column) plan.Node {
	return simplify(plan.Select(node, columns...))
}

// simplify removes a projection that changes nothing, and merges it with one under it where that repeats no work.
func simplify(p *plan.Project) plan.Node {
	if inner, ok := p.Input.(*plan.Project); ok && (onlyRenames(inner) || passesOnce(p)) {
		values := inner.Values()
		for _, e := range p.Exprs() {
			*e = expr.Substitute(*e, values)
		}
		p.Input = inner.Input
	}
	unchanged := slices.EqualFunc(p.Assignments, p.Input.Columns(), func(a plan.Assignment, c *expr.Column) bool {
		return a.Column.ID == c.ID && a.PassesThrough()
	})
	if unchanged {
		return p.Input
	}
	return p
}

func onlyRenames(p *plan.Project) bool {
	return !slices.ContainsFunc(p.Assignments, func(a plan.Assignment) bool { return !expr.Is[*expr.Column](a.Expr) })
}

func passesOnce(p *plan.Project) bool {
	return onlyRenames(p) && len(plan.ColumnsRead(p)) == len(p.Assignments)
}
