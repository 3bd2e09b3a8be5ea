package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// declareResult fills in the kind of a function and what it returns.
func declareResult(spec *catalog.FunctionSpec, create *ast.CreateFunction) {
	if create.ReturnsSet {
		spec.Kind = expr.TableFunction
	} else if create.Aggregate {
		spec.Kind = expr.AggregateFunction
	}
	if t := create.Returns; t != nil && t.Name == "void" && spec.Language == "plpgsql" && spec.Kind == expr.ScalarFunction {
		spec.Result, spec.Void = types.Text, true
		return
	}
	if create.Returns != nil {
		spec.Result = resolveType(create.Returns).Base()
		return
	}
	for _, column := range create.ReturnsTable {
		if slices.ContainsFunc(spec.Columns, func(earlier types.Field) bool { return earlier.Name == column.Name }) {
			fail(column.Type, sqlerr.InvalidFunctionDefinition, "parameter name %q used more than once", column.Name)
		}
		spec.Columns = append(spec.Columns, types.Field{Name: column.Name, Type: resolveType(column.Type).Base()})
	}
	if spec.Result = spec.Columns[0].Type; len(spec.Columns) > 1 {
		spec.Result = types.StructOf(spec.Columns)
		check(create.Name, spec.Result.CheckSize())
	}
}

// checkStatedResult compares a RETURNS with the OUT parameter that has given the result its type.
func checkStatedResult(spec *catalog.FunctionSpec, stated *ast.TypeName) {
	if stated != nil && resolveType(stated).Base() != spec.Result {
		fail(stated, sqlerr.InvalidFunctionDefinition, "function result type must be %s because of OUT parameters", spec.Result)
	}
}

// namesUser reports whether name is that of a user function of the given kind.
func (b *Binder) namesUser(name ast.ObjectName, kind expr.FunctionKind) bool {
	if b.self != nil && b.self.Kind == kind && b.self.Signature.Name == name.Name && InDefaultSchema(name) {
		return true
	}
	return InDefaultSchema(name) && slices.ContainsFunc(b.Catalog.Overloads(name.Name), func(f *catalog.Function) bool {
		return f.Kind == kind && (b.stored == nil || b.stored.HasFunction(f.Signature()))
	})
}

// asUserCall returns e if it calls a user function of the given kind, and otherwise nil.
func asUserCall(e expr.Expr, kind expr.FunctionKind) *expr.UserCall {
	if call, ok := e.(*expr.UserCall); ok && call.Func.Kind == kind {
		return call
	}
	return nil
}

// userSetCall binds a call of a user's table function in an expression. Equal calls get the same Op.
func (b *Binder) userSetCall(call *expr.UserCall) expr.Expr {
	if call.Func.Planned != nil {
		return b.plannedSet(call, (*tablefunc.Func).Packed)
	}
	i := slices.IndexFunc(b.userSets, func(f *tablefunc.Func) bool { return f.User.Signature.Equal(call.Func.Signature) })
	if i < 0 {
		i, b.userSets = len(b.userSets), append(b.userSets, tablefunc.OfUser(call.Func).Packed())
	}
	return deferTableCall(b.userSets[i], call.Args, call.Pos)
}

// userFromCall binds a function in FROM whose name is that of a user's table function.
// It leaves a call of a planned one as it is, unless its rows are to be numbered.
func (e *exprBinder) userFromCall(call *ast.Call, numbered bool) expr.Expr {
	resolved := e.resolve(call, e.bindAll(call.Args))
	switch user := asUserCall(resolved, expr.TableFunction); {
	case user == nil:
		return e.withPlannedBody(resolved)
	case user.Func.Planned == nil:
		return deferTableCall(tablefunc.OfUser(user.Func).Spread(), user.Args, user.Pos)
	case numbered:
		return e.plannedSet(user, (*tablefunc.Func).Spread)
	}
	return resolved
}

// checkNamesakes keeps aggregates and other functions from overloading one name,
// which must tell, before its arguments are bound, whether those are an aggregate's.
func (b *Binder) checkNamesakes(spec *catalog.FunctionSpec, at ast.Node) {
	if _, isWindow := lookupWindowFunction(spec.Name); spec.Kind == expr.AggregateFunction && (isWindow || spec.Name == groupingFunction) {
		fail(at, sqlerr.DuplicateFunction, "%q is a built-in that already exists and cannot be overloaded", spec.Name)
	}
	for _, other := range b.Catalog.Overloads(spec.Name) {
		if other.Noun() != spec.Noun() && !other.Signature().Equal(spec.Signature()) {
			fail(at, sqlerr.DuplicateFunction, "%s %s cannot share its name with %s", spec.Noun(), spec.Signature(), other)
		}
	}
}

// pickAggregate resolves a call of an aggregate, and returns all of its arguments, converted.
func (e *exprBinder) pickAggregate(call *ast.Call, args []expr.Expr) (*aggregate.Func, []expr.Expr) {
	name := call.Name.Name
	if !e.namesUser(call.Name, expr.AggregateFunction) {
		return pick(e.Binder, call, name, aggregate.Lookup(name), args, func(f *aggregate.Func) []types.Type { return f.Args }), args
	}
	user := asUserCall(e.resolve(call, args), expr.AggregateFunction)
	if user == nil {
		fail(call, sqlerr.WrongObjectType, "%s is not an aggregate function for these arguments", name)
	}
	i := slices.IndexFunc(e.userAggregates, func(f *aggregate.Func) bool { return f.User.Signature.Equal(user.Func.Signature) })
	if i < 0 {
		i, e.userAggregates = len(e.userAggregates), append(e.userAggregates, aggregate.OfUser(user.Func))
	}
	return e.userAggregates[i], user.Args
}

// orOfNoRows returns the result of a user's aggregate without GROUP BY. A correlated subquery becomes a join
// that finds no group where there are no rows, and the planner cannot run f to learn what stands for that.
func (e *exprBinder) orOfNoRows(call *ast.Call, f *expr.UserFunc, result *expr.Column) expr.Expr {
	rows, empty := e.grouping.addCall(e.Binder, plan.AggregateCall{Func: aggregate.CountRows}), *f
	empty.Volatility = builtin.Stable // a volatile call would have its subquery run for each row
	isEmpty := e.applyOperator(call, "=", rows, &expr.Const{Value: types.NewInt(0), Typ: types.BigInt})
	return &expr.Case{Whens: []expr.When{{Cond: isEmpty, Result: &expr.UserCall{Func: &empty, Pos: call.Pos}}}, Else: result, Typ: f.Result}
}
