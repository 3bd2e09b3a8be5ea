package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// scalar returns the value at pos as an n.sql, and the position after it.
func (v *values) scalar(n *node, pos int) (types.Datum, int) {
	var content []byte
	switch n.kind {
	case kindNull:
		return types.Null, pos
	case kindBoolean:
		return types.NewBool(v.data[pos] != 0), pos + 1
	case kindFloat:
		return types.NewFloat(float64(readFloat(v.data[pos:]))), pos + 4
	case kindDouble:
		return types.NewFloat(readDouble(v.data[pos:])), pos + 8
	case kindInt, kindLong:
		number, next := readLong(v.data, pos)
		return v.check(n.fromLong(number)), next
	case kindEnum:
		index, next := readLong(v.data, pos)
		return v.check(text(n.symbols[index])), next
	case kindFixed:
		content, pos = v.data[pos:][:n.size], pos+n.size
	default:
		content, pos = readBytes(v.data, pos)
	}
	return v.check(n.fromBytes(content)), pos
}

func readFloat(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }

func readDouble(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func (n *node) fromLong(number int64) (types.Datum, error) {
	switch n.sql.Kind {
	case types.KindDate:
		if number == int64(datetime.DateInfinity) || number == int64(datetime.DateNegInfinity) {
			return types.NewInt(number), nil
		}
		_, err := datetime.CheckDate(number)
		return types.NewInt(number), err
	case types.KindTime:
		micros, ok := toMicros(number, n.unit)
		if !ok || micros < 0 || micros > datetime.Day {
			return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range: %d", number)
		}
		return types.NewInt(micros), nil
	case types.KindTimestamp, types.KindTimestampTZ:
		if n.unit == int64(time.Microsecond) && !datetime.IsFinite(number) {
			return types.NewInt(number), nil
		}
		micros, ok := toMicros(number, n.unit)
		if _, err := datetime.CheckTimestamp(micros); !ok || err != nil {
			return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: %d", number)
		}
		return types.NewInt(micros), nil
	}
	return integer(n.sql, number)
}

// toMicros converts a count of units of so many nanoseconds. It rounds down, since rounding up could move a row into the next window.
func toMicros(count, unit int64) (micros int64, ok bool) {
	const perMicro = int64(time.Microsecond)
	if unit < perMicro {
		return count/perMicro + count%perMicro>>63, true
	}
	factor := unit / perMicro
	return count * factor, count*factor/factor == count
}

func integer(t types.Type, number int64) (types.Datum, error) {
	if t == types.Integer && number != int64(int32(number)) || t == types.SmallInt && number != int64(int16(number)) {
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%d" is out of range for type %s`, number, t)
	}
	return types.NewInt(number), nil
}

func (n *node) fromBytes(b []byte) (types.Datum, error) {
	switch n.logical {
	case decimal:
		return fromDecimal(b, int64(n.scale), n.sql)
	case bigDecimal:
		if end := skip(mapKey, b, 0, 0); end < len(b) {
			if scale, next := readLong(b, end); next == len(b) {
				unscaled, _ := readBytes(b, 0)
				return fromDecimal(unscaled, scale, n.sql)
			}
		}
		return types.Null, sqlerr.New(sqlerr.BadFileFormat, "invalid big-decimal")
	case binaryUUID:
		return types.NewString(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])), nil
	case duration:
		months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
		if max(months, days) > math.MaxInt32 {
			return types.Null, datetime.ErrIntervalRange
		}
		return types.NewInterval(datetime.Interval{Months: int32(months), Days: int32(days), Micros: int64(millis) * datetime.Millisecond}), nil
	}
	if n.kind != kindString {
		return types.NewString(vector.View(b)), nil
	}
	d, err := text(vector.View(b))
	if err == nil && n.logical == textForm {
		return textform.Parse(n.sql, d.Bytes, time.UTC)
	}
	return d, err
}

func text(s string) (types.Datum, error) { return types.NewString(s), container.CheckText(s) }

func fromDecimal(b []byte, scale int64, t types.Type) (types.Datum, error) {
	const longest = numeric.MaxIntegerDigits / 3
	if len(b) > longest || scale > numeric.MaxScale || scale < -maxPrecision {
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return textform.Fit(t, types.NewNumeric(numeric.FromTwosComplement(vector.View(b), int32(scale))))
}
