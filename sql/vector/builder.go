package vector

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
)

// Builder makes a vector a row at a time. Use AppendDatum, or the append method of the type's layout.
type Builder struct {
	typ      types.Type
	layout   types.Layout // of typ, which is slow to copy for each row
	length   int
	nulls    []int32
	fixed    []byte // booleans take a byte each until Finish packs them
	strings  Strings
	numerics Numerics
}

var fixedWidths = [...]int{
	types.LayoutBool: 1, types.LayoutInt16: 2, types.LayoutInt32: 4, types.LayoutInt64: 8,
	types.LayoutFloat32: 4, types.LayoutFloat64: 8, types.LayoutInterval: 16,
}

// NewBuilder returns a builder with room for the given number of rows.
func NewBuilder(t types.Type, rows int) *Builder {
	b := &Builder{typ: t, layout: t.Layout()}
	switch b.layout {
	case types.LayoutBytes:
		b.strings.Offsets = make([]int32, 1, rows+1)
	case types.LayoutNumeric:
		b.numerics.Cells = make([]NumericCell, 0, rows)
	default:
		b.fixed = make([]byte, 0, rows*fixedWidths[b.layout])
	}
	return b
}

// Type returns the type of the vector being built.
func (b *Builder) Type() types.Type { return b.typ }

// Layout returns that of its type.
func (b *Builder) Layout() types.Layout { return b.layout }

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.length }

// AppendNull adds a NULL.
func (b *Builder) AppendNull() {
	b.nulls = append(b.nulls, int32(b.length))
	b.AppendDatum(types.Datum{})
}

// AppendBool adds a row of LayoutBool.
func (b *Builder) AppendBool(v bool) {
	b.fixed = append(b.fixed, byte(types.NewBool(v).Lo))
	b.length++
}

// AppendInt16 adds a row of LayoutInt16.
func (b *Builder) AppendInt16(v int16) {
	b.fixed = binary.LittleEndian.AppendUint16(b.fixed, uint16(v))
	b.length++
}

// AppendInt32 adds a row of LayoutInt32.
func (b *Builder) AppendInt32(v int32) {
	b.fixed = binary.LittleEndian.AppendUint32(b.fixed, uint32(v))
	b.length++
}

// AppendInt64 adds a row of LayoutInt64, or the bits of one of LayoutFloat64.
func (b *Builder) AppendInt64(v int64) {
	b.fixed = binary.LittleEndian.AppendUint64(b.fixed, uint64(v))
	b.length++
}

// AppendFloat32 adds a row of LayoutFloat32.
func (b *Builder) AppendFloat32(v float32) { b.AppendInt32(int32(math.Float32bits(v))) }

// AppendInterval adds a row of LayoutInterval.
func (b *Builder) AppendInterval(v datetime.Interval) {
	d := types.NewInterval(v)
	b.fixed = binary.LittleEndian.AppendUint64(b.fixed, d.Hi)
	b.AppendInt64(int64(d.Lo))
}

// AppendString adds a copy of v as a row of LayoutBytes.
func (b *Builder) AppendString(v string) {
	if len(b.strings.Heap)+len(v) > cap(b.strings.Heap) {
		b.growHeap(len(v))
	}
	b.strings.Heap = append(b.strings.Heap, v...)
	b.strings.Offsets = append(b.strings.Offsets, int32(len(b.strings.Heap)))
	b.length++
}

// growHeap makes room for size more bytes, and for the rows to come if they are like those so far.
func (b *Builder) growHeap(size int) {
	const sampleRows, mostGrowth = 16, 64
	needed := len(b.strings.Heap) + size
	checkHeapSize(needed)
	capacity := 2 * needed
	if b.length == 0 {
		capacity = needed
	} else if b.length >= sampleRows {
		expected := needed * cap(b.strings.Offsets) / b.length
		capacity = min(max(expected+expected/8, needed+needed/2), mostGrowth*needed)
	}
	b.strings.Heap = append(make([]byte, 0, max(needed, min(capacity, MaxHeapBytes))), b.strings.Heap...)
}

// AppendNumeric adds a row of LayoutNumeric.
func (b *Builder) AppendNumeric(v numeric.Value) {
	b.numerics.Append(v)
	b.length++
}

// AppendDatum adds a row of any layout, or a NULL.
func (b *Builder) AppendDatum(d types.Datum) {
	if d.Null {
		b.AppendNull()
		return
	}
	switch b.layout {
	case types.LayoutBool:
		b.AppendBool(d.Bool())
	case types.LayoutInt16:
		b.AppendInt16(int16(d.Int()))
	case types.LayoutInt32:
		b.AppendInt32(int32(d.Int()))
	case types.LayoutInt64, types.LayoutFloat64:
		b.AppendInt64(d.Int())
	case types.LayoutFloat32:
		b.AppendFloat32(float32(d.Float()))
	case types.LayoutBytes:
		b.AppendString(d.Bytes)
	case types.LayoutNumeric:
		b.AppendNumeric(d.Numeric())
	case types.LayoutInterval:
		b.AppendInterval(d.Interval())
	}
}

// Truncate drops the rows from n on, if there are any.
func (b *Builder) Truncate(n int) {
	if n >= b.length {
		return
	}
	b.length = n
	for len(b.nulls) > 0 && int(b.nulls[len(b.nulls)-1]) >= n {
		b.nulls = b.nulls[:len(b.nulls)-1]
	}
	switch b.layout {
	case types.LayoutBytes:
		b.strings = Strings{Offsets: b.strings.Offsets[:n+1], Heap: b.strings.Heap[:b.strings.Offsets[n]]}
	case types.LayoutNumeric:
		b.numerics.Cells = b.numerics.Cells[:n]
	default:
		b.fixed = b.fixed[:n*fixedWidths[b.layout]]
	}
}

// Finish returns the vector. The builder must not be used again.
func (b *Builder) Finish() *Vector {
	var valid Validity
	for _, row := range b.nulls {
		valid.SetNull(int(row), b.length)
	}
	switch b.layout {
	case types.LayoutBool:
		return OfBools(b.length, Pack(recast[bool](b.fixed)), valid)
	case types.LayoutBytes:
		return OfStrings(b.typ, b.strings, valid)
	case types.LayoutNumeric:
		return OfNumerics(b.typ, b.numerics, valid)
	default:
		return newVector(b.typ, b.length, valid, b.fixed)
	}
}

// Generate returns n rows of type t, each from a call of row.
func Generate(t types.Type, n int, row func(i int) (types.Datum, error)) (*Vector, error) {
	b := NewBuilder(t, n)
	for i := range n {
		d, err := row(i)
		if err != nil {
			return nil, err
		}
		b.AppendDatum(d)
	}
	return b.Finish(), nil
}

// Collect is Generate for rows that cannot fail.
func Collect(t types.Type, n int, row func(i int) types.Datum) *Vector {
	b := NewBuilder(t, n)
	for i := range n {
		b.AppendDatum(row(i))
	}
	return b.Finish()
}
