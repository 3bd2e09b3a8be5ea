package bind

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// overOp is the Op of a window function's Deferred. Its Args are the function's
// arguments, a filter or an offset if there is one, the partition and the order.
type overOp struct {
	overShape
	pos sqlerr.Pos
}

type overShape struct {
	plan.OverFunc
	args, partition      int
	hasFilter, hasOffset bool
	orders               []codec.Order
}

func (o *overOp) String() string { return o.Name }

func asOverCall(e expr.Expr) (*expr.Deferred, *overOp) {
	if deferred, ok := e.(*expr.Deferred); ok {
		if op, ok := deferred.Op.(*overOp); ok {
			return deferred, op
		}
	}
	return nil, nil
}

const (
	insideOverCall = "the arguments of a window function"
	insideWindow   = "window definitions"
)

// overCall binds a call with OVER.
func (e *exprBinder) overCall(call *ast.Call) expr.Expr {
	switch {
	case e.clause == insideOverCall:
		fail(call, sqlerr.WindowingError, "window function calls cannot be nested")
	case e.clause == insideAggregate:
		fail(call, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case e.block == nil:
		fail(call, sqlerr.WindowingError, "window functions are not allowed in %s", e.clause)
	}
	within := func(clause string) *exprBinder {
		return &exprBinder{Binder: e.Binder, scope: e.scope, clause: clause, grouping: e.grouping}
	}
	window := e.block.window(call.Over, e.block.windows)
	keys, op := within(insideWindow), &overOp{pos: call.Pos}
	var partition, order []expr.Expr
	for _, key := range window.PartitionBy {
		if value := keys.bind(key); !expr.Is[*expr.Const](value) {
			partition = append(partition, value)
		}
	}
	for _, key := range window.OrderBy {
		order = append(order, e.settle(keys.bind(key.Expr)))
		op.orders = append(op.orders, codec.Order{Descending: key.Desc, NullsFirst: key.NullsFirst})
	}
	op.partition = len(partition)
	bound := within(insideOverCall).overFunction(call, keys.frame(window.Frame, order), op)
	bound.Op, bound.Args = e.block.sameOverOp(op), slices.Concat(bound.Args, partition, order)
	return bound
}

// sameOverOp returns the Op of a selected call that is like op, so that DISTINCT and ORDER BY see equal calls as equal; or else op.
func (k *block) sameOverOp(op *overOp) *overOp {
	for _, it := range k.items {
		expr.Any(it.value, func(part expr.Expr) bool {
			_, other := asOverCall(part)
			if other != nil && reflect.DeepEqual(other.overShape, op.overShape) {
				op = other
			}
			return op == other
		})
	}
	return op
}

// window returns w with what it takes from the named window that it builds on, which is one of visible.
func (k *block) window(w *ast.Window, visible []*ast.Window) *ast.Window {
	if w.Base == "" {
		return w
	}
	i := slices.IndexFunc(visible, func(named *ast.Window) bool { return named.Name == w.Base })
	if i < 0 {
		fail(w, sqlerr.UndefinedObject, "window %q does not exist", w.Base)
	}
	base := k.window(visible[i], visible[:i])
	switch {
	case len(w.PartitionBy) > 0:
		fail(w, sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", w.Base)
	case len(w.OrderBy) > 0 && len(base.OrderBy) > 0:
		fail(w, sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", w.Base)
	case base.Frame != nil && (w.Frame != nil || len(w.OrderBy) > 0):
		fail(w, sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", w.Base)
	}
	return &ast.Window{Place: w.Place, PartitionBy: base.PartitionBy, OrderBy: slices.Concat(base.OrderBy, w.OrderBy), Frame: cmp.Or(w.Frame, base.Frame)}
}

// checkOverCalls finds the faults that binding a call does not: those of the WINDOW clause, and a GROUP BY that names a selected call.
func (k *block) checkOverCalls() {
	for i, w := range k.windows {
		if slices.ContainsFunc(k.windows[:i], func(earlier *ast.Window) bool { return earlier.Name == w.Name }) {
			fail(w, sqlerr.WindowingError, "window %q is already defined", w.Name)
		}
		k.window(w, k.windows[:i])
	}
	for _, value := range k.grouping.inputs.Expressions() {
		expr.Any(value, func(part expr.Expr) bool {
			if _, op := asOverCall(part); op != nil {
				panic(sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in GROUP BY").At(op.pos))
			}
			return false
		})
	}
}

// planOverCalls puts the block's window functions over its input, in one node for each partition and order.
func (k *block) planOverCalls() {
	k.checkOverCalls()
	var inputs *plan.Project
	var nodes []*plan.OverWindow
	k.restate(func(e expr.Expr) expr.Expr {
		return expr.Replace(e, func(part expr.Expr) expr.Expr {
			deferred, op := asOverCall(part)
			if op == nil {
				return nil
			}
			if inputs == nil {
				inputs = plan.Select(k.input, k.input.Columns()...)
				k.input = inputs
			}
			call, window := k.overColumns(deferred, op, inputs)
			i := slices.IndexFunc(nodes, func(n *plan.OverWindow) bool {
				return reflect.DeepEqual(n.Partition, window.Partition) && reflect.DeepEqual(n.Order, window.Order)
			})
			if i < 0 {
				window.Input, i = k.input, len(nodes)
				nodes = append(nodes, &plan.OverWindow{Partitioned: window})
				k.input = nodes[i]
			}
			for _, earlier := range nodes[i].Calls {
				if call.Result, call.Pos = earlier.Result, earlier.Pos; reflect.DeepEqual(call, earlier) {
					return earlier.Result
				}
			}
			call.Result, call.Pos = k.newColumn(op.Name, deferred.Typ), op.pos
			nodes[i].Calls = append(nodes[i].Calls, call)
			return call.Result
		})
	})
}

// overColumns has inputs compute what a call reads, and returns the call and its window in terms of those columns.
func (k *block) overColumns(deferred *expr.Deferred, op *overOp, inputs *plan.Project) (plan.OverCall, plan.Partitioned) {
	args := deferred.Args
	take := func(n int) (columns []*expr.Column) {
		for _, arg := range args[:n] {
			columns = append(columns, inputs.Provide(&k.IDs, "", arg))
		}
		args = args[n:]
		return columns
	}
	call := plan.OverCall{OverFunc: op.OverFunc, Args: take(op.args)}
	if op.hasFilter {
		call.Filter = take(1)[0]
	}
	if op.hasOffset {
		call.Offset = take(1)[0]
	}
	window := plan.Partitioned{Partition: take(op.partition), Pos: op.pos}
	for i, column := range take(len(op.orders)) {
		window.Order = append(window.Order, plan.SortKey{Column: column, Order: op.orders[i]})
	}
	return call, window
}

// qualify binds a QUALIFY, which may be nil. Call it after GROUP BY is bound, and
// apply after planOverCalls. A name means an input column before it means an item.
func (k *block) qualify(cond ast.Expr) (apply func()) {
	if cond == nil {
		return func() {}
	}
	binder, visible, values := k.aggregating(), slices.Clone(k.scope.columns), map[expr.ColumnID]expr.Expr{}
	for _, it := range k.items {
		if !slices.ContainsFunc(k.scope.columns, func(c named) bool { return c.name == it.name }) {
			value := k.settle(it.value)
			alias := k.newColumn(it.name, value.Type())
			visible, values[alias.ID] = append(visible, named{name: it.name, column: alias}), value
		}
	}
	scope := *k.scope
	scope.columns, binder.scope = visible, &scope
	// Until it is applied, the condition is restated along with the items.
	k.items = append(k.items, item{value: expr.Substitute(binder.condition(cond, "QUALIFY"), values)})
	return func() {
		last := len(k.items) - 1
		k.input, k.items = plan.Where(k.input, k.items[last].value), k.items[:last]
	}
}
