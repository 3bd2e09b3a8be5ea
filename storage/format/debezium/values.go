package debezium

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// The values of the option decimal_encoding.
const (
	inBase64 = "base64"
	inText   = "text"
)

// settled is what options say of values that come without a schema. A zero field is not given.
type settled struct {
	epochUnit time.Duration
	decimals  string
}

// logicalName returns the last part of the name of a schema's type, which Debezium and Kafka Connect agree on.
func logicalName(schema gjson.Result) string {
	name := schema.Get("name").Str
	if !strings.HasPrefix(name, "io.debezium.") && !strings.HasPrefix(name, "org.apache.kafka.connect.data.") {
		return ""
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

// logicalTime is a logical type that is a count of some unit.
type logicalTime struct {
	kind types.Kind
	unit time.Duration
}

var logicalTimes = map[string]logicalTime{
	"Date": {kind: types.KindDate},
	"Time": {types.KindTime, time.Millisecond}, "MicroTime": {types.KindTime, time.Microsecond}, "NanoTime": {types.KindTime, time.Nanosecond},
	"Timestamp":      {types.KindTimestamp, time.Millisecond},
	"MicroTimestamp": {types.KindTimestamp, time.Microsecond},
	"NanoTimestamp":  {types.KindTimestamp, time.Nanosecond},
	"MicroDuration":  {types.KindInterval, time.Microsecond},
	"NanoDuration":   {types.KindInterval, time.Nanosecond},
}

// columnRespelling is respelling for a whole column. One of JSON comes as a string, which only a schema can deny.
func (s settled) columnRespelling(t types.Type, schema gjson.Result) respell {
	if t.Kind == types.KindJSONB && !schema.Exists() {
		return appendEmbeddedJSON
	}
	return s.respelling(t, schema)
}

func (s settled) scalarRespelling(t types.Type, schema gjson.Result) respell {
	name := logicalName(schema)
	isNumber := t.IsInteger() || t.IsFloat() || t.Kind == types.KindNumeric
	if logical, ok := logicalTimes[name]; ok && !isNumber {
		return logical.respelling(t)
	}
	switch {
	case name == "Decimal" || name == "VariableScaleDecimal":
		return decimal{encoding: inBase64, scale: schema.Get("parameters.scale").Int(), hasScale: true}.append
	case name == "Json" && t.Kind == types.KindJSONB:
		return appendEmbeddedJSON
	case t.Kind == types.KindNumeric && !schema.Exists():
		return decimal{encoding: s.decimals, scale: int64(t.Scale), hasScale: t.Constrained}.append
	case t.Kind == types.KindBytea && schema.Get("type").Str != "string":
		return appendBytes
	case t.Kind == types.KindDate:
		return logicalTime{kind: t.Kind}.respelling(t)
	case t.Kind == types.KindInterval:
		return logicalTime{t.Kind, time.Microsecond}.respelling(t)
	case t.Kind == types.KindTime, t.IsTimestamp():
		return logicalTime{t.Kind, s.epochUnit}.respelling(t)
	}
	return nil
}

// respelling writes a number as the text that a column of type t reads.
func (l logicalTime) respelling(t types.Type) respell {
	return func(dst []byte, value gjson.Result) (_ []byte, err error) {
		if value.Type != gjson.Number {
			return append(dst, value.Raw...), nil
		}
		if l.unit == 0 && l.kind != types.KindDate {
			return dst, sqlerr.New(sqlerr.InvalidDatetimeFormat, "the event has no schema to give the unit of %s", value.Raw).
				WithHint("Set epoch_unit. Debezium writes 'us' for more than 3 digits of a second, as PostgreSQL's types have by default, and 'ms' for fewer.")
		}
		dst, err = l.appendText(append(dst, '"'), value.Raw, t.Kind == types.KindTimestampTZ)
		return append(dst, '"'), err
	}
}

func (l logicalTime) appendText(dst []byte, count string, inUTC bool) ([]byte, error) {
	switch l.kind {
	case types.KindDate:
		days, err := toMicros(count, time.Microsecond)
		if err != nil {
			return dst, err
		}
		date, err := datetime.CheckDate(days)
		return datetime.AppendDate(dst, date), err
	case types.KindTime, types.KindInterval:
		// MySQL's times are spans, which may be negative or longer than a day.
		micros, err := toMicros(count, l.unit)
		return datetime.AppendInterval(dst, datetime.Interval{Micros: micros}), err
	}
	micros, err := toTimestamp(count, l.unit)
	if inUTC {
		return datetime.AppendTimestampTZ(dst, micros, time.UTC), err
	}
	return datetime.AppendTimestamp(dst, micros), err
}

func toMicros(count string, unit time.Duration) (int64, error) {
	n, err := strconv.ParseInt(count, 10, 64)
	factor := int64(unit / time.Microsecond)
	switch {
	case err != nil || factor > 1 && (n > math.MaxInt64/factor || n < math.MinInt64/factor):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s is no whole number in the range of dates and times", count)
	case factor > 0:
		return n * factor, nil
	case n%1000 < 0:
		return n/1000 - 1, nil
	}
	return n / 1000, nil
}

// The microseconds that Debezium writes for PostgreSQL's infinite timestamps.
const (
	positiveInfinity = 9223372036825200000
	negativeInfinity = -9223372036832400000
)

func toTimestamp(count string, unit time.Duration) (int64, error) {
	switch micros, err := toMicros(count, unit); {
	case err != nil:
		return 0, err
	case micros == positiveInfinity:
		return math.MaxInt64, nil
	case micros == negativeInfinity:
		return math.MinInt64, nil
	default:
		return datetime.CheckTimestamp(micros)
	}
}

func appendEmbeddedJSON(dst []byte, value gjson.Result) ([]byte, error) {
	if value.Type == gjson.String && json.Valid([]byte(value.Str)) {
		return append(dst, value.Str...), nil
	}
	return append(dst, value.Raw...), nil
}

func appendBytes(dst []byte, value gjson.Result) ([]byte, error) {
	if value.Type != gjson.String || strings.HasPrefix(value.Str, `\x`) {
		return append(dst, value.Raw...), nil
	}
	decoded, err := fromBase64(value.Str)
	return append(hex.AppendEncode(append(dst, `"\\x`...), decoded), '"'), err
}

func fromBase64(text string) ([]byte, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%.100q is not base64", text)
	}
	return decoded, nil
}

// decimal is what is known of how a column's decimals are written. In base64, one is its unscaled value in two's complement.
type decimal struct {
	encoding string
	scale    int64
	hasScale bool
}

// maxScale is beyond that of any NUMERIC.
const maxScale = 1 << 18

func (d decimal) append(dst []byte, value gjson.Result) ([]byte, error) {
	if value.IsObject() && value.Get("scale").Exists() {
		d, value = decimal{encoding: inBase64, scale: value.Get("scale").Int(), hasScale: true}, value.Get("value")
	}
	if value.Type != gjson.String || d.encoding == inText {
		return append(dst, value.Raw...), nil
	}
	unscaled, err := fromBase64(value.Str)
	if d.encoding == "" {
		if err != nil || value.Str == "" || value.Str == "Infinity" {
			return append(dst, value.Raw...), nil //nolint:nilerr // what is not base64 is a decimal in text
		}
		if _, notText := numeric.Parse(value.Str); notText == nil {
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "%q may be a decimal in text or in base64", value.Str).
				WithHint("Set decimal_encoding to 'text' or 'base64'.")
		}
	}
	switch {
	case err != nil:
		return dst, err
	case !d.hasScale:
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "the event has no schema to give the scale of the decimal %.100q", value.Str).
			WithHint("Declare the column as NUMERIC(precision, scale), with the scale that it has in the database.")
	case len(unscaled) > maxScale || d.scale > maxScale || d.scale < -maxScale:
		return dst, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return numeric.FromTwosComplement(string(unscaled), int32(d.scale)).Append(dst), nil
}
