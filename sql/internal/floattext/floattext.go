// Package floattext prints floating-point numbers as PostgreSQL does: with the
// fewest digits that identify the value, and with an exponent only when it is
// below 0.0001 or has more integer digits than its type keeps.
package floattext

import (
	"math"
	"math/big"
	"strconv"

	"github.com/millrace-sql/millrace/sql/internal/digits"
)

// Append appends f, which is a float of 32 or 64 bits.
func Append(dst []byte, f float64, bits int) []byte {
	// Most values in data have few decimals. No two numbers of 15 digits give the same double, so one that gives f is its shortest form.
	if size := math.Abs(f); bits == 64 && size >= 1e-4 && size < 1e9 {
		if millionths := int64(size*1e6 + 0.5); float64(millionths)/1e6 == size {
			if f < 0 {
				dst = append(dst, '-')
			}
			return digits.AppendMillionths(digits.AppendInt(dst, millionths/1e6), uint64(millionths%1e6))
		}
	}
	smallestPlain, plainLimit, exactIntegers := 1e-4, 1e15, float64(1<<53)
	if bits == 32 {
		smallestPlain, plainLimit, exactIntegers = float64(float32(1e-4)), 1e6, 1<<24
	}
	switch size := math.Abs(f); {
	case size >= smallestPlain && size < plainLimit || f == 0:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	case size < exactIntegers || math.IsNaN(f):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	// Go's shortest form may lie exactly halfway to the next float, and count on
	// ties going to even. PostgreSQL then spends more digits.
	out := strconv.AppendFloat(dst, f, 'e', -1, bits)
	for precision := 1; !identifies(string(out[len(dst):]), f, bits); precision++ {
		out = strconv.AppendFloat(dst, f, 'e', precision, bits)
	}
	return out
}

// identifies reports whether the integer in text is strictly nearer to f than to any other float.
func identifies(text string, f float64, bits int) bool {
	if parsed, _ := strconv.ParseFloat(text, bits); parsed != f {
		return false
	}
	// A halfway point has exactly one more significant bit than the type does.
	halfwayBits := uint(54)
	if bits == 32 {
		halfwayBits = 25
	}
	exact, _, err := big.ParseFloat(text, 10, 128, big.ToNearestEven)
	return err != nil || exact.MinPrec() != halfwayBits
}
