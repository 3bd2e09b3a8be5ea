package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
)

// TableCall is a call of a table function on the columns of a row.
type TableCall struct {
	Func         *tablefunc.Func
	Args, Output []*expr.Column
	Pos          sqlerr.Pos
}

// ApplyFunctions repeats each row of its input for the rows that calls on it
// return. The calls advance in step, and one that ends before another gives NULLs.
type ApplyFunctions struct {
	Unary
	Calls []TableCall
	// Ordinality, unless it is nil, numbers the rows of each input row from 1.
	Ordinality *expr.Column
	// Outer keeps, with NULLs, a row for which no call returns any.
	Outer bool
	// Consumed holds the arguments that nothing else needs. An array is not worth copying for each of its elements.
	Consumed expr.ColumnSet
}

// Passed returns the input columns that are also output.
func (a *ApplyFunctions) Passed() []*expr.Column {
	return slices.DeleteFunc(slices.Clone(a.Input.Columns()), func(c *expr.Column) bool { return a.Consumed[c.ID] })
}

// Added returns the columns that follow those.
func (a *ApplyFunctions) Added() (columns []*expr.Column) {
	for _, call := range a.Calls {
		columns = append(columns, call.Output...)
	}
	if a.Ordinality != nil {
		columns = append(columns, a.Ordinality)
	}
	return columns
}

// Columns implements Node.
func (a *ApplyFunctions) Columns() []*expr.Column { return append(a.Passed(), a.Added()...) }

// Reads implements ColumnReader.
func (a *ApplyFunctions) Reads() (columns []*expr.Column) {
	for _, call := range a.Calls {
		columns = append(columns, call.Args...)
	}
	return columns
}

// Prune implements Pruner.
func (a *ApplyFunctions) Prune(needed expr.ColumnSet) {
	a.Consumed = expr.ColumnSet{}
	for _, c := range a.Reads() {
		a.Consumed[c.ID] = !needed[c.ID]
	}
}

// Permits implements Permeable.
func (a *ApplyFunctions) Permits() []*expr.Column { return a.Input.Columns() }

// RowWise implements RowWise.
func (*ApplyFunctions) RowWise() {}

func (a *ApplyFunctions) String() string {
	calls := make([]string, len(a.Calls))
	for i, call := range a.Calls {
		calls[i] = fmt.Sprintf("%s(%s)", call.Func.Name, expr.FormatList(call.Args))
	}
	text := "Apply: " + strings.Join(calls, ", ")
	if a.Ordinality != nil {
		text += "; with ordinality"
	}
	if a.Outer {
		text += "; keeps rows without results"
	}
	return text
}
