package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// meaning is the SQL type of a leaf, and the way to it.
type meaning struct {
	typ types.Type
	// convert takes a vector of INTEGER, BIGINT or BYTEA, as the leaf is stored; floats are their bits.
	convert func(stored *vector.Vector, misfit func(row int, err error)) *vector.Vector
}

// meaningOf returns the zero meaning for an element that is not valid. A logical type that is
// not known, or does not suit the physical one, is passed over. IsFree is for a NUMERIC of no fixed scale.
func meaningOf(e *meta.SchemaElement, isFree bool) meaning {
	logical := e.Meaning()
	switch physical := *e.Type; {
	case logical.Null != nil:
		return each(types.Text, func(types.Datum) (types.Datum, error) { return types.Null, nil })
	case physical == meta.Boolean:
		return meaning{types.Boolean, booleans}
	case physical == meta.Float:
		return same[int32](types.Real)
	case physical == meta.Double:
		return same[int64](types.Double)
	case physical == meta.Int96:
		return each(types.Timestamp, fromInt96)
	case physical < meta.Boolean || physical > meta.FixedLenByteArray:
		return meaning{}
	case logical.Decimal != nil:
		return decimal(*logical.Decimal, physical, isFree)
	case physical == meta.Int32:
		return meaningOfInt32(logical)
	case physical == meta.Int64:
		return meaningOfInt64(logical)
	}
	return meaningOfBytes(e, logical)
}

func meaningOfInt32(logical meta.LogicalType) meaning {
	switch integer := logical.Integer; {
	case logical.Date != nil:
		return mostlySame(types.Date, 1<<21, func(days int32) (int64, error) {
			if days == datetime.DateInfinity {
				return int64(days), nil
			} else if days <= -datetime.DateInfinity {
				return int64(datetime.DateNegInfinity), nil
			}
			_, err := datetime.CheckDate(int64(days))
			return int64(days), err
		})
	case logical.Time != nil:
		return timeOfDay(logical.Time.Unit)
	case integer == nil:
	case integer.Bits == 8, integer.Bits == 16 && integer.Signed:
		return mapped[int32, int16](types.SmallInt, func(v int32) (int64, error) {
			if v != int32(int16(v)) {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "smallint out of range")
			}
			return int64(v), nil
		})
	case integer.Bits == 32 && !integer.Signed:
		return mapped[int32, int64](types.BigInt, func(v int32) (int64, error) { return int64(uint32(v)), nil })
	}
	return same[int32](types.Integer)
}

func meaningOfInt64(logical meta.LogicalType) meaning {
	switch {
	case logical.Timestamp != nil:
		return timestamp(*logical.Timestamp)
	case logical.Time != nil:
		return timeOfDay(logical.Time.Unit)
	case logical.Integer != nil && !logical.Integer.Signed:
		return each(numericType(20, 0), func(d types.Datum) (types.Datum, error) { return types.NewNumeric(numeric.FromInt128(0, d.Lo)), nil })
	}
	return same[int64](types.BigInt)
}

func meaningOfBytes(e *meta.SchemaElement, logical meta.LogicalType) meaning {
	hasWidth := func(width int32) bool { return *e.Type == meta.FixedLenByteArray && e.TypeLength == width }
	switch {
	case logical.String != nil, logical.Enum != nil:
		return meaning{types.Text, texts}
	case logical.JSON != nil:
		return each(types.JSONB, func(d types.Datum) (types.Datum, error) {
			if err := container.CheckText(d.Bytes); err != nil {
				return d, err
			}
			canonical, err := jsonb.Parse(d.Bytes)
			return types.NewString(canonical), err
		})
	case logical.UUID != nil && hasWidth(16):
		return each(types.Text, fromUUID)
	case logical.Float16 != nil && hasWidth(2):
		return each(types.Real, fromFloat16)
	case e.Converted != nil && *e.Converted == meta.ConvertedInterval && hasWidth(12):
		return each(types.Interval, fromInterval)
	}
	return meaning{types.Bytea, func(v *vector.Vector, _ func(int, error)) *vector.Vector { return v }}
}

// same is for a type that has the stored bits.
func same[T int32 | int64](t types.Type) meaning {
	return meaning{t, func(v *vector.Vector, _ func(int, error)) *vector.Vector {
		return vector.Of(t, vector.Values[T](v), v.Validity())
	}}
}

// mapped is for a type of integers that convert makes of the stored ones.
func mapped[S int32 | int64, T int16 | int32 | int64](t types.Type, convert func(S) (int64, error)) meaning {
	return meaning{t, func(v *vector.Vector, misfit func(int, error)) *vector.Vector {
		out := make([]T, v.Len())
		for i, stored := range vector.Values[S](v) {
			if value, err := convert(stored); err == nil {
				out[i] = T(value)
			} else if !v.IsNull(i) {
				misfit(i, err)
			}
		}
		return vector.Of(t, out, v.Validity())
	}}
}

// mostlySame is mapped where convert leaves the values within ±plain, a power of two, as they are.
func mostlySame[T int32 | int64](t types.Type, plain T, convert func(T) (int64, error)) meaning {
	return meaning{t, func(v *vector.Vector, misfit func(int, error)) *vector.Vector {
		var bits T
		for _, stored := range vector.Values[T](v) {
			bits |= stored + plain
		}
		if bits >= 0 && bits < 2*plain {
			return vector.Of(t, vector.Values[T](v), v.Validity())
		}
		return mapped[T, T](t, convert).convert(v, misfit)
	}}
}

