package builtin

import (
	"math"

	"github.com/millrace-sql/millrace/sql/builtin/internal/rounded"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

const radiansPerDegree = math.Pi / 180

var errOutOfDomain = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")

func defineTrigonometry(r *registry) {
	d := types.Double
	r.def("pi", nil, d, env0(func(*Env) (float64, error) { return math.Pi, nil }), "The constant π.").volatility(Immutable).total()
	r.def("degrees", takes(d), d, convertAngle(divFloat[float64]), "Converts radians to degrees.")
	r.def("radians", takes(d), d, convertAngle(mulFloat[float64]), "Converts degrees to radians.")
	for _, f := range []struct {
		name    string
		compute func(float64) float64
		doc     string
	}{
		{"sin", rounded.Sin, "Sine of radians."},
		{"cos", rounded.Cos, "Cosine of radians."},
		{"tan", rounded.Tan, "Tangent of radians."},
		{"cot", func(x float64) float64 { return 1 / rounded.Tan(x) }, "Cotangent of radians."},
		{"asin", rounded.Asin, "Inverse sine, in radians."},
		{"acos", rounded.Acos, "Inverse cosine, in radians."},
		{"atan", rounded.Atan, "Inverse tangent, in radians."},
		{"sind", sinDegrees, "Sine of degrees."},
		{"cosd", cosDegrees, "Cosine of degrees."},
		{"tand", tanDegrees, "Tangent of degrees."},
		{"cotd", cotDegrees, "Cotangent of degrees."},
		{"asind", asinDegrees, "Inverse sine, in degrees."},
		{"acosd", acosDegrees, "Inverse cosine, in degrees."},
		{"atand", func(x float64) float64 { return atan2Degrees(x, 1) }, "Inverse tangent, in degrees."},
		{"sinh", rounded.Sinh, "Hyperbolic sine."},
		{"cosh", rounded.Cosh, "Hyperbolic cosine."},
		{"tanh", rounded.Tanh, "Hyperbolic tangent."},
		{"asinh", math.Asinh, "Inverse hyperbolic sine."},
		{"acosh", math.Acosh, "Inverse hyperbolic cosine."},
		{"atanh", math.Atanh, "Inverse hyperbolic tangent."},
	} {
		r.def(f.name, takes(d), d, withinDomain(f.compute), f.doc)
	}
	r.def("atan2", takes(d, d), d, pure2(rounded.Atan2), "The angle of the point `(x, y)` in radians, given `(y, x)`.")
	r.def("atan2d", takes(d, d), d, pure2(atan2Degrees), "The angle of the point `(x, y)` in degrees, given `(y, x)`.")
}

func convertAngle(op func(a, b float64) (float64, bool)) body {
	return fn1(func(angle float64) (float64, error) {
		converted, ok := op(angle, radiansPerDegree)
		return converted, checkFloatRange(converted, !ok)
	})
}

// withinDomain fails where compute makes NaN of a number.
func withinDomain(compute func(float64) float64) body {
	return ofDoubles(func(x float64) (float64, error) {
		y := compute(x)
		if isNaN(y) && !isNaN(x) {
			return 0, errOutOfDomain
		}
		return y, nil
	}, compute)
}

// The functions of degrees are exact at multiples of 30 and 45, where they
// can be, because they divide by their own value at such an angle.
const (
	sin30      = 0.49999999999999994 // the sine of 30 * radiansPerDegree
	versine60  = 0.4999999999999999  // 1 less the cosine of 60 * radiansPerDegree
	asinOfHalf = 0.5235987755982989
	acosOfHalf = 1.0471975511965979
)

func sinTo30(x float64) float64 { return rounded.Sin(x*radiansPerDegree) / sin30 / 2 }

func cosTo60(x float64) float64 { return 1 - (1-rounded.Cos(x*radiansPerDegree))/versine60/2 }

// fold brings an angle into the first quadrant, with the signs that its sine and cosine had.
func fold(x float64) (acute, sinSign, cosSign float64) {
	acute, sinSign, cosSign = math.Mod(x, 360), 1, 1
	if acute < 0 {
		acute, sinSign = -acute, -1
	}
	if acute > 180 {
		acute, sinSign = 360-acute, -sinSign
	}
	if acute > 90 {
		acute, cosSign = 180-acute, -1
	}
	return acute, sinSign, cosSign
}

func sinDegrees(x float64) float64 {
	acute, sign, _ := fold(x)
	if acute <= 30 {
		return sign * sinTo30(acute)
	}
	return sign * cosTo60(90-acute)
}

func cosDegrees(x float64) float64 {
	acute, _, sign := fold(x)
	if acute <= 60 {
		return sign * cosTo60(acute)
	}
	return sign * sinTo30(90-acute)
}

func tanDegrees(x float64) float64 { return ratioDegrees(x, sinDegrees, cosDegrees) }

func cotDegrees(x float64) float64 { return ratioDegrees(x, cosDegrees, sinDegrees) }

func ratioDegrees(x float64, above, below func(float64) float64) float64 {
	acute, sinSign, cosSign := fold(x)
	ratio := above(acute) / below(acute) / (above(45) / below(45))
	if ratio == 0 {
		return 0
	}
	return sinSign * cosSign * ratio
}

// inverseDegrees returns asin and acos of an x that is not negative.
func inverseDegrees(x float64) (asin, acos float64) {
	if x <= 0.5 {
		asin = rounded.Asin(x) / asinOfHalf * 30
		return asin, 90 - asin
	}
	acos = rounded.Acos(x) / acosOfHalf * 60
	return 90 - acos, acos
}

func asinDegrees(x float64) float64 {
	asin, _ := inverseDegrees(math.Abs(x))
	return math.Copysign(asin, x)
}

func acosDegrees(x float64) float64 {
	asin, acos := inverseDegrees(math.Abs(x))
	if x < 0 {
		return 90 + asin
	}
	return acos
}

func atan2Degrees(y, x float64) float64 { return rounded.Atan2(y, x) / (math.Pi / 4) * 45 }
