package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const maxFunctionArgs = 100

// newName returns the name of an object that is to be created.
func newName(name ast.ObjectName) string {
	if !InDefaultSchema(name) {
		fail(name, sqlerr.FeatureNotSupported, "objects cannot be created in schema %q", name.Schema)
	}
	return name.Name
}

// View validates a CREATE VIEW, and returns its record.
func (b *Binder) View(create *ast.CreateView) (_ *catalog.Relation, err error) {
	defer sqlerr.Recover(&err)
	record, _ := b.derived(catalog.KindView, create, create.Name, create.Columns, create.Query)
	return record, nil
}

// MaterializedView binds a CREATE MATERIALIZED VIEW, and returns its record, without Rows or Job, and its query.
func (b *Binder) MaterializedView(create *ast.CreateMaterializedView) (_ *catalog.Relation, _ *Query, err error) {
	defer sqlerr.Recover(&err)
	systemTable := b.SystemTable
	b.SystemTable = func(name ast.ObjectName) *tablefunc.Func {
		if systemTable(name) != nil {
			panic(errorAt(name, sqlerr.FeatureNotSupported, "a materialized view cannot follow system table %s", name).
				WithHint("Use CREATE VIEW, or copy its rows with CREATE TABLE AS."))
		}
		return nil
	}
	record, query := b.derived(catalog.KindMaterializedView, create, create.Name, create.Columns, create.Query)
	return record, query, nil
}

// StoredMaterializedView binds the query of a materialized view from the catalog.
func (b *Binder) StoredMaterializedView(create *ast.CreateMaterializedView, record *catalog.Relation) (_ *Query, err error) {
	b.stored = &record.Uses
	_, query, err := b.MaterializedView(create)
	return query, err
}

// derived returns the record of a relation that a query defines, and that query.
func (b *Binder) derived(kind catalog.Kind, create ast.Statement, name ast.ObjectName, columns []ast.Ident, query *ast.Query) (*catalog.Relation, *Query) {
	result := b.query(query, &scope{}).as(ast.Alias{Columns: columns}, newName(name))
	fields := result.fields()
	for i, c := range fields {
		if slices.ContainsFunc(fields[:i], func(earlier types.Field) bool { return earlier.Name == c.Name }) {
			panic(errorAt(name, sqlerr.DuplicateColumn, "column %q specified more than once", c.Name).WithHint("Give the columns different names with AS."))
		}
	}
	record := &catalog.Relation{Kind: kind, Name: name.Name, Columns: fields, Definition: create.Info().Text, Uses: b.Uses}
	return record, &Query{Root: result.node, Columns: result.outputs(), Fields: fields}
}

var volatilities = [...]builtin.Volatility{ast.Volatile: builtin.Volatile, ast.Stable: builtin.Stable, ast.Immutable: builtin.Immutable}

// Function validates all of a CREATE FUNCTION but its options and its body.
// As in PostgreSQL, the types of the arguments and the result lose their modifiers.
func (b *Binder) Function(create *ast.CreateFunction) (_ catalog.FunctionSpec, err error) {
	defer sqlerr.Recover(&err)
	name := newName(create.Name)
	switch {
	case create.Aggregate && create.ReturnsSet:
		fail(create.Name, sqlerr.InvalidFunctionDefinition, "an aggregate cannot return a set")
	case len(create.Args) > maxFunctionArgs:
		fail(create.Name, sqlerr.ProgramLimitExceeded, "functions cannot have more than %d arguments", maxFunctionArgs)
	case isSpecialForm(name):
		fail(create.Name, sqlerr.DuplicateFunction, "%q is a built-in that already exists and cannot be overloaded", name)
	}
	spec := catalog.FunctionSpec{
		Name: name, Language: create.Language.Name, Body: create.Body.Text,
		Volatility: volatilities[create.Volatility], Strict: create.Strict,
	}
	declareResult(&spec, create)
	checkStatedResult(&spec, create.StatedResult)
	for _, arg := range create.Args {
		field := types.Field{Name: arg.Name, Type: resolveType(arg.Type).Base()}
		if arg.Name != "" && slices.ContainsFunc(spec.Args, func(earlier types.Field) bool { return earlier.Name == arg.Name }) {
			fail(arg, sqlerr.InvalidFunctionDefinition, "parameter name %q used more than once", arg.Name)
		}
		spec.Args = append(spec.Args, field)
		if arg.Default != nil {
			b.argumentDefault(arg.Default, field.Type)
			spec.Defaults = append(spec.Defaults, arg.DefaultText)
		} else if len(spec.Defaults) > 0 {
			fail(arg, sqlerr.InvalidFunctionDefinition, "input parameters after one with a default value must also have defaults")
		}
	}
	b.checkNamesakes(&spec, create.Name)
	spec.Uses = b.Uses
	return spec, nil
}

func (b *Binder) argumentDefault(value ast.Expr, t types.Type) expr.Expr {
	return b.assign(value, b.rowExprs(&scope{}, "DEFAULT expressions").bind(value), t, "the argument")
}

// FunctionBody binds the body of a LANGUAGE sql function as one expression, in which
// column i is argument i. It adds what the body refers to to spec.Uses.
func (b *Binder) FunctionBody(spec *catalog.FunctionSpec, at sqlerr.Pos) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	b.self = &expr.UserFunc{Signature: spec.Signature(), Result: spec.Result, Volatility: spec.Volatility, Defaults: spec.Defaults}
	s := &scope{arguments: []*expr.Column{}}
	for i, arg := range spec.Args {
		c := &expr.Column{ID: expr.ColumnID(i), Name: arg.Name, Typ: arg.Type}
		s.arguments, s.columns = append(s.arguments, c), append(s.columns, named{table: spec.Name, name: arg.Name, column: c})
	}
	body := parseScalarQuery(spec.Body, at)
	e := b.rowExprs(s, "the body of a function")
	value := e.bind(body.Items[0].Expr)
	if _, context, ok := builtin.Cast(value.Type(), spec.Result); value.Type() != types.Unknown && (!ok || context > builtin.Assignment) {
		panic(errorAt(body.Items[0], sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", spec.Result).
			WithDetail("Actual return type is %s.", value.Type()))
	}
	value = b.coerce(body.Items[0], value, spec.Result)
	if body.Where != nil {
		value = &expr.Case{Whens: []expr.When{{Cond: e.condition(body.Where, "WHERE"), Result: value}}, Else: expr.Null(spec.Result), Typ: spec.Result}
	}
	spec.Uses = b.Uses
	return rewrite.Folder{Env: b.Builtins, Upto: builtin.Immutable}.Fold(value), nil
}

// parseScalarQuery parses text that must be one expression, perhaps as SELECT ... [WHERE ...].
func parseScalarQuery(text string, at sqlerr.Pos) *ast.Select {
	q, err := parser.ParseFunctionBody(text, at)
	check(ast.Place{Pos: at}, err)
	s, ok := q.Body.(*ast.Select)
	if !ok || s.From != nil || s.GroupBy != nil || s.Having != nil || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		unsupported(q, "a function body that is more than SELECT expression [WHERE condition]")
	}
	if len(s.Items) != 1 {
		fail(s, sqlerr.InvalidFunctionDefinition, "return type mismatch: the body of a function must return exactly one column")
	}
	return s
}
