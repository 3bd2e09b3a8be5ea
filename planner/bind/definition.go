package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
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
	record, query := b.job(catalog.KindMaterializedView, create, create.Name, create.Columns, create.Query)
	return record, query, nil
}

// job is derived for a relation whose query goes on running.
func (b *Binder) job(kind catalog.Kind, create ast.Statement, name ast.ObjectName, columns []ast.Ident, query *ast.Query) (*catalog.Relation, *Query) {
	b.refuseSystemFunctions(string(kind))
	systemTable := b.SystemTable
	b.SystemTable = func(name ast.ObjectName) *tablefunc.Func {
		if systemTable(name) != nil {
			panic(errorAt(name, sqlerr.FeatureNotSupported, "a %s cannot follow system table %s", kind, name).
				WithHint("Use CREATE VIEW, or copy its rows with CREATE TABLE AS."))
		}
		return nil
	}
	record, bound := b.derived(kind, create, name, columns, query)
	record.Inexact = b.inexactColumns(bound)
	for _, name := range b.plannedReads {
		record.Uses.AddRelation(name)
	}
	return record, bound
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
	for _, files := range b.Uses.Files {
		requireColumns(name, files)
	}
	fields := result.fields()
	for i, c := range fields {
		if slices.ContainsFunc(fields[:i], func(earlier types.Field) bool { return earlier.Name == c.Name }) {
			panic(errorAt(name, sqlerr.DuplicateColumn, "column %q specified more than once", c.Name).WithHint("Give the columns different names with AS."))
		}
	}
	record := &catalog.Relation{Kind: kind, Name: name.Name, Columns: fields, Definition: create.Info().Text, Uses: b.Uses}
	record.AnyCase = result.anyCase()
	record.Uses.Widths = map[string]int{}
	for _, read := range b.Uses.Relations {
		record.Uses.Widths[read] = b.width(b.Catalog.Relation(read))
	}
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

// parseScalarQuery parses the text of one expression, as a SELECT of it.
func parseScalarQuery(text string, at sqlerr.Pos) *ast.Select {
	return parseBody(text, at).Body.(*ast.Select)
}
