package rounded

import (
	"math"
	"sync"
)

// The functions of this file take tables and short series to come within a known distance of a value.
// That nearly always tells the nearest double, at a third of the cost.

const (
	// estimateError bounds the relative error of an estimate, and logError the absolute one of a logarithm. Both have room to spare.
	estimateError = 0x1p-62
	logError      = 0x1p-65
	// ln2Short has so few bits that its product with any count of steps is exact.
	ln2Short = 0x1.62e42fefp-1
	ln2Rest  = math.Ln2 - ln2Short
	// The tables have a row for each multiple of 1/logGrid and of 1/angleGrid.
	logGrid, angleGrid = 128, 64
	lastAngle          = 51 // just past pi/4
)

// decides reports whether everything within margin of a rounds to a.hi.
func (a pair) decides(margin float64) bool {
	return a.hi+(a.lo+margin) == a.hi && a.hi+(a.lo-margin) == a.hi
}

// estimateExp is exp.
func estimateExp(x pair) (fraction pair, exponent int) {
	k := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := sum(x.hi-k*(ln2Short/steps), x.lo-k*(ln2Rest/steps))
	h, root := r.hi, rootsOfTwo()[int(k)&(steps-1)]
	tail := r.lo + h*h*(1.0/2+h*(1.0/6+h*(1.0/24+h*(1.0/120+h*(1.0/720+h*(1.0/5040))))))
	return root.plusProduct(root, h, root.hi*tail), int(k) >> stepBits
}

// plusProduct returns a + b*h + tail, in which each term is much smaller than the one before, or that is zero.
func (a pair) plusProduct(b pair, h, tail float64) pair {
	p := product(b.hi, h)
	s := orderedSum(a.hi, p.hi)
	return orderedSum(s.hi, s.lo+p.lo+a.lo+b.lo*h+tail)
}

// logRow is about the inverse of a number, and the logarithm of the inverse of that.
type logRow struct {
	inverse   float64
	logarithm pair
}

var logTable = sync.OnceValue(func() (table *[2 * logGrid]logRow) {
	table = new([2 * logGrid]logRow)
	for i := logGrid / 2; i < len(table); i++ {
		inverse := logGrid / float64(i)
		table[i] = logRow{inverse, log(inverse).neg()}
	}
	return table
})

// estimateLog is log.
func estimateLog(x float64) pair {
	fraction, exponent := math.Frexp(x)
	row, e := &logTable()[int(fraction*(2*logGrid)+0.5)%(2*logGrid)], float64(exponent-1)
	if row.inverse == 0 { // the fraction has rounded up to 1
		row, e, fraction = &logTable()[logGrid], e+1, fraction/2
	}
	p := product(2*fraction, row.inverse)
	h := p.hi - 1
	tail := p.lo - p.lo*h + h*h*(-1.0/2+h*(1.0/3+h*(-1.0/4+h*(1.0/5+h*(-1.0/6+h*(1.0/7+h*(-1.0/8+h*(1.0/9))))))))
	whole := sum(e*ln2Short, row.logarithm.hi)
	s := sum(whole.hi, h)
	return sum(s.hi, s.lo+whole.lo+row.logarithm.lo+e*ln2Rest+tail)
}

// angleTable has the sine and the cosine of each angle of the grid, and then the negative of the sine.
var angleTable = sync.OnceValue(func() (table *[2*lastAngle + 1][3]pair) {
	table = new([2*lastAngle + 1][3]pair)
	for i := range table {
		for quarters := range table[i] {
			table[i][quarters] = sine(float64(i-lastAngle)/angleGrid, int64(quarters))
		}
	}
	return table
})

// estimateSine is sine.
func estimateSine(x float64, quarters int64) pair {
	r, k := reduce(x)
	quarters += k
	step := math.RoundToEven(r.hi * angleGrid)
	if math.Abs(step) > lastAngle { // a large angle may be reduced a little short
		return sine(x, quarters-k)
	}
	row, h := &angleTable()[int(step)+lastAngle], r.hi-step/angleGrid
	value, slope, square := row[quarters&1], row[quarters&1+1], h*h
	tail := value.hi*(square*(-1.0/2+square*(1.0/24+square*(-1.0/720+square*(1.0/40320))))-h*r.lo) +
		slope.hi*(r.lo+h*square*(-1.0/6+square*(1.0/120+square*(-1.0/5040))))
	result, sign := value.plusProduct(slope, h, tail), float64(1-quarters&2)
	return pair{sign * result.hi, sign * result.lo}
}
