package columns

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	arrow17 "github.com/apache/arrow/go/v17/arrow"
	array17 "github.com/apache/arrow/go/v17/arrow/array"
	memory17 "github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/sql/arrowform"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/goform"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Vector returns a column that the library has read, where t is the SQLType of its Iceberg type. The two may
// share memory, which must be the garbage collector's, as it is by default; the array may then be released.
// The error for a value that SQL does not have, such as text with a zero byte, is a *vector.RowError.
func Vector(values arrow.Array, t types.Type) (_ *vector.Vector, err error) {
	defer sqlerr.Recover(&err)
	if v := flatVector(values, t); v != nil {
		return v, nil
	}
	data, err := toV17(values.Data())
	if err != nil {
		return nil, err
	}
	v, err := arrowform.Vector(array17.MakeFromData(data), 0, values.Len())
	if err != nil {
		return nil, err
	}
	if v.Type().Base() != t.Base() {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a data file has %s in place of %s", v.Type(), t)
	}
	return v.As(t), nil
}

// flatVector returns nil unless all the values are good as they are.
func flatVector(values arrow.Array, t types.Type) *vector.Vector {
	if values.Len() == 0 {
		return vector.NewBuilder(t, 0).Finish()
	}
	var valid vector.Validity
	if values.NullN() > 0 && values.NullBitmapBytes() != nil {
		valid = vector.Validity(copyBits(values.NullBitmapBytes(), values))
	}
	switch a := values.(type) {
	case *array.Boolean:
		return vector.OfBools(a.Len(), copyBits(a.Data().Buffers()[1].Bytes(), a), valid)
	case *array.Int32:
		return fixedVector[int32](a, t, types.KindInteger, valid)
	case *array.Int64:
		return fixedVector[int64](a, t, types.KindBigInt, valid)
	case *array.Float32:
		return fixedVector[float32](a, t, types.KindReal, valid)
	case *array.Float64:
		return fixedVector[float64](a, t, types.KindDouble, valid)
	case *array.Date32:
		if all(a.Date32Values(), datetime.CheckDate) {
			return fixedVector[int32](a, t, types.KindDate, valid)
		}
	case *array.Timestamp:
		if t.IsTimestamp() && a.DataType().(*arrow.TimestampType).Unit == arrow.Microsecond && all(a.TimestampValues(), datetime.CheckTimestamp) {
			return fixedVector[int64](a, t, t.Kind, valid)
		}
	case *array.Decimal128:
		return decimalVector(a, t, valid)
	case *array.Binary:
		if t.Kind == types.KindBytea {
			return vector.OfStrings(t, rebased(a.ValueOffsets(), a.ValueBytes()), valid)
		}
	case *array.String:
		if s := rebased(a.ValueOffsets(), a.ValueBytes()); t.Kind == types.KindText && isText(s) {
			return vector.OfStrings(t, s, valid)
		}
	}
	return nil
}

// copyBits gives one of an array's bitmaps the alignment and the padding of a vector's.
func copyBits(bits []byte, of arrow.Array) vector.Bitmap {
	out := vector.NewBitmap(of.Len())
	bitutil.CopyBitmap(bits, of.Data().Offset(), of.Len(), out, 0)
	return out
}

func fixedVector[T int32 | int64 | float32 | float64](a arrow.Array, t types.Type, kind types.Kind, valid vector.Validity) *vector.Vector {
	if t.Kind != kind {
		return nil
	}
	return vector.Of(t, arrow.GetValues[T](a.Data(), 1), valid)
}

func decimalVector(a *array.Decimal128, t types.Type, valid vector.Validity) *vector.Vector {
	if t.Kind != types.KindNumeric {
		return nil
	}
	out, scale := vector.Numerics{Cells: make([]vector.NumericCell, 0, a.Len())}, a.DataType().(*arrow.Decimal128Type).Scale
	for _, n := range a.Values() {
		out.Append(numeric.FromScaledInt128(n.HighBits(), n.LowBits(), scale))
	}
	return vector.OfNumerics(t, out, valid)
}

