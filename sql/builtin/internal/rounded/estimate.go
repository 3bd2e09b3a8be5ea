package rounded

import (
	"math"
	"sync"
)

// The functions of this file take tables and short series to come within a known distance of a value.
// That nearly always tells the nearest double, at a fraction of the cost. The series are grouped so that few steps wait for each other.

const (
	// estimateError bounds the relative error of an estimate, and logError the absolute one of a logarithm. Both have room to spare.
	estimateError = 0x1p-62
	logError      = 0x1p-65
	// ln2Short has so few bits that its product with any count of steps is exact.
	ln2Short = 0x1.62e42fefp-1
	ln2Rest  = math.Ln2 - ln2Short
	// The tables have a row for each multiple of 1/logGrid and of 1/angleGrid.
	logGrid, angleGrid = 1 << logBits, 64
	logBits            = 7
	lastAngle          = 51 // just past pi/4

	fractionBits, exponentBias = 52, 1023
)

// decides reports whether everything within margin of a rounds to a.hi.
func (a pair) decides(margin float64) bool {
	return a.hi+(a.lo+margin) == a.hi && a.hi+(a.lo-margin) == a.hi
}

// nearest rounds a number that fits 32 bits, by an addition that leaves no room for its fraction.
func nearest(x float64) (rounded float64, whole int) {
	const shift = 0x1.8p52
	x += shift
	return x - shift, int(int32(math.Float64bits(x)))
}

// estimateExp is exp.
func estimateExp(x pair) (fraction pair, exponent int) {
	k, whole := nearest(x.hi * (steps / math.Ln2))
	r := sum(x.hi-k*(ln2Short/steps), x.lo-k*(ln2Rest/steps))
	h, root := r.hi, rootsOfTwo()[whole&(steps-1)]
	h2 := h * h
	tail := r.lo + h2*(1.0/2+h*(1.0/6)) + h2*h2*(1.0/24+h*(1.0/120)+h2*(1.0/720+h*(1.0/5040)))
	return root.plusProduct(root, h, root.hi*tail), whole >> stepBits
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

var logTable = sync.OnceValue(func() (table *[logGrid]logRow) {
	table = new([logGrid]logRow)
	for i := range table {
		inverse := logGrid / float64(logGrid+i)
		table[i] = logRow{inverse, log(inverse).neg()}
	}
	return table
})

// estimateLog is log.
func estimateLog(x float64) pair {
	const rowShift = fractionBits - logBits
	if x < 0x1p-1022 {
		return log(x)
	}
	table, bits := logTable(), math.Float64bits(x)
	onGrid := bits + 1<<rowShift/2
	row, exponent := &table[onGrid>>rowShift%logGrid], int64(onGrid>>fractionBits)-exponentBias
	p, e := product(math.Float64frombits(bits-uint64(exponent)<<fractionBits), row.inverse), float64(exponent)
	h := p.hi - 1
	h2 := h * h
	tail := p.lo - p.lo*h + h2*(-1.0/2+h*(1.0/3)) + h2*h2*(-1.0/4+h*(1.0/5)+h2*(-1.0/6+h*(1.0/7))+h2*h2*(-1.0/8+h*(1.0/9)))
	whole := orderedSum(e*ln2Short, row.logarithm.hi)
	s := orderedSum(whole.hi, h)
	return orderedSum(s.hi, s.lo+(whole.lo+row.logarithm.lo+e*ln2Rest)+tail)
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

// estimateRest is reduce.
func estimateRest(x float64) (rest pair, k int64) {
	// The first two parts of pi/2 have so few bits that their products with the turns are exact.
	const first, second, mostTurns, leastRest = 0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1p20, 0x1p-28
	turns, whole := nearest(x * (2 / math.Pi))
	s := sum(x-turns*first, -turns*second)
	if math.Abs(x) > mostTurns || math.Abs(s.hi) < leastRest {
		return reduce(x)
	}
	return orderedSum(s.hi, s.lo-turns*(math.Pi/2-first-second)), int64(whole)
}

// estimateSine is sine.
func estimateSine(x float64, quarters int64) pair {
	r, k := estimateRest(x)
	quarters += k
	step, whole := nearest(r.hi * angleGrid)
	if math.Abs(step) > lastAngle { // a large angle may be reduced a little short
		return sine(x, quarters-k)
	}
	row, h := &angleTable()[whole+lastAngle], r.hi-step/angleGrid
	value, slope, square := row[quarters&1], row[quarters&1+1], h*h
	fourth := square * square
	tail := value.hi*(square*(-1.0/2+square*(1.0/24))+(fourth*square*(-1.0/720+square*(1.0/40320))-h*r.lo)) +
		slope.hi*(r.lo+h*square*(-1.0/6+square*(1.0/120)+fourth*(-1.0/5040)))
	result, sign := value.plusProduct(slope, h, tail), float64(1-quarters&2)
	return pair{sign * result.hi, sign * result.lo}
}
