package arrowform

import (
	"errors"
	"math"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/goform"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Fields returns the columns of the batches that Batch makes of a schema's records.
func Fields(schema *arrow.Schema) (fields []types.Field, err error) {
	defer sqlerr.Recover(&err) // Arrow panics on a type that it cannot make
	for _, field := range schema.Fields() {
		c, err := open(array.NewBuilder(memory.NewGoAllocator(), decoded(field.Type)).NewArray())
		if err == nil {
			err = c.typ.CheckSize()
		}
		if err != nil {
			return nil, sqlerr.From(err).Within("column %q", field.Name)
		}
		fields = append(fields, types.Field{Name: field.Name, Type: c.typ})
	}
	return fields, nil
}

// decoded returns a type with the values of t and no dictionaries, for most of which Arrow has no builder.
func decoded(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return decoded(t.ValueType)
	case arrow.ExtensionType:
		return decoded(t.StorageType())
	case *arrow.MapType:
		return arrow.MapOf(decoded(t.KeyType()), decoded(t.ItemType()))
	case arrow.ListLikeType:
		return arrow.ListOf(decoded(t.Elem()))
	case *arrow.StructType:
		fields := t.Fields()
		for i := range fields {
			fields[i].Type = decoded(fields[i].Type)
		}
		return arrow.StructOf(fields...)
	}
	return t
}

// Batch copies a record's rows from start up to end. The error for a value is a *vector.RowError, with its row in the record.
func Batch(record arrow.Record, start, end int) (vector.Batch, error) {
	b := vector.Batch{Len: end - start}
	for i, values := range record.Columns() {
		column, err := Vector(values, start, end)
		if failed, ok := errors.AsType[*vector.RowError](err); ok {
			failed.Err = sqlerr.From(failed.Err).Within("column %q", record.ColumnName(i))
		}
		if err != nil {
			return b, err
		}
		b.Columns = append(b.Columns, column)
	}
	return b, nil
}

// Vector is Batch for one array.
func Vector(values arrow.Array, start, end int) (*vector.Vector, error) {
	c, err := open(values)
	if err != nil {
		return nil, err
	}
	builder := vector.NewBuilder(c.typ, end-start)
	for row := start; row < end; row++ {
		d, err := c.at(row)
		if err != nil {
			return nil, &vector.RowError{Row: row, Err: err}
		}
		builder.AppendDatum(d)
	}
	return builder.Finish(), nil
}

// column reads an array as values of a SQL type. The bytes of one are valid until the next is read.
type column struct {
	typ    types.Type
	values arrow.Array
	// read is for a row that is not NULL.
	read func(row int) (types.Datum, error)
}

func (c *column) at(row int) (types.Datum, error) {
	if c.values.IsNull(row) {
		return types.Null, nil
	}
	return c.read(row)
}

// typed is an array whose values have the Go type T.
type typed[T any] interface {
	arrow.Array
	Value(row int) T
}

func checked[T any](t types.Type, a typed[T], convert func(T) (types.Datum, error)) (*column, error) {
	return &column{t, a, func(row int) (types.Datum, error) { return convert(a.Value(row)) }}, nil
}

func exact[T any](t types.Type, a typed[T], convert func(T) types.Datum) (*column, error) {
	return &column{t, a, func(row int) (types.Datum, error) { return convert(a.Value(row)), nil }}, nil
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](n T) types.Datum {
	return types.NewInt(int64(n))
}

func float[T float32 | float64](f T) types.Datum { return types.NewFloat(float64(f)) }

func bytea(b []byte) types.Datum { return types.NewString(vector.View(b)) }

func text(s string) (types.Datum, error) { return types.NewString(s), goform.CheckText(s) }

func open(values arrow.Array) (*column, error) {
	switch a := values.(type) {
	case *array.Null:
		return &column{types.Text, a, func(int) (types.Datum, error) { return types.Null, nil }}, nil
	case *array.Boolean:
		return exact(types.Boolean, a, types.NewBool)
	case *array.Int8:
		return exact(types.SmallInt, a, integer[int8])
	case *array.Int16:
		return exact(types.SmallInt, a, integer[int16])
	case *array.Int32:
		return exact(types.Integer, a, integer[int32])
	case *array.Int64:
		return exact(types.BigInt, a, integer[int64])
	case *array.Uint8:
		return exact(types.SmallInt, a, integer[uint8])
	case *array.Uint16:
		return exact(types.Integer, a, integer[uint16])
	case *array.Uint32:
		return exact(types.BigInt, a, integer[uint32])
	case *array.Uint64:
		return exact(types.Numeric, a, func(n uint64) types.Datum { return types.NewNumeric(numeric.FromInt128(0, n)) })
	case *array.Float32:
		return exact(types.Real, a, float[float32])
	case *array.Float64:
		return exact(types.Double, a, float[float64])
	case *array.Decimal128:
		return decimals(a)
	case *array.Decimal256:
		return decimals(a)
	case typed[string]:
		return checked(types.Text, a, text)
	case typed[[]byte]:
		return exact(types.Bytea, a, bytea)
	case array.ExtensionArray:
		return open(a.Storage())
	case *array.Dictionary:
		words, err := open(a.Dictionary())
		if err != nil {
			return nil, err
		}
		return &column{words.typ, a, func(row int) (types.Datum, error) { return words.at(a.GetValueIndex(row)) }}, nil
	case *array.Struct:
		return structs(a)
	case *array.Map:
		return entries(a)
	case array.ListLike:
		return lists(a)
	}
	return openTemporal(values)
}

