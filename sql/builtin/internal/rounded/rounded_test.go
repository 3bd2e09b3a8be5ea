package rounded

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestKnownValues(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"exp(1)":       {Exp(1), math.E},
		"exp(1000)":    {Exp(1000), math.Inf(1)},
		"ln(10)":       {Log(10), math.Ln10},
		"ln(1)":        {Log(1), 0},
		"log10(1000)":  {Log10(1000), 3},
		"10^308":       {Pow(10, 308), 1e308},
		"10^-5":        {Pow(10, -5), 1e-5},
		"(-3)^33":      {Pow(-3, 33), -5559060566555523},
		"2^0.5":        {Pow(2, 0.5), math.Sqrt2},
		"2^-1074":      {Pow(2, -1074), math.SmallestNonzeroFloat64},
		"sin(pi)":      {Sin(math.Pi), 1.2246467991473532e-16},
		"sin(1e22)":    {Sin(1e22), -0.8522008497671888},
		"sin(-1e22)":   {Sin(-1e22), 0.8522008497671888},
		"cos(pi)":      {Cos(math.Pi), -1},
		"tan(pi/4)":    {Tan(math.Pi / 4), 0.9999999999999999},
		"acos(-1)":     {Acos(-1), math.Pi},
		"asin(1)":      {Asin(1), math.Pi / 2},
		"atan(1)":      {Atan(1), math.Pi / 4},
		"sinh(1)":      {Sinh(1), 1.1752011936438014},
		"cosh(0)":      {Cosh(0), 1},
		"tanh(-1e300)": {Tanh(-1e300), -1},
	} {
		if c.got != c.want {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}

func TestEstimatesKeepWithinTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(name string, x float64, got, want pair, bound float64) {
		if distance := math.Abs(got.add(want.neg()).hi); !(distance <= math.Abs(bound)/2) {
			t.Fatalf("%s(%x) is off by %x, with a bound of %x", name, x, distance, bound)
		}
	}
	for i := range 200_000 {
		x := math.Ldexp(random.Float64()-0.5, random.IntN(40)-29)
		if math.Abs(x) < expLimit {
			got, _ := estimateExp(exact(x))
			want, _ := exp(exact(x))
			check("exp", x, got, want, want.hi*estimateError)
		}
		for _, x := range []float64{x, math.Ldexp(x, i%45), float64(i) * math.Pi / 4} {
			want := sine(x, int64(i))
			check("sine", x, estimateSine(x, int64(i)), want, want.hi*estimateError)
		}
		for _, x := range []float64{math.Abs(1 + x), math.Ldexp(0.5+random.Float64(), random.IntN(2090)-1070)} {
			check("log", x, estimateLog(x), log(x), logError)
			if y := (random.Float64() - 0.5) * float64(1+i%100); Pow(x, y) != roundedExp(log(x).mul(exact(y))) {
				t.Fatalf("pow(%x, %x) = %x", x, y, Pow(x, y))
			}
		}
	}
}

func TestPowersAgreeWithPow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	edges := []float64{0, 1, -1, 2, -3, 0.5, 1e300, 5e-324, math.Inf(1), math.Inf(-1), math.NaN()}
	out, x, y := make([]float64, 5000), make([]float64, 5000), make([]float64, 5000)
	sample := func() float64 {
		if random.IntN(3) == 0 {
			return edges[random.IntN(len(edges))]
		}
		return random.NormFloat64() * 50
	}
	for i := range out {
		x[i], y[i] = sample(), sample()
	}
	Powers(out, x, y)
	for i, got := range out {
		if want := Pow(x[i], y[i]); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("pow(%x, %x) = %x, want %x", x[i], y[i], got, want)
		}
	}
}
