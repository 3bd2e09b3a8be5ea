package builtin

import (
	"math"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineNumberCasts(r *registry) {
	defineIntegerPair[int16, int32](r)
	defineIntegerPair[int16, int64](r)
	defineIntegerPair[int32, int64](r)
	defineIntegerCasts[int16](r)
	defineIntegerCasts[int32](r)
	defineIntegerCasts[int64](r)

	defineWidening[float32, float64](r)
	r.cast(types.Double, types.Real, Assignment, fn1(doubleToReal))
	r.cast(types.Real, types.Numeric, Assignment, pure1(numeric.FromFloat32))
	r.cast(types.Double, types.Numeric, Assignment, pure1(numeric.FromFloat64))
	r.cast(types.Numeric, types.Real, Implicit, fn1(numeric.Value.Float32))
	r.cast(types.Numeric, types.Double, Implicit, fn1(numeric.Value.Float64))

	r.cast(types.Boolean, types.Integer, Explicit, pure1(boolToInt)).total()
	r.cast(types.Integer, types.Boolean, Explicit, pure1(func(i int32) bool { return i != 0 })).total()
}

func defineIntegerPair[Narrow, Wide integer](r *registry) {
	defineWidening[Narrow, Wide](r)
	r.cast(typeOf[Wide](), typeOf[Narrow](), Assignment, fn1(narrowInt[Wide, Narrow]))
}

// defineIntegerCasts adds the casts between T and the numbers that are not integers, and to text.
func defineIntegerCasts[T integer](r *registry) {
	t := typeOf[T]()
	defineWidening[T, float32](r)
	defineWidening[T, float64](r)
	toNumeric := pure1(func(i T) numeric.Value { return numeric.FromInt(int64(i)) })
	r.cast(t, types.Numeric, Implicit, toNumeric.withShortcut(func() shortcut { return allToNumeric[T] })).total()
	r.cast(types.Real, t, Assignment, fn1(floatToInt[float32, T]))
	r.cast(types.Double, t, Assignment, fn1(floatToInt[float64, T]).withShortcut(func() shortcut { return roundDoubles[T] }))
	r.cast(types.Numeric, t, Assignment, fn1(numericToInt[T]))
	r.cast(t, types.Text, Assignment, append1(func(dst []byte, i T) ([]byte, error) { return textform.AppendInt(dst, int64(i)), nil }))
}

func defineWidening[From, To number](r *registry) {
	b := pure1(func(v From) To { return To(v) }).withShortcut(func() shortcut { return convertAll[From, To] })
	r.cast(typeOf[From](), typeOf[To](), Implicit, b).total()
}

// convertAll needs no mask: the one argument is constant only when n is 1.
func convertAll[From, To number](args []*vector.Vector, n int, result types.Type) *vector.Vector {
	out := make([]To, n)
	for i, v := range vector.Values[From](args[0])[:n] {
		out[i] = To(v)
	}
	return vector.Of(result, out, args[0].Validity())
}

func allToNumeric[T integer](args []*vector.Vector, n int, result types.Type) *vector.Vector {
	out := make([]vector.NumericCell, n)
	for i, v := range vector.Values[T](args[0])[:n] {
		out[i] = vector.NumericCell{Size: vector.NarrowNumeric, Coef: int64(v)}
	}
	return vector.OfNumerics(result, vector.Numerics{Cells: out}, args[0].Validity())
}

func narrowInt[From, To integer](i From) (To, error) {
	if From(To(i)) != i {
		return 0, errOutOfRange[To]()
	}
	return To(i), nil
}

func floatToInt[From float, To integer](f From) (To, error) {
	whole := math.RoundToEven(float64(f))
	if whole >= math.MinInt64 && whole < -math.MinInt64 {
		return narrowInt[int64, To](int64(whole))
	}
	return 0, errOutOfRange[To]()
}

// roundDoubles is the shortcut of floatToInt, for doubles so small that adding shift leaves the nearest integer in the low bits.
func roundDoubles[T integer](args []*vector.Vector, n int, result types.Type) *vector.Vector {
	const shift, limit = 0x1.8p52, 0x1p50
	out := make([]T, n)
	for i, f := range vector.Values[float64](args[0])[:n] {
		whole := int64(math.Float64bits(f+shift) - math.Float64bits(shift))
		if out[i] = T(whole); uint64(whole+limit) > 2*limit || int64(T(whole)) != whole {
			return nil
		}
	}
	return vector.Of(result, out, args[0].Validity())
}

func numericToInt[T integer](v numeric.Value) (T, error) {
	switch i, ok := v.Int64(); {
	case ok:
		return narrowInt[int64, T](i)
	case v.IsNaN():
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", typeOf[T]())
	case v.IsInf():
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", typeOf[T]())
	}
	return 0, errOutOfRange[T]()
}

func doubleToReal(f float64) (float32, error) {
	return float32(f), checkFloatRange(float64(float32(f)), f != 0 && !math.IsInf(f, 0))
}

// checkFloatRange refuses an infinite or zero result where the exact one is neither.
func checkFloatRange(result float64, ordinary bool) error {
	switch {
	case ordinary && math.IsInf(result, 0):
		return errFloatOverflow
	case ordinary && result == 0:
		return errFloatUnderflow
	}
	return nil
}

func boolToInt(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
