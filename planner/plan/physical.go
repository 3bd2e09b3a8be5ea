package plan

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
)

// Exchange is a physical node that moves rows between tasks, and so ends a stage.
// Rows with equal Keys go to one task. Without keys, the next stage has one task.
type Exchange struct {
	Unary
	Keys []*expr.Column
	// Retracts says that the rows may be taken back. In a Live query, EXPLAIN tells whether they are.
	Retracts, Live bool
}

// Reads implements ColumnReader.
func (e *Exchange) Reads() []*expr.Column { return e.Keys }

// RowWise implements RowWise.
func (*Exchange) RowWise() {}

func (e *Exchange) String() string {
	text := "Gather"
	if len(e.Keys) > 0 {
		text = "Exchange by " + expr.FormatList(e.Keys)
	}
	switch {
	case !e.Live:
		return text
	case e.Retracts:
		return text + " (with retractions)"
	}
	return text + " (append-only)"
}

// Remember is a physical Project that may not give the same answer twice, over
// an input with retractions. It stores each row's results, and takes back those.
type Remember struct {
	Project
	// Clock, unless it is nil, is a column of the input. A row is forgotten once that closes.
	Clock *Clock
	// Awaited are the last columns of the input, if an Async has added them. A retraction lacks their values.
	Awaited []*expr.Column
}

// Key returns the columns that a row is recognised by: all that it came with.
func (r *Remember) Key() []*expr.Column {
	input := r.Input.Columns()
	return input[:len(input)-len(r.Awaited)]
}

// Reads implements ColumnReader.
func (r *Remember) Reads() []*expr.Column { return r.Input.Columns() }

func (r *Remember) String() string {
	if r.Clock != nil {
		return r.Project.String() + "; remembers its results until " + r.Clock.Column.Name + " closes"
	}
	return r.Project.String() + "; remembers its results" + growsWith("its rows")
}

// Changelog is a physical node that writes out weights: each change becomes a row that starts with + or -.
type Changelog struct {
	Unary
	Op *expr.Column
	// Retracts says that some may start with -.
	Retracts bool
}

// Columns implements Node.
func (c *Changelog) Columns() []*expr.Column {
	return slices.Concat([]*expr.Column{c.Op}, c.Input.Columns())
}

func (c *Changelog) String() string {
	if c.Retracts {
		return "Emit changes (with retractions)"
	}
	return "Emit changes (append-only)"
}
