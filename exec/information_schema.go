package exec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/pgcatalog"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// routinesTable is information_schema.routines, with PostgreSQL's values.
func (e *Engine) routinesTable() listed {
	return listing(always(e.catalog.Snapshot().Functions),
		text("specific_schema", publicSchema[function]),
		text("specific_name", func(f function) string { return f.Signature().String() }),
		text("routine_schema", publicSchema[function]),
		text("routine_name", func(f function) string { return f.Name }),
		label("routine_type", func(f function) string { return either(f.Kind == expr.AggregateFunction, "", "FUNCTION") }),
		text("data_type", func(f function) string {
			if len(f.Columns) > 1 {
				return "record"
			}
			return standardType(f.Result)
		}),
		text("routine_body", func(f function) string { return either(f.Language == "sql", "SQL", "EXTERNAL") }),
		label("routine_definition", func(f function) string { return f.Body }),
		text("external_language", func(f function) string { return strings.ToUpper(f.Language) }),
		text("is_deterministic", func(f function) string { return either(f.Volatility == builtin.Immutable, "YES", "NO") }),
		text("is_null_call", func(f function) string { return either(f.Strict, "YES", "NO") }),
		text("security_type", func(function) string { return "INVOKER" }),
	)
}

// standardFunctionsTable is information_schema.functions.
func (e *Engine) standardFunctionsTable() listed {
	return listing(always(e.catalog.Snapshot().Functions),
		text("function_schema", publicSchema[function]),
		text("function_name", func(f function) string { return f.Name }),
		text("function_type", func(f function) string { return strings.ToUpper(f.Kind.String()) }),
		text("arguments", declaredArguments),
		text("return_type", declaredResult),
		text("language", func(f function) string { return f.Language }),
		text("is_async", func(f function) string { return either(f.Async != nil, "YES", "NO") }),
		label("description", func(f function) string { return f.Description }),
	)
}

type relation = *catalog.Relation

// readableRelations returns every relation that a query can read.
func (e *Engine) readableRelations() []relation {
	return slices.DeleteFunc(e.catalog.Snapshot().Relations(), func(r relation) bool { return !r.Kind.IsReadable() })
}

// standardTablesTable is information_schema.tables.
func (e *Engine) standardTablesTable() listed {
	return listing(always(e.readableRelations),
		text("table_catalog", ownCatalog[relation]),
		text("table_schema", publicSchema[relation]),
		text("table_name", func(r relation) string { return r.Name }),
		text("table_type", func(r relation) string {
			return either(r.Kind == catalog.KindTable, "BASE TABLE", strings.ToUpper(string(r.Kind)))
		}),
		text("is_insertable_into", func(r relation) string { return either(r.Kind == catalog.KindTable, "YES", "NO") }),
	)
}

// standardSchemasTable is information_schema.schemata.
func standardSchemasTable() listed {
	return listing(always(pgcatalog.Schemas),
		text("catalog_name", ownCatalog[string]),
		text("schema_name", func(name string) string { return name }),
		text("schema_owner", func(string) string { return Admin.Name }),
	)
}

// placeColumns returns the columns that say which relation an item is about, and then more.
func placeColumns[Item any](table func(Item) string, more ...column[Item]) []column[Item] {
	return append([]column[Item]{text("table_catalog", ownCatalog[Item]), text("table_schema", publicSchema[Item]), text("table_name", table)}, more...)
}

func relationName(r relation) string { return r.Name }

// standardViewsTable is information_schema.views.
func (e *Engine) standardViewsTable() listed {
	views := slices.DeleteFunc(e.readableRelations(), func(r relation) bool { return r.Kind != catalog.KindView })
	return listing(always(func() []relation { return views }), placeColumns(relationName, text("view_definition", pgcatalog.QueryOf))...)
}

// constraintColumns returns the columns that name the primary key of an item's table, and then more.
func constraintColumns[Item any](table func(Item) string, more ...column[Item]) []column[Item] {
	return append([]column[Item]{
		text("constraint_catalog", ownCatalog[Item]), text("constraint_schema", publicSchema[Item]),
		text("constraint_name", func(item Item) string { return pgcatalog.KeyName(table(item)) }),
	}, placeColumns(table, more...)...)
}

func (e *Engine) keyedTables() []relation {
	return slices.DeleteFunc(e.readableRelations(), func(r relation) bool { return r.Kind != catalog.KindTable || len(r.Rows.Key) == 0 })
}

