package aggregate

import (
	"math/bits"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func sumFuncs() []*Func {
	var funcs []*Func
	add := func(arg, sumType, avgType types.Type, sum, avg Method) {
		args := []types.Type{arg}
		funcs = append(funcs,
			&Func{Name: "sum", Args: args, Result: sumType, method: always(sum), Doc: "The sum. Floats are added exactly, and rounded once."},
			&Func{Name: "avg", Args: args, Result: avgType, method: always(avg), Doc: "The arithmetic mean."})
	}
	add(types.SmallInt, types.BigInt, types.Numeric, integerSum[int16](types.BigInt, false), integerSum[int16](types.Numeric, true))
	add(types.Integer, types.BigInt, types.Numeric, integerSum[int32](types.BigInt, false), integerSum[int32](types.Numeric, true))
	add(types.BigInt, types.Numeric, types.Numeric, integerSum[int64](types.Numeric, false), integerSum[int64](types.Numeric, true))
	add(types.Real, types.Real, types.Double, floatSum[float32](types.Real, false), floatSum[float32](types.Double, true))
	add(types.Double, types.Double, types.Double, floatSum[float64](types.Double, false), floatSum[float64](types.Double, true))
	add(types.Numeric, types.Numeric, types.Numeric, numericSum(false), numericSum(true))
	add(types.Interval, types.Interval, types.Interval, intervalSum(false), intervalSum(true))
	return funcs
}

// integerTotal is a count and a 128-bit sum, which no number of rows can overflow.
type integerTotal struct {
	count, hi int64
	lo        uint64
}

func (t *integerTotal) add(count, hi int64, lo uint64) {
	var carry uint64
	t.lo, carry = bits.Add64(t.lo, lo, 0)
	t.hi += hi + int64(carry)
	t.count += count
}

func (t *integerTotal) addWeighted(value, weight int64) {
	hi, lo := bits.Mul64(uint64(value), uint64(weight))
	t.add(weight, int64(hi)-value>>63&weight-weight>>63&value, lo)
}

func (t *integerTotal) int64() (value int64, fits bool) { return int64(t.lo), t.hi == int64(t.lo)>>63 }

type integerTotals[T int16 | int32 | int64] struct {
	perGroup[integerTotal]
	result types.Type
	mean   bool
}

var integerTotalState = []types.Type{types.BigInt, types.BigInt, types.BigInt}

func integerSum[T int16 | int32 | int64](result types.Type, mean bool) Method {
	return Method{State: integerTotalState, New: func() Accumulator { return &integerTotals[T]{result: result, mean: mean} }}
}

func (s *integerTotals[T]) Add(groups []int32, args vector.Batch) error {
	totals, values := s.states, vector.Values[T](args.Columns[0])
	if groups = groups[:len(values)]; args.Weights == nil {
		for i, value := range values {
			totals[groups[i]].add(1, int64(value)>>63, uint64(value))
		}
		return nil
	}
	for i, value := range values {
		totals[groups[i]].addWeighted(int64(value), args.Weights[i])
	}
	return nil
}

// AddMasked implements Masking.
func (s *integerTotals[T]) AddMasked(groups []int32, args vector.Batch, mask vector.Bitmap) {
	totals := s.states
	for i, value := range vector.Values[T](args.Columns[0]) {
		count := bitAt(mask, i)
		masked := int64(value) & -count
		totals[groups[i]].add(count, masked>>63, uint64(masked))
	}
}

// RowStates implements Direct.
func (s *integerTotals[T]) RowStates(args vector.Batch) []*vector.Vector {
	his, los := make([]int64, args.Len), make([]int64, args.Len)
	for i, value := range vector.Values[T](args.Columns[0]) {
		his[i], los[i] = int64(value)>>63, int64(value)
	}
	return []*vector.Vector{ones(args.Len), vector.Of(types.BigInt, his, nil), vector.Of(types.BigInt, los, nil)}
}

func (s *integerTotals[T]) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{
		field(&s.perGroup, groups, types.BigInt, func(t *integerTotal) int64 { return t.count }),
		field(&s.perGroup, groups, types.BigInt, func(t *integerTotal) int64 { return t.hi }),
		field(&s.perGroup, groups, types.BigInt, func(t *integerTotal) int64 { return int64(t.lo) }),
	}
}

func (s *integerTotals[T]) Merge(groups []int32, states []*vector.Vector) error {
	counts, his, los := vector.Values[int64](states[0]), vector.Values[int64](states[1]), vector.Values[int64](states[2])
	for i, g := range groups {
		s.states[g].add(counts[i], his[i], uint64(los[i]))
	}
	return nil
}

// plainSums returns the result if it is a sum, and no group needs more than 64 bits.
func (s *integerTotals[T]) plainSums(groups []int32) *vector.Vector {
	if s.mean {
		return nil
	}
	sums := make([]int64, len(groups))
	var valid vector.Validity
	for i, g := range groups {
		var fits bool
		if sums[i], fits = s.states[g].int64(); !fits {
			return nil
		}
		if s.states[g].count == 0 {
			valid.SetNull(i, len(groups))
		}
	}
	if s.result == types.BigInt {
		return vector.Of(s.result, sums, valid)
	}
	numerics := vector.Numerics{Cells: make([]vector.NumericCell, 0, len(sums))}
	for _, sum := range sums {
		numerics.Append(numeric.FromInt(sum))
	}
	return vector.OfNumerics(s.result, numerics, valid)
}

func (s *integerTotals[T]) Result(groups []int32) (*vector.Vector, error) {
	if sums := s.plainSums(groups); sums != nil {
		return sums, nil
	}
	return vector.Generate(s.result, len(groups), func(i int) (types.Datum, error) {
		total := &s.states[groups[i]]
		switch value, fits := total.int64(); {
		case total.count == 0:
			return types.Null, nil
		case s.mean:
			mean, err := numeric.FromInt128(total.hi, total.lo).Div(numeric.FromInt(total.count))
			return types.NewNumeric(mean), err
		case s.result == types.Numeric:
			return types.NewNumeric(numeric.FromInt128(total.hi, total.lo)), nil
		case fits:
			return types.NewInt(value), nil
		}
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "bigint out of range")
	})
}
