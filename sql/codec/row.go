package codec

import (
	"github.com/millrace-sql/millrace/sql/internal/packed"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// AppendValue appends one column of a row. A row can be read without its types,
// and identical values have identical bytes.
func AppendValue(dst []byte, t types.Type, d types.Datum) []byte { return packed.Append(dst, t, d) }

// AppendInteger is AppendValue for an integer that is not NULL.
func AppendInteger(dst []byte, value int64) []byte { return packed.AppendInteger(dst, value) }

// AppendString is AppendValue for text or bytes that are not NULL.
func AppendString(dst []byte, value string) []byte { return packed.AppendString(dst, value) }

// OpenNested starts a nested value whose parts are appended next, which saves copying them.
func OpenNested(dst []byte) []byte { return packed.Open(dst) }

// CloseNested ends the value that OpenNested started at dst[start].
func CloseNested(dst []byte, start int) []byte { return packed.Close(dst, start) }

// ReadValue returns the first value of row, whose bytes it points into, and the
// rest of the row. Past the end of a row there are NULLs.
func ReadValue(row []byte) (d types.Datum, rest []byte) { return packed.Read(row) }

// ReadInto is ReadValue, but adds the value to b.
func ReadInto(b *vector.Builder, row []byte) (rest []byte) { return packed.ReadInto(b, row) }

// AppendRow appends one row of columns.
func AppendRow(dst []byte, columns []*vector.Vector, row int) []byte {
	for _, v := range columns {
		dst = AppendValue(dst, v.Type(), v.Datum(row))
	}
	return dst
}

// Rows is columns that are ready to have many of their rows encoded, which is quicker than by AppendRow.
type Rows []rowColumn

// rowColumn has a column's values at hand, if it is of a common kind.
type rowColumn struct {
	vector   *vector.Vector
	valid    vector.Validity
	integers []int64
	narrow   []int32
	strings  vector.Strings
}

// RowsOf returns the rows of columns.
func RowsOf(columns []*vector.Vector) Rows {
	rows := make(Rows, len(columns))
	for i, v := range columns {
		switch rows[i].vector, rows[i].valid = v, v.Validity(); {
		case v.IsConstant():
		case v.Type().Layout() == types.LayoutInt64:
			rows[i].integers = vector.Values[int64](v)
		case v.Type().Layout() == types.LayoutInt32:
			rows[i].narrow = vector.Values[int32](v)
		case v.Type().Layout() == types.LayoutBytes:
			rows[i].strings = v.Strings()
		}
	}
	return rows
}

// Append is AppendRow.
func (r Rows) Append(dst []byte, row int) []byte {
	for i := range r {
		switch c := &r[i]; {
		case c.integers != nil && !c.valid.IsNull(row):
			dst = packed.AppendInteger(dst, c.integers[row])
		case c.narrow != nil && !c.valid.IsNull(row):
			dst = packed.AppendInteger(dst, int64(c.narrow[row]))
		case c.strings.Offsets != nil && !c.valid.IsNull(row):
			dst = packed.AppendString(dst, c.strings.At(row))
		default:
			dst = AppendValue(dst, c.vector.Type(), c.vector.Datum(row))
		}
	}
	return dst
}

// AddRows appends each of the n rows of columns.
func (e *Encoded) AddRows(columns []*vector.Vector, n int) {
	rows := RowsOf(columns)
	for row := range n {
		e.bytes = rows.Append(e.bytes, row)
		e.ends = append(e.ends, len(e.bytes))
	}
}

// DecodeRows returns the first columns, which have the given types, of n rows.
func DecodeRows(columns []types.Type, n int, row func(i int) []byte) vector.Batch {
	builders := make([]*vector.Builder, len(columns))
	for i, t := range columns {
		builders[i] = vector.NewBuilder(t, n)
	}
	for i := range n {
		rest := row(i)
		for _, b := range builders {
			rest = ReadInto(b, rest)
		}
	}
	out := vector.Batch{Columns: make([]*vector.Vector, len(builders)), Len: n}
	for i, b := range builders {
		out.Columns[i] = b.Finish()
	}
	return out
}
