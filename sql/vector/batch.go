package vector

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// Batch is a run of changes: the columns of an Arrow record, and a weight for
// each row. A weight of +1 adds the row and -1 takes it back.
type Batch struct {
	Columns []*Vector
	// Len is the number of rows, which a batch without columns has too.
	Len     int
	Weights Weights
}

// Weights holds the weight of each row of a batch. It is nil when all are +1.
type Weights []int64

// At returns the weight of row i.
func (w Weights) At(i int) int64 {
	if w == nil {
		return 1
	}
	return w[i]
}

// Pick returns b with only the columns at the given indexes.
func (b Batch) Pick(columns []int) Batch {
	out := Batch{Columns: make([]*Vector, len(columns)), Len: b.Len, Weights: b.Weights}
	for i, column := range columns {
		out.Columns[i] = b.Columns[column]
	}
	return out
}

// With returns b with more columns after its own.
func (b Batch) With(columns ...*Vector) Batch {
	b.Columns = slices.Concat(b.Columns, columns)
	return b
}

// Take returns the given rows of b, in the given order.
func (b Batch) Take(rows []int32) Batch {
	out := Batch{Columns: make([]*Vector, len(b.Columns)), Len: len(rows)}
	for i, column := range b.Columns {
		out.Columns[i] = column.Take(rows)
	}
	if b.Weights != nil {
		out.Weights = Gather(b.Weights, rows)
	}
	return out
}

// Keep is Take for rows in ascending order, none of them twice.
func (b Batch) Keep(rows []int32) Batch {
	if len(rows) == b.Len {
		return b
	}
	return b.Take(rows)
}

// Slice returns the rows from start up to end.
func (b Batch) Slice(start, end int) Batch {
	if start == 0 && end == b.Len {
		return b
	}
	return b.Take(Range(start, end))
}

// FromRows builds a batch of rows that have the given types.
func FromRows(columns []types.Type, rows [][]types.Datum) Batch {
	out := Batch{Len: len(rows)}
	for i, t := range columns {
		b := NewBuilder(t, len(rows))
		for _, row := range rows {
			b.AppendDatum(row[i])
		}
		out.Columns = append(out.Columns, b.Finish())
	}
	return out
}

// InterleaveBatches returns the rows that refs name, in order. The sources have the same columns, and no weights.
func InterleaveBatches(sources []Batch, refs []Ref) Batch {
	out := Batch{Len: len(refs)}
	if len(refs) > 0 && len(refs) < len(sources) {
		// The cost must follow the rows, or taking many batches out of many would be quadratic.
		named, renumbered := make([]Batch, len(refs)), make([]Ref, len(refs))
		for i, ref := range refs {
			named[i], renumbered[i] = sources[ref.Source], Ref{int32(i), ref.Row}
		}
		sources, refs = named, renumbered
	}
	column := make([]*Vector, len(sources))
	for i, first := range sources[0].Columns {
		for s, source := range sources {
			column[s] = source.Columns[i]
		}
		out.Columns = append(out.Columns, Interleave(first.Type(), column, refs))
	}
	return out
}

// RowError is a failure that one row of a batch caused.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }
