// Package encode writes rows as JSON lines and as CSV, for sinks and for the shell.
//
// A batch is first turned into Columns. Rows are then appended one at a time, in any order, without allocating.
package encode

import (
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Column reads one vector, with the buffers of the commonest types at hand.
type Column struct {
	vector  *vector.Vector
	typ     types.Type
	zone    *time.Location
	valid   vector.Validity
	int32s  []int32
	int64s  []int64
	floats  []float64
	strings vector.Strings
}

// Columns returns the columns of b, in the memory of reuse. Zone is the one in which a TIMESTAMPTZ is written.
func Columns(reuse []Column, b vector.Batch, zone *time.Location) []Column {
	columns := reuse[:0]
	for _, v := range b.Columns {
		v = v.Flat()
		c := Column{vector: v, typ: v.Type(), zone: zone, valid: v.Validity()}
		switch c.typ.Kind {
		case types.KindInteger:
			c.int32s = vector.Values[int32](v)
		case types.KindBigInt, types.KindTimestamp, types.KindTimestampTZ:
			c.int64s = vector.Values[int64](v)
		case types.KindDouble:
			c.floats = vector.Values[float64](v)
		case types.KindText:
			c.strings = v.Strings()
		}
		columns = append(columns, c)
	}
	return columns
}

// IsNull reports whether row i is NULL.
func (c *Column) IsNull(i int) bool { return c.valid.IsNull(i) }

func (c *Column) datum(i int) types.Datum {
	switch {
	case c.int64s != nil:
		return types.NewInt(c.int64s[i])
	case c.floats != nil:
		return types.NewFloat(c.floats[i])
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
		return strconv.AppendInt(dst, int64(c.int32s[i]), 10)
	case types.KindBigInt:
		return strconv.AppendInt(dst, c.int64s[i], 10)
	case types.KindText:
		return append(dst, c.strings.At(i)...)
	}
	return textform.Append(dst, c.typ, c.datum(i), c.zone)
}

// appendJSON appends row i as to_jsonb converts it.
func (c *Column) appendJSON(dst []byte, i int) []byte {
	switch kind := c.typ.Kind; {
	case kind == types.KindBigInt || kind == types.KindInteger || c.IsNull(i):
		return c.AppendText(dst, i, "null")
	case kind == types.KindText:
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
