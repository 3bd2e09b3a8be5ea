package columns

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

const nanosPerMicro = 1000

// storer appends a value to a builder of its field's Arrow type.
type storer func(b array.Builder, d types.Datum) error

func newStorer(from types.Type, field iceberg.NestedField) (storer, error) {
	store, err := nestedStorer(from, field.Type)
	if err != nil {
		return nil, err
	}
	if store == nil {
		store = flatStorer(from, field.Type)
	}
	if store == nil {
		mismatch := sqlerr.New(sqlerr.DatatypeMismatch, "the table's type %s cannot hold %s", field.Type, from)
		if fitting, err := SQLType(field.Type); err == nil {
			mismatch = mismatch.WithHint("Cast the value to %s.", fitting)
		}
		return nil, mismatch
	}
	return func(b array.Builder, d types.Datum) error {
		switch {
		case !d.Null:
			return store(b, d)
		case field.Required:
			return sqlerr.New(sqlerr.NotNullViolation, "null value in %q violates not-null constraint", field.Name)
		}
		b.AppendNull()
		return nil
	}, nil
}

// newRoundingStorer is newStorer for a NUMERIC that takes the nearest value of a field that has fractions.
func newRoundingStorer(from types.Type, field iceberg.NestedField) (storer, error) {
	var round func(numeric.Value) (types.Datum, error)
	switch into := field.Type.(type) {
	case iceberg.DecimalType:
		round = func(n numeric.Value) (types.Datum, error) {
			n, err := n.Round(int32(into.Scale()))
			return types.NewNumeric(n), err
		}
	case iceberg.Float64Type, iceberg.Float32Type:
		from, round = types.Real, func(n numeric.Value) (types.Datum, error) {
			if into.Equals(iceberg.Float32Type{}) {
				f, err := n.Float32()
				return types.NewFloat(float64(f)), err
			}
			f, err := n.Float64()
			return types.NewFloat(f), err
		}
	default:
		return newStorer(from, field)
	}
	store, err := newStorer(from, field)
	return func(b array.Builder, d types.Datum) (err error) {
		if !d.Null {
			if d, err = round(d.Numeric()); err != nil {
				return err
			}
		}
		return store(b, d)
	}, err
}

// storeWhole takes a NUMERIC that is a long, as the sum of some mostly is.
func storeWhole(b array.Builder, d types.Datum) error {
	n := d.Numeric()
	whole, fits := n.Int64()
	if !fits || n.Cmp(numeric.FromInt(whole)) != 0 {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "the Iceberg type long cannot hold %.100s", n)
	}
	b.(*array.Int64Builder).Append(whole)
	return nil
}

// plain is the storer of values that always fit.
func plain[T any](convert func(types.Datum) T) storer {
	return func(b array.Builder, d types.Datum) error {
		b.(interface{ Append(T) }).Append(convert(d))
		return nil
	}
}

// ranged is the storer of times from least to most, which it multiplies by unit.
func ranged[T ~int32 | ~int64](into iceberg.Type, least, most, unit int64) storer {
	return func(b array.Builder, d types.Datum) error {
		if d.Int() < least || d.Int() > most {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "value out of range for the Iceberg type %s", into).
				WithHint("Iceberg has no infinite dates or timestamps, and no time 24:00:00.")
		}
		b.(interface{ Append(T) }).Append(T(d.Int() * unit))
		return nil
	}
}

// flatStorer returns nil unless into holds values of from. Its storer takes no NULL.
func flatStorer(from types.Type, into iceberg.Type) storer {
	accept := func(store storer, kinds ...types.Kind) storer {
		if slices.Contains(kinds, from.Kind) {
			return store
		}
		return nil
	}
	micros := ranged[arrow.Timestamp](into, datetime.NegInfinity+1, datetime.Infinity-1, 1)
	nanos := ranged[arrow.Timestamp](into, math.MinInt64/nanosPerMicro, math.MaxInt64/nanosPerMicro, nanosPerMicro)
	switch into := into.(type) {
	case iceberg.BooleanType:
		return accept(plain(types.Datum.Bool), types.KindBoolean)
	case iceberg.Int32Type:
		return accept(plain(func(d types.Datum) int32 { return int32(d.Int()) }), types.KindSmallInt, types.KindInteger)
	case iceberg.Int64Type:
		if from.Kind == types.KindNumeric && (!from.Constrained || from.Scale <= 0) {
			return storeWhole
		}
		return accept(plain(types.Datum.Int), types.KindSmallInt, types.KindInteger, types.KindBigInt)
	case iceberg.Float32Type:
		return accept(plain(func(d types.Datum) float32 { return float32(d.Float()) }), types.KindReal)
	case iceberg.Float64Type:
		if from.IsInteger() {
			return accept(plain(func(d types.Datum) float64 { return float64(d.Int()) }), types.KindSmallInt, types.KindInteger)
		}
		return accept(plain(types.Datum.Float), types.KindReal, types.KindDouble)
	case iceberg.DecimalType:
		return decimalStorer(from, into)
	case iceberg.DateType:
		return accept(ranged[arrow.Date32](into, int64(datetime.DateNegInfinity)+1, int64(datetime.DateInfinity)-1, 1), types.KindDate)
	case iceberg.TimeType:
		return accept(ranged[arrow.Time64](into, 0, datetime.Day-1, 1), types.KindTime)
	case iceberg.TimestampType:
		return accept(micros, types.KindTimestamp)
	case iceberg.TimestampTzType:
		return accept(micros, types.KindTimestampTZ)
	case iceberg.TimestampNsType:
		return accept(nanos, types.KindTimestamp)
	case iceberg.TimestampTzNsType:
		return accept(nanos, types.KindTimestampTZ)
	case iceberg.StringType:
		return accept(plain(func(d types.Datum) string { return d.Bytes }), types.KindText, types.KindJSONB, types.KindUnknown)
	case iceberg.UUIDType:
		return accept(storeUUID, types.KindText, types.KindUnknown)
	case iceberg.BinaryType:
		return accept(plain(func(d types.Datum) []byte { return []byte(d.Bytes) }), types.KindBytea)
	case iceberg.FixedType:
		return accept(func(b array.Builder, d types.Datum) error {
			if len(d.Bytes) != into.Len() {
				return sqlerr.New(sqlerr.DataException, "the Iceberg type %s cannot hold %d bytes", into, len(d.Bytes))
			}
			b.(*array.FixedSizeBinaryBuilder).Append([]byte(d.Bytes))
			return nil
		}, types.KindBytea)
	}
	return nil
}

