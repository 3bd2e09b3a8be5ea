package source

import (
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// columnsOfDeletes returns the columns of a scan in which a delete needs its values.
func columnsOfDeletes(n *plan.Scan) expr.ColumnSet {
	if n.Deletes == nil {
		return nil
	}
	needed := slices.Clone(n.Deletes.Key)
	if n.Deletes.Timed {
		needed = append(needed, n.Watermark.EventTime)
	}
	return n.InputsOf(needed...)
}

// compute adds the computed columns to b, and checks those that may not be NULL.
func (w *ScanWorker) compute(b vector.Batch) (vector.Batch, error) {
	if err := w.checkIncludedText(b); err != nil {
		return b, err
	}
	given := len(b.Columns)
	var deleted vector.Bitmap
	if w.scan.node.Deletes != nil {
		if deleted = b.Columns[given-1].Bools(); deleted.Count(b.Len) == 0 {
			deleted = nil
		}
	}
	for i, c := range w.columns {
		exempt := deleted
		if w.ofDeletes[c.ID] {
			exempt = nil
		}
		if i >= given {
			value, err := runExcept(w.computed[i-given], c.Typ, b, exempt)
			if err != nil {
				return b, err
			}
			b = b.With(value)
		}
		if b.Columns[i].Validity() == nil || !w.scan.node.NotNull[c.ID] {
			continue
		}
		for row := range b.Len {
			if b.Columns[i].IsNull(row) && (exempt == nil || !exempt.Get(row)) {
				return b, &vector.RowError{Row: row, Err: w.nullError(c, deleted != nil && deleted.Get(row))}
			}
		}
	}
	return b, nil
}

// runExcept evaluates a column of type t, which is NULL in the rows that are exempt. That may be nil.
func runExcept(program *eval.Program, t types.Type, b vector.Batch, exempt vector.Bitmap) (*vector.Vector, error) {
	if exempt == nil {
		value, err := program.Run(b)
		if err != nil {
			return nil, err
		}
		return value.Columns[0].As(t), nil
	}
	var rows []int32
	refs := make([]vector.Ref, b.Len)
	for row := range refs {
		if !exempt.Get(row) {
			refs[row], rows = vector.Ref{Source: 1, Row: int32(len(rows))}, append(rows, int32(row))
		}
	}
	if len(rows) == 0 {
		return vector.Constant(t, types.Null, b.Len).Flat(), nil
	}
	value, err := runExcept(program, t, b.Take(rows), nil)
	if failed, ok := errors.AsType[*vector.RowError](err); ok {
		return nil, &vector.RowError{Row: int(rows[failed.Row]), Err: failed.Err}
	} else if err != nil {
		return nil, err
	}
	return vector.Interleave(t, []*vector.Vector{vector.Constant(t, types.Null, 1).Flat(), value}, refs), nil
}

func (w *ScanWorker) nullError(c *expr.Column, isDelete bool) error {
	n := w.scan.node
	switch isTime := n.Watermark != nil && n.Watermark.EventTime.ID == c.ID; {
	case n.Deletes != nil && expr.IndexOf(n.Deletes.Key, c) >= 0:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "column %q of the primary key is NULL", c.Name)
	case isTime && isDelete:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "a delete has no event time %q, so it has no place among the versions of its key", c.Name).
			WithHint("Put the watermark on a column from INCLUDE timestamp.")
	case isTime:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "the event time %q is NULL", c.Name)
	}
	return sqlerr.New(sqlerr.NullValueNotAllowed, "null value in column %q violates not-null constraint", c.Name)
}
