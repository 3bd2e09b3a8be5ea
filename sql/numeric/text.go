package numeric

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/digits"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	whitespace = " \t\n\v\f\r"
	// mediumDigits is how many digits always fit 128 bits.
	mediumDigits = 38
	maxExponent  = math.MaxInt32/2 - 1
)

// digitBuffer keeps the digits of a 128-bit coefficient off the heap.
type digitBuffer [mediumDigits + 2]byte

// Parse reads a number as PostgreSQL does: digits with an optional sign, point
// and exponent, or NaN or Infinity, between optional blanks. It does not keep text.
func Parse(text string) (Value, error) {
	if v, ok := parsePlain(text); ok {
		return v, nil
	}
	v, err := parse(strings.Trim(text, whitespace))
	if errors.Is(err, strconv.ErrSyntax) {
		err = sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, strings.Clone(text))
	}
	return v, err
}

// parsePlain reads, in one pass, a number that is too short to overflow and has no exponent.
func parsePlain(text string) (v Value, ok bool) {
	text, negative := cutSign(text)
	if len(text) >= maxPower {
		return v, false
	}
	point := false
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			v.Coef, ok = v.Coef*10+int64(digit), true
		case text[i] == '.' && !point:
			v.Scale, point = int32(len(text)-1-i), true
		default:
			return v, false
		}
	}
	if negative {
		v.Coef = -v.Coef
	}
	return v, ok
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func parse(text string) (Value, error) {
	unsigned, negative := cutSign(text)
	whole, rest := cutDigits(unsigned)
	fraction := ""
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	switch {
	case whole != "" || fraction != "":
		exponent, err := parseExponent(rest)
		if err != nil {
			return Value{}, err
		}
		return fromDigits(negative, whole, fraction, len(fraction)-exponent)
	case strings.EqualFold(text, "nan"):
		return NaN, nil
	case !strings.EqualFold(unsigned, "infinity") && !strings.EqualFold(unsigned, "inf"):
		return Value{}, strconv.ErrSyntax
	case negative:
		return NegInf, nil
	}
	return Inf, nil
}

func parseExponent(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	if text[0] != 'e' && text[0] != 'E' {
		return 0, strconv.ErrSyntax
	}
	exponent, err := strconv.Atoi(strings.TrimLeft(text[1:], whitespace))
	if exponent > maxExponent || exponent < -maxExponent {
		return 0, errOverflow
	}
	return exponent, err
}

// fromDigits returns the value whose coefficient is head followed by tail.
func fromDigits(negative bool, head, tail string, scale int) (Value, error) {
	if head = strings.TrimLeft(head, "0"); head == "" {
		tail = strings.TrimLeft(tail, "0")
	}
	count := len(head) + len(tail)
	if count == 0 {
		scale = max(scale, 0)
	}
	switch {
	case scale > MaxScale || count-scale > MaxIntegerDigits:
		return Value{}, errOverflow
	case count-min(scale, 0) <= mediumDigits:
		magnitude, _ := uint128{}.extend(head).extend(tail).shift(-scale)
		return medium{magnitude, max(scale, 0), negative}.value(), nil
	}
	coef, _ := new(big.Int).SetString("0"+head+tail, 10)
	if negative {
		coef.Neg(coef)
	}
	return large{coef, scale}.value()
}

// extend appends decimal digits to a, which must have room for them.
func (a uint128) extend(digits string) uint128 {
	for i := range len(digits) {
		a, _ = a.mul(10)
		a, _ = a.add(uint128{lo: uint64(digits[i] - '0')})
	}
	return a
}

// appendDigits appends the magnitude of a finite value's coefficient.
func (v Value) appendDigits(dst []byte) []byte {
	m, ok := v.medium()
	if !ok {
		coef := v.large().coef
		return coef.Abs(coef).Append(dst, 10)
	}
	var groups [2]uint64
	n := 0
	for ; m.magnitude.hi != 0; n++ {
		m.magnitude, groups[n] = m.magnitude.divMod(powersOfTen[maxPower])
	}
	dst = strconv.AppendUint(dst, m.magnitude.lo, 10)
	for n--; n >= 0; n-- {
		var buffer [maxPower]byte
		group := strconv.AppendUint(buffer[:0], groups[n], 10)
		dst = append(appendZeros(dst, maxPower-len(group)), group...)
	}
	return dst
}

func (v Value) digitCount() int {
	var buffer digitBuffer
	return len(v.appendDigits(buffer[:0]))
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// Append appends v as PostgreSQL prints it.
func (v Value) Append(dst []byte) []byte {
	if v.Sign() < 0 {
		dst = append(dst, '-')
	}
	switch {
	case v.IsNaN():
		return append(dst, "NaN"...)
	case v.IsInf():
		return append(dst, "Infinity"...)
	case v.DisplayScale() == 0:
		return v.appendDigits(dst)
	}
	if size := max(v.Coef, -v.Coef); size > 0 && v.Scale < maxPower {
		// A leading 1 keeps the zeros of the fraction, and then gives its place to the point.
		unit := int64(powersOfTen[v.Scale])
		dst = digits.AppendInt(dst, size/unit)
		point := len(dst)
		dst = digits.AppendInt(dst, unit+size%unit)
		dst[point] = '.'
		return dst
	}
	var buffer digitBuffer
	all := v.appendDigits(buffer[:0])
	whole := len(all) - v.DisplayScale()
	if whole <= 0 {
		return append(appendZeros(append(dst, "0."...), -whole), all...)
	}
	return append(append(append(dst, all[:whole]...), '.'), all[whole:]...)
}

// String returns v as PostgreSQL prints it.
func (v Value) String() string { return string(v.Append(nil)) }
