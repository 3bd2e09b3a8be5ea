package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Values is a list of rows.
type Values struct {
	Leaf
	Output []*expr.Column
	Rows   [][]expr.Expr
}

// OneRow returns the input of a SELECT without FROM.
func OneRow() *Values { return &Values{Rows: [][]expr.Expr{nil}} }

// Columns implements Node.
func (v *Values) Columns() []*expr.Column { return v.Output }

// Exprs implements Evaluator.
func (v *Values) Exprs() []*expr.Expr {
	var all []*expr.Expr
	for _, row := range v.Rows {
		all = append(all, places(row)...)
	}
	return all
}

func (v *Values) String() string { return fmt.Sprintf("Values: %d row(s)", len(v.Rows)) }

// FunctionScan is the rows of one call of a table function.
type FunctionScan struct {
	Leaf
	Func   *tablefunc.Func
	Args   []expr.Expr
	Output []*expr.Column
	// Preload is as for a Scan.
	Preload bool
}

// Columns implements Node.
func (f *FunctionScan) Columns() []*expr.Column { return f.Output }

// Exprs implements Evaluator.
func (f *FunctionScan) Exprs() []*expr.Expr { return places(f.Args) }

func (f *FunctionScan) String() string {
	return fmt.Sprintf("Function scan: %s(%s)", f.Func.Name, expr.FormatList(f.Args))
}

// Scan reads a source.
type Scan struct {
	Leaf
	Name   string
	Source connector.Source
	// Record is the encoded record of a source that no catalog has, as in FROM 'path'.
	Record string
	// Shown is how much of an inferred source the query passes on whole.
	Shown options.Shown
	// Envelope, unless it is nil, takes the rows out of those of Source.
	Envelope connector.Envelope
	// Decoded and Included are read from the source, and then Computed are evaluated in order.
	Decoded  []DecodedColumn
	Included []IncludedColumn
	Computed []Assignment
	// Deletes is set for a source with a primary key.
	Deletes *Deletes
	// NotNull holds the columns in which a NULL makes the row unreadable.
	NotNull expr.ColumnSet
	// SkipUnreadable sets unreadable rows aside, instead of failing on the first.
	SkipUnreadable bool
	Watermark      *Watermark
	// Retracts says that, read live, the source takes rows back.
	Retracts bool
	// Clocks are the columns of a materialized view that its own watermark closes.
	Clocks []StoredClock
	// Unjudged says that the view's rows may be late by those, and come with the watermark that they arrived under.
	Unjudged bool
	// Preload, in a physical plan, holds back barriers until all that existed at the start has been read.
	Preload bool
	// Arrival is set, in a physical plan, if an operator closes on the watermark.
	Arrival *Arrival
}

// DecodedColumn is the column at Index among those that a source declares.
type DecodedColumn struct {
	*expr.Column
	Index int
}

// IncludedColumn is a column of metadata.
type IncludedColumn struct {
	*expr.Column
	connector.Metadata
}

// Watermark says how a source's watermark follows its event time.
type Watermark struct {
	EventTime   *expr.Column
	Delay       int64 // microseconds
	IdleTimeout time.Duration
}

// Arrival is two hidden columns that carry how each row arrived to the operator that judges it.
type Arrival struct {
	// Watermark is the one that the earlier rows of the row's partition set.
	Watermark *expr.Column
	// Ordinal is the row's number in its chunk, which leads back to its line.
	Ordinal *expr.Column
}

// Columns returns both columns, or none for a nil Arrival.
func (a *Arrival) Columns() []*expr.Column {
	if a == nil {
		return nil
	}
	return []*expr.Column{a.Watermark, a.Ordinal}
}

// Columns implements Node.
func (s *Scan) Columns() []*expr.Column {
	return slices.Concat(s.Given(), assigned(s.Computed), s.Arrival.Columns())
}

// Given returns the columns that are not computed: the decoded ones, the included ones, and the flag of Deletes.
func (s *Scan) Given() []*expr.Column {
	columns := make([]*expr.Column, len(s.Decoded))
	for i, d := range s.Decoded {
		columns[i] = d.Column
	}
	for _, included := range s.Included {
		columns = append(columns, included.Column)
	}
	if s.Deletes != nil {
		columns = append(columns, s.Deletes.Flag)
	}
	return columns
}

// Exprs implements Evaluator.
func (s *Scan) Exprs() []*expr.Expr { return assignedExprs(s.Computed) }

// Prune implements Pruner.
func (s *Scan) Prune(needed expr.ColumnSet) {
	wanted := slices.DeleteFunc(s.Columns(), func(c *expr.Column) bool { return !needed[c.ID] })
	if s.Arrival != nil && s.Watermark != nil {
		wanted = append(wanted, s.Watermark.EventTime)
	}
	used := s.InputsOf(wanted...)
	s.Included = slices.DeleteFunc(s.Included, func(c IncludedColumn) bool { return !used[c.ID] })
	s.Decoded = slices.DeleteFunc(s.Decoded, func(d DecodedColumn) bool { return !used[d.ID] })
	s.Computed = slices.DeleteFunc(s.Computed, func(a Assignment) bool { return !used[a.Column.ID] })
}

func (s *Scan) String() string {
	text := fmt.Sprintf("Scan %s (%s): reads [%s]", s.Name, s.Source.Describe(), expr.FormatList(s.Given()))
	if len(s.Computed) > 0 {
		text += "; computes " + formatAssignments(s.Computed)
	}
	if s.Arrival != nil && s.Watermark != nil {
		text += fmt.Sprintf("; watermark %s - %s", s.Watermark.EventTime.Name, formatSpan(s.Watermark.Delay))
	}
	return text
}

func formatSpan(micros int64) string {
	return string(datetime.AppendInterval(nil, datetime.Interval{Micros: micros}))
}
