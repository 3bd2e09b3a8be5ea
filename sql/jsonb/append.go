package jsonb

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/internal/digits"
	"github.com/millrace-sql/millrace/sql/internal/floattext"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
)

const separator, colon = ", ", ": "

// separate appends a separator unless the list that begins at start is still empty.
func separate(dst []byte, start int) []byte {
	if len(dst) > start {
		return append(dst, separator...)
	}
	return dst
}

// AppendString appends text as a canonical JSON string.
func AppendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for {
		n := plainLength(text)
		if dst = append(dst, text[:n]...); n == len(text) {
			return append(dst, '"')
		}
		if i := strings.IndexByte(escapedChars, text[n]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{text[n]})
		}
		text = text[n+1:]
	}
}

// IsPlain reports whether AppendString escapes nothing in text.
func IsPlain(text string) bool { return plainLength(text) == len(text) }

// AppendValue appends a value of any type, or a NULL, as canonical JSON, the
// way to_jsonb converts it. NaN and the infinities become strings.
func AppendValue(dst []byte, t types.Type, d types.Datum, zone *time.Location) []byte {
	if d.Null {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case types.KindJSONB:
		return append(dst, d.Bytes...)
	case types.KindArray, types.KindStruct, types.KindMap:
		return appendNested(dst, t, d.Bytes, zone, true)
	case types.KindText, types.KindUnknown:
		return AppendString(dst, d.Bytes)
	case types.KindBoolean:
		return strconv.AppendBool(dst, d.Bool())
	case types.KindSmallInt, types.KindInteger, types.KindBigInt:
		return digits.AppendInt(dst, d.Int())
	case types.KindReal:
		return appendFloat(dst, d.Float(), 32)
	case types.KindDouble:
		return AppendDouble(dst, d.Float())
	case types.KindNumeric:
		return quoteUnlessNumber(d.Numeric().Append(dst), len(dst))
	}
	dst = append(dst, '"')
	switch t.Kind {
	case types.KindDate:
		dst = datetime.AppendDate(dst, int32(d.Int()))
	case types.KindTime:
		dst = datetime.AppendTime(dst, d.Int())
	case types.KindTimestamp:
		dst = datetime.Notation{Separator: 'T'}.Append(dst, d.Int(), nil)
	case types.KindTimestampTZ:
		dst = datetime.Notation{Separator: 'T', Offset: true, OffsetMinutes: true}.Append(dst, d.Int(), zone)
	case types.KindInterval:
		dst = datetime.AppendInterval(dst, d.Interval())
	default:
		dst = hex.AppendEncode(append(dst, `\\x`...), []byte(d.Bytes))
	}
	return append(dst, '"')
}

// AppendDouble is AppendValue for a DOUBLE PRECISION.
func AppendDouble(dst []byte, f float64) []byte { return appendFloat(dst, f, 64) }

func appendFloat(dst []byte, f float64, bits int) []byte {
	out := floattext.Append(dst, f, bits)
	if size := math.Abs(f); size > 1e-3 && (size < 1e6 || bits == 64 && size < 1e15) || math.Float64bits(f) == 0 {
		return out
	}
	// NUMERIC holds whatever a float prints as, and shows no exponent or negative zero.
	n, _ := numeric.Parse(string(out[len(dst):]))
	return quoteUnlessNumber(n.Append(dst), len(dst))
}

func quoteUnlessNumber(dst []byte, start int) []byte {
	if dst[len(dst)-1] <= '9' {
		return dst
	}
	return AppendString(dst[:start], string(dst[start:]))
}
