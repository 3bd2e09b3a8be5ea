package bind

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// declaration is the columns of a source or a table.
type declaration struct {
	columns []named
	// computed is in the order of evaluation.
	computed []plan.Assignment
	notNull  expr.ColumnSet
	// watermark is nil unless one is declared.
	watermark *plan.Watermark
	// processingTime says that the watermark's column is computed from the clock.
	processingTime bool
}

// maxDeclaredColumns is PostgreSQL's limit, with room to spare.
const maxDeclaredColumns = 10_000

func (b *Binder) declare(table string, defs []ast.ColumnDef, watermark *ast.Watermark) declaration {
	if len(defs) > maxDeclaredColumns {
		fail(defs[maxDeclaredColumns], sqlerr.ProgramLimitExceeded, "a relation can have at most %d columns", maxDeclaredColumns)
	}
	d := declaration{columns: make([]named, len(defs)), notNull: expr.ColumnSet{}}
	visible, names := &scope{}, map[string]bool{}
	add := func(i int, t types.Type) *expr.Column {
		d.columns[i] = named{table: table, name: defs[i].Name, column: b.newColumn(defs[i].Name, t), anyCase: defs[i].Inferred != nil}
		d.notNull[d.columns[i].column.ID] = defs[i].NotNull
		visible.columns = append(visible.columns, d.columns[i])
		return d.columns[i].column
	}
	for i, def := range defs {
		if names[def.Name] {
			fail(def, sqlerr.DuplicateColumn, "column %q specified more than once", def.Name)
		}
		if names[def.Name] = true; def.Inferred != nil {
			add(i, *def.Inferred)
		} else if def.Computed == nil {
			add(i, declaredType(def))
		}
	}
	// A computed column sees every plain one, and the computed ones before it.
	for i, def := range defs {
		if def.Computed == nil {
			continue
		}
		t, value := b.computedColumn(def, visible)
		d.computed = append(d.computed, plan.Assignment{Column: add(i, t), Expr: value})
	}
	if watermark != nil {
		d.watermark = b.watermark(watermark, visible)
		d.notNull.Add(d.watermark.EventTime)
		d.processingTime = slices.ContainsFunc(d.computed, func(a plan.Assignment) bool {
			return a.Column == d.watermark.EventTime && expr.AnyReadsClock(a.Expr)
		})
	}
	return d
}

func (b *Binder) computedColumn(def ast.ColumnDef, visible *scope) (types.Type, expr.Expr) {
	value := b.rowExprs(visible, inComputedColumn).bind(def.Computed)
	t := b.settle(value).Type()
	if def.Type != nil {
		t = resolveType(def.Type)
	}
	return t, b.assignColumn(def.Computed, value, types.Field{Name: def.Name, Type: t})
}

func (b *Binder) assignColumn(at ast.Node, value expr.Expr, column types.Field) expr.Expr {
	return b.assign(at, value, column.Type, fmt.Sprintf("column %q", column.Name))
}

// processingIdleTimeout lets a watermark on processing time follow the clock when no rows come.
const processingIdleTimeout = 100 * time.Millisecond

func (b *Binder) watermark(w *ast.Watermark, s *scope) *plan.Watermark {
	time := s.resolve(&ast.ColumnRef{Place: w.Column.Place, Parts: []string{w.Column.Name}})
	if !time.Typ.IsTimestamp() {
		panic(errorAt(w.Column, sqlerr.DatatypeMismatch, "a watermark needs a timestamp, and %q is %s", time.Name, time.Typ).
			WithHint("Convert it in a computed column, and put the watermark on that."))
	}
	bound := b.exprs(s, "WATERMARK").bind(w.Expr)
	if expr.Equal(bound, time) {
		return &plan.Watermark{EventTime: time}
	}
	minus, ok := bound.(*expr.Call)
	if !ok || minus.Func.Name != "-" || !expr.Equal(minus.Args[0], time) || minus.Args[1].Type() != types.Interval {
		fail(w.Expr, sqlerr.FeatureNotSupported, "a watermark must be %s, or %[1]s - INTERVAL '...'", time.Name)
	}
	delay := b.span(w.Expr, minus.Args[1], "the delay of a watermark")
	if delay < 0 {
		fail(w.Expr, sqlerr.InvalidParameterValue, "the delay of a watermark must not be negative")
	}
	return &plan.Watermark{EventTime: time, Delay: delay}
}