func storeUUID(b array.Builder, d types.Datum) error {
	id, err := uuid.Parse(d.Bytes)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type uuid: %.100q", d.Bytes)
	}
	b.(*extensions.UUIDBuilder).Append(id)
	return nil
}

// decimalStorer accepts a type without a scale too, whose values are then checked one by one.
func decimalStorer(from types.Type, into iceberg.DecimalType) storer {
	precision, scale, isInteger := int32(into.Precision()), int32(into.Scale()), from.IsInteger()
	if !isInteger && from.Kind != types.KindNumeric || from.Constrained && (from.Scale > scale || from.Precision-from.Scale > precision-scale) {
		return nil
	}
	return func(b array.Builder, d types.Datum) error {
		given := numeric.FromInt(d.Int())
		if !isInteger {
			given = d.Numeric()
		}
		n, err := given.Constrain(precision, scale)
		if err != nil || !n.IsFinite() || given.DisplayScale() > int(scale) && n.Cmp(given) != 0 {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "the Iceberg type %s cannot hold %.100s", into, given).
				WithHint("Round the value, or cast the column to NUMERIC(p, s) or DOUBLE PRECISION.")
		}
		coefficient := decimal128.FromI64(n.Coef)
		if n.Wide != "" {
			wide, _ := n.Big()
			coefficient = decimal128.FromBigInt(wide)
		}
		b.(*array.Decimal128Builder).Append(coefficient)
		return nil
	}
}

// nestedStorer returns nil unless the types are nested in the same way. Its storer takes no NULL.
func nestedStorer(from types.Type, into iceberg.Type) (storer, error) {
	switch into := into.(type) {
	case *iceberg.ListType:
		if from.Kind == types.KindArray {
			element, err := newStorer(from.Elem(), into.ElementField())
			return func(b array.Builder, d types.Datum) error {
				list := b.(*array.ListBuilder)
				list.Append(true)
				return storeParts(d, func(int) (storer, array.Builder) { return element, list.ValueBuilder() })
			}, err
		}
	case *iceberg.MapType:
		if from.Kind == types.KindMap {
			return mapStorer(from, into)
		}
	case *iceberg.StructType:
		if from.Kind == types.KindStruct {
			return structStorer(from, into)
		}
	}
	return nil, nil
}

func storeParts(d types.Datum, place func(part int) (storer, array.Builder)) error {
	for i, part := range codec.Parts(d.Bytes) {
		store, b := place(i)
		if err := store(b, part); err != nil {
			return err
		}
	}
	return nil
}

func mapStorer(from types.Type, into *iceberg.MapType) (storer, error) {
	key, err := newStorer(from.Key(), into.KeyField())
	if err != nil {
		return nil, err
	}
	value, err := newStorer(from.Elem(), into.ValueField())
	return func(b array.Builder, d types.Datum) error {
		entries := b.(*array.MapBuilder)
		entries.Append(true)
		return storeParts(d, func(part int) (storer, array.Builder) {
			if part%2 == 0 {
				return key, entries.KeyBuilder()
			}
			return value, entries.ItemBuilder()
		})
	}, err
}

func structStorer(from types.Type, into *iceberg.StructType) (storer, error) {
	fields, err := bindFields(from.Fields(), into.FieldList)
	if err != nil {
		return nil, err
	}
	var absent []int
	for i, field := range into.FieldList {
		if slices.ContainsFunc(fields, func(f boundField) bool { return f.index == i }) {
			continue
		}
		if field.WriteDefault != nil {
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, "leaving a struct's field "+field.Name+" to its default")
		}
		absent = append(absent, i)
	}
	return func(b array.Builder, d types.Datum) error {
		parts := b.(*array.StructBuilder)
		parts.Append(true)
		for _, i := range absent {
			parts.FieldBuilder(i).AppendNull()
		}
		return storeParts(d, func(i int) (storer, array.Builder) { return fields[i].store, parts.FieldBuilder(fields[i].index) })
	}, nil
}
