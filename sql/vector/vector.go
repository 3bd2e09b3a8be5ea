// Package vector holds columns as Arrow arrays, and gives kernels typed access
// to their buffers.
//
// Vectors are immutable once built and belong to the garbage collector, so any
// goroutine may keep or share one, and nothing is retained or released. Strings
// read from a vector point into it: clone one before keeping it for long.
//
// The Arrow type of each layout:
//
//	Bool             Boolean (bit-packed)
//	Int16..Float64   the fixed-width type of that name; Date32, Time64 and Timestamp (microseconds)
//	Bytes            Utf8, or Binary for BYTEA and the nested types
//	Numeric          BinaryView: a scale and a 64-bit coefficient inline, wider values out of line
//	Interval         FixedSizeBinary(16): months, days, microseconds
//
// Structs and arrays may start as the columns of their Parts, and are then packed into bytes on demand.
//
// What a NULL row holds in the value buffer is well-formed but unspecified.
package vector

import (
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/types"
)

// Vector is a column of values of one type.
type Vector struct {
	typ  types.Type
	data *array.Data
	// length differs from the array's only in a constant, whose one row stands for all.
	length   int
	constant bool
	// deferred, if set, has the values, and data only their validity.
	deferred *deferred
}

// Fixed is the Go type of one value of a fixed-width layout.
type Fixed interface {
	int16 | int32 | int64 | float32 | float64 | datetime.Interval
}

// Arrow's order of buffers.
const (
	validityBuffer = iota
	valueBuffer    // values, offsets or views
	heapBuffer
)

var arrowTypes = [...]arrow.DataType{
	types.KindUnknown:     arrow.BinaryTypes.String,
	types.KindBoolean:     arrow.FixedWidthTypes.Boolean,
	types.KindSmallInt:    arrow.PrimitiveTypes.Int16,
	types.KindInteger:     arrow.PrimitiveTypes.Int32,
	types.KindBigInt:      arrow.PrimitiveTypes.Int64,
	types.KindNumeric:     arrow.BinaryTypes.BinaryView,
	types.KindReal:        arrow.PrimitiveTypes.Float32,
	types.KindDouble:      arrow.PrimitiveTypes.Float64,
	types.KindText:        arrow.BinaryTypes.String,
	types.KindBytea:       arrow.BinaryTypes.Binary,
	types.KindDate:        arrow.FixedWidthTypes.Date32,
	types.KindTime:        arrow.FixedWidthTypes.Time64us,
	types.KindTimestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindTimestampTZ: arrow.FixedWidthTypes.Timestamp_us,
	types.KindInterval:    &arrow.FixedSizeBinaryType{ByteWidth: 16},
	types.KindJSONB:       arrow.BinaryTypes.String,
	types.KindArray:       arrow.BinaryTypes.Binary,
	types.KindStruct:      arrow.BinaryTypes.Binary,
	types.KindMap:         arrow.BinaryTypes.Binary,
}

func newVector(t types.Type, n int, valid Validity, buffers ...[]byte) *Vector {
	wrapped := make([]*memory.Buffer, 1+len(buffers))
	nulls := 0
	if valid != nil {
		if nulls = n - Bitmap(valid).Count(n); nulls > 0 {
			wrapped[validityBuffer] = memory.NewBufferBytes(valid)
		}
	}
	for i, b := range buffers {
		wrapped[valueBuffer+i] = memory.NewBufferBytes(b)
	}
	return &Vector{typ: t, length: n, data: array.NewData(arrowTypes[t.Kind], n, wrapped, nil, nulls, 0)}
}

// Of wraps values as a vector, without copying them.
func Of[T Fixed](t types.Type, values []T, valid Validity) *Vector {
	return newVector(t, len(values), valid, recast[byte](values))
}

// OfBools wraps the first n bits as a BOOLEAN vector.
func OfBools(n int, bits Bitmap, valid Validity) *Vector {
	return newVector(types.Boolean, n, valid, bits)
}

// OfStrings wraps s as a vector of LayoutBytes.
func OfStrings(t types.Type, s Strings, valid Validity) *Vector {
	return newVector(t, len(s.Offsets)-1, valid, recast[byte](s.Offsets), s.Heap)
}

// OfNumerics wraps s as a vector of LayoutNumeric.
func OfNumerics(t types.Type, s Numerics, valid Validity) *Vector {
	return newVector(t, len(s.Cells), valid, recast[byte](s.Cells), s.Heap)
}

// Constant returns n rows of d, stored once. Only the arguments and results of
// kernels may be constants; the columns of a Batch never are.
func Constant(t types.Type, d types.Datum, n int) *Vector {
	b := NewBuilder(t, 1)
	b.AppendDatum(d)
	return b.Finish().Repeat(n)
}

// Repeat returns a constant with n copies of v's first row.
func (v *Vector) Repeat(n int) *Vector {
	return &Vector{typ: v.typ, data: v.data, length: n, constant: true, deferred: v.deferred}
}

// Flat returns v with every row stored.
func (v *Vector) Flat() *Vector {
	if !v.constant {
		return v
	}
	return v.gather(make([]int32, v.length))
}

