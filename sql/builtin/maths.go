package builtin

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/millrace-sql/millrace/sql/builtin/internal/rounded"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineMaths(r *registry) {
	defineRounding(r)
	definePowers(r)
	defineDivisors(r, types.Integer, fn2(gcdInt[int32]), fn2(lcmInt[int32]))
	defineDivisors(r, types.BigInt, fn2(gcdInt[int64]), fn2(lcmInt[int64]))
	defineDivisors(r, types.Numeric, fn2(numeric.Value.GCD), fn2(numeric.Value.LCM))

	d, n, i := types.Double, types.Numeric, types.Integer
	r.def("div", takes(n, n), n, fn2(numeric.Value.Quo), "The integer part of a quotient.")
	r.def("factorial", takes(types.BigInt), n, fn1(numeric.Factorial), "The product of the integers from 1 to the argument.")
	const bucketDoc = "Which of `count` equal buckets from `low` to `high` holds `x`, given `(x, low, high, count)`: 0 before them and `count + 1` after."
	r.def("width_bucket", takes(d, d, d, i), i, fn4(doubleBucket), bucketDoc)
	r.def("width_bucket", takes(n, n, n, i), i, fn4(numericBucket), bucketDoc)
	r.def("random", nil, d, env0(func(*Env) (float64, error) { return rand.Float64(), nil }),
		"A random number from 0 up to, but not including, 1.").volatility(Volatile)
	const hexDoc = "The two's complement of an integer in hexadecimal."
	r.def("to_hex", takes(i), types.Text, append1(appendHexDigits[int32, uint32]), hexDoc)
	r.def("to_hex", takes(types.BigInt), types.Text, append1(appendHexDigits[int64, uint64]), hexDoc)
}

func defineRounding(r *registry) {
	type value = numeric.Value
	n := types.Numeric
	for _, f := range []struct {
		name    string
		double  func(float64) float64
		numeric func(value) (value, error)
		doc     string
	}{
		{"sign", signOfDouble, signOfNumeric, "-1, 0 or 1."},
		{"ceil", math.Ceil, value.Ceil, "The least integer that is not below the argument."},
		{"ceiling", math.Ceil, value.Ceil, "The same as `ceil`."},
		{"floor", math.Floor, value.Floor, "The greatest integer that is not above the argument."},
		{"round", math.RoundToEven, func(v value) (value, error) { return v.Round(0) },
			"The nearest integer. Halves go away from zero in a numeric, and to the even integer in a double."},
		{"trunc", math.Trunc, func(v value) (value, error) { return v.Trunc(0) }, "Drops the fraction."},
	} {
		r.def(f.name, takes(types.Double), types.Double, ofDoubles(func(x float64) (float64, error) { return f.double(x), nil }, f.double), f.doc).total()
		r.def(f.name, takes(n), n, fn1(f.numeric), f.doc)
	}
	const placesDoc = "A second argument gives the decimal places to keep, and may be negative."
	r.def("round", takes(n, types.Integer), n, fn2(value.Round).withShortcut(func() shortcut { return roundAll }), placesDoc)
	r.def("trunc", takes(n, types.Integer), n, fn2(value.Trunc), placesDoc)
	r.def("scale", takes(n), types.Integer, scaleBy(value.DisplayScale), "The number of digits shown after the point.")
	r.def("min_scale", takes(n), types.Integer, scaleBy(value.MinScale), "The number of digits needed after the point.")
	r.def("trim_scale", takes(n), n, pure1(value.TrimScale), "Drops the zeros at the end of the fraction.")
}

func signOfDouble(f float64) float64 { return float64(compareBools(f > 0, f < 0)) }

func signOfNumeric(v numeric.Value) (numeric.Value, error) {
	if v.IsNaN() {
		return v, nil
	}
	return numeric.FromInt(int64(v.Sign())), nil
}

func scaleBy(scale func(numeric.Value) int) body {
	return fn1(func(v numeric.Value) (int32, error) {
		if !v.IsFinite() {
			return 0, errNull
		}
		return int32(scale(v)), nil
	})
}

func definePowers(r *registry) {
	d, n := types.Double, types.Numeric
	log10 := fn1(func(v numeric.Value) (numeric.Value, error) { return v.Log(numeric.FromInt(10)) })
	for _, f := range []struct {
		name            string
		double, numeric body
		doc             string
	}{
		{"sqrt", ofDoubles(sqrtDouble, math.Sqrt), fn1(numeric.Value.Sqrt), "Square root."},
		{"exp", ofDoubles(expDouble, rounded.Exp), fn1(numeric.Value.Exp), "e raised to the argument."},
		{"ln", logarithm(rounded.Log), fn1(numeric.Value.Ln), "Natural logarithm."},
		{"log10", logarithm(rounded.Log10), log10, "Logarithm to base 10."},
		{"log", logarithm(rounded.Log10), log10, "The same as `log10`."},
	} {
		r.def(f.name, takes(d), d, f.double, f.doc)
		r.def(f.name, takes(n), n, f.numeric, f.doc)
	}
	r.def("log", takes(n, n), n, fn2(func(base, v numeric.Value) (numeric.Value, error) { return v.Log(base) }),
		"With two arguments, the first is the base.")
	r.def("|/", takes(d), d, ofDoubles(sqrtDouble, math.Sqrt), "The same as `sqrt`.")
	r.def("cbrt", takes(d), d, pure1(math.Cbrt), "Cube root.")
	r.def("||/", takes(d), d, pure1(math.Cbrt), "The same as `cbrt`.")
	for _, name := range []string{"^", "power", "pow"} {
		const doc = "The first argument raised to the second."
		r.def(name, takes(d, d), d, fn2(powDouble).withShortcut(allPowers), doc)
		r.def(name, takes(n, n), n, fn2(numeric.Value.Pow), doc)
	}
}