// each is for any other type.
func each(t types.Type, convert func(types.Datum) (types.Datum, error)) meaning {
	return meaning{t, func(v *vector.Vector, misfit func(int, error)) *vector.Vector {
		return vector.Collect(t, v.Len(), func(i int) types.Datum {
			if v.IsNull(i) {
				return types.Null
			}
			d, err := convert(v.Datum(i))
			if err != nil {
				misfit(i, err)
				return types.Null
			}
			return d
		})
	}}
}

func booleans(v *vector.Vector, _ func(int, error)) *vector.Vector {
	bits := vector.NewBitmap(v.Len())
	for i, value := range vector.Values[int32](v) {
		bits[i>>3] |= byte(value&1) << (i & 7)
	}
	return vector.OfBools(v.Len(), bits, v.Validity())
}

func texts(v *vector.Vector, misfit func(int, error)) *vector.Vector {
	s := v.Strings()
	splitsCharacter := func(offset int32) bool { return int(offset) < len(s.Heap) && !utf8.RuneStart(s.Heap[offset]) }
	if bytes.IndexByte(s.Heap, 0) < 0 && (vector.IsASCII(vector.View(s.Heap)) || utf8.Valid(s.Heap) && !slices.ContainsFunc(s.Offsets, splitsCharacter)) {
		return vector.OfStrings(types.Text, s, v.Validity())
	}
	return each(types.Text, func(d types.Datum) (types.Datum, error) { return d, container.CheckText(d.Bytes) }).convert(v, misfit)
}

// toMicros rounds down, since rounding up could move a row into the next window. It saturates.
func toMicros(value int64, unit meta.Unit) int64 {
	switch {
	case unit.Millis != nil:
		return max(math.MinInt64/1000, min(value, math.MaxInt64/1000)) * 1000
	case unit.Nanos != nil:
		return value/1000 + value%1000>>63
	}
	return value
}

func timestamp(clock meta.Clock) meaning {
	t := types.Timestamp
	if clock.IsUTC {
		t = types.TimestampTZ
	}
	convert := func(stored int64) (int64, error) {
		if stored == datetime.Infinity {
			return stored, nil
		} else if stored <= -datetime.Infinity {
			return datetime.NegInfinity, nil
		}
		return datetime.CheckTimestamp(toMicros(stored, clock.Unit))
	}
	if clock.Unit.Micros != nil {
		return mostlySame(t, 1<<57, convert)
	}
	return mapped[int64, int64](t, convert)
}

func timeOfDay(unit meta.Unit) meaning {
	return each(types.Time, func(d types.Datum) (types.Datum, error) {
		micros := toMicros(d.Int(), unit)
		if micros < 0 || micros > datetime.Day {
			return d, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
		return types.NewInt(micros), nil
	})
}

// fromInt96 reads the nanoseconds of a day, and its Julian number.
func fromInt96(d types.Datum) (types.Datum, error) {
	const julian1970 = 2440588
	stored := []byte(d.Bytes)
	days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julian1970
	if max(days, -days) >= math.MaxInt64/datetime.Day {
		return d, datetime.ErrTimestampRange
	}
	micros, err := datetime.CheckTimestamp(days*datetime.Day + toMicros(int64(binary.LittleEndian.Uint64(stored)), meta.Unit{Nanos: meta.Set}))
	return types.NewInt(micros), err
}

// fromInterval reads months, days and milliseconds.
func fromInterval(d types.Datum) (types.Datum, error) {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32([]byte(d.Bytes[4*i:][:4])) }
	return types.NewInterval(datetime.Interval{Months: int32(part(0)), Days: int32(part(1)), Micros: int64(part(2)) * datetime.Millisecond}), nil
}

func fromUUID(d types.Datum) (types.Datum, error) {
	s := hex.EncodeToString([]byte(d.Bytes))
	return types.NewString(s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]), nil
}

func fromFloat16(d types.Datum) (types.Datum, error) {
	bits := int(d.Bytes[0]) | int(d.Bytes[1])<<8
	var f float64
	switch exponent, fraction := bits>>10&31, bits&1023; {
	case exponent == 0:
		f = math.Ldexp(float64(fraction), -24)
	case exponent < 31:
		f = math.Ldexp(float64(1024+fraction), exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	return types.NewFloat(math.Copysign(f, float64(1-bits>>15*2))), nil
}

// maxPrecision is the most digits that NUMERIC(p, s) has.
const maxPrecision = 1000

func numericType(precision, scale int32) types.Type {
	return types.NumericOf(precision, scale)
}

func decimal(d meta.Decimal, physical meta.Type, isFree bool) meaning {
	t := numericType(d.Precision, d.Scale)
	switch {
	case d.Precision < 1 || d.Precision > maxPrecision || d.Scale < 0 || d.Scale > maxPrecision:
		return meaning{}
	case physical == meta.Int32:
		return narrowDecimal[int32](t)
	case physical == meta.Int64:
		return narrowDecimal[int64](t)
	case isFree:
		t = types.Numeric
	}
	return each(t, func(stored types.Datum) (types.Datum, error) {
		if len(stored.Bytes) > maxPrecision {
			return stored, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow")
		}
		n := numeric.FromTwosComplement(stored.Bytes, d.Scale)
		if isFree {
			n = n.TrimScale()
		}
		return types.NewNumeric(n), nil
	})
}

func narrowDecimal[T int32 | int64](t types.Type) meaning {
	return meaning{t, func(v *vector.Vector, _ func(int, error)) *vector.Vector {
		cells := make([]vector.NumericCell, v.Len())
		for i, coef := range vector.Values[T](v) {
			cells[i] = vector.NumericCell{Size: vector.NarrowNumeric, Scale: t.Scale, Coef: int64(coef)}
		}
		return vector.OfNumerics(t, vector.Numerics{Cells: cells}, v.Validity())
	}}
}
