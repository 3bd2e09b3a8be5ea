package bind

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/subplan"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// beginBody readies the binder to compile the body of spec, and returns the scope of its arguments. Column i is argument i.
func (b *Binder) beginBody(spec *catalog.FunctionSpec) *scope {
	b.self = &expr.UserFunc{
		Signature: spec.Signature(), Kind: spec.Kind, Result: spec.Result, Columns: spec.Columns, Volatility: spec.Volatility,
		Strict: spec.Strict, Params: spec.Args, Defaults: spec.Defaults,
	}
	b.IDs, b.compiling = plan.IDs{}, newCompilation()
	return b.argumentScope(spec.Name, spec.Args)
}

func (b *Binder) argumentScope(function string, args []types.Field) *scope {
	s := &scope{arguments: []*expr.Column{}}
	for _, arg := range args {
		c := b.newColumn(arg.Name, arg.Type)
		s.arguments, s.columns = append(s.arguments, c), append(s.columns, named{table: function, name: arg.Name, column: c})
	}
	return s
}

// FunctionBody binds the body of a LANGUAGE sql function, and adds what that refers to to spec.Uses.
// It returns one expression, in which column i is argument i; for a table function, a subplan.Query.
// If only a query's plan can run the body, it sets spec.Planned and returns nil.
func (b *Binder) FunctionBody(spec *catalog.FunctionSpec, at sqlerr.Pos) (body expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	q := parseBody(spec.Body, at)
	if body, err = b.compiledBody(spec, q); err != nil && b.compiling.needsPlan {
		body, err = nil, nil
		b.checkPlannedBody(spec, q)
	}
	spec.Uses = b.Uses
	return body, err
}

func parseBody(text string, at sqlerr.Pos) *ast.Query {
	q, err := parser.ParseFunctionBody(text, at)
	check(ast.Place{Pos: at}, err)
	return q
}

func (b *Binder) compiledBody(spec *catalog.FunctionSpec, q *ast.Query) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	arguments := b.beginBody(spec)
	if body, err := b.plainBody(q, arguments); body != nil && err == nil {
		return body, nil
	}
	s, rows := b.bodyRows(b.self, q, arguments)
	if b.self.Kind == expr.TableFunction {
		return s.compiledRows(rows), nil
	}
	body := s.compiledRows(rows).(*expr.Deferred)
	subplan.Of(body).Use, body.Typ = subplan.FirstRow, spec.Result
	return body, nil
}

// plainBody binds the most common body, SELECT expression [WHERE condition], without a query around it.
// It gives nil or an error for any other, and for one that has an aggregate or a set-returning call.
func (b *Binder) plainBody(q *ast.Query, arguments *scope) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	s, ok := q.Body.(*ast.Select)
	if !ok || b.self.Kind != expr.ScalarFunction || len(s.Items) != 1 || s.From != nil || s.GroupBy != nil || s.Having != nil || s.Qualify != nil ||
		q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return nil, nil
	}
	e, t := b.exprs(arguments, "the body of a function"), b.self.Result
	value := b.assign(s.Items[0], e.bind(s.Items[0].Expr), t, "the result")
	if s.Where != nil {
		value = &expr.Case{Whens: []expr.When{{Cond: e.condition(s.Where, "WHERE"), Result: value}}, Else: expr.Null(t), Typ: t}
	}
	return b.compiled(value), nil
}

// bodyRows binds the query that is the body of f, and gives its columns the types that f declares.
func (b *Binder) bodyRows(f *expr.UserFunc, q *ast.Query, arguments *scope) (subqueryPlan, relation) {
	s, rows := b.exprs(arguments, "the body of a function").newSubplan(q, q)
	values := make([]expr.Expr, len(rows.columns))
	for i, c := range rows.columns {
		if values[i] = c.column; c.literal != nil {
			values[i] = c.literal
		}
	}
	mismatch := func(format string, args ...any) {
		panic(errorAt(q, sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", f.Result).WithDetail(format, args...))
	}
	declared := []types.Field{{Name: f.Signature.Name, Type: f.Result}}
	if f.Kind == expr.TableFunction {
		declared = tablefunc.OfUser(f).Columns
	}
	// The columns may be the fields of the one struct that the function returns.
	if t := declared[0].Type; len(declared) == 1 && t.Kind == types.KindStruct && len(values) == len(t.Fields()) &&
		(len(values) > 1 || !canCast(values[0].Type(), t, builtin.Assignment)) {
		values = []expr.Expr{construct(q, types.RowOf(expr.TypesOf(values)), values)}
	}
	if len(values) != len(declared) {
		mismatch("Final statement must return exactly %d column(s), and returns %d.", len(declared), len(values))
	}
	project := plan.Select(rows.node)
	for i, value := range values {
		if !canCast(value.Type(), declared[i].Type, builtin.Assignment) {
			mismatch("Actual return type is %s.", value.Type())
		}
		project.Assignments = append(project.Assignments,
			plan.Assignment{Column: b.newColumn(declared[i].Name, declared[i].Type), Expr: b.coerce(q, value, declared[i].Type)})
	}
	return s, relationOf(project, project.Columns())
}

// checkPlannedBody validates a body that is to become a subquery of each query that calls it.
func (b *Binder) checkPlannedBody(spec *catalog.FunctionSpec, q *ast.Query) {
	arguments := b.beginBody(spec)
	b.compiling, b.self.Planned, spec.Planned = nil, &expr.PlannedBody{}, true
	for _, arg := range arguments.arguments {
		arguments.given = append(arguments.given, expr.Null(arg.Typ))
	}
	b.bodyRows(b.self, q, arguments)
	if spec.NullOnError {
		unsupported(q, "on_error = 'null' for a function that is planned as a subquery")
	}
	if current := b.Catalog.Function(spec.Signature()); current != nil {
		if caller := b.Catalog.ModuleCaller(current); caller != nil {
			panic(errorAt(q, sqlerr.DependentObjectsStillExist, "cannot make %s a subquery, because %s calls it a row at a time", current, caller).
				WithHint("Keep relations out of the body, or drop what depends on it first."))
		}
	}
}
