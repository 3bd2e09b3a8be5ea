package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

const inFromFunction = "functions in FROM"

// A bound call of a table function is an *expr.Deferred whose Op is the *tablefunc.Func.
func tableFuncOf(e expr.Expr) *tablefunc.Func {
	if call, ok := e.(*expr.Deferred); ok {
		f, _ := call.Op.(*tablefunc.Func)
		return f
	}
	return nil
}

func returnsSet(e expr.Expr) bool {
	return expr.Any(e, func(part expr.Expr) bool { return tableFuncOf(part) != nil })
}

// tableCall resolves a call, and has shape adapt the function to where it stands.
func (b *Binder) tableCall(at ast.Node, name string, args []expr.Expr, shape func(*tablefunc.Func) *tablefunc.Func) expr.Expr {
	return deferTableCall(shape(pick(b, at, name, tablefunc.Lookup(name), args, func(f *tablefunc.Func) []types.Type { return f.Args })), args, at.Position())
}

func deferTableCall(f *tablefunc.Func, args []expr.Expr, pos sqlerr.Pos) expr.Expr {
	return &expr.Deferred{Op: f, Args: args, Typ: f.Columns[0].Type, Pos: pos}
}

// fromCalls binds a function in FROM: a scalar call, a table call, or one for each array of unnest.
func (b *Binder) fromCalls(call *ast.TableFunction, s *scope) []expr.Expr {
	e, name := b.exprs(s, inFromFunction), call.Name.Name
	plain := &ast.Call{Place: call.Place, Name: call.Name, Args: call.Args, ArgNames: call.ArgNames}
	switch {
	case b.namesUser(call.Name, expr.TableFunction):
		return []expr.Expr{e.userFromCall(plain, call.WithOrdinality)}
	case len(tablefunc.Lookup(name)) == 0:
		if system := e.systemCall(plain, (*tablefunc.Func).Spread); system != nil {
			return []expr.Expr{system}
		}
		return []expr.Expr{e.settle(e.bind(plain))}
	}
	args := e.bindAll(call.Args)
	if name != "unnest" || len(args) < 2 {
		return []expr.Expr{b.tableCall(plain, name, args, (*tablefunc.Func).Spread)}
	}
	for i, array := range args {
		args[i] = b.tableCall(plain, name, []expr.Expr{array}, (*tablefunc.Func).Spread)
	}
	return args
}

func (b *Binder) tableFunction(call *ast.TableFunction, s *scope) relation {
	calls := b.fromCalls(call, s)
	if planned := plannedCall(calls[0]); planned != nil {
		return nameResults(call, calls, b.plannedFrom(planned))
	}
	// A scan may be copied, or run again after a restart, which a user's function may not be.
	if f := tableFuncOf(calls[0]); f != nil && f.User == nil && len(calls) == 1 && !call.WithOrdinality {
		if args := expr.Children(calls[0]); !slices.ContainsFunc(args, needsRow) {
			return nameResults(call, calls, b.functionScan(f, args))
		}
	}
	return b.applyInFrom(call, calls, plan.OneRow(), false)
}

func needsRow(e expr.Expr) bool {
	return len(expr.SetOf(e)) > 0 || expr.Any(e, expr.Is[*expr.Deferred])
}

func (b *Binder) functionScan(f *tablefunc.Func, args []expr.Expr) relation {
	node := &plan.FunctionScan{Func: f, Args: args, Output: b.resultColumns(f)}
	return relationOf(node, node.Output)
}

func (b *Binder) resultColumns(f *tablefunc.Func) (columns []*expr.Column) {
	for _, field := range f.Columns {
		columns = append(columns, b.newColumn(field.Name, field.Type))
	}
	return columns
}

// lateralFunction binds j if its right side is a function that reads left, and
// each row of left can be dealt with as it comes.
func (b *Binder) lateralFunction(j *ast.Join, left relation, s *scope) (relation, bool) {
	call, ok := j.Right.(*ast.TableFunction)
	literal, _ := j.On.(*ast.Literal)
	outer := j.Kind == ast.LeftJoin && literal != nil && literal.Kind == ast.BoolLiteral && literal.Text == "true"
	if !ok || j.AsOf || !outer && j.Kind != ast.CrossJoin && j.Kind != ast.InnerJoin {
		return relation{}, false
	}
	calls := b.fromCalls(call, s.with(left.columns))
	if plannedCall(calls[0]) != nil || !slices.ContainsFunc(calls, expr.SetOf(left.outputs()...).Meets) {
		return relation{}, false
	}
	right := b.applyInFrom(call, calls, left.node, outer)
	return b.joinRelations(j, left, right, s, func(cond expr.Expr) plan.Node { return plan.Where(right.node, expr.Conjuncts(cond)...) }), true
}

