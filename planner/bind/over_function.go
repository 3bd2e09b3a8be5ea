package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// windowFunction is a function that exists only with OVER.
type windowFunction struct {
	plan.OverFunc
	// params are the longest list of parameters, of which the last optional may be left out.
	params   []types.Type
	optional int
	// result is Unknown for the type of the first argument.
	result types.Type
}

func lookupWindowFunction(name string) (f windowFunction, ok bool) {
	switch f.Name = name; name {
	case "row_number":
		f.Ranking, f.result = plan.RowNumber, types.BigInt
	case "rank":
		f.Ranking, f.result = plan.Rank, types.BigInt
	case "dense_rank":
		f.Ranking, f.result = plan.DenseRank, types.BigInt
	case "percent_rank":
		f.Kind, f.result = plan.PercentRank, types.Double
	case "cume_dist":
		f.Kind, f.result = plan.CumeDist, types.Double
	case "ntile":
		f.Kind, f.params, f.result = plan.Ntile, []types.Type{types.Integer}, types.Integer
	case "first_value", "last_value":
		f.Kind, f.params, f.Nth, f.FromEnd = plan.Picks, []types.Type{types.Unknown}, 1, name == "last_value"
	case "nth_value":
		f.Kind, f.params = plan.Picks, []types.Type{types.Unknown, types.Integer}
	case "lag", "lead":
		f.Kind, f.params, f.optional, f.Nth, f.FromEnd = plan.Shifts, []types.Type{types.Unknown, types.Integer, types.Unknown}, 2, 1, name == "lag"
	default:
		return f, false
	}
	return f, true
}

// overFunction fills in op's function, and returns the call with the function's own Args.
func (e *exprBinder) overFunction(call *ast.Call, frame plan.Frame, op *overOp) *expr.Deferred {
	name, args := call.Name.Name, e.bindAll(call.Args)
	f, isWindowFunction := lookupWindowFunction(name)
	switch {
	case !isWindowFunction && !isAggregate(name) && !e.namesUser(call.Name, expr.AggregateFunction):
		if !isSpecialForm(name) {
			e.function(call, args) // a name that does not exist is the better error
		}
		fail(call, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
	case len(call.WithinGroup) > 0:
		fail(call, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", name)
	case len(call.OrderBy) > 0:
		fail(call, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case call.IgnoreNulls && f.Kind != plan.Picks && f.Kind != plan.Shifts:
		fail(call, sqlerr.WrongObjectType, "function %s does not allow IGNORE NULLS", name)
	case !isWindowFunction:
		return e.overAggregate(call, args, frame, op)
	case call.Filter != nil:
		fail(call, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	case call.Distinct:
		fail(call, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for non-aggregate window functions")
	}

	if len(args) == 3 && f.Kind == plan.Shifts {
		both := []expr.Expr{args[0], args[2]}
		e.unify(call, both, name)
		args[0], args[2] = both[0], both[1]
	}
	var overloads [][]types.Type
	for n := len(f.params) - f.optional; n <= len(f.params); n++ {
		overloads = append(overloads, f.params[:n])
	}
	pick(e.Binder, call, name, overloads, args, func(params []types.Type) []types.Type { return params })
	op.OverFunc, op.args = f.OverFunc, len(args)
	if f.result != types.Unknown {
		return &expr.Deferred{Args: args, Typ: f.result}
	}

	if op.IgnoreNulls = call.IgnoreNulls; f.Kind == plan.Picks {
		op.Frame = frame
	}
	if len(args) > 1 {
		offset := args[1]
		args, op.args = slices.Delete(args, 1, 2), op.args-1
		if op.Nth, op.hasOffset = e.constantOffset(offset, f.Kind); op.hasOffset {
			args = append(args, offset)
		}
	}
	if f.Kind == plan.Shifts && !op.hasOffset {
		shiftAsPick(&op.OverFunc)
	}
	return &expr.Deferred{Args: args, Typ: args[0].Type()}
}

// constantOffset returns the value of an offset, or says that it has to be looked at for each row.
func (e *exprBinder) constantOffset(offset expr.Expr, kind plan.OverKind) (n int64, perRow bool) {
	c, ok := rewrite.Folder{Env: e.Builtins, Upto: builtin.Immutable}.Fold(offset).(*expr.Const)
	if !ok || c.Value.Null || kind == plan.Picks && c.Value.Int() <= 0 {
		return 0, true
	}
	return c.Value.Int(), false
}

// shiftAsPick restates lag or lead with a constant offset as a choice from a frame, which says how far it looks.
func shiftAsPick(f *plan.OverFunc) {
	away := f.Nth
	if f.FromEnd {
		away = -away
	}
	f.Kind, f.FromEnd = plan.Picks, away < 0
	switch {
	case !f.IgnoreNulls || away == 0:
		f.Nth, f.Frame = 1, plan.Frame{Start: plan.RowsAway(away), End: plan.RowsAway(away)}
	case away < 0:
		f.Nth, f.Frame = -away, plan.Frame{Start: plan.PartitionStart, End: plan.RowsAway(-1)}
	default:
		f.Nth, f.Frame = away, plan.Frame{Start: plan.RowsAway(1), End: plan.PartitionEnd}
	}
}

func (e *exprBinder) overAggregate(call *ast.Call, args []expr.Expr, frame plan.Frame, op *overOp) *expr.Deferred {
	name := call.Name.Name
	if len(args) == 0 && !call.Star && name == "count" {
		fail(call, sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	}
	f, args := e.pickAggregate(call, args)
	if f.WithinGroup {
		fail(call, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	}
	op.OverFunc = plan.OverFunc{Name: name, Kind: plan.Aggregates, Frame: frame, Aggregate: f, Distinct: call.Distinct}
	if op.args, op.hasFilter = len(args), call.Filter != nil; op.hasFilter {
		filter := e.condition(call.Filter, "FILTER")
		for i, arg := range args {
			args[i] = expr.Filtered(arg, filter)
		}
		args = append(args, filter)
	}
	return &expr.Deferred{Args: args, Typ: f.Result}
}