func decimals[T interface{ BigInt() *big.Int }](a typed[T]) (*column, error) {
	scale := a.DataType().(arrow.DecimalType).GetScale()
	return checked(types.Numeric, a, func(coefficient T) (types.Datum, error) {
		n, err := numeric.FromBig(coefficient.BigInt(), scale).Round(max(scale, 0))
		return types.NewNumeric(n), err
	})
}

func openTemporal(values arrow.Array) (*column, error) {
	switch a := values.(type) {
	case *array.Date32:
		return checked(types.Date, a, func(days arrow.Date32) (types.Datum, error) {
			if !datetime.IsFiniteDate(int32(days)) {
				return types.NewInt(int64(days)), nil
			}
			return date(int64(days))
		})
	case *array.Date64:
		return checked(types.Date, a, func(millis arrow.Date64) (types.Datum, error) {
			return date(floorDiv(int64(millis), datetime.Day/datetime.Millisecond))
		})
	case *array.Time32:
		return counted(types.Time, a, timeOfDay)
	case *array.Time64:
		return counted(types.Time, a, timeOfDay)
	case *array.Timestamp:
		if a.DataType().(*arrow.TimestampType).TimeZone == "" {
			return counted(types.Timestamp, a, timestamp)
		}
		return counted(types.TimestampTZ, a, timestamp)
	case *array.Duration:
		return counted(types.Interval, a, func(micros int64) (types.Datum, error) {
			return types.NewInterval(datetime.Interval{Micros: micros}), nil
		})
	case *array.MonthDayNanoInterval:
		return exact(types.Interval, a, func(i arrow.MonthDayNanoInterval) types.Datum {
			return types.NewInterval(datetime.Interval{Months: i.Months, Days: i.Days, Micros: i.Nanoseconds / nanosPerMicro})
		})
	}
	return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the Arrow type "+values.DataType().String())
}

// counted reads an array of times in the unit of its type, which convert is given as microseconds.
func counted[T ~int32 | ~int64](t types.Type, a typed[T], convert func(micros int64) (types.Datum, error)) (*column, error) {
	unit := a.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier().Microseconds()
	return checked(t, a, func(count T) (types.Datum, error) {
		n := int64(count)
		if unit == 0 {
			return convert(floorDiv(n, nanosPerMicro))
		}
		if n > math.MaxInt64/unit || n < math.MinInt64/unit {
			return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", t)
		}
		return convert(n * unit)
	})
}

func floorDiv(n, divisor int64) int64 { return n/divisor + n%divisor>>63 }

func date(days int64) (types.Datum, error) {
	_, err := datetime.CheckDate(days)
	return types.NewInt(days), err
}

func timeOfDay(micros int64) (types.Datum, error) {
	if micros < 0 || micros > datetime.Day {
		return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	}
	return types.NewInt(micros), nil
}

func timestamp(micros int64) (_ types.Datum, err error) {
	if datetime.IsFinite(micros) {
		_, err = datetime.CheckTimestamp(micros)
	}
	return types.NewInt(micros), err
}

// packer makes the bytes of nested values, one after another.
type packer []byte

// pack returns the value whose parts are, for each row from start up to end, those of the columns in turn.
func (p *packer) pack(start, end int64, columns ...*column) (types.Datum, error) {
	*p = (*p)[:0]
	for row := start; row < end; row++ {
		for _, c := range columns {
			part, err := c.at(int(row))
			if err != nil {
				return types.Null, err
			}
			*p = codec.AppendValue(*p, c.typ, part)
		}
	}
	return bytea(*p), nil
}

func lists(a array.ListLike) (*column, error) {
	elements, err := open(a.ListValues())
	if err != nil {
		return nil, err
	}
	var p packer
	return &column{types.ArrayOf(elements.typ), a, func(row int) (types.Datum, error) {
		start, end := a.ValueOffsets(row)
		return p.pack(start, end, elements)
	}}, nil
}

func structs(a *array.Struct) (_ *column, err error) {
	fields, columns := make([]types.Field, a.NumField()), make([]*column, a.NumField())
	for i, field := range a.DataType().(*arrow.StructType).Fields() {
		if columns[i], err = open(a.Field(i)); err != nil {
			return nil, err
		}
		fields[i] = types.Field{Name: field.Name, Type: columns[i].typ}
	}
	var p packer
	return &column{types.StructOf(fields), a, func(row int) (types.Datum, error) { return p.pack(int64(row), int64(row)+1, columns...) }}, nil
}

func entries(a *array.Map) (*column, error) {
	keys, err := open(a.Keys())
	if err != nil {
		return nil, err
	}
	items, err := open(a.Items())
	if err != nil {
		return nil, err
	}
	var p packer
	var sorted []byte
	t := types.MapOf(keys.typ, items.typ)
	return &column{t, a, func(row int) (types.Datum, error) {
		start, end := a.ValueOffsets(row)
		pairs, err := p.pack(start, end, keys, items)
		if err == nil {
			sorted, err = codec.AppendMap(sorted[:0], t, pairs.Bytes, false)
		}
		return bytea(sorted), err
	}}, nil
}