// standardConstraintsTable is information_schema.table_constraints.
func (e *Engine) standardConstraintsTable() listed {
	return listing(always(e.keyedTables), constraintColumns(relationName, text("constraint_type", func(relation) string { return "PRIMARY KEY" }))...)
}

// standardKeyColumnsTable is information_schema.key_column_usage.
func (e *Engine) standardKeyColumnsTable() listed {
	keyColumns := func() (all []declaredColumn) {
		for _, r := range e.keyedTables() {
			for i, at := range r.Rows.Key {
				all = append(all, declaredColumn{pgcatalog.Column{Field: r.Columns[at]}, r.Name, i + 1})
			}
		}
		return all
	}
	return listing(always(keyColumns), constraintColumns(func(c declaredColumn) string { return c.table },
		text("column_name", func(c declaredColumn) string { return c.Name }),
		integer("ordinal_position", func(c declaredColumn) int { return c.position }),
	)...)
}

// declaredColumn is a column with its place.
type declaredColumn struct {
	pgcatalog.Column
	table    string
	position int
}

func (e *Engine) declaredColumns() (all []declaredColumn, _ error) {
	for _, r := range e.readableRelations() {
		columns, err := columnsAsDeclared(r)
		if err != nil {
			return nil, err
		}
		for i, c := range columns {
			all = append(all, declaredColumn{c, r.Name, i + 1})
		}
	}
	return all, nil
}

// columnsAsDeclared returns the columns of a relation, with what its definition says of them.
func columnsAsDeclared(r relation) (columns []pgcatalog.Column, _ error) {
	statements, err := parser.Parse(&sqlerr.Source{Name: r.String(), Text: r.Definition})
	if err != nil {
		return nil, err
	}
	var defs []ast.ColumnDef
	switch create := statements[0].(type) {
	case *ast.CreateTable:
		defs = create.Columns
	case *ast.CreateSource:
		defs = create.Columns
	}
	for i, field := range r.Columns {
		c := pgcatalog.Column{Field: field, NotNull: r.Kind == catalog.KindTable && slices.Contains(r.Rows.Key, i)}
		if at := slices.IndexFunc(defs, func(def ast.ColumnDef) bool { return def.Name == field.Name }); at >= 0 {
			def := defs[at]
			c.NotNull, c.Computed, c.Expression = c.NotNull || def.NotNull, def.Computed != nil, cmp.Or(def.ComputedText, def.DefaultText)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// standardColumnsTable is information_schema.columns.
func (e *Engine) standardColumnsTable() listed {
	modifier := func(name string, kind types.Kind, get func(types.Type) int32) column[declaredColumn] {
		return column[declaredColumn]{types.Field{Name: name, Type: types.Integer}, func(c declaredColumn) types.Datum {
			if c.Type.Kind != kind || !c.Type.Constrained {
				return types.Null
			}
			return types.NewInt(int64(get(c.Type)))
		}}
	}
	precision := func(t types.Type) int32 { return t.Precision }
	return listing(e.declaredColumns,
		text("table_catalog", ownCatalog[declaredColumn]),
		text("table_schema", publicSchema[declaredColumn]),
		text("table_name", func(c declaredColumn) string { return c.table }),
		text("column_name", func(c declaredColumn) string { return c.Name }),
		integer("ordinal_position", func(c declaredColumn) int { return c.position }),
		label("column_default", func(c declaredColumn) string { return either(c.Computed, "", c.Expression) }),
		text("is_nullable", func(c declaredColumn) string { return either(c.NotNull, "NO", "YES") }),
		text("data_type", func(c declaredColumn) string { return standardType(c.Type) }),
		modifier("character_maximum_length", types.KindText, precision),
		modifier("numeric_precision", types.KindNumeric, precision),
		modifier("numeric_scale", types.KindNumeric, func(t types.Type) int32 { return t.Scale }),
		text("is_generated", func(c declaredColumn) string { return either(c.Computed, "ALWAYS", "NEVER") }),
		text("udt_name", func(c declaredColumn) string { return pgoid.NameOf(c.Type) }),
	)
}

// standardType names a type without its modifiers.
func standardType(t types.Type) string {
	switch {
	case t.Kind == types.KindArray:
		return "ARRAY"
	case t.Kind == types.KindText && t.Constrained:
		return "character varying"
	}
	return t.Base().String()
}

func publicSchema[Item any](Item) string { return bind.DefaultSchema }

func ownCatalog[Item any](Item) string { return "millrace" }

func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}