func sqrtDouble(x float64) (float64, error) {
	if x < 0 {
		return 0, numeric.ErrSqrtOfNegative
	}
	return math.Sqrt(x), nil
}

func expDouble(x float64) (float64, error) {
	power := rounded.Exp(x)
	return power, checkFloatRange(power, !math.IsInf(x, 0))
}

func logarithm(log func(float64) float64) body {
	return ofDoubles(func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, numeric.ErrLogOfZero
		case x < 0:
			return 0, numeric.ErrLogOfNegative
		}
		return log(x), nil
	}, log)
}

func powDouble(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, numeric.ErrZeroToNegativePower
	case x < 0 && math.Floor(y) < y:
		return 0, numeric.ErrComplexPower
	}
	power := rounded.Pow(x, y)
	return power, checkFloatRange(power, x != 0 && !math.IsInf(x, 0) && !math.IsInf(y, 0))
}

// allPowers is the shortcut of power.
func allPowers() shortcut {
	var bases, exponents operand[float64]
	return func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		out, x, y, valid := make([]float64, n), bases.values(args[0], n), exponents.values(args[1], n), vector.AllValid(n, args...)
		rounded.Powers(out, x, y)
		for i, power := range out {
			if (power == 0 || power*0 != 0) && !valid.IsNull(i) {
				if _, err := powDouble(x[i], y[i]); err != nil {
					return nil
				}
			}
		}
		return vector.Of(result, out, valid)
	}
}

func defineDivisors(r *registry, t types.Type, gcd, lcm body) {
	r.def("gcd", takes(t, t), t, gcd, "Greatest common divisor.")
	r.def("lcm", takes(t, t), t, lcm, "Least common multiple.")
}

func gcdInt[T integer](a, b T) (T, error) {
	for b != 0 {
		a, b = b, a%b
	}
	return absInt(a)
}

func lcmInt[T integer](a, b T) (T, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := gcdInt(a, b)
	if err != nil {
		return 0, err
	}
	if multiple, ok := mulInt(a/divisor, b); ok {
		return absInt(multiple)
	}
	return 0, errOutOfRange[T]()
}

func appendHexDigits[T integer, Bits uint32 | uint64](dst []byte, i T) ([]byte, error) {
	return strconv.AppendUint(dst, uint64(Bits(i)), 16), nil
}

// bucketing is what width_bucket needs to know of its arguments, whatever their type.
type bucketing struct {
	count                    int32
	hasNaN, hasInfiniteBound bool
	// The results of comparing high with low, and x with each of them.
	direction, toLow, toHigh int
}

// bucket calls bucketsBefore only if x lies between the bounds.
func (b bucketing) bucket(bucketsBefore func() (int32, error)) (int32, error) {
	var problem string
	switch {
	case b.count <= 0:
		problem = "count must be greater than zero"
	case b.hasNaN:
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case b.hasInfiniteBound:
		problem = "lower and upper bounds must be finite"
	case b.direction == 0:
		problem = "lower bound cannot equal upper bound"
	case b.toLow*b.direction < 0:
		return 0, nil
	case b.toHigh*b.direction >= 0:
		return narrowInt[int64, int32](int64(b.count) + 1)
	default:
		before, err := bucketsBefore()
		if err != nil {
			return 0, err
		}
		return narrowInt[int64, int32](int64(before) + 1)
	}
	return 0, sqlerr.New(sqlerr.InvalidArgumentForBucket, "%s", problem)
}

func doubleBucket(x, low, high float64, count int32) (int32, error) {
	return bucketing{
		count: count, hasNaN: isNaN(x) || isNaN(low) || isNaN(high), hasInfiniteBound: math.IsInf(low, 0) || math.IsInf(high, 0),
		direction: compareNumbers(high, low), toLow: compareNumbers(x, low), toHigh: compareNumbers(x, high),
	}.bucket(func() (int32, error) {
		if math.IsInf(float64(count)*(high-low), 0) {
			const shrink = 0x1p-33
			x, low, high = x*shrink, low*shrink, high*shrink
		}
		return int32(float64(count) * (x - low) / (high - low)), nil
	})
}

func numericBucket(x, low, high numeric.Value, count int32) (int32, error) {
	return bucketing{
		count: count, hasNaN: x.IsNaN() || low.IsNaN() || high.IsNaN(), hasInfiniteBound: low.IsInf() || high.IsInf(),
		direction: high.Cmp(low), toLow: x.Cmp(low), toHigh: x.Cmp(high),
	}.bucket(func() (int32, error) {
		offset, errOffset := x.Sub(low)
		width, errWidth := high.Sub(low)
		scaled, errScaled := offset.Mul(numeric.FromInt(int64(count)))
		position, errPosition := scaled.Div(width)
		before, errBefore := position.Floor()
		return int32(before.Coef), cmp.Or(errOffset, errWidth, errScaled, errPosition, errBefore)
	})
}
