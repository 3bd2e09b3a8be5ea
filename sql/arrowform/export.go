// Package arrowform converts batches to and from the Arrow records that other programs use.
//
// Vectors are Arrow arrays already, but those of numbers with a scale, of intervals and of
// nested values have a layout of the engine's own, which is rebuilt here as the standard one.
// Other columns leave without a copy. Whatever comes in is copied, and checked as text would be.
package arrowform

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const nanosPerMicro = 1000

// Schema returns the schema of the records that have the given columns.
func Schema(columns []types.Field) *arrow.Schema { return arrow.NewSchema(arrowFields(columns), nil) }

func arrowFields(columns []types.Field) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: arrowType(column.Type), Nullable: true}
	}
	return fields
}

func arrowType(t types.Type) arrow.DataType {
	switch t.Kind {
	case types.KindNumeric:
		if t.Constrained && t.Precision <= decimal128.MaxPrecision && 0 <= t.Scale && t.Scale <= t.Precision {
			return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
		}
		return arrow.BinaryTypes.String // no decimal holds every value
	case types.KindInterval:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	case types.KindArray:
		return arrow.ListOf(arrowType(t.Elem()))
	case types.KindStruct:
		return arrow.StructOf(arrowFields(t.Fields())...)
	case types.KindMap:
		return arrow.MapOf(arrowType(t.Key()), arrowType(t.Elem()))
	}
	return vector.Constant(t, types.Null, 0).Array().DataType()
}

// Record returns b as a record of the schema that Schema gave for its columns.
func Record(schema *arrow.Schema, b vector.Batch) (arrow.Record, error) {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, column := range b.Columns {
		var err error
		if arrays[i], err = export(schema.Field(i).Type, column); err != nil {
			return nil, sqlerr.From(err).Within("column %q", schema.Field(i).Name)
		}
	}
	return array.NewRecord(schema, arrays, int64(b.Len)), nil
}

func export(as arrow.DataType, column *vector.Vector) (arrow.Array, error) {
	if t := column.Type(); !t.IsNested() && t.Kind != types.KindNumeric && t.Kind != types.KindInterval {
		return column.Array(), nil
	}
	builder := array.NewBuilder(memory.NewGoAllocator(), as)
	builder.Reserve(column.Len())
	for row := range column.Len() {
		if err := appendValue(builder, column.Type(), column.Datum(row)); err != nil {
			return nil, err
		}
	}
	return builder.NewArray(), nil
}

func appendValue(builder array.Builder, t types.Type, d types.Datum) error {
	if d.Null {
		builder.AppendNull()
		return nil
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(d.Bool())
	case *array.Int16Builder:
		b.Append(int16(d.Int()))
	case *array.Int32Builder:
		b.Append(int32(d.Int()))
	case *array.Int64Builder:
		b.Append(d.Int())
	case *array.Float32Builder:
		b.Append(float32(d.Float()))
	case *array.Float64Builder:
		b.Append(d.Float())
	case *array.Date32Builder:
		b.Append(arrow.Date32(d.Int()))
	case *array.Time64Builder:
		b.Append(arrow.Time64(d.Int()))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(d.Int()))
	case *array.BinaryBuilder:
		b.AppendString(d.Bytes)
	case *array.StringBuilder:
		if t.Kind == types.KindNumeric {
			d = types.NewString(d.Numeric().String())
		}
		b.Append(d.Bytes)
	case *array.Decimal128Builder:
		return appendDecimal(b, t, d.Numeric())
	case *array.MonthDayNanoIntervalBuilder:
		i := d.Interval()
		if i.Micros > math.MaxInt64/nanosPerMicro || i.Micros < math.MinInt64/nanosPerMicro {
			return sqlerr.New(sqlerr.IntervalFieldOverflow, "interval out of range for Arrow").WithHint("Apply justify_hours to it.")
		}
		b.Append(arrow.MonthDayNanoInterval{Months: i.Months, Days: i.Days, Nanoseconds: i.Micros * nanosPerMicro})
	case *array.ListBuilder:
		b.Append(true)
		return appendParts(t, d, func(int) array.Builder { return b.ValueBuilder() })
	case *array.MapBuilder:
		b.Append(true)
		entry := [...]array.Builder{b.KeyBuilder(), b.ItemBuilder()}
		return appendParts(t, d, func(i int) array.Builder { return entry[i%2] })
	case *array.StructBuilder:
		b.Append(true)
		return appendParts(t, d, b.FieldBuilder)
	}
	return nil
}

func appendParts(t types.Type, d types.Datum, builder func(part int) array.Builder) error {
	for i, part := range codec.Parts(d.Bytes) {
		if err := appendValue(builder(i), t.Part(i), part); err != nil {
			return err
		}
	}
	return nil
}

func appendDecimal(b *array.Decimal128Builder, t types.Type, n numeric.Value) error {
	if !n.IsFinite() {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "Arrow's decimals have no %s", n).WithHint("Cast the column to NUMERIC without a precision.")
	}
	n, err := n.Constrain(t.Precision, t.Scale)
	if err != nil {
		return err
	}
	if n.Wide == "" {
		b.Append(decimal128.FromI64(n.Coef))
	} else {
		coefficient, _ := n.Big()
		b.Append(decimal128.FromBigInt(coefficient))
	}
	return nil
}
