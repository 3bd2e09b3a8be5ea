package plan

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
)

// Async is a physical node that adds to each row values that call async functions,
// and works on many rows at once. Its input is an Exchange, so it starts a stage.
//
// It calls nothing for a retraction, whose added values are NULL: a Remember must follow.
type Async struct {
	Unary
	Assignments []Assignment
	// Overlap says how many rows are worked on at once, and whether they leave in the order that they came.
	Overlap expr.Overlap
}

// Added returns the columns that follow those of the input.
func (a *Async) Added() []*expr.Column { return assigned(a.Assignments) }

// Columns implements Node.
func (a *Async) Columns() []*expr.Column { return slices.Concat(a.Input.Columns(), a.Added()) }

// Exprs implements Evaluator.
func (a *Async) Exprs() []*expr.Expr { return assignedExprs(a.Assignments) }

// RowWise implements RowWise.
func (*Async) RowWise() {}

func (a *Async) String() string {
	order := "unordered"
	if a.Overlap.Ordered {
		order = "ordered"
	}
	return fmt.Sprintf("Async: %s; concurrency %d, %s", formatAssignments(a.Assignments), a.Overlap.Calls, order)
}
