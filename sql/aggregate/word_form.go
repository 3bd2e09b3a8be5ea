package aggregate

import (
	"math"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// wordForm maps numbers, dates and times to words that are in the order of their items, and back.
type wordForm struct {
	typ types.Type
	// flip has every bit set in a descending order.
	flip uint64
}

const (
	signBit = 1 << 63
	// negativeNaNs is how many floats would come before -Inf. Subtracting it wraps them round to the end.
	negativeNaNs = 1<<52 - 1
)

func wordFormOf(t types.Type, order codec.Order) (form wordForm, ok bool) {
	if form.typ = t; order.Descending {
		form.flip = math.MaxUint64
	}
	return form, form.isFloat() || t.Layout() == types.LayoutInt16 || t.Layout() == types.LayoutInt32 || t.Layout() == types.LayoutInt64
}

func (f wordForm) isFloat() bool {
	return f.typ.Layout() == types.LayoutFloat32 || f.typ.Layout() == types.LayoutFloat64
}

func (f wordForm) encode(words []uint64, column *vector.Vector) {
	switch f.typ.Layout() {
	case types.LayoutInt16:
		integerWords(f, words, vector.Values[int16](column))
	case types.LayoutInt32:
		integerWords(f, words, vector.Values[int32](column))
	case types.LayoutInt64:
		integerWords(f, words, vector.Values[int64](column))
	case types.LayoutFloat32:
		floatWords(f, words, vector.Values[float32](column))
	default:
		floatWords(f, words, vector.Values[float64](column))
	}
}

func integerWords[T int16 | int32 | int64](f wordForm, words []uint64, values []T) {
	for i, value := range values {
		words[i] = uint64(value) ^ signBit ^ f.flip
	}
}

func floatWords[T float32 | float64](f wordForm, words []uint64, values []T) {
	for i, value := range values {
		bits := f.orderZeros(math.Float64bits(float64(value)))
		words[i] = (bits ^ (uint64(int64(bits)>>63) | signBit) - negativeNaNs) ^ f.flip
	}
}

// orderZeros swaps the zeros in an ascending order, since 0 comes before -0 in either.
func (f wordForm) orderZeros(bits uint64) uint64 {
	if bits<<1|f.flip == 0 {
		return bits ^ signBit
	}
	return bits
}

func (f wordForm) decode(word uint64) types.Datum {
	if word ^= f.flip; !f.isFloat() {
		return types.NewInt(int64(word ^ signBit))
	}
	word += negativeNaNs
	return types.NewFloat(math.Float64frombits(f.orderZeros(word ^ (uint64(int64(^word)>>63) | signBit))))
}
