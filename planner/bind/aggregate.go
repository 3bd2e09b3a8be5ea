package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// grouping collects the keys and the aggregate calls of one SELECT.
type grouping struct {
	// inputs computes the keys and the arguments.
	inputs *plan.Project
	keys   []plan.Assignment
	sets   []keySet
	calls  []plan.AggregateCall
	masks  []maskCall
	pos    sqlerr.Pos // of GROUP BY
}

func (g *grouping) keyIndex(value expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key plan.Assignment) bool { return expr.Equal(key.Expr, value) })
}

func (g *grouping) addKey(b *Binder, value expr.Expr) int {
	if i := g.keyIndex(value); i >= 0 {
		return i
	}
	g.keys = append(g.keys, plan.Assignment{Column: g.inputs.Provide(&b.IDs, "", value), Expr: value})
	return len(g.keys) - 1
}

// keyFor returns the key column that holds the value of e, or nil. A constant needs none.
func (g *grouping) keyFor(e expr.Expr) *expr.Column {
	if i := g.keyIndex(e); i >= 0 && !expr.Is[*expr.Const](e) {
		return g.keys[i].Column
	}
	return nil
}

func (g *grouping) results() expr.ColumnSet {
	results := expr.ColumnSet{}
	for _, call := range g.calls {
		results.Add(call.Result)
	}
	for _, mask := range g.masks {
		results.Add(mask.result)
	}
	return results
}

func isAggregate(name string) bool {
	return name == groupingFunction || len(aggregate.Lookup(name)) > 0
}

const insideAggregate = "the arguments of an aggregate"

func (e *exprBinder) aggregateCall(call *ast.Call) expr.Expr {
	g := e.grouping
	switch {
	case g == nil && e.clause == insideAggregate:
		fail(call, sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case call.Name.Name == groupingFunction:
		return e.maskCall(call)
	}
	e.checkAggregateSyntax(call)
	if g == nil {
		fail(call, sqlerr.GroupingError, "aggregate functions are not allowed in %s", e.clause)
	}
	inner := e.exprs(e.scope, insideAggregate)
	args := inner.bindAll(call.Args)
	for _, key := range call.WithinGroup {
		args = append(args, inner.bind(key.Expr))
	}
	written := slices.Clone(args)
	f, args := inner.pickAggregate(call, args)
	check(call, f.Result.CheckSize())

	bound := plan.AggregateCall{Func: f, Distinct: call.Distinct, Pos: call.Pos}
	var filter expr.Expr
	if call.Filter != nil {
		filter = e.exprs(e.scope, "FILTER").condition(call.Filter, "FILTER")
		bound.Filter = g.inputs.Provide(&e.IDs, "", filter)
	}
	provide := func(value expr.Expr) *expr.Column {
		return g.inputs.Provide(&e.IDs, "", expr.Filtered(value, filter))
	}
	for i, arg := range args {
		if f.WithinGroup && i < len(args)-1 {
			bound.Direct = append(bound.Direct, &expr.Const{Value: e.constant(call, arg, "an argument before WITHIN GROUP"), Typ: arg.Type()})
		} else {
			bound.Args = append(bound.Args, provide(arg))
		}
	}
	if f.WithinGroup {
		bound.OrderBy = plan.Ordering{aggregateSortKey(call.WithinGroup[len(call.WithinGroup)-1], bound.Args[0])}
	}
	for _, key := range call.OrderBy {
		value := e.settle(inner.bind(key.Expr))
		if call.Distinct && !slices.ContainsFunc(written, func(arg expr.Expr) bool { return expr.Equal(e.settle(arg), value) }) {
			fail(key.Expr, sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		if f.OrderMatters {
			bound.OrderBy = append(bound.OrderBy, aggregateSortKey(key, provide(value)))
		}
	}

	result := g.addCall(e.Binder, bound)
	if f.User != nil && len(g.keys) == 0 {
		return e.orOfNoRows(call, f.User, result)
	}
	return result
}

// addCall returns the result of a call, which equal calls share.
func (g *grouping) addCall(b *Binder, bound plan.AggregateCall) *expr.Column {
	if i := slices.IndexFunc(g.calls, func(earlier plan.AggregateCall) bool { return sameCall(earlier, bound) }); i >= 0 {
		return g.calls[i].Result
	}
	bound.Result = b.newColumn(bound.String(), bound.Func.Result)
	g.calls = append(g.calls, bound)
	return bound.Result
}

// checkAggregateSyntax refuses the clauses that no overload takes, and the lack of one that all need.
func (b *Binder) checkAggregateSyntax(call *ast.Call) {
	name, f := call.Name.Name, &aggregate.Func{}
	if !b.namesUser(call.Name, expr.AggregateFunction) {
		f = aggregate.Lookup(name)[0]
	}
	switch {
	case len(call.Args) == 0 && !call.Star && name == "count":
		fail(call, sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	case call.IgnoreNulls:
		fail(call, sqlerr.WrongObjectType, "IGNORE NULLS requires an OVER clause")
	case f.WithinGroup && call.WithinGroup == nil:
		fail(call, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case !f.WithinGroup && call.WithinGroup != nil:
		fail(call, sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case f.WithinGroup && (call.Distinct || call.OrderBy != nil || len(call.WithinGroup) > 1):
		fail(call, sqlerr.SyntaxError, "%s takes one expression in WITHIN GROUP, and neither DISTINCT nor another ORDER BY", name)
	case f.NeedsOrderBy && call.OrderBy == nil:
		panic(errorAt(call, sqlerr.WrongObjectType, "window function %s requires an OVER clause", name).
			WithHint("To use it as an aggregate, write ORDER BY after its argument."))
	}
}

func aggregateSortKey(key ast.OrderItem, column *expr.Column) plan.SortKey {
	return plan.SortKey{Column: column, Order: codec.Order{Descending: key.Desc, NullsFirst: key.NullsFirst}}
}

func sameCall(a, b plan.AggregateCall) bool {
	sameColumn := func(a, b *expr.Column) bool { return a == b || a != nil && b != nil && a.ID == b.ID }
	return a.Func.Name == b.Func.Name && a.Func.User == b.Func.User && a.Distinct == b.Distinct && sameColumn(a.Filter, b.Filter) &&
		slices.EqualFunc(a.Inputs(), b.Inputs(), sameColumn) && slices.Equal(a.OrderBy.Orders(), b.OrderBy.Orders()) &&
		slices.EqualFunc(a.Direct, b.Direct, func(a, b *expr.Const) bool { return expr.Equal(a, b) })
}
