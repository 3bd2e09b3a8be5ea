package avro

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// The branches of an optional value, as they are written.
const isAbsent, isPresent = 0, 2

// encoder writes rows as the records of schemaOf. It belongs to one goroutine.
type encoder struct {
	columns []encodedColumn
	err     *sqlerr.Error
}

// encodedColumn has a batch's values at hand, if they are of a common kind.
type encodedColumn struct {
	name    string
	write   writer
	vector  *vector.Vector
	valid   vector.Validity
	longs   []int64
	doubles []float64
	strings vector.Strings
}

// writer appends a value that is not NULL.
type writer func(dst []byte, d types.Datum) []byte

func newEncoder(columns []types.Field) *encoder {
	e := new(encoder)
	for _, column := range columns {
		e.columns = append(e.columns, encodedColumn{name: column.Name, write: e.writer(column.Type)})
	}
	return e
}

// Reset makes batch the one whose rows are appended.
func (e *encoder) Reset(batch vector.Batch) {
	for i := range e.columns {
		c, v := &e.columns[i], batch.Columns[i]
		*c = encodedColumn{name: c.name, write: c.write, vector: v, valid: v.Validity()}
		switch t := v.Type(); {
		case t.Layout() == types.LayoutInt64:
			c.longs = vector.Values[int64](v)
		case t == types.Double:
			c.doubles = vector.Values[float64](v)
		case t.Kind == types.KindText:
			c.strings = v.Strings()
		}
	}
}

func (e *encoder) appendRow(dst []byte, row int) ([]byte, error) {
	for i := range e.columns {
		switch c := &e.columns[i]; {
		case c.valid.IsNull(row):
			dst = append(dst, isAbsent)
		case c.longs != nil:
			dst = binary.AppendVarint(append(dst, isPresent), c.longs[row])
		case c.doubles != nil:
			dst = binary.LittleEndian.AppendUint64(append(dst, isPresent), math.Float64bits(c.doubles[row]))
		case c.strings.Offsets != nil:
			dst = appendString(append(dst, isPresent), c.strings.At(row))
		default:
			if dst = c.write(append(dst, isPresent), c.vector.Datum(row)); e.err != nil {
				err := e.err.Within("column %q", c.name)
				e.err = nil
				return nil, err
			}
		}
	}
	return dst, nil
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func (e *encoder) writer(t types.Type) writer {
	switch layout := t.Layout(); {
	case t.IsNested():
		whole := e.part(t)
		return func(dst []byte, d types.Datum) []byte { return whole.appendNested(dst, d.Bytes) }
	case isDecimal(t):
		return func(dst []byte, d types.Datum) []byte { return e.appendDecimal(dst, d.Numeric(), t) }
	case layout == types.LayoutNumeric || layout == types.LayoutInterval:
		var text []byte
		return func(dst []byte, d types.Datum) []byte {
			text = textform.Append(text[:0], t, d, time.UTC)
			return appendString(dst, vector.View(text))
		}
	case layout == types.LayoutBytes:
		return func(dst []byte, d types.Datum) []byte { return appendString(dst, d.Bytes) }
	case layout == types.LayoutBool:
		return func(dst []byte, d types.Datum) []byte { return append(dst, byte(d.Lo)) }
	case layout == types.LayoutFloat32:
		return func(dst []byte, d types.Datum) []byte {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(d.Float())))
		}
	case layout == types.LayoutFloat64:
		return func(dst []byte, d types.Datum) []byte { return binary.LittleEndian.AppendUint64(dst, d.Lo) }
	}
	return func(dst []byte, d types.Datum) []byte { return binary.AppendVarint(dst, d.Int()) }
}

// writtenPart writes one part of a nested value. The common layouts go without a Datum or a call.
type writtenPart struct {
	layout   types.Layout
	isStruct bool
	// isBare holds for the key of a map, which is the one value that is not optional.
	isBare bool
	parts  []writtenPart
	write  writer
}

func (e *encoder) part(t types.Type) writtenPart {
	p := writtenPart{layout: t.Layout(), isStruct: t.Kind == types.KindStruct}
	if !t.IsNested() {
		p.write = e.writer(t)
	}
	for i, f := range t.Fields() {
		p.parts = append(p.parts, e.part(f.Type))
		p.parts[i].isBare = i == 0 && t.Kind == types.KindMap && f.Type.Kind == types.KindText
	}
	return p
}

func (p *writtenPart) appendNested(dst []byte, value string) []byte {
	if p.isStruct {
		dst, _ = p.appendItem(dst, value)
		return dst
	}
	// Items go in runs whose count takes one byte, so that it can be filled in after them.
	const longestRun = 63
	for value != "" {
		at, count := len(dst), 0
		for dst = append(dst, 0); value != "" && count < longestRun; count++ {
			dst, value = p.appendItem(dst, value)
		}
		dst[at] = byte(2 * count)
	}
	return append(dst, 0)
}

// appendItem writes a struct's fields, an array's element, or a map's key and value.
func (p *writtenPart) appendItem(dst []byte, value string) (_ []byte, rest string) {
	for i := range p.parts {
		part := &p.parts[i]
		if codec.NextIsNull(value) {
			dst, value = append(dst, isAbsent), codec.Skip(value, 1)
			continue
		} else if !part.isBare {
			dst = append(dst, isPresent)
		}
		switch part.layout {
		case types.LayoutInt32, types.LayoutInt64:
			var number int64
			number, value = codec.NextInteger(value)
			dst = binary.AppendVarint(dst, number)
		case types.LayoutBytes:
			var content string
			if content, value = codec.NextString(value); part.write == nil {
				dst = part.appendNested(dst, content)
			} else {
				dst = appendString(dst, content)
			}
		default:
			var d types.Datum
			d, value = codec.Next(value)
			dst = part.write(dst, d)
		}
	}
	return dst, value
}

// appendDecimal writes the digits at t's scale, as a big-endian integer in two's complement.
func (e *encoder) appendDecimal(dst []byte, n numeric.Value, t types.Type) []byte {
	n, err := n.Constrain(t.Precision, t.Scale)
	switch {
	case err != nil:
		e.err = sqlerr.From(err)
		return dst
	case !n.IsFinite():
		e.err = sqlerr.New(sqlerr.NumericValueOutOfRange, "an Avro decimal cannot hold %s", n).
			WithHint("Cast the column to NUMERIC without a precision, which is written as text.")
		return dst
	}
	size := n.TwosComplementSize()
	dst = slices.Grow(binary.AppendVarint(dst, int64(size)), size)
	n.PutTwosComplement(dst[len(dst):][:size])
	return dst[:len(dst)+size]
}
