package aggregate

import (
	"math"
	"math/big"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// floatTotal is an exact sum of floats: hi + lo + rare.spill. Two floats hold it
// unless the values differ in magnitude by more than about 2^53.
type floatTotal struct {
	count  int64
	hi, lo float64
	rare   *rareFloats
}

type rareFloats struct {
	nonFinite
	spill big.Float
}

// exactBits spans every exponent of a float64, and 2^128 rows of the largest.
const exactBits = 2098 + 128

func (t *floatTotal) rareParts() *rareFloats {
	if t.rare == nil {
		t.rare = &rareFloats{}
		t.rare.spill.SetPrec(exactBits)
	}
	return t.rare
}

// twoSum returns a+b rounded, and the error of that rounding (Knuth).
func twoSum(a, b float64) (sum, remainder float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

func (t *floatTotal) add(value float64, weight int64) {
	hi, carry := twoSum(t.hi, value*float64(weight))
	lo, lost := twoSum(t.lo, carry)
	// An overflow or a value that is not finite makes lost NaN.
	if math.IsNaN(lost) || weight != 1 && weight != -1 {
		t.addRare(value, weight)
		return
	}
	if t.hi, t.lo = hi, lo; lost != 0 {
		t.addRare(lost, 1)
	}
}

func (t *floatTotal) addRare(value float64, weight int64) {
	rare := t.rareParts()
	if math.IsNaN(value) || math.IsInf(value, 0) {
		rare.add(value, weight)
		return
	}
	product := new(big.Float).SetPrec(128).SetInt64(weight)
	rare.spill.Add(&rare.spill, product.Mul(product, big.NewFloat(value)))
}

func (t *floatTotal) isFinite() bool { return t.rare == nil || t.rare.sum() == 0 }

// exact returns the sum of the finite values.
func (t *floatTotal) exact() *big.Float {
	sum := new(big.Float).SetPrec(2 * exactBits).SetFloat64(t.hi)
	if t.rare != nil {
		sum.Add(sum, &t.rare.spill)
	}
	return sum.Add(sum, big.NewFloat(t.lo))
}

func (t *floatTotal) value() (sum float64, overflows bool) {
	switch {
	case t.rare == nil:
		sum = t.hi + t.lo
	case !t.isFinite():
		return t.rare.sum(), false
	default:
		sum, _ = t.exact().Float64()
	}
	return sum, math.IsInf(sum, 0)
}

func errFloatOverflow() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
}

var floatTotalState = []types.Type{types.BigInt, types.Double, types.Double, types.Bytea}

type floatTotals[T float32 | float64] struct {
	perGroup[floatTotal]
	result types.Type
	mean   bool
}

func floatSum[T float32 | float64](result types.Type, mean bool) Method {
	return Method{
		State: floatTotalState,
		New:   func() Accumulator { return &floatTotals[T]{result: result, mean: mean} },
	}
}

func (s *floatTotals[T]) Add(groups []int32, args vector.Batch) error {
	addFloats(s.states, groups, vector.Values[T](args.Columns[0]), args.Weights)
	return nil
}

// addFloats counts each value in the total of its group, and adds it.
func addFloats[T float32 | float64](totals []floatTotal, groups []int32, values []T, weights vector.Weights) {
	for i := 0; i < len(values); i++ {
		if weights == nil {
			if i += addUsualFloats(totals, groups[i:], values[i:]); i == len(values) {
				return
			}
		}
		total, weight := &totals[groups[i]], weights.At(i)
		total.count += weight
		total.add(float64(values[i]), weight)
	}
}

// addUsualFloats is addFloats up to the first sum that two floats cannot hold, and returns
// how far that is. A loop without a call keeps its variables in registers.
func addUsualFloats[T float32 | float64](totals []floatTotal, groups []int32, values []T) int {
	groups = groups[:len(values)]
	i := 0
	// One float holds sums of whole numbers. To ask that of every row would be a branch that others make unpredictable.
	for ; i < len(values); i++ {
		total := &totals[groups[i]]
		hi, carry := twoSum(total.hi, float64(values[i]))
		if carry != 0 {
			break
		}
		total.hi = hi
		total.count++
	}
	for ; i < len(values); i++ {
		total := &totals[groups[i]]
		hi, carry := twoSum(total.hi, float64(values[i]))
		lo, lost := twoSum(total.lo, carry)
		if lost != 0 {
			return i
		}
		total.hi, total.lo = hi, lo
		total.count++
	}
	return len(values)
}

func (s *floatTotals[T]) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{
		field(&s.perGroup, groups, types.BigInt, func(t *floatTotal) int64 { return t.count }),
		field(&s.perGroup, groups, types.Double, func(t *floatTotal) float64 { return t.hi }),
		field(&s.perGroup, groups, types.Double, func(t *floatTotal) float64 { return t.lo }),
		vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
			rare := s.states[groups[i]].rare
			if rare == nil {
				return types.Datum{}
			}
			return types.NewString(string(rare.spill.Append(rare.appendTo(nil), 'p', 0)))
		}),
	}
}

func (s *floatTotals[T]) Merge(groups []int32, states []*vector.Vector) error {
	counts, his, los := vector.Values[int64](states[0]), vector.Values[float64](states[1]), vector.Values[float64](states[2])
	rares := states[3].Strings()
	for i, g := range groups {
		total := &s.states[g]
		total.count += counts[i]
		total.add(his[i], 1)
		total.add(los[i], 1)
		if encoded := rares.At(i); encoded != "" {
			rare := total.rareParts()
			spill, _, err := big.ParseFloat(string(rare.merge([]byte(encoded))), 0, exactBits, big.ToNearestEven)
			if err != nil {
				return err
			}
			rare.spill.Add(&rare.spill, spill)
		}
	}
	return nil
}

func (s *floatTotals[T]) Result(groups []int32) (*vector.Vector, error) {
	return vector.Generate(s.result, len(groups), func(i int) (types.Datum, error) {
		total := &s.states[groups[i]]
		if total.count == 0 {
			return types.Null, nil
		}
		sum, overflows := total.value()
		if overflows || s.result == types.Real && math.IsInf(float64(float32(sum)), 0) != math.IsInf(sum, 0) {
			return types.Null, errFloatOverflow()
		}
		if s.mean {
			sum /= float64(total.count)
		}
		return types.NewFloat(sum), nil
	})
}

func (s *floatTotals[T]) Size() int {
	return s.sizeWith(func(t *floatTotal) int {
		if t.rare == nil {
			return 0
		}
		return int(unsafe.Sizeof(*t.rare)) + exactBits/8
	})
}
