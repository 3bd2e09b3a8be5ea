package rounded

import (
	"math"
	"math/big"
	"math/bits"
	"sync"
)

const (
	halfPiHi  = 0x1.921fb54442d18p0
	halfPiMid = 0x1.1a62633145c07p-54
	halfPiLo  = math.Pi/2 - halfPiHi - halfPiMid
	// maxAngle is the largest angle that the three parts of pi/2 reduce accurately.
	maxAngle    = 0x1p45
	preciseBits = 1280
	// trigTerms is the length of the series for an angle of up to pi/4.
	trigTerms = 11
)

var inverseFactorials = sync.OnceValue(func() *[2 * trigTerms]pair {
	table := [2 * trigTerms]pair{exact(1)}
	for i := 1; i < len(table); i++ {
		table[i] = table[i-1].div(exact(float64(i)))
	}
	return &table
})

// preciseHalfPi has enough bits to reduce the largest double. It comes from the Gauss-Legendre iteration.
var preciseHalfPi = sync.OnceValue(func() *big.Float {
	a, b, t := precise(1), precise(0).Sqrt(precise(0.5)), precise(0.25)
	for i := range bits.Len(preciseBits) {
		mean := precise(0).Add(a, b)
		mean.SetMantExp(mean, -1)
		b.Sqrt(b.Mul(a, b))
		a.Sub(a, mean)
		t.Sub(t, a.SetMantExp(a.Mul(a, a), i))
		a = mean
	}
	return a.Quo(a.Mul(a, a), t.Add(t, t))
})

func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(preciseBits) }

// reduce returns what is left of x after k quarter turns. Only k modulo 4 is kept.
func reduce(x float64) (rest pair, k int64) {
	if math.Abs(x) <= maxAngle {
		k := math.RoundToEven(x / halfPiHi)
		return exact(x).add(product(-k, halfPiHi)).add(product(-k, halfPiMid)).add(exact(-k * halfPiLo)), int64(k)
	}
	quarters := precise(0).Quo(precise(x), preciseHalfPi())
	whole, _ := precise(0).Add(quarters, precise(math.Copysign(0.5, x))).Int(nil)
	left := quarters.Mul(quarters.Sub(quarters, precise(0).SetInt(whole)), preciseHalfPi())
	rest.hi, _ = left.Float64()
	rest.lo, _ = left.Sub(left, precise(rest.hi)).Float64()
	return rest, int64(whole.Bit(1)<<1 | whole.Bit(0))
}

// sine returns sin(x + quarters * pi/2).
func sine(x float64, quarters int64) pair {
	r, k := reduce(x)
	quarters += k
	// Even quarters take the odd terms of the series, which make the sine.
	first, coefficients := int(1-quarters&1), inverseFactorials()
	series, factor := pair{}, r.mul(r).neg()
	for term := trigTerms - 1; term >= 0; term-- {
		series = series.mul(factor).add(coefficients[2*term+first])
	}
	if first == 1 {
		series = series.mul(r)
	}
	if quarters&2 != 0 {
		return series.neg()
	}
	return series
}

func roundedSine(x float64, quarters int64) float64 {
	if estimate := estimateSine(x, quarters); estimate.decides(estimate.hi * estimateError) {
		return estimate.hi
	}
	return sine(x, quarters).hi
}

func isOrdinaryAngle(x float64) bool { return x != 0 && isFinite(x) }

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	if !isOrdinaryAngle(x) {
		return math.Sin(x)
	}
	return roundedSine(x, 0)
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	if !isOrdinaryAngle(x) {
		return math.Cos(x)
	}
	return roundedSine(x, 1)
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	if !isOrdinaryAngle(x) {
		return math.Tan(x)
	}
	return sine(x, 0).div(sine(x, 1)).hi
}

// angle refines math.Atan2 by one step of Newton's method.
func angle(y, x pair) float64 {
	guess := math.Copysign(math.Atan2(y.hi, x.hi), y.hi)
	sin, cos := sine(guess, 0), sine(guess, 1)
	correction := y.mul(cos).add(x.mul(sin).neg()).hi / (x.hi*cos.hi + y.hi*sin.hi)
	if correction == 0 || !isFinite(correction) {
		return guess
	}
	return guess + correction
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 {
	if !isFinite(x) || !isFinite(y) {
		return math.Atan2(y, x)
	}
	return angle(exact(y), exact(x))
}

// Atan returns the inverse tangent of x.
func Atan(x float64) float64 { return Atan2(x, 1) }

// Asin returns the inverse sine of x.
func Asin(x float64) float64 {
	if math.Abs(x) <= 1 {
		return angle(exact(x), otherLeg(x))
	}
	return math.NaN()
}

// Acos returns the inverse cosine of x.
func Acos(x float64) float64 {
	if math.Abs(x) <= 1 {
		return angle(otherLeg(x), exact(x))
	}
	return math.NaN()
}

func otherLeg(x float64) pair { return sum(1, -x).mul(sum(1, x)).sqrt() }
