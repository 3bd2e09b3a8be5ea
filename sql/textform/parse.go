package textform

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

const whitespace = " \t\n\r\v\f"

// Parse reads a value by PostgreSQL's input rules, and applies t's modifiers as
// an assignment does. text must be valid UTF-8. A TEXT result shares text's
// memory; no other result does, and no error.
func Parse(t types.Type, text string, zone *time.Location) (types.Datum, error) {
	return parse(t, text, zone, datetime.Lenient)
}

// ParseStrict is Parse for data in files. It refuses the dates that datetime.Strict does.
func ParseStrict(t types.Type, text string, zone *time.Location) (types.Datum, error) {
	return parse(t, text, zone, datetime.Strict)
}

func parse(t types.Type, text string, zone *time.Location, rules datetime.Rules) (types.Datum, error) {
	d, err := parseBase(t.Base(), text, zone, rules)
	if err != nil {
		return types.Null, err
	}
	if !t.Constrained {
		return d, nil
	}
	return Fit(t, d)
}

func parseBase(t types.Type, text string, zone *time.Location, rules datetime.Rules) (types.Datum, error) {
	switch t.Kind {
	case types.KindBoolean:
		return parseBool(text)
	case types.KindSmallInt:
		return integer(ParseInt(t, text, 16))
	case types.KindInteger:
		return integer(ParseInt(t, text, 32))
	case types.KindBigInt:
		return integer(ParseInt(t, text, 64))
	case types.KindReal:
		return float(ParseFloat(t, text, 32))
	case types.KindDouble:
		return float(ParseFloat(t, text, 64))
	case types.KindNumeric:
		n, err := numeric.Parse(text)
		return types.NewNumeric(n), err
	case types.KindBytea:
		b, err := appendBytea(nil, text)
		return types.NewString(string(b)), err
	case types.KindDate:
		date, err := rules.ParseDate(text, zone)
		return types.NewInt(int64(date)), err
	case types.KindTime:
		return integer(datetime.ParseTime(text, zone))
	case types.KindTimestamp:
		return integer(rules.ParseTimestamp(text, zone))
	case types.KindTimestampTZ:
		return integer(rules.ParseTimestampTZ(text, zone))
	case types.KindInterval:
		i, err := datetime.ParseInterval(text)
		return types.NewInterval(i), err
	case types.KindJSONB:
		canonical, err := jsonb.Parse(text)
		return types.NewString(canonical), err
	case types.KindArray, types.KindStruct, types.KindMap:
		return parseNested(t, text, zone, rules)
	default:
		return types.NewString(text), nil
	}
}

func integer(n int64, err error) (types.Datum, error) { return types.NewInt(n), err }

func float(f float64, err error) (types.Datum, error) { return types.NewFloat(f), err }

// Fit applies t's modifiers to a value that is not NULL, as an assignment
// does: it rounds numbers and times, and refuses text that is too long.
func Fit(t types.Type, d types.Datum) (types.Datum, error) {
	switch {
	case !t.Constrained:
		return d, nil
	case t.IsNested():
		return Convert(t, d.Bytes, func(i int, part types.Datum) (types.Datum, error) { return Fit(t.Part(i), part) })
	case t.Kind == types.KindNumeric:
		n, err := d.Numeric().Constrain(t.Precision, t.Scale)
		return types.NewNumeric(n), err
	case t.Kind == types.KindTime:
		return types.NewInt(datetime.RoundTime(d.Int(), int(t.Precision))), nil
	case t.IsTimestamp():
		return types.NewInt(datetime.RoundTimestamp(d.Int(), int(t.Precision))), nil
	}
	kept := Prefix(d.Bytes, int(t.Precision))
	if strings.TrimLeft(d.Bytes[len(kept):], " ") != "" {
		return types.Null, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
	}
	return types.NewString(kept), nil
}

// Prefix returns the first n characters of s, or all of s if it is shorter.
func Prefix(s string, n int) string {
	if n >= len(s) {
		return s
	}
	s = s[:min(len(s), utf8.UTFMax*max(n, 0))] // which bounds a text that is not valid
	end := 0
	for ; n >= 8 && end+8 <= len(s); end += 8 {
		n -= startsIn(s[end:])
	}
	for ; end < len(s); end++ {
		if utf8.RuneStart(s[end]) {
			if n--; n < 0 {
				break
			}
		}
	}
	return s[:end]
}

// Length returns the number of characters in s, which is valid UTF-8.
func Length(s string) (n int) {
	for ; len(s) >= 8; s = s[8:] {
		n += startsIn(s)
	}
	for i := range len(s) {
		n += int(^(s[i] &^ (s[i] << 1)) >> 7)
	}
	return n
}

// startsIn counts the first eight bytes of s that do not continue a character.
func startsIn(s string) int {
	word := binary.LittleEndian.Uint64([]byte(s[:8]))
	return 8 - bits.OnesCount64(word&^(word<<1)&0x8080808080808080)
}

func errInvalid(t types.Type, text string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: \"%s\"", t, text)
}

func parseBool(text string) (types.Datum, error) {
	switch strings.ToLower(strings.Trim(text, whitespace)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return types.NewBool(true), nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return types.NewBool(false), nil
	}
	return types.Null, errInvalid(types.Boolean, text)
}

func trim(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, whitespace)
}

// shortDigits reads text that is only digits, and too few of them to overflow.
func shortDigits(text string) (n int64, ok bool) {
	const most = 18
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, text != "" && len(text) <= most
}

// ParseInt is Parse for an integer type, which has the given bits.
func ParseInt(t types.Type, text string, bits int) (int64, error) {
	if n, ok := shortDigits(text); ok && n>>(bits-1) == 0 {
		return n, nil
	}
	n, err := strconv.ParseInt(trim(text), 10, bits)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "value \"%s\" is out of range for type %s", text, t)
	}
	return 0, errInvalid(t, text)
}

// ParseFloat is Parse for a float type, which has the given bits.
func ParseFloat(t types.Type, text string, bits int) (float64, error) {
	if n, ok := shortDigits(text); ok && bits == 64 {
		return float64(n), nil
	}
	number := trim(text)
	f, err := strconv.ParseFloat(number, bits)
	if errors.Is(err, strconv.ErrSyntax) {
		f, err = strconv.ParseFloat(number+"p0", bits) // unlike C, Go wants an exponent after hexadecimal digits
	}
	switch {
	case strings.IndexByte(number, '_') >= 0: // Go's digit separator
		return 0, errInvalid(t, text)
	case err == nil && (f != 0 || isZero(number)):
		return f, nil
	case err == nil || errors.Is(err, strconv.ErrRange):
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "\"%s\" is out of range for type %s", number, t)
	case strings.EqualFold(number, "-nan") || strings.EqualFold(number, "+nan"):
		return math.NaN(), nil
	}
	return 0, errInvalid(t, text)
}

// isZero tells a written zero from a number that is too small to hold.
func isZero(number string) bool {
	rest := strings.TrimLeft(number, "+-0.")
	return rest == "" || rest[0] < '1' || rest[0] > '9'
}
