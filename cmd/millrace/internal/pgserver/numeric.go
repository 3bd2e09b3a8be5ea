package pgserver

import (
	"bytes"
	"strconv"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// A binary numeric is the number of its groups of four digits, the power of 10,000 of the first, a sign, a scale, and the groups.
const (
	numericHeader = 8
	groupDigits   = 4
	groupBase     = 10_000

	signPositive = 0x0000
	signNegative = 0x4000
	signNaN      = 0xC000
	signInf      = 0xD000
	signNegInf   = 0xF000
)

func appendNumericHeader(dst []byte, groups, weight, sign, scale int) []byte {
	for _, word := range [...]int{groups, weight, sign, scale} {
		dst = network.AppendUint16(dst, uint16(word))
	}
	return dst
}

func appendNumeric(dst []byte, n numeric.Value) []byte {
	switch {
	case n.IsNaN():
		return appendNumericHeader(dst, 0, 0, signNaN, 0)
	case n == numeric.Inf:
		return appendNumericHeader(dst, 0, 0, signInf, 0)
	case n == numeric.NegInf:
		return appendNumericHeader(dst, 0, 0, signNegInf, 0)
	}
	var textSpace [48]byte
	text, negative := bytes.CutPrefix(n.Append(textSpace[:0]), []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	weight := (len(whole) - 1) / groupDigits
	var digitSpace [56]byte
	digits := append(digitSpace[:0], "000"[:(weight+1)*groupDigits-len(whole)]...)
	digits = append(append(append(digits, whole...), fraction...), "000"...)
	digits = digits[:len(digits)/groupDigits*groupDigits]
	zeros := []byte("0000")
	for bytes.HasSuffix(digits, zeros) {
		digits = digits[:len(digits)-groupDigits]
	}
	for ; bytes.HasPrefix(digits, zeros); weight-- {
		digits = digits[groupDigits:]
	}
	sign := signPositive
	if negative {
		sign = signNegative
	}
	dst = appendNumericHeader(dst, len(digits)/groupDigits, weight, sign, len(fraction))
	for ; len(digits) > 0; digits = digits[groupDigits:] {
		var group uint16
		for _, digit := range digits[:groupDigits] {
			group = group*10 + uint16(digit-'0')
		}
		dst = network.AppendUint16(dst, group)
	}
	return dst
}

var errBinaryNumeric = sqlerr.New(invalidBinaryRepresentation, `incorrect binary data format for type numeric`)

func decodeNumeric(data []byte) (numeric.Value, error) {
	if len(data) < numericHeader || len(data) != numericHeader+2*int(network.Uint16(data)) {
		return numeric.Value{}, errBinaryNumeric
	}
	weight, scale := int(int16(network.Uint16(data[2:]))), int(network.Uint16(data[6:]))
	text := make([]byte, 0, 64)
	switch network.Uint16(data[4:]) {
	case signNaN:
		return numeric.NaN, nil
	case signInf:
		return numeric.Inf, nil
	case signNegInf:
		return numeric.NegInf, nil
	case signNegative:
		text = append(text, '-')
	case signPositive:
	default:
		return numeric.Value{}, errBinaryNumeric
	}
	if scale > numeric.MaxScale {
		return numeric.Value{}, errBinaryNumeric
	}
	// The digits are those down to the scale: any beyond it are cut off, as PostgreSQL does.
	text = append(text, '0')
	groups := data[numericHeader:]
	for power := max(weight, 0); power*groupDigits+groupDigits > -scale; power-- {
		var group uint64
		if at := 2 * (weight - power); at >= 0 && at < len(groups) {
			group = uint64(network.Uint16(groups[at:]))
		}
		if group >= groupBase {
			return numeric.Value{}, errBinaryNumeric
		}
		if power == -1 {
			text = append(text, '.')
		}
		var space [groupDigits + 1]byte
		digits := strconv.AppendUint(space[:0], groupBase+group, 10)[1:]
		text = append(text, digits[:min(groupDigits, scale+(power+1)*groupDigits)]...)
	}
	return numeric.Parse(string(text))
}
