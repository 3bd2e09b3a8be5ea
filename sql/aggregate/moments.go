package aggregate

import (
	"math"
	"math/big"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// The arguments of a statistic. One of a single variable has only y.
const (
	argY = iota
	argX
)

// product names two arguments whose products are summed.
type product [2]int

var (
	oneVariable  = []product{{argY, argY}}
	twoVariables = []product{{argY, argY}, {argX, argX}, {argX, argY}}
)

// sample is a group's count and sums, and its sums of squares and products about
// the means. Each is rounded once, from its exact value.
type sample struct{ n, y, x, yy, xx, xy float64 }

// statistic is given a sample that has rows.
type statistic func(s sample) (value float64, defined bool)

func (s spread) ofFloats(of sample) (float64, bool) {
	variance := of.yy / (of.n - float64(s.lost))
	if s.root {
		variance = math.Sqrt(variance)
	}
	return variance, of.n > float64(s.lost)
}

func regressionFuncs() []*Func {
	args := []types.Type{types.Double, types.Double}
	of := func(name, doc string, s statistic) *Func {
		return &Func{Name: name, Args: args, Result: types.Double, Doc: doc, method: always(momentsMethod(twoVariables, s))}
	}
	return []*Func{
		of("covar_pop", "The covariance of a population.", func(s sample) (float64, bool) { return s.xy / s.n, true }),
		of("covar_samp", "The covariance of a sample.", func(s sample) (float64, bool) { return s.xy / (s.n - 1), s.n > 1 }),
		of("corr", "The correlation coefficient.", func(s sample) (float64, bool) { return s.xy / math.Sqrt(s.xx*s.yy), s.xx != 0 && s.yy != 0 }),
		{Name: "regr_count", Args: args, Result: types.BigInt, Doc: "The number of pairs (y, x) without a NULL.", method: always(counting)},
		of("regr_avgx", "The mean of x.", func(s sample) (float64, bool) { return s.x / s.n, true }),
		of("regr_avgy", "The mean of y.", func(s sample) (float64, bool) { return s.y / s.n, true }),
		of("regr_sxx", "The sum of squares of x about its mean.", func(s sample) (float64, bool) { return s.xx, true }),
		of("regr_syy", "The sum of squares of y about its mean.", func(s sample) (float64, bool) { return s.yy, true }),
		of("regr_sxy", "The sum of products of x and y about their means.", func(s sample) (float64, bool) { return s.xy, true }),
		of("regr_slope", "The slope of the least-squares line.", func(s sample) (float64, bool) { return s.xy / s.xx, s.xx != 0 }),
		of("regr_intercept", "The y-intercept of the least-squares line.", func(s sample) (float64, bool) { return (s.y - s.x*s.xy/s.xx) / s.n, s.xx != 0 }),
		of("regr_r2", "The square of the correlation coefficient.", func(s sample) (float64, bool) {
			if s.yy == 0 {
				return 1, s.xx != 0
			}
			return s.xy * s.xy / (s.xx * s.yy), s.xx != 0
		}),
	}
}

// moments sums floats and their products exactly, so that nothing is lost when the means are
// taken out, or a row is taken back. Its parts are one for each argument, and then two for each
// product: the rounded products, and the errors of those roundings.
type moments struct {
	several[floatTotals[float64], *floatTotals[float64]]
	variables int
	products  []product
	statistic statistic
	// rounded and remainders are those of one product in one batch.
	rounded, remainders []float64
}

func momentsMethod(products []product, s statistic) Method {
	variables := min(len(products), 2)
	parts := variables + 2*len(products)
	return Method{State: slices.Repeat(floatTotalState, parts), New: func() Accumulator {
		return &moments{several: severalOf[floatTotals[float64]](parts, len(floatTotalState)), variables: variables, products: products, statistic: s}
	}}
}

func (m *moments) Add(groups []int32, args vector.Batch) error {
	for v := range m.variables {
		addFloats(m.parts[v].states, groups, vector.Values[float64](args.Columns[v]), args.Weights)
	}
	m.rounded, m.remainders = vector.Extend(m.rounded[:0], len(groups)), vector.Extend(m.remainders[:0], len(groups))
	for p, factors := range m.products {
		as, bs := vector.Values[float64](args.Columns[factors[0]]), vector.Values[float64](args.Columns[factors[1]])
		exact := multiplyShort(m.rounded, as, bs)
		addFloats(m.parts[m.variables+2*p].states, groups, m.rounded, args.Weights)
		if !exact {
			for i, product := range m.rounded {
				m.remainders[i] = math.FMA(as[i], bs[i], -product)
			}
			addFloats(m.parts[m.variables+2*p+1].states, groups, m.remainders, args.Weights)
		}
	}
	return nil
}

// multiplyShort sets products to those of as and bs. It reports whether all factors have at most 26 significant
// bits, as integers that are not huge do. Then only a product out of range is rounded, and its remainder is of no use.
func multiplyShort(products, as, bs []float64) bool {
	var used uint64
	as, bs = as[:len(products)], bs[:len(products)]
	for i := range products {
		products[i], used = as[i]*bs[i], used|math.Float64bits(as[i])|math.Float64bits(bs[i])
	}
	return used&(1<<27-1) == 0
}

func (m *moments) Result(groups []int32) (*vector.Vector, error) {
	return vector.Generate(types.Double, len(groups), func(i int) (types.Datum, error) {
		g := groups[i]
		count := m.parts[argY].states[g].count
		if count <= 0 {
			return types.Null, nil
		}
		var sums [2]float64
		var central [3]float64
		for v := range m.variables {
			sums[v], _ = m.parts[v].states[g].value()
		}
		for p := range m.products {
			if central[p] = m.aboutMeans(g, p, count); math.IsInf(central[p], 0) {
				return types.Null, errFloatOverflow()
			}
		}
		value, defined := m.statistic(sample{float64(count), sums[argY], sums[argX], central[0], central[1], central[2]})
		if !defined {
			return types.Null, nil
		}
		return types.NewFloat(value), nil
	})
}

// aboutMeans returns Σab - ΣaΣb/n for product p. It is infinite after an overflow.
func (m *moments) aboutMeans(group int32, p int, count int64) float64 {
	total := func(part int) *floatTotal { return &m.parts[part].states[group] }
	factors := m.products[p]
	a, b, rounded, remainders := total(factors[0]), total(factors[1]), total(m.variables+2*p), total(m.variables+2*p+1)
	switch {
	case !a.isFinite() || !b.isFinite():
		return math.NaN()
	case !rounded.isFinite():
		return math.Inf(1)
	case count == 1:
		return 0
	}
	n, ab := new(big.Float).SetInt64(count), rounded.exact()
	ab.Mul(ab.Add(ab, remainders.exact()), n)
	ab.Sub(ab, new(big.Float).SetPrec(2*exactBits).Mul(a.exact(), b.exact()))
	result, _ := new(big.Float).SetPrec(53).Quo(ab, n).Float64()
	if factors[0] == factors[1] {
		return max(result, 0) // squares that underflow are not exact
	}
	return result
}
