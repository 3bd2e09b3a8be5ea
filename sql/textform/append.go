// Package textform converts values of every type to and from the text that
// PostgreSQL prints and accepts for them. A nil zone means UTC.
package textform

import (
	"encoding/hex"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/internal/digits"
	"github.com/millrace-sql/millrace/sql/internal/floattext"
	"github.com/millrace-sql/millrace/sql/types"
)

// AppendInt is Append for an integer.
func AppendInt(dst []byte, n int64) []byte { return digits.AppendInt(dst, n) }

// AppendDouble is Append for a DOUBLE PRECISION.
func AppendDouble(dst []byte, f float64) []byte { return floattext.Append(dst, f, 64) }

// Append appends a value that is not NULL as PostgreSQL prints it.
func Append(dst []byte, t types.Type, d types.Datum, zone *time.Location) []byte {
	switch t.Kind {
	case types.KindBoolean:
		if d.Bool() {
			return append(dst, 't')
		}
		return append(dst, 'f')
	case types.KindSmallInt, types.KindInteger, types.KindBigInt:
		return AppendInt(dst, d.Int())
	case types.KindNumeric:
		return d.Numeric().Append(dst)
	case types.KindReal:
		return floattext.Append(dst, d.Float(), 32)
	case types.KindDouble:
		return AppendDouble(dst, d.Float())
	case types.KindBytea:
		return hex.AppendEncode(append(dst, `\x`...), []byte(d.Bytes))
	case types.KindDate:
		return datetime.AppendDate(dst, int32(d.Int()))
	case types.KindTime:
		return datetime.AppendTime(dst, d.Int())
	case types.KindTimestamp:
		return datetime.AppendTimestamp(dst, d.Int())
	case types.KindTimestampTZ:
		return datetime.AppendTimestampTZ(dst, d.Int(), zone)
	case types.KindInterval:
		return datetime.AppendInterval(dst, d.Interval())
	case types.KindArray, types.KindStruct, types.KindMap:
		return appendNested(dst, t, d.Bytes, zone)
	default:
		return append(dst, d.Bytes...)
	}
}