// As returns v under another type of the same layout.
func (v *Vector) As(t types.Type) *Vector {
	if t == v.typ {
		return v
	}
	if v.deferred != nil && t.Base() == v.typ.Base() {
		return &Vector{typ: t, data: v.data, length: v.length, constant: v.constant, deferred: v.deferred}
	}
	data := array.NewData(arrowTypes[t.Kind], v.data.Len(), v.stored().Buffers(), nil, v.data.NullN(), 0)
	return &Vector{typ: t, data: data, length: v.length, constant: v.constant}
}

// Type returns the SQL type of the values.
func (v *Vector) Type() types.Type { return v.typ }

// Len returns the number of rows.
func (v *Vector) Len() int { return v.length }

// IsConstant reports whether v's buffers hold one row that stands for all.
func (v *Vector) IsConstant() bool { return v.constant }

// Mask lets one loop read constants and columns alike: row i is at index i&Mask() of the buffers.
func (v *Vector) Mask() int {
	if v.constant {
		return 0
	}
	return -1
}

// Array returns v as an Arrow array that shares its buffers.
func (v *Vector) Array() arrow.Array { return array.MakeFromData(v.Flat().stored()) }

// Validity returns which stored rows are not NULL. It is nil when none is NULL.
func (v *Vector) Validity() Validity { return bufferOf(v.data, validityBuffer) }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Validity().IsNull(i & v.Mask()) }

// Values returns the stored rows of a vector of a fixed-width layout.
func Values[T Fixed](v *Vector) []T { return cells[T](v) }

// Bools returns the stored rows of a BOOLEAN vector.
func (v *Vector) Bools() Bitmap { return v.buffer(valueBuffer) }

// Strings returns the stored rows of a vector of LayoutBytes.
func (v *Vector) Strings() Strings {
	return Strings{Offsets: cells[int32](v), Heap: v.buffer(heapBuffer)}
}

// Numerics returns the stored rows of a vector of LayoutNumeric.
func (v *Vector) Numerics() Numerics {
	return Numerics{Cells: cells[NumericCell](v), Heap: v.buffer(heapBuffer)}
}

// Datums sets every stride-th of dst to the next row, from start on. That is quicker than Datum, whose result is slow to copy.
func (v *Vector) Datums(dst []types.Datum, stride, start int) {
	mask, valid := v.Mask(), v.Validity()
	switch v.typ.Layout() {
	case types.LayoutInt32:
		integerDatums(dst, stride, start, mask, cells[int32](v))
	case types.LayoutInt64, types.LayoutFloat64:
		integerDatums(dst, stride, start, mask, cells[int64](v))
	case types.LayoutBytes:
		values := v.Strings()
		for at, row := 0, start; at < len(dst); at, row = at+stride, row+1 {
			d := &dst[at]
			d.Null, d.Lo, d.Hi, d.Bytes = false, 0, 0, values.At(row&mask)
		}
	default:
		for at, row := 0, start; at < len(dst); at, row = at+stride, row+1 {
			dst[at] = v.Datum(row)
		}
	}
	for at, row := 0, start; valid != nil && at < len(dst); at, row = at+stride, row+1 {
		if valid.IsNull(row & mask) {
			dst[at] = types.Null
		}
	}
}

func integerDatums[T int32 | int64](dst []types.Datum, stride, start, mask int, values []T) {
	for at, row := 0, start; at < len(dst); at, row = at+stride, row+1 {
		d := &dst[at]
		d.Null, d.Lo, d.Hi, d.Bytes = false, uint64(values[row&mask]), 0, ""
	}
}

// Datum returns row i.
func (v *Vector) Datum(i int) types.Datum {
	i &= v.Mask()
	if v.Validity().IsNull(i) {
		return types.Null
	}
	switch v.typ.Layout() {
	case types.LayoutBool:
		return types.NewBool(v.Bools().Get(i))
	case types.LayoutInt16:
		return types.NewInt(int64(cells[int16](v)[i]))
	case types.LayoutInt32:
		return types.NewInt(int64(cells[int32](v)[i]))
	case types.LayoutInt64:
		return types.NewInt(cells[int64](v)[i])
	case types.LayoutFloat32:
		return types.NewFloat(float64(cells[float32](v)[i]))
	case types.LayoutFloat64:
		return types.NewFloat(cells[float64](v)[i])
	case types.LayoutNumeric:
		return types.NewNumeric(v.Numerics().At(i))
	case types.LayoutInterval:
		return types.NewInterval(cells[datetime.Interval](v)[i])
	default:
		return types.NewString(v.Strings().At(i))
	}
}

func (v *Vector) buffer(i int) []byte { return bufferOf(v.stored(), i) }

func bufferOf(data *array.Data, i int) []byte {
	if b := data.Buffers()[i]; b != nil {
		return b.Bytes()
	}
	return nil
}

func cells[T any](v *Vector) []T { return recast[T](v.buffer(valueBuffer)) }

// recast views a slice of one pointer-free type as a slice of another.
func recast[To, From any](s []From) []To {
	var to To
	n := uintptr(len(s)) * unsafe.Sizeof(s[0]) / unsafe.Sizeof(to)
	if n == 0 {
		return nil // a pointer to a To would reach past s
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}