// applyInFrom returns a relation that names the results of calls on each row of input. Its node has input's columns too.
func (b *Binder) applyInFrom(call *ast.TableFunction, calls []expr.Expr, input plan.Node, outer bool) relation {
	if tableFuncOf(calls[0]) == nil {
		project := plan.Select(input, input.Columns()...)
		columns := []*expr.Column{b.newColumn(call.Name.Name, calls[0].Type())}
		project.Assignments = append(project.Assignments, plan.Assignment{Column: columns[0], Expr: calls[0]})
		if outputs := b.outputs[calls[0]]; len(outputs) == 1 {
			columns[0].Name = outputs[0].Name
		} else if outputs != nil {
			project = plan.Select(project, input.Columns()...)
			columns = b.addFields(call, project, columns[0])
		}
		if call.WithOrdinality {
			columns = append(columns, project.Add(&b.IDs, "ordinality", &expr.Const{Value: types.NewInt(1), Typ: types.BigInt}))
		}
		return nameResults(call, calls, relationOf(project, columns))
	}
	node := b.applyFunctions(input, calls)
	if node.Outer = outer; call.WithOrdinality {
		node.Ordinality = b.newColumn("ordinality", types.BigInt)
	}
	return nameResults(call, calls, relationOf(node, node.Added()))
}

// nameResults applies the alias of a function in FROM. As in PostgreSQL, that also
// names a lone column, unless the function has given it a name of its own.
func nameResults(call *ast.TableFunction, calls []expr.Expr, r relation) relation {
	if first := &r.columns[0]; len(calls) == 1 && first.name == call.Name.Name && call.Alias.Name != "" {
		first.name, first.column.Name = call.Alias.Name, call.Alias.Name
	}
	return r.as(call.Alias, call.Name.Name)
}

func (b *Binder) applyFunctions(input plan.Node, calls []expr.Expr) *plan.ApplyFunctions {
	arguments := plan.Select(input, input.Columns()...)
	node := &plan.ApplyFunctions{Unary: plan.Over(arguments)}
	for _, call := range calls {
		bound := plan.TableCall{Func: tableFuncOf(call), Output: b.resultColumns(tableFuncOf(call)), Pos: call.(*expr.Deferred).Pos}
		for _, arg := range expr.Children(call) {
			column, ok := arg.(*expr.Column)
			if !ok || expr.IndexOf(input.Columns(), column) < 0 {
				// A column of an enclosing query is copied too, so that only expressions refer to it.
				column = b.newColumn(expr.Format(arg), arg.Type())
				arguments.Assignments = append(arguments.Assignments, plan.Assignment{Column: column, Expr: arg})
			}
			bound.Args = append(bound.Args, column)
		}
		node.Calls = append(node.Calls, bound)
	}
	return node
}

// setFunctionCall binds a call of a table function that stands in an expression.
func (e *exprBinder) setFunctionCall(call *ast.Call) expr.Expr {
	e.allowSets(call)
	return e.tableCall(call, call.Name.Name, e.bindAll(call.Args), (*tablefunc.Func).Packed)
}

// allowSets fails unless a table function may be called in this clause.
func (e *exprBinder) allowSets(call *ast.Call) {
	switch {
	case e.clause == inFromFunction:
		fail(call, sqlerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	case e.block == nil && e.clause != "GROUP BY":
		panic(errorAt(call, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", e.clause).WithHint(lateralHint))
	}
}

const lateralHint = "You might be able to move the set-returning function into a LATERAL FROM item."

// refuseSets fails if a construct that evaluates only some of its parts has a set-returning call among them.
func refuseSets(at ast.Node, construct string, e expr.Expr) expr.Expr {
	if returnsSet(e) {
		panic(errorAt(at, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).WithHint(lateralHint))
	}
	return e
}

// planSetFunctions puts the block's set-returning calls over its input, and those that it groups by under its groups.
func (k *block) planSetFunctions() {
	keys := k.grouping.inputs
	keys.Input = k.applySets(keys.Input, func(replace func(expr.Expr) expr.Expr) {
		for _, e := range keys.Exprs() {
			*e = replace(*e)
		}
	})
	k.input = k.applySets(k.input, k.restate)
}

// applySets replaces the set-returning calls among the expressions that restate
// visits by columns over input. Calls that are nested equally deep advance in step.
func (b *Binder) applySets(input plan.Node, restate func(func(expr.Expr) expr.Expr)) plan.Node {
	for {
		var calls []expr.Expr
		var results []*expr.Column
		restate(func(e expr.Expr) expr.Expr {
			if !returnsSet(e) {
				return e
			}
			return expr.Replace(e, func(part expr.Expr) expr.Expr {
				f := tableFuncOf(part)
				if f == nil || slices.ContainsFunc(expr.Children(part), returnsSet) {
					return nil
				}
				i := slices.IndexFunc(calls, func(call expr.Expr) bool { return expr.Equal(call, part) })
				if i < 0 {
					i, calls, results = len(calls), append(calls, part), append(results, b.newColumn(f.Name, part.Type()))
				}
				return results[i]
			})
		})
		if len(calls) == 0 {
			return input
		}
		node := b.applyFunctions(input, calls)
		for i := range node.Calls {
			node.Calls[i].Output = results[i : i+1]
		}
		input = node
	}
}

// addFields adds a column to project for each field of row, which is a struct, and returns them.
func (b *Binder) addFields(at ast.Node, project *plan.Project, row *expr.Column) (columns []*expr.Column) {
	for i, field := range row.Typ.Fields() {
		columns = append(columns, project.Add(&b.IDs, field.Name, fieldAt(at, row, i)))
	}
	return columns
}