// rebased returns the values that start at the first offset, where heap does.
func rebased(offsets []int32, heap []byte) vector.Strings {
	if first := offsets[0]; first != 0 {
		offsets = slices.Clone(offsets)
		for i := range offsets {
			offsets[i] -= first
		}
	}
	return vector.Strings{Offsets: offsets, Heap: heap}
}

func isText(s vector.Strings) bool {
	if vector.IsASCII(vector.View(s.Heap)) {
		return bytes.IndexByte(s.Heap, 0) < 0
	}
	for row := range len(s.Offsets) - 1 {
		if goform.CheckText(s.At(row)) != nil {
			return false
		}
	}
	return true
}

// toV17 returns the same buffers in the engine's version of Arrow, but UUIDs as text.
func toV17(data arrow.ArrayData) (_ arrow17.ArrayData, err error) {
	if _, isUUID := data.DataType().(*extensions.UUIDType); isUUID {
		return uuidsAsText(array.MakeFromData(data).(*extensions.UUIDArray)), nil
	}
	children := make([]arrow17.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		if children[i], err = toV17(child); err != nil {
			return nil, err
		}
	}
	t := typeInV17(data.DataType(), children)
	if t == nil {
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the Arrow type "+data.DataType().String())
	}
	buffers := make([]*memory17.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory17.NewBufferBytes(buffer.Bytes())
		}
	}
	return array17.NewData(t, data.Len(), buffers, children, data.NullN(), data.Offset()), nil
}

func uuidsAsText(a *extensions.UUIDArray) arrow17.ArrayData {
	return vector.Collect(types.Text, a.Len(), func(row int) types.Datum {
		if a.IsNull(row) {
			return types.Null
		}
		return types.NewString(a.Value(row).String())
	}).Array().Data()
}

var plainTypes = [...]arrow17.DataType{
	arrow.NULL: arrow17.Null, arrow.BOOL: arrow17.FixedWidthTypes.Boolean, arrow.DATE32: arrow17.FixedWidthTypes.Date32,
	arrow.INT32: arrow17.PrimitiveTypes.Int32, arrow.INT64: arrow17.PrimitiveTypes.Int64,
	arrow.FLOAT32: arrow17.PrimitiveTypes.Float32, arrow.FLOAT64: arrow17.PrimitiveTypes.Float64,
	arrow.STRING: arrow17.BinaryTypes.String, arrow.LARGE_STRING: arrow17.BinaryTypes.LargeString,
	arrow.BINARY: arrow17.BinaryTypes.Binary, arrow.LARGE_BINARY: arrow17.BinaryTypes.LargeBinary,
}

// typeInV17 returns nil for a type that no Iceberg column is read as.
func typeInV17(t arrow.DataType, children []arrow17.ArrayData) arrow17.DataType {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return &arrow17.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow.FixedSizeBinaryType:
		return &arrow17.FixedSizeBinaryType{ByteWidth: t.ByteWidth}
	case *arrow.Time64Type:
		return &arrow17.Time64Type{Unit: arrow17.TimeUnit(t.Unit)}
	case *arrow.TimestampType:
		return &arrow17.TimestampType{Unit: arrow17.TimeUnit(t.Unit), TimeZone: t.TimeZone}
	case *arrow.ListType:
		return arrow17.ListOf(children[0].DataType())
	case *arrow.LargeListType:
		return arrow17.LargeListOf(children[0].DataType())
	case *arrow.MapType:
		entry := children[0].Children()
		return arrow17.MapOf(entry[0].DataType(), entry[1].DataType())
	case *arrow.StructType:
		fields := make([]arrow17.Field, len(children))
		for i, child := range children {
			fields[i] = arrow17.Field{Name: t.Field(i).Name, Type: child.DataType(), Nullable: t.Field(i).Nullable}
		}
		return arrow17.StructOf(fields...)
	}
	if int(t.ID()) < len(plainTypes) {
		return plainTypes[t.ID()]
	}
	return nil
}
