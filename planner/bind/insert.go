package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (t *target) insert(s *ast.Insert) {
	row := slices.Clone(t.defaults)
	given := relation{node: plan.OneRow()}
	if s.Query != nil {
		var columns []int
		if values, ok := bareValues(s.Query); ok {
			columns = t.insertColumns(s, len(values.Rows[0]))
			given = t.insertValues(values, columns)
		} else {
			given = t.query(s.Query, &scope{})
			columns = t.insertColumns(s, len(given.columns))
		}
		for i, column := range columns {
			if c := given.columns[i]; c.literal != nil {
				row[column] = t.store(s.Query, c.literal, column)
			} else if _, isValues := given.node.(*plan.Values); !isValues || !t.generated[column] {
				row[column] = t.store(s.Query, c.column, column)
			}
		}
	}
	t.project(plan.Select(given.node), row)
	if s.OnConflict != nil {
		t.onConflict(s.OnConflict)
	}
}

// bareValues returns the VALUES that q is, if it is no more. Its cells then take the types of their columns one by one.
func bareValues(q *ast.Query) (*ast.Values, bool) {
	values, ok := q.Body.(*ast.Values)
	return values, ok && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil
}

// insertColumns returns the columns that an INSERT's n values are for. Without a list,
// those are the first n; or, as in RisingWave, if n is too few for all, the first n that are not generated.
func (t *target) insertColumns(s *ast.Insert, n int) []int {
	columns := storedIndexes(s.Columns, t.Table)
	for i := range t.Table.Columns {
		if len(s.Columns) == 0 && (n == len(t.Table.Columns) || !t.generated[i]) {
			columns = append(columns, i)
		}
	}
	switch {
	case n > len(columns):
		fail(s.Query, sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	case n < len(s.Columns):
		fail(s.Columns[n], sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return columns[:n]
}

func (t *target) insertValues(values *ast.Values, columns []int) relation {
	node, e := &plan.Values{Rows: make([][]expr.Expr, len(values.Rows))}, t.exprs(&scope{}, "VALUES")
	for _, column := range columns {
		node.Output = append(node.Output, t.newColumn(t.Table.Columns[column].Name, t.Table.Columns[column].Type))
	}
	for r, cells := range values.Rows {
		for i, cell := range cells {
			node.Rows[r] = append(node.Rows[r], t.value(e, cell, columns[i]))
		}
	}
	return relationOf(node, node.Output)
}

func (t *target) onConflict(clause *ast.OnConflict) {
	listed := storedIndexes(clause.Columns, t.Table)
	if len(listed) > 0 && !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(t.Table.Rows.Key))) {
		fail(clause, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	t.Conflict = &Conflict{}
	if len(clause.Set) == 0 {
		return
	}
	t.refuseIfAppendOnly(clause)
	both := slices.Clone(t.scope.columns)
	for _, field := range t.Table.Columns {
		c := t.newColumn(field.Name, field.Type)
		t.Conflict.Excluded, both = append(t.Conflict.Excluded, c), append(both, named{table: "excluded", name: field.Name, column: c})
	}
	e := t.rowExprs(&scope{columns: both}, "ON CONFLICT")
	t.Conflict.Row = t.assignments(clause.Set, t.Columns, e)
	if clause.Where != nil {
		t.Conflict.Where = e.condition(clause.Where, "WHERE")
	}
}
