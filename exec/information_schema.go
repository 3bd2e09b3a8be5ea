package exec

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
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

// readableRelations returns every relation but the sinks.
func (e *Engine) readableRelations() []relation {
	return slices.DeleteFunc(e.catalog.Snapshot().Relations(), func(r relation) bool { return r.Kind == catalog.KindSink })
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

// declaredColumn is a column of a relation, with what its definition says of it.
type declaredColumn struct {
	types.Field
	table    string
	position int
	notNull  bool
	computed bool
	// fallback is the text of its default.
	fallback string
}

func (e *Engine) declaredColumns() (columns []declaredColumn, _ error) {
	for _, r := range e.readableRelations() {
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
			c := declaredColumn{Field: field, table: r.Name, position: i + 1, notNull: r.Kind == catalog.KindTable && slices.Contains(r.Rows.Key, i)}
			if at := slices.IndexFunc(defs, func(def ast.ColumnDef) bool { return def.Name == field.Name }); at >= 0 {
				c.notNull, c.computed, c.fallback = c.notNull || defs[at].NotNull, defs[at].Computed != nil, defs[at].DefaultText
			}
			columns = append(columns, c)
		}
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
		label("column_default", func(c declaredColumn) string { return c.fallback }),
		text("is_nullable", func(c declaredColumn) string { return either(c.notNull, "NO", "YES") }),
		text("data_type", func(c declaredColumn) string { return standardType(c.Type) }),
		modifier("character_maximum_length", types.KindText, precision),
		modifier("numeric_precision", types.KindNumeric, precision),
		modifier("numeric_scale", types.KindNumeric, func(t types.Type) int32 { return t.Scale }),
		text("is_generated", func(c declaredColumn) string { return either(c.computed, "ALWAYS", "NEVER") }),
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
