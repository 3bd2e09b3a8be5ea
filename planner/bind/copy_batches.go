package bind

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Batches are the rows of a COPY FROM that are columns already. Types has one type for each column that the COPY lists.
type Batches struct {
	Types  []types.Type
	Source connector.Source
}

// copiedColumn returns column i of a COPY's data, and the value that it gives the table's field.
func (t *target) copiedColumn(at ast.Node, i int, field types.Field) (*expr.Column, expr.Expr) {
	if t.Batches == nil {
		column := t.newColumn(field.Name, field.Type)
		return column, column
	}
	column := t.newColumn(field.Name, t.Batches.Types[i])
	value := expr.Expr(column)
	// Text stands for a value of any type, as it does in a file.
	hasText := column.Typ.Contains(func(part types.Type) bool { return part == types.Text })
	if hasText && canCast(column.Typ, field.Type, builtin.Explicit) {
		value = t.coerce(at, column, field.Type.Base())
	}
	return column, t.assignColumn(at, value, field)
}
