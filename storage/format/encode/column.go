// Package encode writes rows as JSON lines and as CSV, for sinks and for the shell.
//
// A batch is first turned into Columns. Rows are then appended one at a time, in any order, without allocating.
package encode

import (
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Column reads one vector, with the buffers of the commonest types at hand. It belongs to one goroutine.
type Column struct {
	vector  *vector.Vector
	typ     types.Type
	zone    *time.Location
	valid   vector.Validity
	int32s  []int32
	int64s  []int64
	floats  []float64
	strings vector.Strings
	// parts and spans stand in for strings, where structs or arrays have not been packed.
	parts []Column
	spans []vector.Span
	// isPlain says that JSON escapes nothing in any row of text. It is set along with isScanned.
	isPlain, isScanned bool
}

// Columns returns the columns of b, in the memory of reuse. Zone is the one in which a TIMESTAMPTZ is written.
func Columns(reuse []Column, b vector.Batch, zone *time.Location) []Column {
	columns := reuse[:0]
	for _, v := range b.Columns {
		columns = append(columns, newColumn(v.Flat(), zone))
	}
	return columns
}

func newColumn(v *vector.Vector, zone *time.Location) Column {
	c := Column{vector: v, typ: v.Type(), zone: zone, valid: v.Validity()}
	if p := v.Parts(); p != nil {
		c.parts, c.spans = Columns(nil, vector.Batch{Columns: p.Columns}, zone), p.Spans
		return c
	}
	switch c.typ.Kind {
	case types.KindInteger, types.KindDate:
		c.int32s = vector.Values[int32](v)
	case types.KindBigInt, types.KindTimestamp, types.KindTimestampTZ:
		c.int64s = vector.Values[int64](v)
	case types.KindDouble:
		c.floats = vector.Values[float64](v)
	case types.KindText, types.KindJSONB, types.KindArray, types.KindStruct, types.KindMap:
		c.strings = v.Strings()
	}
	return c
}

// IsNull reports whether row i is NULL.
func (c *Column) IsNull(i int) bool { return c.valid.IsNull(i) }

func (c *Column) datum(i int) types.Datum {
	switch {
	case c.int64s != nil:
		return types.NewInt(c.int64s[i])
	case c.strings.Offsets != nil:
		return types.NewString(c.strings.At(i))
	}
	return c.vector.Datum(i)
}

// AppendText appends row i as PostgreSQL prints it, or null if it is NULL.
func (c *Column) AppendText(dst []byte, i int, null string) []byte {
	if c.IsNull(i) {
		return append(dst, null...)
	}
	switch c.typ.Kind {
	case types.KindInteger:
		return textform.AppendInt(dst, int64(c.int32s[i]))
	case types.KindBigInt:
		return textform.AppendInt(dst, c.int64s[i])
	case types.KindDouble:
		return textform.AppendDouble(dst, c.floats[i])
	case types.KindDate:
		return datetime.AppendDate(dst, c.int32s[i])
	case types.KindTimestamp:
		return datetime.AppendTimestamp(dst, c.int64s[i])
	case types.KindText:
		return append(dst, c.strings.At(i)...)
	}
	return textform.Append(dst, c.typ, c.datum(i), c.zone)
}

// appendJSON appends row i as to_jsonb converts it.
func (c *Column) appendJSON(dst []byte, i int) []byte {
	if c.IsNull(i) {
		return append(dst, "null"...)
	}
	switch c.typ.Kind {
	case types.KindInteger:
		return textform.AppendInt(dst, int64(c.int32s[i]))
	case types.KindBigInt:
		return textform.AppendInt(dst, c.int64s[i])
	case types.KindDouble:
		return jsonb.AppendDouble(dst, c.floats[i])
	case types.KindDate:
		return append(datetime.AppendDate(append(dst, '"'), c.int32s[i]), '"')
	case types.KindText:
		if !c.isScanned {
			c.isScanned, c.isPlain = true, jsonb.IsPlain(vector.View(c.strings.Heap))
		}
		if c.isPlain {
			return append(vector.AppendShort(append(dst, '"'), c.strings.Heap[c.strings.Offsets[i]:c.strings.Offsets[i+1]]), '"')
		}
		return jsonb.AppendString(dst, c.strings.At(i))
	}
	return jsonb.AppendInOrder(dst, c.typ, c.datum(i), c.zone)
}

// Rows is a way to write rows. It is immutable.
type Rows interface {
	// Header returns the line that precedes the rows, or nothing.
	Header() []byte
	// AppendRow appends row i, with its line break.
	AppendRow(dst []byte, columns []Column, i int) []byte
}
