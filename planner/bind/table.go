package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// CreateTable validates a CREATE TABLE, and returns its record, without an ID. For CREATE TABLE AS, it also returns the write that fills it.
func (b *Binder) CreateTable(create *ast.CreateTable) (_ *catalog.Relation, _ *Write, err error) {
	defer sqlerr.Recover(&err)
	check(create.Name, Options(create.Options).Err())
	rows := &catalog.Rows{AppendOnly: create.AppendOnly}
	if create.Query != nil {
		record, query := b.derived(catalog.KindTable, create, create.Name, create.QueryColumns, create.Query)
		record.Rows, record.Uses = rows, catalog.Uses{} // the rows are a copy, and depend on nothing
		return record, &Write{Table: record, Root: query.Root, Row: query.Columns, Columns: query.Columns}, nil
	}

	d := b.declare(newName(create.Name), create.Columns, create.Watermark)
	declared := relation{columns: d.columns}
	for i, def := range create.Columns {
		if def.Default != nil {
			b.columnDefault(def, declared.fields()[i])
		}
	}
	rows.Key = columnIndexes(create.PrimaryKey, declared.fields(), create.Name.Name)
	if d.watermark != nil {
		if !create.AppendOnly {
			panic(errorAt(create.Watermark, sqlerr.InvalidTableDefinition, "a table with a watermark must be APPEND ONLY").
				WithHint("Write APPEND ONLY after the list of columns."))
		}
		rows.Watermark = &catalog.Watermark{
			Column: expr.IndexOf(declared.outputs(), d.watermark.EventTime), Delay: d.watermark.Delay, ProcessingTime: d.processingTime,
		}
	}
	return &catalog.Relation{
		Kind: catalog.KindTable, Name: create.Name.Name, Columns: declared.fields(), Definition: create.Text, Uses: b.Uses, Rows: rows,
	}, nil, nil
}

func (b *Binder) columnDefault(def ast.ColumnDef, column types.Field) expr.Expr {
	if def.Default == nil {
		return expr.Null(column.Type)
	}
	return b.assignColumn(def.Default, b.rowExprs(&scope{}, "DEFAULT expressions").bind(def.Default), column)
}

// storedIndexes is columnIndexes for the columns of a table.
func storedIndexes(names []ast.Ident, table *catalog.Relation) []int {
	if table.AnyCase {
		names = respelled(names, table.Columns)
	}
	return columnIndexes(names, table.Columns, table.Name)
}

// columnIndexes returns where each of names is among columns.
func columnIndexes(names []ast.Ident, columns []types.Field, table string) (indexes []int) {
	for _, name := range names {
		index := slices.IndexFunc(columns, func(c types.Field) bool { return c.Name == name.Name })
		if index < 0 {
			var known []string
			for _, c := range columns {
				known = append(known, c.Name)
			}
			panic(spelling.Suggest(errorAt(name, sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, table), name.Name, known))
		}
		if slices.Contains(indexes, index) {
			fail(name, sqlerr.DuplicateColumn, "column %q specified more than once", name.Name)
		}
		indexes = append(indexes, index)
	}
	return indexes
}

// storedRows returns the scan of a table or a materialized view, and its hidden column of keys.
func (b *Binder) storedRows(stored *catalog.Relation) (_ relation, key *expr.Column) {
	scan := &plan.Scan{Name: stored.Name, Source: b.StoredRows(stored), Retracts: !stored.Rows.AppendOnly, Unjudged: stored.Rows.Unjudged}
	for i, field := range append(slices.Clone(stored.Columns), types.Field{Name: "row_key", Type: types.Bytea}) {
		c := b.newColumn(field.Name, field.Type)
		scan.Decoded = append(scan.Decoded, plan.DecodedColumn{Column: c, Index: i})
	}
	columns := scan.Columns()
	for _, c := range stored.Rows.Clocks {
		scan.Clocks = append(scan.Clocks, plan.StoredClock{
			Clock: plan.Clock{Column: columns[c.Column], Lag: c.Lag}, Spacing: plan.Spacing{Step: c.Step, Offset: c.Offset},
		})
	}
	if w := stored.Rows.Watermark; w != nil {
		scan.Watermark = &plan.Watermark{EventTime: columns[w.Column], Delay: w.Delay}
		if w.ProcessingTime {
			scan.Watermark.IdleTimeout = processingIdleTimeout
		}
	}
	return relationOf(scan, columns[:len(stored.Columns)]).inAnyCase(stored.AnyCase), columns[len(stored.Columns)]
}
