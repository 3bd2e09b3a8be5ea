package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// subquery binds an *ast.Subquery, or an *ast.In (without its NOT) or *ast.Quantified that has a Query.
// Each is restated in the two forms of a plan.Subquery.
func (e *exprBinder) subquery(n ast.Expr) expr.Expr {
	if e.perRow {
		fail(n, sqlerr.FeatureNotSupported, "cannot use subquery in %s", e.clause)
	}
	switch n := n.(type) {
	case *ast.In:
		return e.quantified(&ast.Quantified{Place: n.Place, Op: "=", Left: n.Operand, Query: n.Query})
	case *ast.Quantified:
		return e.quantified(n)
	}
	written := n.(*ast.Subquery)
	s, rows := e.newSubplan(n, written.Query)
	switch {
	case written.Kind == ast.ExistsSubquery:
		return s.deferred(rows.node, nil)
	case len(rows.columns) != 1:
		fail(n, sqlerr.SyntaxError, "subquery must return only one column")
	case written.Kind == ast.ArraySubquery:
		return s.array(rows.node, rows.columns[0].column)
	}
	return s.scalar(rows.node, rows.columns[0].column)
}

// subqueryPlan builds the plans of one subquery.
type subqueryPlan struct {
	*Binder
	at    ast.Node
	outer *enclosing
}

func (e *exprBinder) newSubplan(at ast.Node, q *ast.Query) (subqueryPlan, relation) {
	inner := e.scope.inner()
	rows := e.query(q, inner)
	refuseOuterAggregates(at, rows.node)
	return subqueryPlan{Binder: e.Binder, at: at, outer: inner.outer}, rows
}

// deferred returns the value of the one row of root, or, if value is nil, whether root has a row.
func (s subqueryPlan) deferred(root plan.Node, value *expr.Column) expr.Expr {
	op := &plan.Subquery{Root: root, Value: value, Volatile: plan.IsVolatile(root), Pos: s.at.Position()}
	call := &expr.Deferred{Op: op, Typ: types.Boolean}
	if value != nil {
		call.Typ = value.Typ
	}
	s.outer.close(root, func(arg expr.Expr) expr.Expr {
		i := slices.IndexFunc(call.Args, func(earlier expr.Expr) bool { return expr.Equal(earlier, arg) })
		if i < 0 {
			i, call.Args, op.Params = len(call.Args), append(call.Args, arg), append(op.Params, s.newColumn(expr.Format(arg), arg.Type()))
		}
		return op.Params[i]
	})
	return call
}

// computed returns the subquery that evaluates value over the one row of root.
func (s subqueryPlan) computed(root plan.Node, value expr.Expr) expr.Expr {
	project := plan.Select(root)
	return s.deferred(project, project.Add(&s.IDs, "subquery", value))
}

// scalar checks the number of rows in the expression that gives the value, so only a row that needs the value can fail.
func (s subqueryPlan) scalar(root plan.Node, value *expr.Column) expr.Expr {
	if hasOneRowAtMost(root) || s.compiling != nil { // a module counts the rows itself
		return s.deferred(root, value)
	}
	node := &plan.Aggregate{Unary: plan.Over(root)}
	check := &expr.Call{Func: builtin.AtMostOneRow, Args: []expr.Expr{s.addCall(node, aggregate.CountRows, types.BigInt)}, Pos: s.at.Position()}
	only := s.addCall(node, aggregate.Only, value.Typ, value)
	result := s.computed(node, &expr.Case{Whens: []expr.When{{Cond: check, Result: only}}, Else: expr.Null(value.Typ), Typ: value.Typ})
	plan.SubqueryOf(result).Checked = true
	return result
}

// array collects the values in the order of the subquery's ORDER BY.
func (s subqueryPlan) array(root plan.Node, value *expr.Column) expr.Expr {
	f := pick(s.Binder, s.at, "array_agg", aggregate.Lookup("array_agg"), []expr.Expr{value}, func(f *aggregate.Func) []types.Type { return f.Args })
	f = f.For([]types.Type{value.Typ.Base()})
	node := &plan.Aggregate{Unary: plan.Over(root)}
	values := s.addCall(node, f, f.Result, value)
	if limit, ok := root.(*plan.Limit); ok {
		root = limit.Input
	}
	if sort, ok := root.(*plan.Sort); ok {
		node.Calls[0].OrderBy = sort.Keys
		if node.Input == root {
			node.Input = sort.Input
		}
	}
	empty := s.coerce(s.at, &expr.Const{Value: types.NewString("{}"), Typ: types.Unknown}, f.Result)
	return s.computed(node, &expr.Coalesce{Args: []expr.Expr{values, empty}, Typ: f.Result})
}

// addCall adds a call with the given type of result to node, and returns that result.
func (b *Binder) addCall(node *plan.Aggregate, f *aggregate.Func, t types.Type, args ...*expr.Column) *expr.Column {
	call := plan.AggregateCall{Func: f, Args: args}
	call.Result = b.newColumn(call.String(), t)
	node.Calls = append(node.Calls, call)
	return call.Result
}

func hasOneRowAtMost(root plan.Node) bool {
	switch n := root.(type) {
	case *plan.Project, *plan.Filter, *plan.Sort:
		return hasOneRowAtMost(*n.Inputs()[0])
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Limit:
		return n.Count <= 1
	case *plan.Values:
		return len(n.Rows) <= 1
	}
	return false
}
