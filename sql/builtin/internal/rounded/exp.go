package rounded

import (
	"math"
	"sync"
)

const (
	ln2Hi = 0x1.62e42fefa39efp-1
	ln2Lo = math.Ln2 - ln2Hi
	// An argument of exp is reduced by multiples of ln(2) / 2^stepBits.
	stepBits = 6
	steps    = 1 << stepBits
	// Beyond expLimit, exp is zero or infinite.
	expLimit = 750
)

// rootsOfTwo holds 2^(i/steps).
var rootsOfTwo = sync.OnceValue(func() *[steps]pair {
	root := exact(2)
	for range stepBits {
		root = root.sqrt()
	}
	table := [steps]pair{exact(1)}
	for i := 1; i < steps; i++ {
		table[i] = table[i-1].mul(root)
	}
	return &table
})

// exp returns e^x as fraction * 2^exponent.
func exp(x pair) (fraction pair, exponent int) {
	k := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := x.add(pair{ln2Hi / steps, ln2Lo / steps}.mul(exact(-k)))
	// The terms of Taylor's series from the cube on are small enough for plain doubles.
	h := r.hi
	tail := h * h * h * (1.0/6 + h*(1.0/24+h*(1.0/120+h*(1.0/720+h*(1.0/5040+h/40320)))))
	series := r.mul(pair{r.hi / 2, r.lo / 2}).add(exact(tail)).add(r).add(exact(1))
	return series.mul(rootsOfTwo()[int(k)&(steps-1)]), int(k) >> stepBits
}

// log needs a positive, finite x.
func log(x float64) pair {
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, exponent = fraction*2, exponent-1
	}
	return pair{ln2Hi, ln2Lo}.mul(exact(float64(exponent))).add(logNearOne(fraction))
}

func logNearOne(x float64) pair {
	if d := x - 1; math.Abs(d) < 0x1p-16 {
		return product(d, -d/2).add(exact(d * d * d * (1.0/3 - d*(1.0/4-d/5)))).add(exact(d))
	}
	// One step of Newton's method doubles the correct digits.
	guess := math.Log(x)
	inverse, exponent := exp(exact(-guess))
	return sum(guess, inverse.mul(exact(math.Ldexp(x, exponent))).add(exact(-1)).hi)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Exp returns e^x.
func Exp(x float64) float64 {
	if power, ok := quickExp(exact(x), 0); ok {
		return power
	}
	return roundedExp(exact(x))
}

// quickExp is roundedExp for an x that may be off by margin, if an estimate decides it.
func quickExp(x pair, margin float64) (_ float64, ok bool) {
	const normalLimit = 708 // within which the power of two is an ordinary double
	if math.Abs(x.hi) < normalLimit && margin < 0x1p-54 {
		fraction, exponent := estimateExp(x)
		return fraction.hi * math.Float64frombits(uint64(exponent+exponentBias)<<fractionBits), fraction.decides(fraction.hi * (estimateError + margin))
	}
	return 0, false
}

func roundedExp(x pair) float64 {
	if math.Abs(x.hi) < expLimit {
		fraction, exponent := exp(x)
		return math.Ldexp(fraction.hi, exponent)
	}
	return math.Exp(x.hi)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if x <= 0 || !isFinite(x) {
		return math.Log(x)
	}
	if estimate := estimateLog(x); estimate.decides(logError) {
		return estimate.hi
	}
	return log(x).hi
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case x == 0 || !isFinite(x) || !isFinite(y) || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	case x < 0 && math.Mod(y, 2) != 0:
		return -Pow(-x, y)
	}
	if power, ok := quickExp(estimateLog(math.Abs(x)).mul(exact(y)), math.Abs(y)*logError); ok {
		return power
	}
	logarithm := log(math.Abs(x))
	if estimate := logarithm.hi * y; math.Abs(estimate) >= expLimit {
		return math.Exp(estimate)
	}
	return roundedExp(logarithm.mul(exact(y)))
}

// Powers sets each of out to Pow of its x and y. It takes some logarithms before any
// of their powers, since a processor overlaps short chains of steps better than long ones.
func Powers(out, x, y []float64) {
	var logarithms [64]pair
	for len(out) > 0 {
		some := logarithms[:min(len(out), len(logarithms))]
		for i := range some {
			if some[i].hi = math.NaN(); x[i] > 0 && isFinite(x[i]) && y[i] != 2 {
				some[i] = estimateLog(x[i]).mul(exact(y[i]))
			}
		}
		for i, logarithm := range some {
			var ok bool
			if out[i], ok = quickExp(logarithm, math.Abs(y[i])*logError); !ok {
				out[i] = Pow(x[i], y[i])
			}
		}
		out, x, y = out[len(some):], x[len(some):], y[len(some):]
	}
}
